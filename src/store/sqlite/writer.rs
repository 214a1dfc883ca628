//! The connection that writes, and its transactions.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rusqlite::{ErrorCode, OpenFlags};
use tokio::time::Instant;

use super::redo::RedoLog;
use super::{Connection, Shared, blocking, blocking_if, hand_over_rows};
use crate::store::Result;
use crate::store::statement::{Statement, TakeRow};

/// For another program that is writing to the file.
const LOCK_PATIENCE: Duration = Duration::from_secs(5);
const LOCK_RETRY: Duration = Duration::from_millis(10);

/// Other tasks can wait for a flush as short as this, which spares it a change of threads.
const QUICK_COMMIT: Duration = Duration::from_millis(2);

pub(in crate::store) struct Writer {
    connection: Connection,
    pub shared: Arc<Shared>,
    redo: RedoLog,
    was_quick_to_commit: bool,
}

impl Writer {
    /// Its commits are durable.
    pub fn open(file: &Path, shared: Arc<Shared>) -> Result<Self> {
        blocking(|| {
            let connection = Connection::open(file, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE)?;
            let sqlite = &connection.0;
            sqlite.pragma_update(None, "journal_mode", "WAL")?;
            sqlite.pragma_update(None, "synchronous", "FULL")?;
            // A plain fsync on macOS leaves the data in the drive's cache. Other systems ignore this.
            sqlite.pragma_update(None, "fullfsync", true)?;
            // What undoes a failed statement is never needed after a crash, so it needs no temporary file.
            sqlite.pragma_update(None, "temp_store", "MEMORY")?;
            // SQLite would wait for a lock by putting the thread to sleep.
            sqlite.busy_timeout(Duration::ZERO)?;
            // A read opens the log, which other connections then leave in place as they close.
            sqlite.pragma_query(None, "schema_version", |_| Ok(()))?;
            Ok(Self { connection, shared, redo: RedoLog::default(), was_quick_to_commit: false })
        })
    }

    pub fn try_to_begin(&mut self) -> rusqlite::Result<()> {
        // The last transaction may have ended with an error, or with its connection.
        self.shared.cache.note_undo();
        self.shared.cache.note_end();
        self.connection.run_plain("BEGIN IMMEDIATE")
    }

    pub async fn begin(&mut self) -> Result<()> {
        let deadline = Instant::now() + LOCK_PATIENCE;
        loop {
            match self.try_to_begin() {
                Err(error)
                    if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && Instant::now() < deadline => {}
                other => return Ok(other?),
            }
            tokio::time::sleep(LOCK_RETRY).await;
        }
    }

    pub fn commit(&mut self) -> Result<()> {
        let (is_small, started) = (std::mem::take(&mut self.redo).is_small(), Instant::now());
        blocking_if(!is_small || !self.was_quick_to_commit, || self.connection.run_plain("COMMIT"))?;
        self.was_quick_to_commit = started.elapsed() < QUICK_COMMIT;
        self.shared.cache.note_end();
        Ok(())
    }

    pub fn roll_back(&mut self) -> Result<()> {
        self.redo = RedoLog::default();
        Ok(self.connection.run_plain("ROLLBACK")?)
    }

    pub fn has_room(&self) -> bool {
        // Some errors end the whole transaction.
        self.redo.has_room() && !self.connection.0.is_autocommit()
    }

    pub fn next_operation(&mut self) {
        self.redo.next_operation();
    }

    pub fn undo_operation(&mut self) -> Result<()> {
        self.shared.cache.note_undo();
        let Some(earlier) = std::mem::take(&mut self.redo).without_current() else { return Ok(()) };
        blocking(|| {
            self.connection.run_plain("ROLLBACK")?;
            self.connection.run_plain("BEGIN IMMEDIATE")?;
            earlier.iter().try_for_each(|write| self.connection.scan(write, &mut |_| Ok(true)))
        })
    }

    pub fn execute(&mut self, statement: Statement) -> Result<usize> {
        let changed = self.connection.prepare(&statement).and_then(|mut prepared| Ok(prepared.raw_execute()?));
        self.redo.add(statement);
        changed
    }

    pub fn scan(&mut self, statement: Statement, take: TakeRow<'_>) -> Result<()> {
        let prepared = self.connection.prepare(&statement)?;
        let (is_write, scanned) = (!prepared.readonly(), hand_over_rows(prepared, take));
        if is_write {
            self.redo.add(statement);
        }
        scanned
    }
}
