//! SQLite's reading connections.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use rusqlite::OpenFlags;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{Connection, open};
use crate::store::connect::READER_PATIENCE;
use crate::store::{Result, StoreError};

pub(in crate::store) struct Readers {
    file: PathBuf,
    most: u32,
    turns: Arc<Semaphore>,
    /// The last to come back goes out first, so a quiet bridge needs only one.
    idle: Mutex<Vec<rusqlite::Connection>>,
}

/// Its connection goes back when it is dropped.
pub(in crate::store) struct Loan {
    readers: Arc<Readers>,
    connection: Option<rusqlite::Connection>,
    _turn: OwnedSemaphorePermit,
}

impl Readers {
    pub fn new(file: &Path) -> Arc<Self> {
        // Readers beyond the cores would only cost memory, but one alone would let a slow read hold up all others.
        let most = std::thread::available_parallelism().map_or(2, |cores| cores.get().clamp(2, 4) as u32);
        let turns = Arc::new(Semaphore::new(most as usize));
        Arc::new(Self { file: file.into(), most, turns, idle: Mutex::default() })
    }

    pub async fn lend(self: &Arc<Self>) -> Result<Connection> {
        let turn = tokio::time::timeout(READER_PATIENCE, self.turns.clone().acquire_owned()).await?;
        let _turn = turn.map_err(|_| StoreError::closed())?;
        let idle = self.idle.lock().pop();
        let connection = Some(idle.map_or_else(|| open(&self.file, OpenFlags::empty()), Ok)?);
        Ok(Connection::Reader(Loan { readers: self.clone(), connection, _turn }))
    }

    /// Waits for those that are out.
    pub async fn close(&self) {
        let _all = self.turns.acquire_many(self.most).await;
        self.turns.close();
        self.idle.lock().clear();
    }
}

impl Loan {
    pub fn connection(&self) -> &rusqlite::Connection {
        self.connection.as_ref().expect("only drop ends the loan")
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.readers.idle.lock().extend(self.connection.take());
    }
}
