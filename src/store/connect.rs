//! Opens SQLite, and brings the schema of either database up to date.

use std::path::Path;
use std::time::Duration;

use sqlx::any::AnyConnectOptions;
use sqlx::{AnyConnection, ConnectOptions, Executor};

use super::{Result, StoreError};

pub(super) const READER_PATIENCE: Duration = Duration::from_secs(5);

/// Replicas that start together take turns, under the migrator's own advisory lock.
pub(super) async fn migrate(connection: &mut AnyConnection) -> Result<()> {
    Ok(sqlx::migrate!().run_direct(None, connection, false).await?)
}

pub(super) fn sqlite_options(file: &Path) -> Result<AnyConnectOptions> {
    sqlx::any::install_default_drivers();
    super::planner::keep_stable();
    let url = url::Url::from_file_path(file)
        .map_err(|()| StoreError::from_cause("the state folder's path is not absolute"))?;
    Ok(format!("sqlite://{}?mode=rwc", url.path()).parse::<AnyConnectOptions>()?.disable_statement_logging())
}

/// A connection whose commits are durable.
pub(super) async fn sqlite_writer(file: &Path) -> Result<AnyConnection> {
    let mut connection = sqlite_options(file)?.connect().await?;
    // What a savepoint would undo is never needed after a crash, so it needs no temporary file.
    connection.execute("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY").await?;
    // A plain fsync on macOS leaves the data in the drive's cache. Other systems ignore this.
    connection.execute("PRAGMA fullfsync = ON").await?;
    Ok(connection)
}
