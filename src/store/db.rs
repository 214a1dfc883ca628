//! A connection to either database.

use tokio::task::coop::consume_budget;

use super::statement::{Statement, TakeRow};
use super::{Result, postgres, sqlite};

/// A connection, inside a transaction or not.
pub struct Db {
    held: Held,
    /// Every read counts as [`Statement::slow`].
    is_slow: bool,
}

#[derive(derive_more::From)]
pub(super) enum Held {
    SqliteWriter(sqlite::Connection),
    SqliteReader(sqlite::Reader),
    Postgres(postgres::Connection),
}

enum Driver<'a> {
    Sqlite(&'a mut sqlite::Connection),
    Postgres(&'a mut postgres::Connection),
}

// PostgreSQL's futures are boxed, so that they don't add to the size of every caller's.
impl Db {
    pub(super) fn new(connection: impl Into<Held>) -> Self {
        Self { held: connection.into(), is_slow: false }
    }

    pub(super) fn for_slow_statements(self) -> Self {
        Self { is_slow: true, ..self }
    }

    async fn driver(&mut self) -> Driver<'_> {
        // SQLite never makes a task wait, so one with many statements would keep its thread.
        consume_budget().await;
        match &mut self.held {
            Held::SqliteWriter(connection) => Driver::Sqlite(connection),
            Held::SqliteReader(reader) => Driver::Sqlite(reader.connection()),
            Held::Postgres(connection) => Driver::Postgres(connection),
        }
    }

    /// Starts a transaction that no other writer can overlap.
    pub(super) async fn begin(&mut self) -> Result<()> {
        match self.driver().await {
            Driver::Sqlite(connection) => connection.begin().await,
            Driver::Postgres(connection) => connection.script(postgres::BEGIN).await,
        }
    }

    pub(super) async fn commit(&mut self) -> Result<()> {
        match self.driver().await {
            Driver::Sqlite(connection) => connection.commit(),
            Driver::Postgres(connection) => connection.script("COMMIT").await,
        }
    }

    pub(super) async fn roll_back(&mut self) -> Result<()> {
        match self.driver().await {
            Driver::Sqlite(connection) => connection.roll_back(),
            Driver::Postgres(connection) => connection.script("ROLLBACK").await,
        }
    }

    /// Whether another operation may join the transaction.
    pub(super) fn has_room(&self) -> bool {
        !matches!(&self.held, Held::SqliteWriter(connection) if !connection.has_room())
    }

    /// Sets apart what follows from the `done` operations that the transaction holds.
    pub(super) async fn next_operation(&mut self, done: usize) -> Result<()> {
        match self.driver().await {
            Driver::Sqlite(connection) => connection.next_operation(),
            Driver::Postgres(connection) if done == 1 => connection.script("SAVEPOINT operation").await?,
            // Savepoints that pile up each cost something at every later write.
            Driver::Postgres(connection) => connection.script("RELEASE operation; SAVEPOINT operation").await?,
        }
        Ok(())
    }

    /// Undoes all since [`Db::next_operation`]. Only the commit may follow.
    pub(super) async fn undo_operation(&mut self) -> Result<()> {
        match self.driver().await {
            Driver::Sqlite(connection) => connection.undo_operation(),
            Driver::Postgres(connection) => connection.script("ROLLBACK TO SAVEPOINT operation").await,
        }
    }

    /// The text of the one row that `select` finds. Whatever writes that row must call [`Db::uncache`] with the same key.
    pub(super) async fn cached(&mut self, key: &str, select: Statement) -> Result<sqlite::Data> {
        if let Driver::Sqlite(connection) = self.driver().await {
            return connection.cached(key, &select);
        }
        let mut data = None;
        self.scan(select, &mut |row| {
            data = Some(row.text(0)?.into());
            Ok(true)
        })
        .await?;
        Ok(data)
    }

    pub(super) fn uncache(&self, key: &str) {
        self.shared().inspect(|shared| shared.cache.note_write(key));
    }

    /// `None` on PostgreSQL, where another replica may change any row.
    pub(super) fn fronts(&self) -> Option<&sqlite::Fronts> {
        self.shared().map(|shared| &shared.fronts)
    }

    fn shared(&self) -> Option<&sqlite::Shared> {
        match &self.held {
            Held::SqliteWriter(connection) => Some(&connection.shared),
            Held::SqliteReader(reader) => Some(&reader.readers.shared),
            Held::Postgres(_) => None,
        }
    }

    /// Returns how many rows it changed.
    pub(super) async fn execute(&mut self, statement: Statement) -> Result<usize> {
        match self.driver().await {
            Driver::Sqlite(connection) if statement.is_slow => sqlite::blocking(|| connection.execute(statement)),
            Driver::Sqlite(connection) => connection.execute(statement),
            Driver::Postgres(connection) => Box::pin(connection.execute(statement)).await,
        }
    }

    pub(super) async fn scan(&mut self, statement: Statement, take: TakeRow<'_>) -> Result<()> {
        let is_slow = self.is_slow || statement.is_slow;
        match self.driver().await {
            Driver::Sqlite(connection) if is_slow => sqlite::blocking(|| connection.scan(statement, take)),
            Driver::Sqlite(connection) => connection.scan(statement, take),
            Driver::Postgres(connection) => Box::pin(connection.scan(statement, take)).await,
        }
    }

    /// SQLite folds its log into the main file as the last connection closes.
    pub(super) fn close(self) {
        sqlite::blocking(|| drop(self));
    }
}
