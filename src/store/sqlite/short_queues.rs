//! The rooms whose outbox queue is known to hold one item or none. A lane need not read such a queue back, and can word
//! its item while that is still being flushed to disk.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::domain::{OutboxItem, Platform, RoomId};
use crate::store::Commit;

pub(in crate::store) type Room = (Platform, RoomId);

#[derive(Clone)]
pub struct ShortQueue {
    pub item: Option<Arc<OutboxItem>>,
    /// Of the operation that left it so.
    pub commit: Commit,
}

#[derive(Default)]
pub(in crate::store) struct ShortQueues(Mutex<HashMap<Room, ShortQueue>>);

impl ShortQueues {
    pub fn get(&self, room: Room) -> Option<ShortQueue> {
        self.rooms().get(&room).filter(|queue| !queue.commit.has_failed()).cloned()
    }

    pub fn set(&self, room: Room, queue: ShortQueue) {
        self.rooms().insert(room, queue);
    }

    pub fn forget(&self, room: Room) {
        self.rooms().remove(&room);
    }

    fn rooms(&self) -> MutexGuard<'_, HashMap<Room, ShortQueue>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
