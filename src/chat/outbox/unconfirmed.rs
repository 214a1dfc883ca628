//! Finds the parcels that may be behind a message whose send has not been confirmed.

use super::compose;
use crate::chat::cards::wording::Wording;
use crate::domain::ids::RequestId;
use crate::domain::place::Chat;
use crate::domain::post::Role;
use crate::domain::time::Time;
use crate::engine::{Error, Op, Result};
use crate::store;

/// Such a parcel was first in its queue, though a few more pressing ones may have come since.
const MOST_COMPARED: i64 = 16;

/// For each parcel that may have left a message with this wording: its request, and what the message is to that.
pub async fn owners_of_unconfirmed(
    op: &mut Op,
    chat: Chat,
    wording: &Wording,
    held_since: Time,
) -> Result<Vec<(RequestId, Role)>> {
    let mut owners = Vec::new();
    for queued in store::outbox::tried_first(&mut op.tx, chat, MOST_COMPARED).await? {
        if !queued.parcel.may_have_strayed(held_since) {
            continue;
        }
        match compose::as_of(&mut op.tx, &op.config, op.now, &queued).await {
            Ok(Some(composed)) if composed.wording(&queued.parcel).as_ref() == Some(wording) => {
                owners.extend(composed.owner(&queued.parcel));
            }
            Ok(_) | Err(Error::Refused(_)) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(owners)
}
