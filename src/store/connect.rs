//! Brings the schema of either database up to date.

use std::path::Path;
use std::time::Duration;

use sqlx::any::AnyConnectOptions;
use sqlx::{AnyConnection, ConnectOptions};

use super::{Result, StoreError};

pub(super) const READER_PATIENCE: Duration = Duration::from_secs(5);

/// Replicas that start together take turns, under the migrator's own advisory lock.
pub(super) async fn migrate(connection: &mut AnyConnection) -> Result<()> {
    Ok(sqlx::migrate!().run_direct(None, connection, false).await?)
}

/// For work on the whole file, which it never creates. `mode` is SQLite's.
pub(super) async fn sqlite(file: &Path, mode: &str) -> Result<AnyConnection> {
    sqlx::any::install_default_drivers();
    let url = std::path::absolute(file).ok().and_then(|file| url::Url::from_file_path(file).ok());
    let url = url.ok_or_else(|| StoreError::from_cause("its path is empty"))?;
    let options: AnyConnectOptions = format!("sqlite://{}?mode={mode}", url.path()).parse()?;
    Ok(options.disable_statement_logging().connect().await?)
}
