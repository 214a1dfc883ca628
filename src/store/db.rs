//! A connection to either database.

use tokio::task::coop::consume_budget;

use super::statement::{Statement, TakeRow};
use super::{Commit, Result, StoreError, postgres, sqlite};

/// A connection, inside a transaction or not.
pub struct Db {
    held: Held,
    /// Every read counts as [`Statement::slow`].
    is_slow: bool,
    /// Its statements wait for this.
    after: Option<Commit>,
}

#[derive(derive_more::From)]
pub(super) enum Held {
    SqliteWriter(sqlite::Writer),
    SqliteReader(sqlite::Reader),
    Postgres(postgres::Connection),
}

enum Writer<'a> {
    Sqlite(&'a mut sqlite::Writer),
    Postgres(&'a mut postgres::Connection),
}

// PostgreSQL's futures are boxed, so that they don't add to the size of every caller's.
impl Db {
    pub(super) fn new(connection: impl Into<Held>) -> Self {
        Self { held: connection.into(), is_slow: false, after: None }
    }

    pub(super) fn for_slow_statements(self) -> Self {
        Self { is_slow: true, ..self }
    }

    pub(super) fn after(self, commit: Option<Commit>) -> Self {
        Self { after: commit, ..self }
    }

    async fn held(&mut self) -> &mut Held {
        // SQLite never makes a task wait, so one with many statements would keep its thread.
        consume_budget().await;
        if let Some(commit) = &self.after {
            Box::pin(commit.stored()).await;
        }
        &mut self.held
    }

    async fn writer(&mut self) -> Result<Writer<'_>> {
        match self.held().await {
            Held::SqliteWriter(connection) => Ok(Writer::Sqlite(connection)),
            Held::SqliteReader(_) => Err(StoreError::from_cause("a reader was asked to write")),
            Held::Postgres(connection) => Ok(Writer::Postgres(connection)),
        }
    }

    /// Starts a transaction that no other writer can overlap.
    pub(super) async fn begin(&mut self) -> Result<()> {
        match self.writer().await? {
            Writer::Sqlite(connection) => connection.begin().await,
            Writer::Postgres(connection) => connection.script(postgres::BEGIN).await,
        }
    }

    /// Like [`Db::begin`], if that takes no waiting. Returns whether it began.
    pub(super) fn begin_at_once(&mut self) -> bool {
        match &mut self.held {
            Held::SqliteWriter(connection) => connection.try_to_begin().is_ok(),
            Held::SqliteReader(_) | Held::Postgres(_) => false,
        }
    }

    pub(super) async fn commit(&mut self) -> Result<()> {
        match self.writer().await? {
            Writer::Sqlite(connection) => connection.commit(),
            Writer::Postgres(connection) => connection.script("COMMIT").await,
        }
    }

    pub(super) async fn roll_back(&mut self) -> Result<()> {
        match self.writer().await? {
            Writer::Sqlite(connection) => connection.roll_back(),
            Writer::Postgres(connection) => connection.script("ROLLBACK").await,
        }
    }

    /// Whether another operation may join the transaction.
    pub(super) fn has_room(&self) -> bool {
        !matches!(&self.held, Held::SqliteWriter(connection) if !connection.has_room())
    }

    /// Sets apart what follows from the `done` operations that the transaction holds.
    pub(super) async fn next_operation(&mut self, done: usize) -> Result<()> {
        match self.writer().await? {
            Writer::Sqlite(connection) => connection.next_operation(),
            Writer::Postgres(connection) if done == 1 => connection.script("SAVEPOINT operation").await?,
            // Savepoints that pile up each cost something at every later write.
            Writer::Postgres(connection) => connection.script("RELEASE operation; SAVEPOINT operation").await?,
        }
        Ok(())
    }

    /// Undoes all since [`Db::next_operation`]. Only the commit may follow.
    pub(super) async fn undo_operation(&mut self) -> Result<()> {
        match self.writer().await? {
            Writer::Sqlite(connection) => connection.undo_operation(),
            Writer::Postgres(connection) => connection.script("ROLLBACK TO SAVEPOINT operation").await,
        }
    }

    pub(super) fn cache(&self) -> Option<&sqlite::Cache> {
        self.shared().map(|shared| &shared.cache)
    }

    pub(super) fn uncache(&self, key: &str) {
        self.cache().inspect(|cache| cache.note_write(key, None));
    }

    pub(super) fn short_queues(&self) -> Option<&sqlite::ShortQueues> {
        self.shared().map(|shared| &shared.short_queues)
    }

    /// `None` on PostgreSQL, where another replica may change any row.
    fn shared(&self) -> Option<&sqlite::Shared> {
        match &self.held {
            Held::SqliteWriter(connection) => Some(&connection.shared),
            Held::SqliteReader(reader) => Some(reader.shared()),
            Held::Postgres(_) => None,
        }
    }

    /// Returns how many rows it changed.
    pub(super) async fn execute(&mut self, statement: Statement) -> Result<usize> {
        match self.writer().await? {
            Writer::Sqlite(connection) => sqlite::blocking_if(statement.is_slow, || connection.execute(statement)),
            Writer::Postgres(connection) => Box::pin(connection.execute(statement)).await,
        }
    }

    pub(super) async fn scan(&mut self, statement: Statement, take: TakeRow<'_>) -> Result<()> {
        let is_slow = self.is_slow || statement.is_slow;
        match self.held().await {
            Held::SqliteWriter(connection) => sqlite::blocking_if(is_slow, || connection.scan(statement, take)),
            Held::SqliteReader(reader) => {
                let connection = reader.connection().await?;
                sqlite::blocking_if(is_slow, || connection.scan(&statement, take))
            }
            Held::Postgres(connection) => Box::pin(connection.scan(statement, take)).await,
        }
    }

    /// SQLite folds its log into the main file as the last connection closes.
    pub(super) fn close(self) {
        sqlite::blocking(|| drop(self));
    }
}
