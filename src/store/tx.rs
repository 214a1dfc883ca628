//! One operation's loan of the writer's connection.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use tokio::sync::mpsc;

use super::commit::Answer;
use super::sqlite::{Room, ShortQueue};
use super::{Commit, Db, Result, Topic, Wakeups};
use crate::domain::OutboxItem;

/// An operation that asks to be committed.
pub(super) struct Finished {
    pub topics: Vec<Topic>,
    pub answer: Answer,
}

/// The connection, with the operation if it is to be committed.
pub(super) type Returned = (Db, Option<Finished>);

pub(super) struct Lender {
    pub returns: mpsc::UnboundedSender<Returned>,
    pub wakeups: Arc<Wakeups>,
}

/// One operation's transaction. Dropping it undoes it.
pub struct Tx {
    /// Present until the transaction ends.
    connection: Option<Db>,
    lender: Arc<Lender>,
    topics: Vec<Topic>,
    /// Only then is there a thread to spare for a lane to work ahead on.
    found_writer_idle: bool,
    /// The rooms that it leaves with one item in their queue, or none.
    pub(super) short_queues: Vec<(Room, Option<Arc<OutboxItem>>)>,
}

impl Tx {
    pub(super) fn new(connection: Db, lender: &Arc<Lender>) -> Self {
        let (topics, short_queues) = Default::default();
        Self { connection: Some(connection), lender: lender.clone(), topics, found_writer_idle: false, short_queues }
    }

    pub(super) fn on_idle_writer(mut self) -> Self {
        self.found_writer_idle = true;
        self
    }

    /// Wakes whoever watches `topic`, once this has been committed.
    pub fn wake(&mut self, topic: Topic) {
        if !self.topics.contains(&topic) {
            self.topics.push(topic);
        }
    }

    /// Returns once the changes are on disk.
    pub async fn commit(mut self) -> Result<()> {
        let (commit, answer) = Commit::begin();
        self.hand_over_queues(&commit);
        let topics = std::mem::take(&mut self.topics);
        self.give_back(Some(Finished { topics, answer }));
        commit.outcome().await
    }

    fn hand_over_queues(&mut self, commit: &Commit) {
        let changed = std::mem::take(&mut self.short_queues);
        let Some(queues) = self.short_queues() else { return };
        for (room, item) in changed {
            let has_work = item.is_some();
            queues.set(room, ShortQueue { item, commit: commit.clone() });
            if has_work && self.found_writer_idle {
                self.lender.wakeups.wake(&Topic::Outbox(room.0, room.1));
            }
        }
    }

    fn give_back(&mut self, finished: Option<Finished>) {
        if let Some(connection) = self.connection.take() {
            drop(self.lender.returns.send((connection, finished)));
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
        self.connection.as_ref().expect("only commit and drop end the loan")
    }
}

impl DerefMut for Tx {
    fn deref_mut(&mut self) -> &mut Db {
        self.connection.as_mut().expect("only commit and drop end the loan")
    }
}
