//! Runs statements on SQLite, and decides which of them may hold up their thread.

mod readers;
pub(super) mod space;

use std::path::Path;
use std::time::Duration;

use async_trait::async_trait;
use rusqlite::config::DbConfig;
use rusqlite::{CachedStatement, ErrorCode, OpenFlags};
use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::time::Instant;

use self::readers::Loan;
pub(super) use self::readers::Readers;
use super::statement::{Driver, Row, Statement, TakeRow, Value};
use super::{Result, StoreError};

/// More than are in everyday use, so that those are compiled once.
const STATEMENTS_KEPT: usize = 256;

/// For another program that is writing to the file.
const LOCK_PATIENCE: Duration = Duration::from_secs(5);
const LOCK_POLL: Duration = Duration::from_millis(10);
/// A little more than it holds between two checkpoints.
const LOG_BYTES_KEPT: i64 = 5 << 20;

/// Hands this thread's other tasks to another thread meanwhile. A runtime with one thread has to wait.
fn blocking<T>(work: impl FnOnce() -> T) -> T {
    match Handle::current().runtime_flavor() {
        RuntimeFlavor::MultiThread => tokio::task::block_in_place(work),
        _ => work(),
    }
}

fn open(file: &Path, flags: OpenFlags) -> Result<rusqlite::Connection> {
    let flags = flags | OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = rusqlite::Connection::open_with_flags(file, flags)?;
    connection.set_prepared_statement_cache_capacity(STATEMENTS_KEPT);
    // Otherwise a plan depends on the values that are bound, and most statements are compiled anew on every run.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    Ok(connection)
}

pub(super) enum Connection {
    Writer(rusqlite::Connection),
    Reader(Loan),
}

impl Connection {
    /// Its commits are durable.
    pub fn writer(file: &Path) -> Result<Self> {
        blocking(|| {
            let sqlite = open(file, OpenFlags::SQLITE_OPEN_CREATE)?;
            // It takes effect only in a file that is still empty, and setting it is a write.
            if file.metadata().is_ok_and(|about| about.len() == 0) {
                sqlite.pragma_update(None, "auto_vacuum", "INCREMENTAL")?;
            }
            sqlite.pragma_update(None, "journal_mode", "WAL")?;
            sqlite.pragma_update(None, "synchronous", "FULL")?;
            // A long read lets the log grow, and it would otherwise keep that size.
            sqlite.pragma_update(None, "journal_size_limit", LOG_BYTES_KEPT)?;
            // A plain fsync on macOS leaves the data in the drive's cache. Other systems ignore this.
            sqlite.pragma_update(None, "fullfsync", true)?;
            // What undoes a savepoint is never needed after a crash, so it needs no temporary file.
            sqlite.pragma_update(None, "temp_store", "MEMORY")?;
            // SQLite would wait for a lock by putting the thread to sleep.
            sqlite.busy_timeout(Duration::ZERO)?;
            // A read opens the log, which other connections then leave in place as they close.
            sqlite.pragma_query(None, "schema_version", |_| Ok(()))?;
            Ok(Self::Writer(sqlite))
        })
    }

    /// A failure leaves the database as it was.
    pub fn make_shrinkable(&self, file: &Path) {
        if let Self::Writer(sqlite) = self
            && let Err(error) = blocking(|| space::make_shrinkable(sqlite, file))
        {
            tracing::warn!(%error, "the database could not be rewritten, and keeps the space of deleted data");
        }
    }

    /// Operations take turns, so the writer's statements hold one thread at most. Readers could hold them all.
    async fn run<T>(&mut self, work: impl FnOnce(&rusqlite::Connection) -> T) -> T {
        // SQLite never makes a task wait, so one with many statements would keep its thread.
        tokio::task::coop::consume_budget().await;
        match self {
            Self::Writer(connection) => work(connection),
            Self::Reader(loan) => blocking(|| work(loan.connection())),
        }
    }
}

#[async_trait]
impl Driver for Connection {
    async fn begin(&mut self) -> Result<()> {
        let deadline = Instant::now() + LOCK_PATIENCE;
        loop {
            match self.run(|sqlite| sqlite.execute_batch("BEGIN IMMEDIATE")).await {
                Err(error)
                    if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && Instant::now() < deadline => {}
                other => return Ok(other?),
            }
            tokio::time::sleep(LOCK_POLL).await;
        }
    }

    /// It waits for the disk.
    async fn commit(&mut self) -> Result<()> {
        Ok(self.run(|sqlite| blocking(|| sqlite.execute_batch("COMMIT"))).await?)
    }

    async fn shrink(&mut self) -> Result<bool> {
        let step =
            |sqlite: &_| Ok(space::has_free_pages(sqlite)? && blocking(|| space::shrink(sqlite)).map(|()| true)?);
        self.run(step).await
    }

    async fn script(&mut self, script: &str) -> Result<()> {
        Ok(self.run(|sqlite| sqlite.execute_batch(script)).await?)
    }

    async fn execute(&mut self, statement: Statement) -> Result<usize> {
        self.run(|sqlite| Ok(prepare(sqlite, &statement)?.raw_execute()?)).await
    }

    async fn scan(&mut self, statement: Statement, take: TakeRow<'_>) -> Result<()> {
        self.run(|sqlite| {
            let mut prepared = prepare(sqlite, &statement)?;
            let mut rows = prepared.raw_query();
            while let Some(row) = rows.next()?
                && take(row)?
            {}
            Ok(())
        })
        .await
    }
}

fn prepare<'c>(sqlite: &'c rusqlite::Connection, statement: &Statement) -> Result<CachedStatement<'c>> {
    // To SQLite `$2` is a name, and `?2` is the second value.
    let mut prepared = sqlite.prepare_cached(&statement.text.replace('$', "?"))?;
    for (index, value) in (1..).zip(&statement.values) {
        match value {
            Value::Text(text) => prepared.raw_bind_parameter(index, text)?,
            Value::Number(number) => prepared.raw_bind_parameter(index, number)?,
        }
    }
    Ok(prepared)
}

impl Row for rusqlite::Row<'_> {
    fn number(&self, column: usize) -> Result<i64> {
        Ok(self.get(column)?)
    }

    fn text(&self, column: usize) -> Result<&str> {
        self.get_ref(column)?.as_str().map_err(StoreError::from_cause)
    }
}
