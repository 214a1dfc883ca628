//! Opens connections with the settings that durability needs.

use std::path::PathBuf;
use std::time::Duration;

use sqlx::any::{AnyConnectOptions, AnyPoolOptions};
use sqlx::{AnyPool, ConnectOptions, Executor};

use super::{Db, Result, StoreError};

const READERS: u32 = 4;
const READER_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub enum Location {
    Sqlite(PathBuf),
}

impl Location {
    fn options(&self) -> Result<AnyConnectOptions> {
        sqlx::any::install_default_drivers();
        let Location::Sqlite(file) = self;
        let url = url::Url::from_file_path(file)
            .map_err(|()| StoreError::from_cause("the state folder's path is not absolute"))?;
        Ok(format!("sqlite://{}?mode=rwc", url.path()).parse::<AnyConnectOptions>()?.disable_statement_logging())
    }

    /// A connection for writing.
    pub(super) async fn connect(&self) -> Result<Db> {
        let mut connection = self.options()?.connect().await?;
        connection.execute("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL").await?;
        Ok(connection)
    }

    pub(super) fn readers(&self) -> Result<AnyPool> {
        let pool =
            AnyPoolOptions::new().max_connections(READERS).acquire_timeout(READER_PATIENCE).test_before_acquire(false);
        Ok(pool.connect_lazy_with(self.options()?))
    }

    /// Starts a transaction that no other writer can overlap.
    pub(super) fn begin(&self) -> &'static str {
        "BEGIN IMMEDIATE"
    }
}
