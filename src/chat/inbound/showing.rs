//! The button that shows all of a card: it unfolds a settled one, and brings one that waits to where the tap was.

use crate::domain::requests::lifecycle::NOT_YOURS;
use crate::domain::{Destination, Refusal, RequestId, TrackedMessage};
use crate::engine::delivery::copies;
use crate::engine::delivery::posting::{self, Draft};
use crate::engine::{Op, Result, requests};
use crate::platforms::{Adapter, Tap, TapAnswer};

pub(super) async fn show(op: &mut Op, adapter: &Adapter, tap: &Tap, id: &RequestId) -> Result<TapAnswer> {
    let (platform, (team, request)) = (adapter.platform(), requests::load(op, id).await?);
    if op.config.person_with(platform, tap.user).is_none_or(|person| !team.members.contains(person)) {
        return Err(Refusal::Forbidden(NOT_YOURS.into()).into());
    }
    // A tap's data can be made up, so a card goes only where it has been.
    let mut copies = copies::of(&mut op.tx, id).await?;
    copies.retain(|copy| copy.chat.platform == platform && copy.posted.room == tap.place.room);
    let tapped = copies.iter().find(|copy| Some(copy.posted) == tap.on);
    Ok(TapAnswer::Done(match (tapped, copies.last()) {
        (Some(tapped), _) => {
            copies::record(op, &TrackedMessage { is_unfolded: true, ..tapped.clone() }).await?;
            posting::refresh(op, &team, &request).await?;
            "The card now shows all of it.".into()
        }
        _ if !request.state.is_waiting() => format!("It was {}.", request.verdict()),
        (None, None) => "Its card is not in this chat. Look in the web inbox.".into(),
        (None, Some(copy)) => {
            let to = if copy.direct { Destination::Direct } else { Destination::At(tap.reply_place()) };
            if op.is_first(&format!("tap/{platform}/{}", tap.id)).await? {
                Draft::card(&request).silent().queue(op, Some(&team), copy.chat, to).await?;
            }
            "Its card follows.".into()
        }
    }))
}
