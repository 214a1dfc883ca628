//! The one writer. It lends its connection to operations in turn, and commits all that were waiting together,
//! so that they share one flush to disk.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};

use super::backend::Backend;
use super::tx::{Finished, Lender, Returned};
use super::{Db, Result, StoreError, Tx, Wakeups};

const LARGEST_BATCH: usize = 64;
const PATIENCE: Duration = Duration::from_secs(20);

enum WriterJob {
    Begin(oneshot::Sender<Result<Tx>>),
    Close(oneshot::Sender<()>),
}

/// What callers share with the writer's task.
struct Shared {
    lender: Arc<Lender>,
    /// The connection while no operation waits. The next takes it from here, which saves it a trip to the task and back.
    unused: Mutex<Option<Db>>,
    has_failed: AtomicBool,
}

impl Shared {
    fn unused(&self) -> MutexGuard<'_, Option<Db>> {
        self.unused.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Clone)]
pub(super) struct Writer {
    jobs: mpsc::UnboundedSender<WriterJob>,
    shared: Arc<Shared>,
}

impl Writer {
    pub fn start(backend: Backend, idle: Option<Db>, wakeups: Arc<Wakeups>) -> Self {
        let ((jobs, queue), (returns, returned)) = (mpsc::unbounded_channel(), mpsc::unbounded_channel());
        let lender = Arc::new(Lender { returns, wakeups });
        let shared = Arc::new(Shared { lender, unused: Mutex::default(), has_failed: AtomicBool::new(false) });
        tokio::spawn(WriterTask { backend, idle, queue, held_over: None, returned, shared: shared.clone() }.run());
        Self { jobs, shared }
    }

    pub async fn begin(&self) -> Result<Tx> {
        if let Some(connection) = self.shared.unused().take_if(Db::begin_at_once) {
            return Ok(Tx::new(connection, &self.shared.lender).on_idle_writer());
        }
        let (turn, granted) = oneshot::channel();
        self.jobs.send(WriterJob::Begin(turn)).map_err(|_| StoreError::closed())?;
        tokio::time::timeout(PATIENCE, granted).await?.map_err(|_| StoreError::closed())?
    }

    /// Set when a transaction fails, for whoever reports on health to clear.
    pub fn has_failed(&self) -> &AtomicBool {
        &self.shared.has_failed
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
    /// It has left the queue, and goes before what is still there.
    held_over: Option<WriterJob>,
    returned: mpsc::UnboundedReceiver<Returned>,
    shared: Arc<Shared>,
}

impl WriterTask {
    async fn run(mut self) {
        while let Some(first) = self.first_of_batch().await {
            let mut batch = Vec::new();
            let outcome = self.run_batch(first, &mut batch).await;
            self.shared.has_failed.fetch_or(outcome.is_err(), Ordering::Relaxed);
            batch.into_iter().for_each(|finished| finished.answer.give(outcome.clone()));
        }
    }

    /// `None` once the store is closed or gone.
    async fn first_of_batch(&mut self) -> Option<Returned> {
        loop {
            if let Some(returned) = self.wait_for_job().await {
                return Some(returned);
            }
            match self.held_over.take()? {
                WriterJob::Begin(turn) => match self.begin().await {
                    Ok(connection) => return Some(self.lend(connection, turn).await),
                    Err(error) => {
                        self.shared.has_failed.store(true, Ordering::Relaxed);
                        drop(turn.send(Err(error)));
                    }
                },
                WriterJob::Close(done) => {
                    self.idle.take().into_iter().for_each(Db::close);
                    let _ = done.send(());
                    return None;
                }
            }
        }
    }

    /// Leaves the next job in `held_over`. If an operation takes the unused connection first, it returns that one.
    async fn wait_for_job(&mut self) -> Option<Returned> {
        self.held_over = self.waiting_job();
        if self.held_over.is_some() {
            return None;
        }
        let was_left = self.idle.is_some();
        *self.shared.unused() = self.idle.take();
        self.held_over = tokio::select! {
            biased;
            returned = self.returned.recv() => return returned,
            job = self.queue.recv() => job,
        };
        self.idle = self.shared.unused().take();
        if was_left && self.idle.is_none() { self.returned.recv().await } else { None }
    }

    fn waiting_job(&mut self) -> Option<WriterJob> {
        self.held_over.take().or_else(|| self.queue.try_recv().ok())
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

    async fn lend(&mut self, connection: Db, turn: oneshot::Sender<Result<Tx>>) -> Returned {
        drop(turn.send(Ok(Tx::new(connection, &self.shared.lender))));
        self.returned.recv().await.expect("the task holds a sender itself")
    }

    /// After an error the connection is dropped, which undoes the whole batch.
    async fn run_batch(&mut self, first: Returned, batch: &mut Vec<Finished>) -> Result<()> {
        let (mut connection, mut finished) = first;
        loop {
            let Some(operation) = finished else {
                if !batch.is_empty() {
                    connection.undo_operation().await?;
                }
                break;
            };
            batch.push(operation);
            let turn = match self.waiting_job() {
                Some(WriterJob::Begin(turn)) if batch.len() < LARGEST_BATCH && connection.has_room() => turn,
                other => {
                    self.held_over = other;
                    break;
                }
            };
            connection.next_operation(batch.len()).await?;
            (connection, finished) = self.lend(connection, turn).await;
        }
        if batch.is_empty() {
            connection.roll_back().await?;
        } else {
            let topics: Vec<_> = batch.iter_mut().flat_map(|finished| std::mem::take(&mut finished.topics)).collect();
            self.backend.commit(&mut connection, &topics, &self.shared.lender.wakeups).await?;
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
