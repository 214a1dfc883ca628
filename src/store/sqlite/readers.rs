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

/// Takes a connection at its first statement, since many reads end in the cache. That goes back when this is dropped.
pub(in crate::store) struct Reader {
    readers: Arc<Readers>,
    lent: Option<(Connection, OwnedSemaphorePermit)>,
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

    pub fn reader(self: &Arc<Self>) -> Reader {
        Reader { readers: self.clone(), lent: None }
    }

    async fn lend(&self) -> Result<(Connection, OwnedSemaphorePermit)> {
        let turn = tokio::time::timeout(READER_PATIENCE, self.turns.clone().acquire_owned()).await?;
        let turn = turn.map_err(|_| StoreError::closed())?;
        let idle = self.idle().pop();
        let open = || Connection::open(&self.file, OpenFlags::SQLITE_OPEN_READ_WRITE);
        Ok((idle.map_or_else(open, Ok)?, turn))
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
    pub fn shared(&self) -> &Shared {
        &self.readers.shared
    }

    pub async fn connection(&mut self) -> Result<&mut Connection> {
        Ok(match &mut self.lent {
            Some((connection, _)) => connection,
            lent => &mut lent.insert(Box::pin(self.readers.lend()).await?).0,
        })
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        if let Some((connection, _turn)) = self.lent.take() {
            self.readers.idle().push(connection);
        }
    }
}
