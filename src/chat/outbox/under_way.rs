//! The calls that have been made and are not on record yet. An answer to a message can come before its sender hears back.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::domain::RoomId;

/// Other events wait behind the one that waits. Past this, only a card or a prompt is still known by its words.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

#[derive(Clone, Default)]
pub struct UnderWay(Arc<Mutex<HashMap<RoomId, CancellationToken>>>);

impl UnderWay {
    /// The room's call counts as under way until this is dropped.
    pub(super) fn begin(&self, room: RoomId) -> DropGuard {
        let recorded = CancellationToken::new();
        self.0.lock().insert(room, recorded.clone());
        recorded.drop_guard()
    }

    /// Waits for the room's present call, and for no later one.
    pub async fn recorded(&self, room: RoomId) {
        let Some(recorded) = self.0.lock().get(&room).cloned() else { return };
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
