//! What differs between the two databases.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::connect::{migrate, sqlite_options, sqlite_writer};
use super::postgres::{Address, Replica};
use super::readers::Readers;
use super::{Db, Result, Topic, Wakeups, sql};
use crate::domain::ProcessId;

pub enum Location {
    Sqlite(PathBuf),
    Postgres(Address),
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
