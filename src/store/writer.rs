//! The one writer. It lends its connection to operations in turn, and commits all that were waiting together,
//! so that they share one flush to disk.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::time::Duration;

use sqlx::{Connection, Executor};
use tokio::sync::{mpsc, oneshot};

use super::{Db, Location, Result, StoreError, Topic, Wakeups};

const LARGEST_BATCH: usize = 64;
const PATIENCE: Duration = Duration::from_secs(20);

enum Order {
    Begin(oneshot::Sender<Result<Tx>>),
    Close(oneshot::Sender<()>),
}

/// An operation that asks to be committed.
struct Finished {
    topics: Vec<Topic>,
    committed: oneshot::Sender<Result<()>>,
}

/// One operation's transaction. Dropping it undoes it.
pub struct Tx {
    /// Present until the transaction ends.
    loan: Option<(Db, oneshot::Sender<(Db, Option<Finished>)>)>,
    topics: Vec<Topic>,
}

impl Tx {
    /// Wakes whoever watches `topic`, once this has been committed.
    pub fn wake(&mut self, topic: Topic) {
        if !self.topics.contains(&topic) {
            self.topics.push(topic);
        }
    }

    /// Returns once the changes are on disk.
    pub async fn commit(mut self) -> Result<()> {
        let (committed, verdict) = oneshot::channel();
        let topics = std::mem::take(&mut self.topics);
        self.give_back(Some(Finished { topics, committed }));
        verdict.await.map_err(|_| stopped())?
    }

    fn give_back(&mut self, finished: Option<Finished>) {
        if let Some((connection, lender)) = self.loan.take() {
            drop(lender.send((connection, finished)));
        }
    }
}

impl Drop for Tx {
    fn drop(&mut self) {
        self.give_back(None);
    }
}

impl Deref for Tx {
    type Target = Db;
    fn deref(&self) -> &Db {
        &self.loan.as_ref().expect("only commit and drop end the loan").0
    }
}

impl DerefMut for Tx {
    fn deref_mut(&mut self) -> &mut Db {
        &mut self.loan.as_mut().expect("only commit and drop end the loan").0
    }
}

fn stopped() -> StoreError {
    StoreError::from_cause("the database is closed")
}

#[derive(Clone)]
pub(super) struct Writer {
    orders: mpsc::UnboundedSender<Order>,
}

impl Writer {
    pub fn start(location: Location, connection: Db, wakeups: Arc<Wakeups>) -> Self {
        let (orders, queue) = mpsc::unbounded_channel();
        tokio::spawn(Lender { location, idle: Some(connection), queue, wakeups }.run());
        Self { orders }
    }

    pub async fn begin(&self) -> Result<Tx> {
        let (turn, granted) = oneshot::channel();
        self.orders.send(Order::Begin(turn)).map_err(|_| stopped())?;
        let too_slow = |_| StoreError::from_cause("the database did not answer in time");
        tokio::time::timeout(PATIENCE, granted).await.map_err(too_slow)?.map_err(|_| stopped())?
    }

    pub async fn close(&self) {
        let (done, closed) = oneshot::channel();
        drop(self.orders.send(Order::Close(done)));
        drop(closed.await);
    }
}

struct Lender {
    location: Location,
    idle: Option<Db>,
    queue: mpsc::UnboundedReceiver<Order>,
    wakeups: Arc<Wakeups>,
}

impl Lender {
    async fn run(mut self) {
        let mut held_over = None;
        while let Some(order) = if held_over.is_some() { held_over.take() } else { self.queue.recv().await } {
            let turn = match order {
                Order::Begin(turn) => turn,
                Order::Close(done) => {
                    if let Some(connection) = self.idle.take() {
                        drop(connection.close().await);
                    }
                    let _ = done.send(());
                    return;
                }
            };
            let connection = match self.begin().await {
                Ok(connection) => connection,
                Err(error) => {
                    drop(turn.send(Err(error)));
                    continue;
                }
            };
            let mut batch = Vec::new();
            let verdict = self.lend(connection, turn, &mut batch, &mut held_over).await;
            for finished in batch {
                if verdict.is_ok() {
                    finished.topics.iter().for_each(|topic| self.wakeups.wake(topic));
                }
                drop(finished.committed.send(verdict.clone()));
            }
        }
    }

    async fn begin(&mut self) -> Result<Db> {
        if let Some(mut connection) = self.idle.take()
            && connection.execute(self.location.begin()).await.is_ok()
        {
            return Ok(connection);
        }
        let mut connection = self.location.connect().await?;
        connection.execute(self.location.begin()).await?;
        Ok(connection)
    }

    /// Runs one batch. After an error the connection is dropped, which undoes all of it.
    async fn lend(
        &mut self,
        mut connection: Db,
        mut turn: oneshot::Sender<Result<Tx>>,
        batch: &mut Vec<Finished>,
        held_over: &mut Option<Order>,
    ) -> Result<()> {
        for served in 1.. {
            let (lender, returned) = oneshot::channel();
            drop(turn.send(Ok(Tx { loan: Some((connection, lender)), topics: Vec::new() })));
            let finished;
            (connection, finished) = returned.await.map_err(|_| stopped())?;
            match finished {
                Some(finished) => batch.push(finished),
                // The first operation has no savepoint, since there is nothing before it to keep.
                None if batch.is_empty() => break,
                None => drop(connection.execute("ROLLBACK TO SAVEPOINT operation").await?),
            }
            match self.queue.try_recv() {
                Ok(Order::Begin(next)) if served < LARGEST_BATCH => turn = next,
                other => {
                    *held_over = other.ok();
                    break;
                }
            }
            connection.execute("SAVEPOINT operation").await?;
        }
        connection.execute(if batch.is_empty() { "ROLLBACK" } else { "COMMIT" }).await?;
        self.idle = Some(connection);
        Ok(())
    }
}
