//! Finds the parcel behind a message whose send has not been confirmed.

use super::compose;
use crate::chat::cards::wording::Wording;
use crate::domain::ids::RequestId;
use crate::domain::place::Chat;
use crate::domain::post::Role;
use crate::engine::{Error, Op, Result};
use crate::store;

/// Such a parcel was first in its queue, though a few more pressing ones may have come since.
const MOST_COMPARED: i64 = 16;

/// The request that the parcel's next message belongs to, and what it is to it, if that message has this wording.
pub async fn owner_of_unconfirmed(op: &mut Op, chat: Chat, wording: &Wording) -> Result<Option<(RequestId, Role)>> {
    for queued in store::outbox::tried_first(&mut op.tx, chat, MOST_COMPARED).await? {
        let composed = match compose::as_of(&mut op.tx, &op.config, op.now, &queued).await {
            Ok(Some(composed)) => composed,
            Ok(None) | Err(Error::Refused(_)) => continue,
            Err(error) => return Err(error),
        };
        if composed.wording(&queued.parcel).as_ref() == Some(wording) {
            return Ok(composed.owner(&queued.parcel));
        }
    }
    Ok(None)
}
