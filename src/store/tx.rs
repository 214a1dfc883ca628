//! One operation's loan of the writer's connection.

use std::ops::{Deref, DerefMut};

use tokio::sync::oneshot;

use super::{Db, Result, StoreError, Topic};

/// An operation that asks to be committed.
pub(super) struct Finished {
    pub topics: Vec<Topic>,
    pub answer: oneshot::Sender<Result<()>>,
}

/// The connection, with the operation unless it was dropped.
type Returned = (Db, Option<Finished>);

/// One operation's part of a transaction. Dropping it undoes it.
pub struct Tx {
    /// Present until the operation ends.
    loan: Option<(Db, oneshot::Sender<Returned>)>,
    topics: Vec<Topic>,
    savepoints: usize,
}

/// A point within an operation, to which it can go back.
pub struct Savepoint(usize);

impl Tx {
    pub(super) fn new(connection: Db, lender: oneshot::Sender<Returned>) -> Self {
        Self { loan: Some((connection, lender)), topics: Vec::new(), savepoints: 0 }
    }

    /// Wakes whoever watches `topic`, once this has been committed.
    pub fn wake(&mut self, topic: Topic) {
        if !self.topics.contains(&topic) {
            self.topics.push(topic);
        }
    }

    pub async fn savepoint(&mut self) -> Result<Savepoint> {
        self.savepoints += 1;
        let number = self.savepoints;
        self.0.script(&format!("SAVEPOINT part{number}")).await?;
        Ok(Savepoint(number))
    }

    pub async fn undo_since(&mut self, Savepoint(number): Savepoint) -> Result<()> {
        self.0.script(&format!("ROLLBACK TO part{number}")).await
    }

    /// Undoes all that the operation has written so far.
    pub async fn undo(&mut self) -> Result<()> {
        self.topics.clear();
        self.0.script("ROLLBACK TO operation").await
    }

    /// Returns once the changes are on disk, and with them all that the operation has read.
    pub async fn commit(mut self) -> Result<()> {
        let ((answer, committed), topics) = (oneshot::channel(), std::mem::take(&mut self.topics));
        self.give_back(Some(Finished { topics, answer }));
        committed.await.map_err(|_| StoreError::closed())?
    }

    fn give_back(&mut self, finished: Option<Finished>) {
        if let Some((connection, lender)) = self.loan.take() {
            drop(lender.send((connection, finished)));
        }
    }
}

impl Drop for Tx {
    fn drop(&mut self) {
        self.give_back(None);
    }
}

impl Deref for Tx {
    type Target = Db;
    fn deref(&self) -> &Db {
        &self.loan.as_ref().expect("only commit and drop end the loan").0
    }
}

impl DerefMut for Tx {
    fn deref_mut(&mut self) -> &mut Db {
        &mut self.loan.as_mut().expect("only commit and drop end the loan").0
    }
}
