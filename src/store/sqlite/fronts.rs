//! Hands an outbox item that is alone in its room's queue to the lane, which then need not read it back.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::domain::{OutboxItem, Platform, RoomId};

#[derive(Default)]
pub(in crate::store) struct Fronts(Mutex<Items>);

#[derive(Default)]
struct Items {
    uncommitted: HashMap<(Platform, RoomId), OutboxItem>,
    committed: HashMap<(Platform, RoomId), OutboxItem>,
}

impl Fronts {
    pub fn offer(&self, item: OutboxItem) {
        self.items().uncommitted.insert((item.chat.platform, item.chat.room), item);
    }

    /// For every other change to the room's queue.
    pub fn withdraw(&self, platform: Platform, room: RoomId) {
        let mut items = self.items();
        items.uncommitted.remove(&(platform, room));
        items.committed.remove(&(platform, room));
    }

    pub fn take(&self, platform: Platform, room: RoomId) -> Option<OutboxItem> {
        self.items().committed.remove(&(platform, room))
    }

    pub fn note_commit(&self) {
        let Items { uncommitted, committed } = &mut *self.items();
        committed.extend(uncommitted.drain());
    }

    pub fn drop_uncommitted(&self) {
        self.items().uncommitted.clear();
    }

    fn items(&self) -> MutexGuard<'_, Items> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
