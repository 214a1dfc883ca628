//! What differs between the two databases.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use sqlx::{Connection, Executor};

use super::postgres::{Address, Replica};
use super::sqlite::{self, Readers};
use super::{Db, Result, Topic, Wakeups, connect};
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
                let readers = Readers::new(&file);
                let writer = sqlite::Connection::writer(&file)?;
                let mut migrator = connect::sqlite(&file, "rw").await?;
                // There may be no temporary folder to sort a new index in.
                migrator.execute("PRAGMA temp_store = MEMORY").await?;
                // A migration that a power cut undoes just runs again, and the first write after it flushes both.
                migrator.execute("PRAGMA synchronous = NORMAL").await?;
                connect::migrate(&mut migrator).await?;
                migrator.close().await?;
                writer.make_shrinkable(&file);
                Ok((Self::Sqlite { readers, file: file.into() }, Some(Db(Box::new(writer)))))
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
            Self::Sqlite { readers, .. } => Ok(Db(Box::new(Box::pin(readers.lend()).await?))),
            Self::Postgres(replica) => Box::pin(replica.session()?.reader()).await,
        }
    }

    pub async fn writer(&self) -> Result<Db> {
        match self {
            Self::Sqlite { file, .. } => Ok(Db(Box::new(sqlite::Connection::writer(file)?))),
            Self::Postgres(replica) => replica.session()?.writer().await,
        }
    }

    /// Commits, and wakes those who watch `topics`, in every replica.
    pub async fn commit(&self, db: &mut Db, topics: &[Topic], wakeups: &Wakeups) -> Result<()> {
        match self {
            Self::Sqlite { .. } => {
                db.0.commit().await?;
                topics.iter().for_each(|topic| wakeups.wake(topic));
                Ok(())
            }
            Self::Postgres(_) => {
                super::postgres::announce(db, topics).await?;
                // If only the answer was lost, a launch may be claimed that nobody is going to start.
                db.0.commit().await.inspect_err(|_| wakeups.wake(&Topic::Launches))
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
