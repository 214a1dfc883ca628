//! Runs statements on SQLite, on the thread of the task that asks.
//!
//! Most take a few microseconds. sqlx would pass each to a thread of its own and back, which takes several times as
//! long, so it is used for SQLite only to migrate, check and copy a database.

mod cache;
mod fronts;
mod readers;
mod redo;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{CachedStatement, ErrorCode, OpenFlags};
use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::time::Instant;

use self::cache::Cache;
pub(super) use self::cache::Data;
pub(super) use self::fronts::Fronts;
pub(super) use self::readers::{Reader, Readers};
use self::redo::RedoLog;
use super::statement::{Row, Statement, TakeRow, Value};
use super::{Result, StoreError};

/// More than the store has statements, so that each is compiled once.
const STATEMENTS_KEPT: usize = 256;

/// For another program that is writing to the file.
const LOCK_PATIENCE: Duration = Duration::from_secs(5);
const LOCK_RETRY: Duration = Duration::from_millis(10);

/// Other tasks can wait for a flush as short as this, and handing them over would add a quarter to it.
const QUICK_COMMIT: Duration = Duration::from_millis(2);

/// Hands this thread's other tasks to another thread meanwhile. A runtime with one thread has to wait.
pub(super) fn blocking<T>(work: impl FnOnce() -> T) -> T {
    match Handle::current().runtime_flavor() {
        RuntimeFlavor::MultiThread => tokio::task::block_in_place(work),
        _ => work(),
    }
}

/// What all connections to one file keep in memory.
#[derive(Default)]
pub(super) struct Shared {
    pub cache: Cache,
    pub fronts: Fronts,
}

pub(super) struct Connection {
    sqlite: rusqlite::Connection,
    pub shared: Arc<Shared>,
    redo: RedoLog,
    was_quick_to_commit: bool,
}

impl Connection {
    fn open(file: &Path, flags: OpenFlags, shared: Arc<Shared>) -> Result<Self> {
        let connection = rusqlite::Connection::open_with_flags(file, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
        connection.set_prepared_statement_cache_capacity(STATEMENTS_KEPT);
        // Otherwise a plan depends on the values that are bound, and most statements are compiled anew on every run.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        Ok(Self { sqlite: connection, shared, redo: RedoLog::default(), was_quick_to_commit: false })
    }

    /// Its commits are durable.
    pub fn writer(file: &Path, shared: Arc<Shared>) -> Result<Self> {
        blocking(|| {
            let writer = Self::open(file, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE, shared)?;

            writer.sqlite.pragma_update(None, "journal_mode", "WAL")?;
            writer.sqlite.pragma_update(None, "synchronous", "FULL")?;
            // A plain fsync on macOS leaves the data in the drive's cache. Other systems ignore this.
            writer.sqlite.pragma_update(None, "fullfsync", true)?;
            // What undoes a failed statement is never needed after a crash, so it needs no temporary file.
            writer.sqlite.pragma_update(None, "temp_store", "MEMORY")?;
            // SQLite would wait for a lock by putting the thread to sleep.
            writer.sqlite.busy_timeout(Duration::ZERO)?;
            Ok(writer)
        })
    }

    pub async fn begin(&mut self) -> Result<()> {
        self.shared.cache.note_begin();
        self.shared.fronts.drop_uncommitted();
        let deadline = Instant::now() + LOCK_PATIENCE;
        loop {
            match self.run_plain("BEGIN IMMEDIATE") {
                Err(error)
                    if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && Instant::now() < deadline => {}
                other => return Ok(other?),
            }
            tokio::time::sleep(LOCK_RETRY).await;
        }
    }

    pub fn commit(&mut self) -> Result<()> {
        let (is_small, started) = (std::mem::take(&mut self.redo).is_small(), Instant::now());
        let commit = || self.run_plain("COMMIT");
        if is_small && self.was_quick_to_commit {
            commit()?
        } else {
            blocking(commit)?
        }
        self.was_quick_to_commit = started.elapsed() < QUICK_COMMIT;
        self.shared.fronts.note_commit();
        Ok(())
    }

    pub fn roll_back(&mut self) -> Result<()> {
        self.redo = RedoLog::default();
        Ok(self.run_plain("ROLLBACK")?)
    }

    pub fn has_room(&self) -> bool {
        // Some errors end the whole transaction.
        self.redo.has_room() && !self.sqlite.is_autocommit()
    }

    pub fn next_operation(&mut self) {
        self.redo.next_operation();
    }

    pub fn undo_operation(&mut self) -> Result<()> {
        let Some(earlier) = std::mem::take(&mut self.redo).without_current() else { return Ok(()) };
        self.shared.fronts.drop_uncommitted();
        blocking(|| {
            self.run_plain("ROLLBACK")?;
            self.run_plain("BEGIN IMMEDIATE")?;
            earlier.iter().try_for_each(|write| self.read(write, &mut |_| Ok(true)))
        })
    }

    fn run_plain(&self, text: &str) -> rusqlite::Result<()> {
        self.sqlite.prepare_cached(text)?.raw_execute().map(drop)
    }

    pub fn execute(&mut self, statement: Statement) -> Result<usize> {
        let changed = self.prepare(&statement).and_then(|mut prepared| Ok(prepared.raw_execute()?));
        self.redo.add(statement);
        changed
    }

    pub fn scan(&mut self, statement: Statement, take: TakeRow<'_>) -> Result<()> {
        let prepared = self.prepare(&statement)?;
        let (is_write, scanned) = (!prepared.readonly(), hand_over_rows(prepared, take));
        if is_write {
            self.redo.add(statement);
        }
        scanned
    }

    /// The text that `select` finds, which is asked only if nothing is cached under `key`.
    pub fn cached(&self, key: &str, select: &Statement) -> Result<Data> {
        self.shared.cache.get_or_read(key, || {
            let mut data = None;
            self.read(select, &mut |row| {
                data = Some(row.text(0)?.into());
                Ok(false)
            })?;
            Ok(data)
        })
    }

    fn read(&self, statement: &Statement, take: TakeRow<'_>) -> Result<()> {
        hand_over_rows(self.prepare(statement)?, take)
    }

    fn prepare(&self, statement: &Statement) -> Result<CachedStatement<'_>> {
        // To SQLite `$2` is a name, and `?2` is the second value.
        let mut prepared = self.sqlite.prepare_cached(&statement.text.replace('$', "?"))?;
        for (index, value) in (1..).zip(&statement.values) {
            match value {
                Value::Text(text) => prepared.raw_bind_parameter(index, text)?,
                Value::Number(number) => prepared.raw_bind_parameter(index, number)?,
            }
        }
        Ok(prepared)
    }
}

fn hand_over_rows(mut prepared: CachedStatement<'_>, take: TakeRow<'_>) -> Result<()> {
    let mut rows = prepared.raw_query();
    while let Some(row) = rows.next()?
        && take(row)?
    {}
    Ok(())
}

impl Row for rusqlite::Row<'_> {
    fn number(&self, column: usize) -> Result<i64> {
        Ok(self.get(column)?)
    }

    fn text(&self, column: usize) -> Result<&str> {
        self.get_ref(column)?.as_str().map_err(StoreError::from_cause)
    }
}
