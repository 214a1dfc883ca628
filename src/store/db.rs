//! A connection whose statements end when the database is lost, rather than wait for TCP to notice.

use std::sync::Arc;

use sqlx::pool::PoolConnection;
use sqlx::{Any, AnyConnection, Connection};

use super::postgres::Session;
use super::readers::{Reader, Statement};
use super::{Result, StoreError};

/// A connection, inside a transaction or not.
pub struct Db {
    connection: Held,
    /// `None` on SQLite, which can't go silent.
    session: Option<Arc<Session>>,
}

enum Held {
    Own(AnyConnection),
    Pooled(Borrowed),
    Reading(Reader),
}

struct Borrowed {
    connection: PoolConnection<Any>,
    unanswered: bool,
}

impl Drop for Borrowed {
    fn drop(&mut self) {
        // The pool would wait for ever to hear from a silent one.
        if self.unanswered {
            self.connection.close_on_drop();
        }
    }
}

impl Db {
    pub(super) fn own(connection: AnyConnection, session: Option<Arc<Session>>) -> Self {
        Self { connection: Held::Own(connection), session }
    }

    pub(super) fn pooled(connection: PoolConnection<Any>, session: Arc<Session>) -> Self {
        Self { connection: Held::Pooled(Borrowed { connection, unanswered: false }), session: Some(session) }
    }

    pub(super) fn reading(reader: Reader) -> Self {
        Self { connection: Held::Reading(reader), session: None }
    }

    pub(super) async fn ask<'db, T>(&'db mut self, send: impl Statement<'db, T>) -> Result<T> {
        let (answer, unanswered) = match &mut self.connection {
            Held::Own(connection) => (send(connection), None),
            Held::Pooled(Borrowed { connection, unanswered }) => (send(connection), Some(unanswered)),
            Held::Reading(reader) => return reader.ask(send).await,
        };
        let Some(session) = &self.session else { return Ok(answer.await?) };
        let answer = Box::pin(session.answer(answer)).await;
        if let Some(unanswered) = unanswered {
            *unanswered |= answer.as_ref().is_err_and(StoreError::is_outage);
        }
        answer
    }

    /// SQLite folds its log into the main file as the last connection closes.
    pub(super) async fn close(self) {
        if let (Held::Own(connection), None) = (self.connection, self.session) {
            drop(connection.close().await);
        }
    }
}
