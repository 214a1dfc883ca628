//! A connection to either database.

use super::statement::{Statement, TakeRow};
use super::{Result, postgres, sqlite};

/// A connection, inside a transaction or not.
pub struct Db(Held);

#[derive(derive_more::From)]
pub(super) enum Held {
    Sqlite(sqlite::Connection),
    Postgres(postgres::Connection),
}

// PostgreSQL's futures are boxed, so that they don't add to the size of every caller's.
impl Db {
    pub(super) fn new(connection: impl Into<Held>) -> Self {
        Self(connection.into())
    }

    /// Starts a transaction that no other writer can overlap.
    pub(super) async fn begin(&mut self) -> Result<()> {
        match &mut self.0 {
            Held::Sqlite(connection) => connection.begin().await,
            Held::Postgres(connection) => connection.script(postgres::BEGIN).await,
        }
    }

    pub(super) async fn commit(&mut self) -> Result<()> {
        match &mut self.0 {
            Held::Sqlite(connection) => connection.commit().await,
            Held::Postgres(connection) => connection.script("COMMIT").await,
        }
    }

    /// Runs statements that have no values and no answer.
    pub(super) async fn script(&mut self, script: &str) -> Result<()> {
        match &mut self.0 {
            Held::Sqlite(connection) => connection.script(script).await,
            Held::Postgres(connection) => Box::pin(connection.script(script)).await,
        }
    }

    /// Returns how many rows it changed.
    pub(super) async fn execute(&mut self, statement: Statement) -> Result<usize> {
        match &mut self.0 {
            Held::Sqlite(connection) => connection.execute(statement).await,
            Held::Postgres(connection) => Box::pin(connection.execute(statement)).await,
        }
    }

    pub(super) async fn scan(&mut self, statement: Statement, take: TakeRow<'_>) -> Result<()> {
        match &mut self.0 {
            Held::Sqlite(connection) => connection.scan(statement, take).await,
            Held::Postgres(connection) => Box::pin(connection.scan(statement, take)).await,
        }
    }
}
