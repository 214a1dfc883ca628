//! The one writer. It lends its connection to operations in turn, and commits all that were waiting together,
//! so that they share one flush to disk.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::backend::Backend;
use super::error::unless_panicked;
use super::tx::Finished;
use super::{Db, Result, StoreError, Tx, Wakeups};

const LARGEST_BATCH: usize = 64;
const PATIENCE: Duration = Duration::from_secs(20);

/// An operation that waits for the connection.
type Turn = oneshot::Sender<Result<Tx>>;

/// The way to the writer's task.
#[derive(Clone)]
pub(super) struct WriteQueue {
    turns: mpsc::UnboundedSender<Turn>,
    closing: CancellationToken,
    /// Set when a transaction fails, for whoever reports on health to clear.
    pub has_failed: Arc<AtomicBool>,
}

impl WriteQueue {
    pub fn start(backend: Backend, idle: Option<Db>, wakeups: Arc<Wakeups>) -> Self {
        let ((turns, queue), closing) = (mpsc::unbounded_channel(), CancellationToken::new());
        let has_failed = Arc::<AtomicBool>::default();
        tokio::spawn(BatchWriter { backend, idle, queue, wakeups }.run(closing.clone(), has_failed.clone()));
        Self { turns, closing, has_failed }
    }

    pub async fn begin(&self) -> Result<Tx> {
        let (turn, granted) = oneshot::channel();
        self.turns.send(turn).map_err(|_| StoreError::closed())?;
        tokio::time::timeout(PATIENCE, granted).await?.map_err(|_| StoreError::closed())?
    }

    /// Lets the batch that is under way end first.
    pub async fn close(&self) {
        self.closing.cancel();
        self.turns.closed().await;
    }
}

struct BatchWriter {
    backend: Backend,
    /// Before `queue`, so that it is closed by the time that the queue is.
    idle: Option<Db>,
    queue: mpsc::UnboundedReceiver<Turn>,
    wakeups: Arc<Wakeups>,
}

impl BatchWriter {
    async fn run(mut self, closing: CancellationToken, has_failed: Arc<AtomicBool>) {
        while let Some(first) = closing.run_until_cancelled(self.queue.recv()).await.flatten() {
            let (mut turn, mut batch) = (Some(first), Vec::new());
            let outcome = unless_panicked(self.run_batch(&mut turn, &mut batch)).await;
            has_failed.fetch_or(outcome.is_err(), Ordering::Relaxed);
            if let (Some(turn), Err(error)) = (turn, &outcome) {
                drop(turn.send(Err(error.clone())));
            }
            batch.into_iter().for_each(|finished| drop(finished.answer.send(outcome.clone())));
            while self.queue.is_empty()
                && !closing.is_cancelled()
                && let Some(connection) = &mut self.idle
                && connection.0.shrink().await.unwrap_or(false)
            {}
        }
    }

    async fn begin(&mut self) -> Result<Db> {
        if let Some(mut connection) = self.idle.take()
            && connection.0.begin().await.is_ok()
        {
            return Ok(connection);
        }
        let mut connection = self.backend.writer().await?;
        connection.0.begin().await?;
        Ok(connection)
    }

    /// After an error the connection is dropped, which undoes the whole batch. `next` then has whoever got no turn.
    async fn run_batch(&mut self, next: &mut Option<Turn>, batch: &mut Vec<Finished>) -> Result<()> {
        let mut connection = self.begin().await?;
        connection.0.script("SAVEPOINT operation").await?;
        let mut turns = 0;
        while let Some(turn) = next.take() {
            let (lender, returned) = oneshot::channel();
            drop(turn.send(Ok(Tx::new(connection, lender))));
            let finished;
            (connection, finished) = returned.await.map_err(|_| StoreError::closed())?;
            match finished {
                Some(finished) => batch.push(finished),
                None => connection.0.script("ROLLBACK TO operation").await?,
            }
            turns += 1;
            if turns < LARGEST_BATCH && !self.queue.is_empty() {
                // Savepoints that pile up each cost something at every later write.
                connection.0.script("RELEASE operation; SAVEPOINT operation").await?;
                *next = self.queue.try_recv().ok();
            }
        }
        let topics: Vec<_> = batch.iter_mut().flat_map(|finished| std::mem::take(&mut finished.topics)).collect();
        self.backend.commit(&mut connection, &topics, &self.wakeups).await?;
        self.idle = Some(connection);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::task::{Context, Wake};

    use futures::future::join_all;
    use rand::rngs::StdRng;
    use rand::{Rng, SeedableRng};

    use crate::domain::Time;
    use crate::store::{Location, Store, facts, receipts};

    #[tokio::test]
    async fn of_operations_that_share_a_commit_exactly_those_that_were_dropped_are_undone() {
        let folder = tempfile::tempdir().unwrap();
        let store = &Store::open(Location::Sqlite(folder.path().join("crewline.db"))).await.unwrap();
        let mut random = StdRng::seed_from_u64(1);
        // Whether it commits, and how much it writes. Some write more than SQLite's page cache holds.
        let size = |random: &mut StdRng| if random.random_ratio(1, 50) { 2_500_000 } else { 10 };
        let script: Vec<_> = (0..300).map(|_| (random.random_ratio(4, 5), size(&mut random))).collect();

        let operations = script.iter().enumerate().map(|(index, (commits, size))| async move {
            let mut tx = store.write().await.unwrap();
            receipts::add(&mut tx, &index.to_string(), Time::default(), &" ".repeat(*size)).await.unwrap();
            let earlier = facts::trial().get(&mut tx).await.unwrap().unwrap_or_default();
            facts::trial().set(&mut tx, &format!("{earlier}{index} ")).await.unwrap();
            if *commits {
                tx.commit().await.unwrap();
            }
        });
        join_all(operations).await;

        let mut db = store.read().await.unwrap();
        let stored = facts::trial().get(&mut db).await.unwrap().unwrap();
        for (index, (commits, _)) in script.iter().enumerate() {
            let id = index.to_string();
            assert_eq!(receipts::find::<String>(&mut db, &id).await.unwrap().is_some(), *commits, "{index}");
            assert_eq!(stored.split(' ').filter(|done| *done == id).count(), usize::from(*commits), "{index}");
        }
    }

    #[tokio::test]
    async fn a_panic_in_the_writer_fails_its_batch_and_no_later_one() {
        struct Panics;
        impl Wake for Panics {
            fn wake(self: Arc<Self>) {
                panic!("on the writer's task, as it lends the connection");
            }
        }
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(Location::Sqlite(folder.path().join("crewline.db"))).await.unwrap();
        let mut first = store.write().await.unwrap();
        receipts::add(&mut first, "first", Time::default(), &()).await.unwrap();
        let mut second = Box::pin(store.write());
        assert!(second.as_mut().poll(&mut Context::from_waker(&Arc::new(Panics).into())).is_pending());
        first.commit().await.unwrap_err();
        drop(second);

        store.check().await.unwrap();
        assert_eq!(receipts::find::<()>(&mut store.write().await.unwrap(), "first").await.unwrap(), None);
    }
}
