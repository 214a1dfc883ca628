//! SQLite's reading connections.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rusqlite::OpenFlags;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{Connection, Shared, blocking};
use crate::store::connect::READER_PATIENCE;
use crate::store::{Result, StoreError};

/// Readers beyond the cores would only cost memory, but one alone would let a slow read hold up all others.
fn most() -> u32 {
    std::thread::available_parallelism().map_or(2, |cores| cores.get().clamp(2, 4) as u32)
}

pub(in crate::store) struct Readers {
    file: PathBuf,
    pub shared: Arc<Shared>,
    most: u32,
    turns: Arc<Semaphore>,
    /// The last to come back goes out first, so a quiet bridge needs only one.
    idle: Mutex<Vec<Connection>>,
}

/// Goes back when dropped.
pub(in crate::store) struct Reader {
    /// Present until it is dropped.
    connection: Option<Connection>,
    pub readers: Arc<Readers>,
    _turn: OwnedSemaphorePermit,
}

impl Readers {
    pub fn new(file: &Path) -> Arc<Self> {
        let most = most();
        Arc::new(Self {
            file: file.into(),
            shared: Arc::default(),
            most,
            turns: Arc::new(Semaphore::new(most as usize)),
            idle: Mutex::default(),
        })
    }

    pub async fn lend(self: &Arc<Self>) -> Result<Reader> {
        let turn = tokio::time::timeout(READER_PATIENCE, self.turns.clone().acquire_owned()).await?;
        let turn = turn.map_err(|_| StoreError::closed())?;
        let idle = self.idle().pop();
        let open = || Connection::open(&self.file, OpenFlags::SQLITE_OPEN_READ_WRITE, self.shared.clone());
        let connection = idle.map_or_else(open, Ok)?;
        Ok(Reader { connection: Some(connection), readers: self.clone(), _turn: turn })
    }

    /// Waits for those that are out.
    pub async fn close(&self) {
        let _all = self.turns.acquire_many(self.most).await;
        self.turns.close();
        blocking(|| self.idle().clear());
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Connection>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Reader {
    pub fn connection(&mut self) -> &mut Connection {
        self.connection.as_mut().expect("only drop takes it")
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        self.readers.idle().extend(self.connection.take());
    }
}
