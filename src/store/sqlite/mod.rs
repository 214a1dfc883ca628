//! Runs statements on SQLite, on the thread of the task that asks.
//!
//! Most take a few microseconds. sqlx would pass each to a thread of its own and back, which takes several times as
//! long, so it is used for SQLite only to migrate, check and copy a database.

mod readers;

use std::path::Path;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{CachedStatement, ErrorCode, OpenFlags};
use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::time::Instant;

pub(super) use self::readers::{Reader, Readers};
use super::statement::{Row, Statement, TakeRow, Value};
use super::{Result, StoreError};

/// More than the store has statements, so that each is compiled once.
const STATEMENTS_KEPT: usize = 256;

/// For another program that is writing to the file.
const LOCK_PATIENCE: Duration = Duration::from_secs(5);
const LOCK_RETRY: Duration = Duration::from_millis(10);

/// Hands this thread's other tasks to another thread meanwhile. A runtime with one thread has to wait.
pub(super) fn blocking<T>(work: impl FnOnce() -> T) -> T {
    match Handle::current().runtime_flavor() {
        RuntimeFlavor::MultiThread => tokio::task::block_in_place(work),
        _ => work(),
    }
}

pub(super) struct Connection(rusqlite::Connection);

impl Connection {
    fn open(file: &Path, flags: OpenFlags) -> Result<Self> {
        let connection = rusqlite::Connection::open_with_flags(file, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
        connection.set_prepared_statement_cache_capacity(STATEMENTS_KEPT);
        // Otherwise a plan depends on the values that are bound, and most statements are compiled anew on every run.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        Ok(Self(connection))
    }

    /// Its commits are durable.
    pub fn writer(file: &Path) -> Result<Self> {
        blocking(|| {
            let writer = Self::open(file, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE)?;
            writer.0.pragma_update(None, "journal_mode", "WAL")?;
            writer.0.pragma_update(None, "synchronous", "FULL")?;
            // A plain fsync on macOS leaves the data in the drive's cache. Other systems ignore this.
            writer.0.pragma_update(None, "fullfsync", true)?;
            // What a savepoint would undo is never needed after a crash, so it needs no temporary file.
            writer.0.pragma_update(None, "temp_store", "MEMORY")?;
            // SQLite would wait for a lock by putting the thread to sleep.
            writer.0.busy_timeout(Duration::ZERO)?;
            Ok(writer)
        })
    }

    pub async fn begin(&mut self) -> Result<()> {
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

    /// Statements without parameters, with `;` between them.
    pub fn script(&self, script: &str) -> Result<()> {
        Ok(script.split(';').try_for_each(|text| self.run_plain(text))?)
    }

    fn run_plain(&self, text: &str) -> rusqlite::Result<()> {
        self.0.prepare_cached(text)?.raw_execute().map(drop)
    }

    pub fn execute(&self, statement: &Statement) -> Result<usize> {
        Ok(self.prepare(statement)?.raw_execute()?)
    }

    pub fn scan(&self, statement: &Statement, take: TakeRow<'_>) -> Result<()> {
        let mut prepared = self.prepare(statement)?;
        let mut rows = prepared.raw_query();
        while let Some(row) = rows.next()?
            && take(row)?
        {}
        Ok(())
    }

    fn prepare(&self, statement: &Statement) -> Result<CachedStatement<'_>> {
        // To SQLite `$2` is a name, and `?2` is the second value.
        let mut prepared = self.0.prepare_cached(&statement.text.replace('$', "?"))?;
        for (index, value) in (1..).zip(&statement.values) {
            match value {
                Value::Text(text) => prepared.raw_bind_parameter(index, text)?,
                Value::Number(number) => prepared.raw_bind_parameter(index, number)?,
            }
        }
        Ok(prepared)
    }
}

impl Row for rusqlite::Row<'_> {
    fn number(&self, column: usize) -> Result<i64> {
        Ok(self.get(column)?)
    }

    fn text(&self, column: usize) -> Result<&str> {
        self.get_ref(column)?.as_str().map_err(StoreError::from_cause)
    }
}
