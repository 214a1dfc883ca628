//! The one writer. It lends its connection to operations in turn, and commits all that were waiting together,
//! so that they share one flush to disk.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};

use super::backend::Backend;
use super::{Db, Result, StoreError, Topic, Wakeups};

const LARGEST_BATCH: usize = 64;
const PATIENCE: Duration = Duration::from_secs(20);

enum WriterJob {
    Begin(oneshot::Sender<Result<Tx>>),
    Close(oneshot::Sender<()>),
}

/// An operation that asks to be committed.
struct Finished {
    topics: Vec<Topic>,
    committed: oneshot::Sender<Result<()>>,
}

/// Takes the connection back, with the operation if it is to be committed.
type Return = oneshot::Sender<(Db, Option<Finished>)>;

/// One operation's transaction. Dropping it undoes it.
pub struct Tx {
    /// Present until the transaction ends.
    loan: Option<(Db, Return)>,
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
        verdict.await.map_err(|_| StoreError::closed())?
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

#[derive(Clone)]
pub(super) struct Writer {
    jobs: mpsc::UnboundedSender<WriterJob>,
    /// Set when a transaction fails, for whoever reports on health to clear.
    pub has_failed: Arc<AtomicBool>,
}

impl Writer {
    pub fn start(backend: Backend, idle: Option<Db>, wakeups: Arc<Wakeups>) -> Self {
        let (jobs, queue) = mpsc::unbounded_channel();
        let has_failed = Arc::new(AtomicBool::new(false));
        tokio::spawn(WriterTask { backend, idle, queue, wakeups, has_failed: has_failed.clone() }.run());
        Self { jobs, has_failed }
    }

    pub async fn begin(&self) -> Result<Tx> {
        let (turn, granted) = oneshot::channel();
        self.jobs.send(WriterJob::Begin(turn)).map_err(|_| StoreError::closed())?;
        tokio::time::timeout(PATIENCE, granted).await?.map_err(|_| StoreError::closed())?
    }

    pub async fn close(&self) {
        let (done, closed) = oneshot::channel();
        drop(self.jobs.send(WriterJob::Close(done)));
        drop(closed.await);
    }
}

struct WriterTask {
    backend: Backend,
    idle: Option<Db>,
    queue: mpsc::UnboundedReceiver<WriterJob>,
    wakeups: Arc<Wakeups>,
    has_failed: Arc<AtomicBool>,
}

impl WriterTask {
    async fn run(mut self) {
        let mut held_over = None;
        while let Some(job) = if held_over.is_some() { held_over.take() } else { self.queue.recv().await } {
            let turn = match job {
                WriterJob::Begin(turn) => turn,
                WriterJob::Close(done) => {
                    if let Some(connection) = self.idle.take() {
                        connection.close();
                    }
                    let _ = done.send(());
                    return;
                }
            };
            let connection = match self.begin().await {
                Ok(connection) => connection,
                Err(error) => {
                    self.has_failed.store(true, Ordering::Relaxed);
                    drop(turn.send(Err(error)));
                    continue;
                }
            };
            let mut batch = Vec::new();
            let verdict = self.lend(connection, turn, &mut batch, &mut held_over).await;
            self.has_failed.fetch_or(verdict.is_err(), Ordering::Relaxed);
            for finished in batch {
                drop(finished.committed.send(verdict.clone()));
            }
        }
    }

    async fn begin(&mut self) -> Result<Db> {
        if let Some(mut connection) = self.idle.take()
            && connection.begin().await.is_ok()
        {
            return Ok(connection);
        }
        let mut connection = self.backend.writer().await?;
        connection.begin().await?;
        Ok(connection)
    }

    /// Runs one batch. After an error the connection is dropped, which undoes all of it.
    async fn lend(
        &mut self,
        mut connection: Db,
        mut turn: oneshot::Sender<Result<Tx>>,
        batch: &mut Vec<Finished>,
        held_over: &mut Option<WriterJob>,
    ) -> Result<()> {
        loop {
            let (lender, returned) = oneshot::channel();
            drop(turn.send(Ok(Tx { loan: Some((connection, lender)), topics: Vec::new() })));
            let finished;
            (connection, finished) = returned.await.map_err(|_| StoreError::closed())?;
            let Some(finished) = finished else {
                if !batch.is_empty() {
                    connection.undo_operation().await?;
                }
                break;
            };
            batch.push(finished);
            match self.queue.try_recv() {
                Ok(WriterJob::Begin(next)) if batch.len() < LARGEST_BATCH && connection.has_room() => turn = next,
                other => {
                    *held_over = other.ok();
                    break;
                }
            }
            connection.next_operation(batch.len()).await?;
        }
        if batch.is_empty() {
            connection.roll_back().await?;
        } else {
            let topics: Vec<_> = batch.iter_mut().flat_map(|finished| std::mem::take(&mut finished.topics)).collect();
            self.backend.commit(&mut connection, &topics, &self.wakeups).await?;
        }
        self.idle = Some(connection);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use futures::future::join_all;
    use rand::rngs::StdRng;
    use rand::{Rng, SeedableRng};

    use crate::domain::Time;
    use crate::store::{Location, Store, receipts, values};

    #[tokio::test]
    async fn of_operations_that_share_a_commit_exactly_those_that_were_dropped_are_undone() {
        let folder = tempfile::tempdir().unwrap();
        let store = &Store::open(Location::Sqlite(folder.path().join("crewline.db"))).await.unwrap();
        let mut random = StdRng::seed_from_u64(1);
        // Whether it commits, and how much it writes. Some write more than the redo log holds.
        let size = |random: &mut StdRng| if random.random_ratio(1, 25) { 1_100_000 } else { 10 };
        let script: Vec<_> = (0..300).map(|_| (random.random_ratio(4, 5), size(&mut random))).collect();

        let operations = script.iter().enumerate().map(|(index, (commits, size))| async move {
            let mut tx = store.write().await.unwrap();
            receipts::add(&mut tx, &index.to_string(), Time::default(), &" ".repeat(*size)).await.unwrap();
            let earlier = values::trial().get(&mut tx).await.unwrap().unwrap_or_default();
            values::trial().set(&mut tx, &format!("{earlier}{index} ")).await.unwrap();
            if *commits {
                tx.commit().await.unwrap();
            }
        });
        join_all(operations).await;

        let mut db = store.read().await.unwrap();
        let stored = values::trial().get(&mut db).await.unwrap().unwrap();
        for (index, (commits, _)) in script.iter().enumerate() {
            let id = index.to_string();
            assert_eq!(receipts::find::<String>(&mut db, &id).await.unwrap().is_some(), *commits, "{index}");
            assert_eq!(stored.split(' ').filter(|done| *done == id).count(), usize::from(*commits), "{index}");
        }
    }
}
