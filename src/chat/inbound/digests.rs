//! The button that shows what a digest had to cut.

use crate::chat::cards::{Readers, digest};
use crate::domain::{Refusal, RunId};
use crate::engine::checkins::views;
use crate::engine::replies::tracked;
use crate::engine::{Op, Result};
use crate::platforms::{Adapter, Tap, TapAnswer};

/// It is shown to the tapper alone, where that can be done and it needs no file. Otherwise it is a reply.
pub(super) async fn show_all(op: &mut Op, adapter: &'static Adapter, tap: &Tap, id: RunId) -> Result<TapAnswer> {
    let platform = adapter.platform();
    let runs = views::in_digest(&mut op.tx, &id).await?;
    let gone = || Refusal::NotFound("This digest is no longer stored.".into());
    let team = op.config.team(&runs.last().ok_or_else(gone)?.team)?;
    if op.config.person_with(platform, tap.user).is_none_or(|person| !team.members.contains(person)) {
        return Err(Refusal::Forbidden("Only this team's people can read the rest.".into()).into());
    }
    let chat = tracked::chat_at(op, platform, tap.place).await?;
    if adapter.capabilities.private_replies {
        let messages = digest::whole(Readers::new(&op.config, &team, adapter, chat), &runs).messages;
        if messages.iter().all(|message| message.attachment.is_none()) {
            return Ok(TapAnswer::Private(messages));
        }
    }
    if op.is_first(&format!("tap/{platform}/{}", tap.id)).await? {
        crate::engine::checkins::post_whole_digest(op, &team, &id, chat, tap.reply_place()).await?;
    }
    Ok(TapAnswer::Done("The whole digest follows.".into()))
}
