//! The right to do something that only one replica may do at a time.

use std::sync::Arc;

use sqlx::postgres::PgListener;
use sqlx::{query, query_scalar};
use tokio::sync::oneshot;

use super::{LEASE_LOCKS, Session, key};
use crate::store::{Db, Result, StoreError};

/// It is given back when its last clone is dropped.
#[derive(Clone)]
pub struct Lease(Option<Arc<Held>>);

struct Held {
    session: Arc<Session>,
    key: i32,
}

impl Drop for Held {
    fn drop(&mut self) {
        drop(self.session.changes.send(LockChange::Release(self.key)));
    }
}

impl Lease {
    /// On SQLite, where the state folder's lock already keeps other processes out.
    pub(in crate::store) const UNCONTESTED: Self = Self(None);

    pub(in crate::store) async fn take(session: &Session, name: &str) -> Result<Option<Self>> {
        let (answer, taken) = oneshot::channel();
        drop(session.changes.send(LockChange::Take(key(name), answer)));
        taken.await.map_err(|_| StoreError::hung_up())
    }

    /// Whether any replica has it. Only PostgreSQL can be asked.
    pub async fn is_taken(db: &mut Db, name: &str) -> Result<bool> {
        super::is_held(db, LEASE_LOCKS, key(name)).await
    }

    /// Runs `work`, and drops it where it stands if the lease is lost. Each spawned task needs a guard of its own.
    pub async fn while_held<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let work = Box::pin(work);
        match &self.0 {
            Some(held) => held.session.while_held(work).await,
            None => Some(work.await),
        }
    }
}

/// For the connection that holds the session's locks.
pub(super) enum LockChange {
    Take(i32, oneshot::Sender<Option<Lease>>),
    Release(i32),
}

impl LockChange {
    pub async fn carry_out(self, locks: &mut PgListener, session: &Arc<Session>) -> Result<()> {
        match self {
            Self::Take(key, answer) => {
                let take = query_scalar("SELECT pg_try_advisory_lock($1, $2)").bind(LEASE_LOCKS).bind(key);
                let taken: bool = take.fetch_one(locks).await?;
                drop(answer.send(taken.then(|| Lease(Some(Arc::new(Held { session: session.clone(), key }))))));
            }
            Self::Release(key) => {
                query("SELECT pg_advisory_unlock($1, $2)").bind(LEASE_LOCKS).bind(key).execute(locks).await?;
            }
        }
        Ok(())
    }
}
