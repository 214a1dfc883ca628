//! A connection whose statements end when the database is lost, rather than wait for TCP to notice.

use std::sync::Arc;

use async_trait::async_trait;
use futures::TryStreamExt;
use futures::future::BoxFuture;
use sqlx::any::{AnyArguments, AnyRow};
use sqlx::pool::PoolConnection;
use sqlx::query::Query;
use sqlx::{Any, AnyConnection, AssertSqlSafe, Executor};

use super::Session;
use crate::store::statement::{Driver, Row, Statement, TakeRow, Value};
use crate::store::{Result, StoreError};

pub(in crate::store) struct Connection {
    held: Held,
    session: Arc<Session>,
    unanswered: bool,
}

enum Held {
    Own(AnyConnection),
    Pooled(PoolConnection<Any>),
}

impl Drop for Connection {
    fn drop(&mut self) {
        // The pool would wait for ever to hear from a silent one.
        if let (Held::Pooled(connection), true) = (&mut self.held, self.unanswered) {
            connection.close_on_drop();
        }
    }
}

impl Connection {
    pub(super) fn own(connection: AnyConnection, session: Arc<Session>) -> Self {
        Self { held: Held::Own(connection), session, unanswered: false }
    }

    pub(super) fn pooled(connection: PoolConnection<Any>, session: Arc<Session>) -> Self {
        Self { held: Held::Pooled(connection), session, unanswered: false }
    }

    async fn ask<'db, T>(
        &'db mut self,
        send: impl FnOnce(&'db mut AnyConnection) -> BoxFuture<'db, sqlx::Result<T>>,
    ) -> Result<T> {
        let question = match &mut self.held {
            Held::Own(connection) => send(connection),
            Held::Pooled(connection) => send(connection),
        };
        let answer = self.session.answer(question).await;
        self.unanswered |= answer.as_ref().is_err_and(StoreError::is_outage);
        answer
    }
}

#[async_trait]
impl Driver for Connection {
    async fn begin(&mut self) -> Result<()> {
        self.script(super::BEGIN).await
    }

    async fn commit(&mut self) -> Result<()> {
        self.script("COMMIT").await
    }

    async fn script(&mut self, script: &str) -> Result<()> {
        self.ask(|connection| connection.execute(AssertSqlSafe(script))).await.map(drop)
    }

    async fn execute(&mut self, statement: Statement) -> Result<usize> {
        Ok(self.ask(|connection| connection.execute(bound(statement))).await?.rows_affected() as usize)
    }

    async fn scan(&mut self, statement: Statement, take: TakeRow<'_>) -> Result<()> {
        self.ask(|connection| {
            Box::pin(async move {
                let mut rows = connection.fetch(bound(statement));
                while let Some(row) = rows.try_next().await? {
                    if let done @ (Ok(false) | Err(_)) = take(&row) {
                        return Ok(done.map(drop));
                    }
                }
                Ok(Ok(()))
            })
        })
        .await?
    }
}

fn bound(Statement { text, values }: Statement) -> Query<'static, Any, AnyArguments> {
    values.into_iter().fold(sqlx::query(AssertSqlSafe(text.into_owned())), |query, value| match value {
        Value::Text(text) => query.bind(text),
        Value::Number(number) => query.bind(number),
    })
}

impl Row for AnyRow {
    fn number(&self, column: usize) -> Result<i64> {
        Ok(sqlx::Row::try_get(self, column)?)
    }

    fn text(&self, column: usize) -> Result<&str> {
        Ok(sqlx::Row::try_get(self, column)?)
    }
}
