//! This process as one replica among several: it keeps a session going, and starts another when that one is lost.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use sqlx::postgres::PgListener;
use sqlx::{AnyConnection, Connection, Executor, query, query_scalar};
use tokio::sync::{mpsc, watch};
use tokio::time::{MissedTickBehavior, interval, sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::lease::LockChange;
use super::membership::Membership;
use super::session::{Moment, TRUSTED_FOR, idle_timeouts};
use super::{Address, HELD_LOCKS, REPLICA_LOCKS, Session, key, notifications};
use crate::domain::ProcessId;
use crate::store::error::unless_panicked;
use crate::store::{Db, Result, StoreError, Topic, Wakeups, connect};

const HEARTBEAT: Duration = Duration::from_secs(1);
const RECONNECT_AFTER: Duration = Duration::from_millis(500);

pub struct Replica {
    key: i32,
    address: Address,
    wakeups: Arc<Wakeups>,
    /// The session, or why there is none. `None` until the first try has ended.
    contact: watch::Sender<Option<Result<Arc<Session>>>>,
    membership: Mutex<Membership>,
    leaving: CancellationToken,
    task: TaskTracker,
}

fn application_name(key: i64) -> String {
    format!("crewline {key}")
}

impl Replica {
    /// Succeeds while the database is away, but not if it is there and refuses, as for a wrong password.
    pub async fn join(address: Address, process: &ProcessId, wakeups: Arc<Wakeups>) -> Result<Arc<Self>> {
        let key = key(process.as_str());
        let replica = Arc::new(Self {
            address: address.named(&application_name(key.into())),
            key,
            wakeups,
            contact: watch::Sender::new(None),
            membership: Mutex::default(),
            leaving: CancellationToken::new(),
            task: TaskTracker::new(),
        });
        replica.task.spawn(replica.clone().keep_connected());
        replica.task.close();
        drop(replica.contact.subscribe().wait_for(Option::is_some).await);
        match replica.session() {
            Err(error) if !error.is_outage() => {
                replica.leave().await;
                Err(error)
            }
            _ => Ok(replica),
        }
    }

    /// Fails at once while the database is away.
    pub fn session(&self) -> Result<Arc<Session>> {
        self.contact.borrow().clone().unwrap_or_else(|| Err(StoreError::hung_up()))
    }

    /// Whether that replica runs, or may still come back.
    pub async fn knows_alive(&self, db: &mut Db, process: &ProcessId) -> Result<bool> {
        let key = key(process.as_str());
        let excused = self.membership.lock().excuses(key.into());
        let present = !excused && super::is_held(db, REPLICA_LOCKS, key).await?;
        if present {
            // Or its end would go unnoticed, if that came before the next membership check.
            self.membership.lock().enter(key.into());
        }
        Ok(excused || present)
    }

    pub async fn leave(&self) {
        self.leaving.cancel();
        self.task.wait().await;
    }

    async fn keep_connected(self: Arc<Self>) {
        while let Err(error) = unless_panicked(self.run_session()).await {
            let before = self.contact.send_replace(Some(Err(error.clone())));
            let is_news = match &before {
                Some(Err(earlier)) => earlier.to_string() != error.to_string(),
                Some(Ok(_)) => true,
                None => error.is_outage(),
            };
            if is_news {
                tracing::error!(%error, "the database is away. Callers get 503 until it is back");
            }
            self.membership.lock().after_outage();
            if matches!(before, Some(Ok(_))) {
                self.wakeups.wake_all();
            } else if self.leaving.run_until_cancelled(sleep(RECONNECT_AFTER)).await.is_none() {
                break;
            }
        }
        self.contact.send_replace(Some(Err(StoreError::closed())));
    }

    /// Runs one session. It ends well only when the replica leaves.
    async fn run_session(&self) -> Result<()> {
        let Some(entered) = self.leaving.run_until_cancelled(timeout(TRUSTED_FOR, self.enter())).await else {
            return Ok(());
        };
        let (plain, mut locks, began) = entered??;
        let (queued, queue) = mpsc::unbounded_channel();
        let session = Session::new(self.address.clone(), queued, began)?;
        let _ends_with_this = session.lost.drop_guard_ref();
        tokio::select! {
            ended = self.hold_locks(&mut locks, &session, queue) => ended,
            ended = self.serve(plain, &session) => ended,
            () = self.leaving.cancelled() => {
                session.lost.cancel();
                // Closing frees them too, but not before a successor may ask.
                drop(timeout(HEARTBEAT, locks.execute("SELECT pg_advisory_unlock_all()")).await);
                Ok(())
            }
        }
    }

    /// The plain connection comes first, since only its errors say why a server can't be reached.
    async fn enter(&self) -> Result<(AnyConnection, PgListener, Moment)> {
        let plain = self.address.connect().await?;
        let mut locks = self.address.listener().await?;
        locks.execute(idle_timeouts()).await?;
        let began = Moment::now();
        // Shared, since this replica's last session may linger on the server.
        let enrol = query("SELECT pg_advisory_lock_shared($1, $2)").bind(REPLICA_LOCKS).bind(self.key);
        enrol.execute(&mut locks).await?;
        Ok((plain, locks, began))
    }

    /// Opens the session to callers, and passes on wake-ups. These have a connection of their own: a server that is
    /// stuck writing them to a frozen replica would never get to time out its locks.
    async fn serve(&self, mut plain: AnyConnection, session: &Arc<Session>) -> Result<()> {
        plain.execute(idle_timeouts()).await?;
        connect::migrate(&mut plain).await?;
        plain.close().await?;
        let listener = session.answer(notifications::subscribe(&self.address)).await?;
        if self.contact.send_replace(Some(Ok(session.clone()))).is_some() {
            tracing::info!("the database is back");
        }
        // Nobody was listening for what was committed in the meantime.
        self.wakeups.wake_all();
        notifications::relay(listener, &self.wakeups).await
    }

    async fn hold_locks(
        &self,
        locks: &mut PgListener,
        session: &Arc<Session>,
        mut queued: mpsc::UnboundedReceiver<LockChange>,
    ) -> Result<()> {
        let mut beats = interval(HEARTBEAT);
        beats.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let change = tokio::select! {
                biased;
                () = session.lost.cancelled() => return Err(StoreError::silent()),
                // It listens to nothing, so this is the server closing it.
                _ = locks.try_recv() => return Err(StoreError::hung_up()),
                _ = beats.tick() => None,
                change = queued.recv() => change,
            };
            let sent = Moment::now();
            match change {
                Some(change) => timeout(session.time_left(), change.carry_out(locks, session)).await??,
                None => timeout(session.time_left(), self.check_membership(locks)).await??,
            }
            session.renew(sent);
        }
    }

    async fn check_membership(&self, locks: &mut PgListener) -> Result<()> {
        let present: Vec<i64> = query_scalar(HELD_LOCKS).bind(i64::from(REPLICA_LOCKS)).fetch_all(&mut *locks).await?;
        let changes = self.membership.lock().update(&present);
        for key in changes.silent {
            // It may have frozen with the write lock, halfway through a statement, where no time-out applies.
            let evict = query(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity
                 WHERE application_name = $1 AND datname = current_database() AND usename = current_user",
            );
            evict.bind(application_name(key)).execute(&mut *locks).await?;
        }
        if changes.anyone_gone {
            self.wakeups.wake(&Topic::Launches);
        }
        Ok(())
    }
}
