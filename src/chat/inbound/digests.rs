//! The button that shows what a digest had to cut.

use super::rooms;
use crate::chat::cards::{Readers, digest};
use crate::domain::{Destination, Post, Priority, Refusal, RunId};
use crate::engine::checkins::views;
use crate::engine::delivery::posting::Draft;
use crate::engine::{Op, Result};
use crate::platforms::{Adapter, Tap, TapAnswer};
use crate::store::{self, receipts};

/// It is shown to the tapper alone, where that can be done and it needs no file. Otherwise it is a reply.
pub(super) async fn show_all(op: &mut Op, adapter: &'static dyn Adapter, tap: &Tap, id: RunId) -> Result<TapAnswer> {
    let platform = adapter.platform();
    let runs = views::in_digest(&mut op.tx, &id).await?;
    let gone = || Refusal::NotFound("This digest is no longer stored.".into());
    let team = op.config.team(&runs.last().ok_or_else(gone)?.team)?;
    if op.config.person_with(platform, tap.user).is_none_or(|person| !team.members.contains(person)) {
        return Err(Refusal::Forbidden("Only this team's people can read the rest.".into()).into());
    }
    if adapter.capabilities().private_replies {
        let messages = digest::whole(Readers::new(&op.config, &team, adapter), &runs).messages;
        if messages.iter().all(|message| message.attachment.is_none()) {
            return Ok(TapAnswer::Private(messages));
        }
    }
    if receipts::add(&mut op.tx, &format!("tap/{platform}/{}", tap.id), op.now, &()).await? {
        let chat = rooms::chat_at(&mut op.tx, platform, tap.place).await?;
        let draft = Draft::new(Post::Digest { run: id.clone(), whole: true }, Priority::Low).awaited();
        let item = draft.item(op, Some(&team), chat, Destination::At(tap.reply_place()));
        let queued = store::outbox::about_run(&mut op.tx, &id).await?;
        if !queued.iter().any(|queued| (&queued.item.post, queued.item.chat) == (&item.post, chat)) {
            store::outbox::push(&mut op.tx, &item).await?;
        }
    }
    Ok(TapAnswer::Done("The whole digest follows.".into()))
}
