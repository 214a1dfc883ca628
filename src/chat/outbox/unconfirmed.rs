//! Finds the items that may be behind a message whose send has not been confirmed.

use super::compose::Composer;
use crate::chat::cards::wording::Wording;
use crate::domain::{Chat, RequestId, Role};
use crate::engine::delivery::queue;
use crate::engine::{Error, Op, Result};
use crate::platforms::HeldPlatform;

/// Such an item was first in its queue, though a few more pressing ones may have come since.
pub(super) const MOST_COMPARED: i64 = 16;

/// For each item that may have left a message with this wording: its request, and what the message is to that.
pub async fn owners(op: &mut Op, held: HeldPlatform, chat: Chat, wording: &Wording) -> Result<Vec<(RequestId, Role)>> {
    let HeldPlatform { adapter, held_since } = held;
    let mut owners = Vec::new();
    for queued in queue::tried_first(&mut op.tx, chat, MOST_COMPARED).await? {
        if !queued.item.may_be_posted(held_since) {
            continue;
        }
        let composer =
            Composer { db: &mut op.tx, config: &op.config, adapter, links: None, queued: &queued, now: op.now };
        match composer.compose().await {
            Ok(Some(composed)) if composed.wording(&queued.item, adapter.markup()).as_ref() == Some(wording) => {
                owners.extend(composed.owner(&queued.item));
            }
            Ok(_) | Err(Error::Refused(_)) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(owners)
}
