//! All SQL, a file for each table. Every statement runs unchanged on SQLite and PostgreSQL.

pub mod agents;
mod connect;
pub mod copies;
pub mod events;
pub mod facts;
pub mod launches;
pub mod links;
pub mod mail;
pub mod outbox;
pub mod receipts;
pub mod requests;
mod sql;
pub mod threads;
pub mod timers;
pub mod tokens;
mod wakeups;
mod writer;

use std::sync::Arc;

use sqlx::pool::PoolConnection;
use sqlx::{Any, AnyConnection, AnyPool};

pub use self::connect::Location;
pub use self::wakeups::{Topic, Wakeups};
pub use self::writer::Tx;
use self::writer::Writer;
use crate::secrets;

/// A connection, inside a transaction or not.
pub type Db = AnyConnection;

pub type Result<T> = std::result::Result<T, StoreError>;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct StoreError(String);

impl StoreError {
    pub fn is_disk_full(&self) -> bool {
        self.0.contains("disk is full") || self.0.contains("No space left")
    }

    fn from_cause(cause: impl std::fmt::Display) -> Self {
        Self(secrets::redact(&cause.to_string()).into_owned())
    }
}

impl From<sqlx::Error> for StoreError {
    fn from(error: sqlx::Error) -> Self {
        Self::from_cause(error)
    }
}

impl From<serde_json::Error> for StoreError {
    fn from(error: serde_json::Error) -> Self {
        Self::from_cause(format_args!("a stored record can't be read: {error}"))
    }
}

#[derive(Clone)]
pub struct Store {
    readers: AnyPool,
    writer: Writer,
    pub wakeups: Arc<Wakeups>,
}

impl Store {
    /// Connects, and brings the schema up to date.
    pub async fn open(location: Location) -> Result<Self> {
        let mut connection = location.connect().await?;
        sqlx::migrate!().run_direct(None, &mut connection, false).await.map_err(StoreError::from_cause)?;
        let wakeups = Arc::new(Wakeups::default());
        Ok(Self { readers: location.readers()?, writer: Writer::start(location, connection, wakeups.clone()), wakeups })
    }

    pub async fn read(&self) -> Result<PoolConnection<Any>> {
        Ok(self.readers.acquire().await?)
    }

    /// Waits for its turn: one operation writes at a time. Never hold it across a network call.
    pub async fn write(&self) -> Result<Tx> {
        self.writer.begin().await
    }

    pub async fn ping(&self) -> Result<()> {
        sql::run(&mut *self.read().await?, sqlx::query("SELECT 1 FROM facts LIMIT 1")).await.map(drop)
    }

    pub async fn close(&self) {
        self.readers.close().await;
        self.writer.close().await;
    }
}
