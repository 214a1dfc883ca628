//! What a platform's lanes and its listener tell each other: which calls are not on record yet, since an answer to a
//! message can come before its sender hears back, and which cards have been tapped.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::domain::{Posted, RoomId};

/// Other events wait behind the one that waits. Past this, only a card or a prompt is still known by its words.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

/// In one room. The edits for any more keep their place in the queue.
const MOST_TAPPED: usize = 64;

#[derive(Clone, Default)]
pub struct UnderWay {
    calls: Arc<Mutex<HashMap<RoomId, CancellationToken>>>,
    tapped: Arc<Mutex<HashMap<RoomId, Vec<Tapped>>>>,
}

#[derive(Clone, PartialEq)]
pub struct Tapped {
    pub posted: Posted,
    /// The id of the item that edits it, if the tap has changed anything.
    pub edit: String,
}

impl UnderWay {
    pub fn note_tap(&self, room: RoomId, tapped: Tapped) {
        let mut rooms = self.tapped.lock();
        let known = rooms.entry(room).or_default();
        known.extend((known.len() < MOST_TAPPED && !known.contains(&tapped)).then_some(tapped));
    }

    /// Oldest first.
    pub(super) fn tapped_in(&self, room: RoomId) -> Vec<Tapped> {
        self.tapped.lock().get(&room).cloned().unwrap_or_default()
    }

    pub(super) fn forget(&self, room: RoomId, tapped: &Tapped) {
        self.tapped.lock().entry(room).or_default().retain(|known| known != tapped);
    }

    /// The room's call counts as under way until this is dropped.
    pub(super) fn begin(&self, room: RoomId) -> DropGuard {
        let recorded = CancellationToken::new();
        self.calls.lock().insert(room, recorded.clone());
        recorded.drop_guard()
    }

    /// Waits for the room's present call, and for no later one.
    pub async fn recorded(&self, room: RoomId) {
        let Some(recorded) = self.calls.lock().get(&room).cloned() else { return };
        drop(tokio::time::timeout(LONGEST_WAIT, recorded.cancelled()).await);
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_reply_waits_for_the_present_call_in_its_own_room_and_for_no_other() {
        let (under_way, room) = (UnderWay::default(), RoomId(1.into()));
        let call = under_way.begin(room);
        assert_eq!(under_way.recorded(RoomId(2.into())).now_or_never(), Some(()));
        let mut reply = Box::pin(under_way.recorded(room));
        assert_eq!(reply.as_mut().now_or_never(), None);
        drop(call);
        let _next_call = under_way.begin(room);
        assert_eq!(reply.now_or_never(), Some(()));
    }
}
