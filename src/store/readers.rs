//! SQLite's reading connections. Each is a thread, and sqlx's pool would wake it once more after every use, to ping it.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures::future::BoxFuture;
use sqlx::any::AnyConnectOptions;
use sqlx::{AnyConnection, ConnectOptions, Connection};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::connect::READER_PATIENCE;
use super::{Result, StoreError};

/// Readers beyond the cores would only cost memory, but one alone would let a slow read hold up all others.
fn most() -> u32 {
    std::thread::available_parallelism().map_or(2, |cores| cores.get().clamp(2, 4) as u32)
}

pub(super) trait Statement<'db, T>: FnOnce(&'db mut AnyConnection) -> BoxFuture<'db, sqlx::Result<T>> {}
impl<'db, T, F: FnOnce(&'db mut AnyConnection) -> BoxFuture<'db, sqlx::Result<T>>> Statement<'db, T> for F {}

pub(super) struct Readers {
    options: AnyConnectOptions,
    most: u32,
    turns: Arc<Semaphore>,
    /// The last to come back goes out first, so a quiet bridge needs only one.
    idle: Mutex<Vec<AnyConnection>>,
}

/// Goes back when dropped, unless it has failed.
pub(super) struct Reader {
    /// Present until it is dropped.
    connection: Option<AnyConnection>,
    failed: bool,
    readers: Arc<Readers>,
    _turn: OwnedSemaphorePermit,
}

impl Readers {
    pub fn new(options: AnyConnectOptions) -> Arc<Self> {
        let most = most();
        Arc::new(Self { options, most, turns: Arc::new(Semaphore::new(most as usize)), idle: Mutex::default() })
    }

    pub async fn lend(self: &Arc<Self>) -> Result<Reader> {
        let turn = tokio::time::timeout(READER_PATIENCE, self.turns.clone().acquire_owned()).await?;
        let turn = turn.map_err(|_| StoreError::closed())?;
        let idle = self.idle().pop();
        let connection = match idle {
            Some(connection) => connection,
            None => Box::pin(self.options.connect()).await?,
        };
        Ok(Reader { connection: Some(connection), failed: false, readers: self.clone(), _turn: turn })
    }

    /// Waits for those that are out.
    pub async fn close(&self) {
        let _all = self.turns.acquire_many(self.most).await;
        self.turns.close();
        let idle = std::mem::take(&mut *self.idle());
        for connection in idle {
            drop(connection.close().await);
        }
    }

    fn idle(&self) -> MutexGuard<'_, Vec<AnyConnection>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Reader {
    pub async fn ask<'db, T>(&'db mut self, send: impl Statement<'db, T>) -> Result<T> {
        let answer = send(self.connection.as_mut().ok_or_else(StoreError::closed)?).await;
        self.failed |= answer.is_err();
        Ok(answer?)
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        if !self.failed {
            self.readers.idle().extend(self.connection.take());
        }
    }
}
