//! Runs statements on SQLite, on the thread of the task that asks.
//!
//! Most take a few microseconds. sqlx would pass each to a thread of its own and back, which takes several times as
//! long, so it is used for SQLite only to migrate, check and copy a database.

mod cache;
mod readers;
mod redo;
mod short_queues;
mod writer;

use std::path::Path;

use rusqlite::config::DbConfig;
use rusqlite::{CachedStatement, OpenFlags};
use tokio::runtime::{Handle, RuntimeFlavor};

pub(super) use self::cache::{Cache, Cacheable, Entry};
pub(super) use self::readers::{Reader, Readers};
pub use self::short_queues::ShortQueue;
pub(super) use self::short_queues::{Room, ShortQueues};
pub(super) use self::writer::Writer;
use super::statement::{Row, Statement, TakeRow, Value};
use super::{Result, StoreError};

/// More than are in everyday use, so that those are compiled once.
const STATEMENTS_KEPT: usize = 256;

/// Hands this thread's other tasks to another thread meanwhile. A runtime with one thread has to wait.
pub(super) fn blocking<T>(work: impl FnOnce() -> T) -> T {
    match Handle::current().runtime_flavor() {
        RuntimeFlavor::MultiThread => tokio::task::block_in_place(work),
        _ => work(),
    }
}

pub(super) fn blocking_if<T>(is_slow: bool, work: impl FnOnce() -> T) -> T {
    if is_slow { blocking(work) } else { work() }
}

/// What all connections to one file keep in memory.
#[derive(Default)]
pub(super) struct Shared {
    pub cache: Cache,
    pub short_queues: ShortQueues,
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

    fn run_plain(&self, text: &str) -> rusqlite::Result<()> {
        self.0.prepare_cached(text)?.raw_execute().map(drop)
    }

    pub fn scan(&self, statement: &Statement, take: TakeRow<'_>) -> Result<()> {
        hand_over_rows(self.prepare(statement)?, take)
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
