//! What a button does.

use super::strays::Used;
use super::{visitor, whereabouts};
use crate::chat::buttons::{Choice, Press};
use crate::chat::cards::prompts;
use crate::chat::hearing::{Tap, TapAnswer};
use crate::chat::text::Line;
use crate::domain::lifecycle::{Act, Actor};
use crate::domain::place::{Chat, Platform};
use crate::domain::post::{Post, Spot, Wanted};
use crate::domain::refusal::Refusal;
use crate::domain::request::Priority;
use crate::engine::decisions::{self, Visitor};
use crate::engine::posting::Draft;
use crate::engine::{Op, Result};
use crate::store::{self, receipts};

pub(super) async fn handle(op: &mut Op, platform: Platform, tap: Tap) -> Result<TapAnswer> {
    if let Ok(button) = tap.data.parse() {
        return super::digests::show_all(op, platform, &tap, button).await;
    }
    let Ok(press) = tap.data.parse::<Press>() else {
        return Ok(TapAnswer::Refused("This button does nothing here.".into()));
    };
    if !receipts::add(&mut op.tx, &format!("tap/{platform}/{}", tap.id), op.now, &()).await? {
        return Ok(TapAnswer::Done("That tap has been handled.".into()));
    }
    let visitor = visitor(op, platform, tap.user);
    let mut chat = whereabouts::chat_at(&mut op.tx, platform, tap.place).await?;
    if let Some(posted) = tap.on
        && let Some(copy) = (Used { by: &visitor, chat, posted }).tapped(op, &press).await?
    {
        chat = copy.chat;
    }
    let act = match (&press.choice, tap.typed.clone()) {
        (Choice::Approve, _) => Act::Approve { note: None, edited: None },
        (Choice::Reject, _) => Act::Reject(None),
        (Choice::Acknowledge, _) => Act::Acknowledge,
        (Choice::Option(index), _) => Act::Choose(*index),
        (Choice::Done, _) => Act::Confirm,
        (Choice::Reason(_), _) => Act::RequestChanges(preset(op, &visitor, &press).await?),
        (Choice::RequestChanges | Choice::Write, Some(feedback)) => Act::RequestChanges(feedback),
        (Choice::Reply, Some(answer)) => Act::Answer(answer),
        (Choice::RequestChanges | Choice::Write | Choice::Reply, None) => {
            return ask_for_words(op, &visitor, chat, &tap, &press).await;
        }
    };
    Ok(TapAnswer::Done(decisions::decide(op, &visitor, &press.request, press.revision, act).await?))
}

async fn preset(op: &mut Op, visitor: &Visitor, press: &Press) -> Result<String> {
    let (team, request, _) =
        decisions::admit(op, visitor, &press.request, press.revision, &Act::RequestChanges(String::new())).await?;
    if let Some(reason) = team.reasons.iter().find(|reason| Choice::reason(reason) == press.choice) {
        return Ok(reason.clone());
    }
    let refusal = Refusal::Conflict("That reason is no longer on offer. Tap Request changes again.".into());
    decisions::refuse(op, visitor, &request, refusal).await
}

/// Nobody is asked to type something that would then be refused.
async fn ask_for_words(op: &mut Op, visitor: &Visitor, chat: Chat, tap: &Tap, press: &Press) -> Result<TapAnswer> {
    let act =
        if press.choice == Choice::Reply { Act::Answer(String::new()) } else { Act::RequestChanges(String::new()) };
    let (team, request, actor) = decisions::admit(op, visitor, &press.request, press.revision, &act).await?;
    let wanted = match press.choice {
        Choice::Reply => Wanted::Answer,
        Choice::RequestChanges if !team.reasons.is_empty() => Wanted::Reason,
        _ => Wanted::Feedback,
    };
    let form = |choice, title: &str, label: &str| TapAnswer::Form {
        data: Press::on(&request, choice).to_string(),
        title: title.into(),
        label: label.into(),
    };
    Ok(match (chat.platform, wanted, actor) {
        (Platform::Telegram, _, Actor::Person { name, .. }) => {
            let prompt = Post::Prompt { request: request.id.clone(), revision: request.revision, person: name, wanted };
            let parcel =
                Draft::new(prompt, Priority::Low).awaited().parcel(op, Some(&team), chat, Spot::At(tap.reply_place()));
            store::outbox::push(&mut op.tx, &parcel).await?;
            TapAnswer::Done("Reply to the message that follows.".into())
        }
        (_, Wanted::Reason, _) => {
            let question = Line::new().plain(format!("What should {} change?", request.from));
            TapAnswer::Private { parts: vec![question.into()], buttons: prompts::reasons(&team, &request) }
        }
        (_, Wanted::Feedback, _) => form(Choice::Write, "Request changes", "What should change?"),
        (_, Wanted::Answer, _) => form(Choice::Reply, "Reply", "Your answer"),
    })
}
