//! All SQL, a file for each table. Every statement runs unchanged on SQLite and PostgreSQL.

#[macro_use]
mod statement;

pub mod agents;
mod backend;
pub mod bundles;
pub mod callbacks;
pub mod claims;
mod conditions;
mod connect;
pub mod conversations;
pub mod counters;
pub mod credentials;
pub mod desk_sessions;
mod error;
pub mod events;
pub mod files;
pub mod grants;
pub mod incoming;
pub mod launches;
pub mod links;
pub mod mail;
pub mod messages;
pub mod outbox;
pub mod teams;
pub mod upgrade;
pub mod usage;

mod postgres;

pub mod facts;
pub mod receipts;
pub mod requests;
pub mod revocations;
pub mod runs;
mod sql;
mod sqlite;
pub mod sweeps;
pub mod tasks;
pub mod threads;
pub mod timers;
pub mod tokens;
mod tx;
pub mod upkeep;
mod wakeups;
mod writer;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use tokio::sync::{Semaphore, SemaphorePermit};

use self::backend::Backend;
pub use self::backend::Location;
pub use self::error::StoreError;
pub use self::postgres::{Address, Lease, copy_from_sqlite};
pub use self::statement::Db;
pub use self::tx::Tx;
pub use self::wakeups::{Topic, Wakeups};
use self::writer::WriteQueue;
use crate::domain::ProcessId;

pub type Result<T, E = StoreError> = std::result::Result<T, E>;

#[derive(Clone)]
pub struct Store {
    backend: Backend,
    writer: WriteQueue,
    /// Long reads take turns, so that they never hold every connection.
    long_reads: Arc<Semaphore>,
    pub wakeups: Arc<Wakeups>,
    /// This process, as other replicas know it.
    pub process: ProcessId,
}

impl Store {
    /// Connects, and brings the schema up to date. A PostgreSQL server that is away is tried again in the background.
    pub async fn open(location: Location) -> Result<Self> {
        let (wakeups, process) = (Arc::new(Wakeups::default()), ProcessId::new());
        let (backend, connection) = Backend::open(location, &process, &wakeups).await?;
        Ok(Self {
            writer: WriteQueue::start(backend.clone(), connection, wakeups.clone()),
            long_reads: Arc::new(Semaphore::new(1)),
            backend,
            wakeups,
            process,
        })
    }

    pub async fn read(&self) -> Result<Box<Db>> {
        Ok(Box::new(self.backend.reader().await?))
    }

    /// For a list or a search.
    pub async fn read_at_length(&self) -> Result<(Box<Db>, SemaphorePermit<'_>)> {
        let turn = self.long_reads.acquire().await.map_err(|_| StoreError::closed())?;
        Ok((self.read().await?, turn))
    }

    /// Waits for its turn: one operation writes at a time, across all replicas. Never hold it across a network call.
    pub async fn write(&self) -> Result<Tx> {
        self.writer.begin().await
    }

    pub async fn ping(&self) -> Result<()> {
        sql::exists(&mut *self.read().await?, query!("SELECT 1 FROM facts LIMIT 1")).await.map(drop)
    }

    /// Reads go on working on a full disk. So after a write has failed, this tries one, until one goes through.
    pub async fn check(&self) -> Result<()> {
        /// More than the scraps of room that a failed write leaves behind.
        const TRIAL_BYTES: usize = 64 * 1024;
        self.ping().await?;
        if self.writer.has_failed.load(Ordering::Relaxed) {
            for filler in [crate::domain::ids::random() + &" ".repeat(TRIAL_BYTES), String::new()] {
                let mut tx = self.write().await?;
                facts::trial().set(&mut tx, &filler).await?;
                tx.commit().await?;
            }
            self.writer.has_failed.store(false, Ordering::Relaxed);
        }
        Ok(())
    }

    /// On the database's disk, if that is this machine's and tells.
    pub fn free_bytes(&self) -> Option<u64> {
        match &self.backend {
            Backend::Sqlite { file, .. } => sqlite::space::free_bytes(file),
            Backend::Postgres(_) => None,
        }
    }

    /// Whether other replicas may be using it.
    pub fn is_shared(&self) -> bool {
        self.backend.replica().is_some()
    }

    /// `None` while another replica has it.
    pub async fn lease(&self, name: &str) -> Result<Option<Lease>> {
        match self.backend.replica() {
            Some(replica) => Lease::take(&*replica.session()?, name).await,
            None => Ok(Some(Lease::UNCONTESTED)),
        }
    }

    /// Whether that process still runs. [`Topic::Launches`] is woken when one has gone.
    pub async fn is_alive(&self, db: &mut Db, process: &ProcessId) -> Result<bool> {
        match self.backend.replica() {
            Some(replica) if *process != self.process => replica.knows_alive(db, process).await,
            _ => Ok(*process == self.process),
        }
    }

    pub async fn close(&self) {
        self.backend.close().await;
        self.writer.close().await;
    }
}
