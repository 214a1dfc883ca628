//! One unbroken stretch of contact with PostgreSQL. Every connection and lease ends with it.
//!
//! Its locks live on one connection, which PostgreSQL closes after [`RELEASED_AFTER`] of silence. The replica counts
//! from before it last spoke, and gives up sooner, so it has stopped by the time that another can start.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use sqlx::any::AnyPoolOptions;
use sqlx::{AnyPool, AssertSqlSafe, Executor};
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use super::Address;
use super::connection::Connection;
use super::lease::LockChange;
use crate::store::{Db, Result, StoreError, connect};

const RELEASED_AFTER: Duration = Duration::from_secs(6);
pub(super) const TRUSTED_FOR: Duration = Duration::from_secs(5);

/// For one connection that goes silent while the others work.
const LONGEST_STATEMENT: Duration = Duration::from_secs(60);

const READERS: u32 = 8;
const IDLE_READER_KEPT: Duration = Duration::from_secs(60);

/// Makes PostgreSQL close a connection that says nothing, and so free its locks.
pub(super) fn idle_timeouts() -> AssertSqlSafe<String> {
    let limit = RELEASED_AFTER.as_millis();
    AssertSqlSafe(format!("SET idle_session_timeout = {limit}; SET idle_in_transaction_session_timeout = {limit}"))
}

/// By two clocks, since the monotonic one stands still while the machine is suspended.
#[derive(Clone, Copy)]
pub(super) struct Moment(Instant, SystemTime);

impl Moment {
    pub fn now() -> Self {
        Self(Instant::now(), SystemTime::now())
    }

    fn elapsed(self) -> Duration {
        self.0.elapsed().max(self.1.elapsed().unwrap_or_default())
    }
}

pub struct Session {
    address: Address,
    readers: AnyPool,
    /// When the last statement that the lock connection answered was sent.
    renewed: Mutex<Moment>,
    pub(super) changes: mpsc::UnboundedSender<LockChange>,
    pub(super) lost: CancellationToken,
}

impl Session {
    pub(super) fn new(
        address: Address,
        changes: mpsc::UnboundedSender<LockChange>,
        began: Moment,
    ) -> Result<Arc<Self>> {
        let readers = AnyPoolOptions::new()
            .max_connections(READERS)
            .acquire_timeout(connect::READER_PATIENCE)
            .test_before_acquire(false)
            .idle_timeout(IDLE_READER_KEPT)
            .connect_lazy_with(address.options()?);
        Ok(Arc::new(Self { address, readers, renewed: Mutex::new(began), changes, lost: CancellationToken::new() }))
    }

    pub(super) fn renew(&self, sent: Moment) {
        if self.is_trusted() {
            *self.renewed.lock() = sent;
        }
    }

    /// How much longer it lasts without a renewal.
    pub(super) fn time_left(&self) -> Duration {
        TRUSTED_FOR.saturating_sub(self.renewed.lock().elapsed())
    }

    fn is_trusted(&self) -> bool {
        if self.time_left().is_zero() {
            self.lost.cancel();
        }
        !self.lost.is_cancelled()
    }

    /// Runs `work` for as long as the session lasts. The time is read before each of its steps, because a process
    /// that wakes from a freeze runs its tasks in any order, and may run this one before any timer.
    pub(super) async fn while_held<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let (mut work, mut lost) = (pin!(work), pin!(self.lost.cancelled()));
        poll_fn(|context| match self.is_trusted() && lost.as_mut().poll(context).is_pending() {
            true => work.as_mut().poll(context).map(Some),
            false => Poll::Ready(None),
        })
        .await
    }

    pub async fn answer<T, E: Into<StoreError>>(&self, question: impl Future<Output = Result<T, E>>) -> Result<T> {
        self.while_held(timeout(LONGEST_STATEMENT, question))
            .await
            .ok_or_else(StoreError::hung_up)??
            .map_err(Into::into)
    }

    pub async fn reader(self: Arc<Self>) -> Result<Db> {
        Ok(Db(Box::new(Connection::pooled(self.answer(self.readers.acquire()).await?, self))))
    }

    /// It may rest between transactions, but not inside one, where it holds up every replica.
    pub async fn writer(self: Arc<Self>) -> Result<Db> {
        let mut connection = self.answer(self.address.connect()).await?;
        self.answer(connection.execute(idle_timeouts())).await?;
        self.answer(connection.execute("SET idle_session_timeout = 0; SET tcp_keepalives_idle = 60")).await?;
        Ok(Db(Box::new(Connection::own(connection, self))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn session(began: Moment) -> Arc<Session> {
        let address = Address::parse("postgres://127.0.0.1/never-connected").unwrap();
        Session::new(address, mpsc::unbounded_channel().0, began).unwrap()
    }

    #[tokio::test]
    async fn work_gets_no_further_step_after_a_freeze_that_no_timer_has_noticed() {
        let session = session(Moment::now());
        let work = async {
            *session.renewed.lock() = Moment(Instant::now() - TRUSTED_FOR, SystemTime::now());
            tokio::task::yield_now().await;
        };
        assert_eq!(session.while_held(async {}).await, Some(()));
        assert_eq!(session.while_held(work).await, None);
    }

    #[tokio::test]
    async fn a_late_answer_does_not_revive_a_session_that_ran_out_while_the_machine_slept() {
        let session = session(Moment(Instant::now(), SystemTime::now() - TRUSTED_FOR));
        session.renew(Moment::now());
        assert_eq!(session.while_held(async {}).await, None);
    }
}
