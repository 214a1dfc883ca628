//! Tells waiters that something was committed, so that nothing has to poll.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::{broadcast, watch};

use crate::domain::{AgentName, Platform, RequestId, RoomId, RunId, SessionId, TeamName, TokenId};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Topic {
    Request(RequestId),
    Inbox(TeamName, AgentName),
    Events(TeamName),
    Outbox(Platform, RoomId),
    Timers,
    Reload,
    /// It was revoked, or its launch has ended.
    Token(TokenId),
    Callbacks,
    /// A siren, or something that one may be about.
    Pages,
    Launches,
    /// A person wants the launch for this request ended.
    Stop(RequestId),
    Conversation(RequestId),
    /// A session at a desk, or its conversation.
    Desk(SessionId),
    Runs,
    Run(RunId),
    /// The run, or any of its calls.
    RunCalls(RunId),
}

pub struct Wakeups {
    watched: Mutex<HashMap<Topic, watch::Sender<()>>>,
    /// Outbox rooms are not known in advance, so they can't be watched one by one.
    rooms: broadcast::Sender<(Platform, RoomId)>,
}

impl Default for Wakeups {
    fn default() -> Self {
        Self { watched: Mutex::default(), rooms: broadcast::Sender::new(1024) }
    }
}

impl Wakeups {
    /// Start watching before reading the state, or a change in between is missed.
    pub fn watch(self: &Arc<Self>, topic: Topic) -> Watch {
        let changes = self.watched.lock().entry(topic.clone()).or_insert_with(|| watch::Sender::new(())).subscribe();
        Watch { wakeups: self.clone(), topic, changes: Some(changes) }
    }

    /// The rooms that get new outbox rows.
    pub fn rooms(&self) -> broadcast::Receiver<(Platform, RoomId)> {
        self.rooms.subscribe()
    }

    pub(super) fn wake(&self, topic: &Topic) {
        if let Topic::Outbox(platform, room) = topic {
            drop(self.rooms.send((*platform, *room)));
        } else if let Some(changes) = self.watched.lock().get(topic) {
            changes.send_replace(());
        }
    }

    /// Outboxes need no waking here: their leases end with any break, and the next holder looks at every room.
    pub(super) fn wake_all(&self) {
        self.watched.lock().values().for_each(|changes| changes.send_replace(()));
    }
}

pub struct Watch {
    wakeups: Arc<Wakeups>,
    topic: Topic,
    changes: Option<watch::Receiver<()>>,
}

impl Watch {
    pub async fn changed(&mut self) {
        if let Some(changes) = &mut self.changes {
            drop(changes.changed().await);
        }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let mut watched = self.wakeups.watched.lock();
        self.changes = None;
        if watched.get(&self.topic).is_some_and(watch::Sender::is_closed) {
            watched.remove(&self.topic);
        }
    }
}
