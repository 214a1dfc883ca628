//! Where the data is, and what differs between the two databases.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use sqlx::any::AnyConnectOptions;
use sqlx::{AnyConnection, ConnectOptions, Executor};

use super::postgres::{Address, Replica};
use super::readers::Readers;
use super::{Db, Result, StoreError, Topic, Wakeups, sql};
use crate::domain::ids::ProcessId;

pub(super) const READER_PATIENCE: Duration = Duration::from_secs(5);

pub enum Location {
    Sqlite(PathBuf),
    Postgres(Address),
}

/// Replicas that start together take turns, under the migrator's own advisory lock.
pub(super) async fn migrate(connection: &mut AnyConnection) -> Result<()> {
    Ok(sqlx::migrate!().run_direct(None, connection, false).await?)
}

fn sqlite_options(file: &Path) -> Result<AnyConnectOptions> {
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
    Ok(connection)
}

#[derive(Clone)]
pub(super) enum Backend {
    Sqlite { file: Arc<Path>, readers: Arc<Readers> },
    Postgres(Arc<Replica>),
}

impl Backend {
    /// Also returns a connection for the writer, if opening left one over.
    pub async fn open(location: Location, process: &ProcessId, wakeups: &Arc<Wakeups>) -> Result<(Self, Option<Db>)> {
        match location {
            Location::Sqlite(file) => {
                let mut connection = sqlite_writer(&file).await?;
                migrate(&mut connection).await?;
                let readers = Readers::new(sqlite_options(&file)?);
                Ok((Self::Sqlite { file: file.into(), readers }, Some(Db::own(connection, None))))
            }
            Location::Postgres(address) => {
                Ok((Self::Postgres(Replica::join(address, process, wakeups.clone()).await?), None))
            }
        }
    }

    pub fn replica(&self) -> Option<&Replica> {
        match self {
            Self::Sqlite { .. } => None,
            Self::Postgres(replica) => Some(replica),
        }
    }

    pub async fn reader(&self) -> Result<Db> {
        match self {
            Self::Sqlite { readers, .. } => Ok(Db::reading(readers.lend().await?)),
            Self::Postgres(replica) => Box::pin(replica.session()?.reader()).await,
        }
    }

    pub async fn writer(&self) -> Result<Db> {
        match self {
            Self::Sqlite { file, .. } => Ok(Db::own(sqlite_writer(file).await?, None)),
            Self::Postgres(replica) => replica.session()?.writer().await,
        }
    }

    /// Starts a transaction that no other writer can overlap.
    pub async fn begin(&self, db: &mut Db) -> Result<()> {
        match self {
            Self::Sqlite { .. } => sql::script(db, "BEGIN IMMEDIATE").await,
            Self::Postgres(_) => sql::script(db, super::postgres::BEGIN).await,
        }
    }

    /// Commits, and wakes those who watch `topics`, in every replica.
    pub async fn commit(&self, db: &mut Db, topics: &[Topic], wakeups: &Wakeups) -> Result<()> {
        match self {
            Self::Sqlite { .. } => {
                sql::script(db, "COMMIT").await?;
                topics.iter().for_each(|topic| wakeups.wake(topic));
                Ok(())
            }
            Self::Postgres(_) => {
                super::postgres::announce(db, topics).await?;
                // If only the answer was lost, a launch may be claimed that nobody is going to start.
                sql::script(db, "COMMIT").await.inspect_err(|_| wakeups.wake(&Topic::Launches))
            }
        }
    }

    pub async fn close(&self) {
        match self {
            Self::Sqlite { readers, .. } => readers.close().await,
            Self::Postgres(replica) => replica.leave().await,
        }
    }
}
