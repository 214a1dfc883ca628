//! The button that shows what a digest had to cut.

use super::{visitor, whereabouts};
use crate::chat::buttons::ShowAll;
use crate::chat::cards::{Readers, digest};
use crate::chat::hearing::{Tap, TapAnswer};
use crate::domain::place::Platform;
use crate::domain::post::{Post, Spot};
use crate::domain::refusal::Refusal;
use crate::domain::request::Priority;
use crate::engine::checkins::views;
use crate::engine::posting::Draft;
use crate::engine::{Op, Result};
use crate::store::{self, receipts};

/// Discord shows it to the tapper alone. Telegram can't, and neither can take a file that way, so then it is a reply.
pub(super) async fn show_all(op: &mut Op, platform: Platform, tap: &Tap, ShowAll(id): ShowAll) -> Result<TapAnswer> {
    let runs = views::in_digest(&mut op.tx, &id).await?;
    let gone = || Refusal::NotFound("This digest is no longer stored.".into());
    let team = op.config.team(&runs.last().ok_or_else(gone)?.team)?;
    if visitor(op, platform, tap.user).person.is_none_or(|person| !team.members.contains(&person)) {
        return Err(Refusal::Forbidden("Only this team's people can read the rest.".into()).into());
    }
    if platform == Platform::Discord {
        let messages = digest::whole(Readers { config: &op.config, team: &team, platform }, &runs).messages;
        if messages.iter().all(|message| message.attachment.is_none()) {
            let parts = messages.into_iter().map(|message| message.text).collect();
            return Ok(TapAnswer::Private { parts, buttons: Vec::new() });
        }
    }
    if receipts::add(&mut op.tx, &format!("tap/{platform}/{}", tap.id), op.now, &()).await? {
        let chat = whereabouts::chat_at(&mut op.tx, platform, tap.place).await?;
        let draft = Draft::new(Post::Digest { run: id.clone(), whole: true }, Priority::Low).awaited();
        let parcel = draft.parcel(op, Some(&team), chat, Spot::At(tap.reply_place()));
        let queued = store::outbox::about_run(&mut op.tx, &id).await?;
        if !queued.iter().any(|queued| (&queued.parcel.post, queued.parcel.chat) == (&parcel.post, chat)) {
            store::outbox::push(&mut op.tx, &parcel).await?;
        }
    }
    Ok(TapAnswer::Done("The whole digest follows.".into()))
}
