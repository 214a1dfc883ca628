//! What people write. A reply to a prompt, or to an escalation's card, is an answer. All else in a thread is a comment.

use super::strays::Used;
use super::{visitor, whereabouts};
use crate::chat::hearing::{Heard, Sender};
use crate::domain::lifecycle::{Act, Actor};
use crate::domain::place::{Place, Platform, Posted};
use crate::domain::post::{Copy, Note, Role, Spot, Wanted};
use crate::domain::request::{Kind, Priority};
use crate::domain::time::Time;
use crate::engine::decisions::{self, Visitor};
use crate::engine::posting::Draft;
use crate::engine::{Error, Op, Result, comments, requests};
use crate::store;

const ANONYMOUS: &str =
    "That was posted anonymously, so it can't count as anyone's answer. Send it under your own name.";

pub(super) async fn handle(op: &mut Op, platform: Platform, held_since: Time, heard: Heard) -> Result<()> {
    let posted = Posted { room: heard.place.room, message: heard.message };
    if heard.text.trim().is_empty() || store::copies::find(&mut op.tx, platform, posted).await?.is_some() {
        return Ok(());
    }
    let visitor = match heard.sender {
        Sender::User(user) => visitor(op, platform, user),
        Sender::Anonymous => Visitor { person: None, account: "an anonymous admin".into(), via: platform.into() },
    };
    let Some(target) = target(op, platform, held_since, &visitor, &heard).await? else { return Ok(()) };
    // On record, it is handled only once, and a reply to it belongs to the same thread.
    let said = Copy { direct: target.direct, ..Copy::talk(target.request.clone(), target.chat, posted) };
    store::copies::put(&mut op.tx, &said).await?;

    let (team, request) = requests::load(op, &target.request).await?;
    let answer = match target.role {
        Role::Prompt { revision, wanted: Wanted::Answer } => Some((revision, Act::Answer(heard.text.clone()))),
        Role::Prompt { revision, .. } => Some((revision, Act::RequestChanges(heard.text.clone()))),
        Role::Card { revision } if request.kind == Kind::Escalation && request.state.is_waiting() => {
            Some((revision, Act::Answer(heard.text.clone())))
        }
        Role::Card { .. } | Role::Talk => None,
    };
    if let Some((revision, act)) = answer {
        let refusal = match decisions::decide(op, &visitor, &request.id, revision, act).await {
            Err(Error::Refused(_)) if heard.sender == Sender::Anonymous => ANONYMOUS.into(),
            Err(Error::Refused(refusal)) => refusal.to_string(),
            other => return other.map(drop),
        };
        let draft = Draft::note(Note::new("✋", "Not counted.", refusal), Priority::Low);
        let parcel = draft.parcel(
            op,
            Some(&team),
            target.chat,
            Spot::At(Place { reply_to: Some(heard.message), ..heard.place }),
        );
        store::outbox::push(&mut op.tx, &parcel).await?;
    }
    // Words that came too late to be the answer still reach the agent.
    match visitor.person.filter(|person| team.members.contains(person)) {
        Some(name) => comments::add(op, &team, &request, &Actor::Person { name, via: visitor.via }, &heard.text).await,
        None => Ok(()),
    }
}

/// The bridge's message that it replies to, or else one that stands for the thread that it was written in.
async fn target(
    op: &mut Op,
    platform: Platform,
    held_since: Time,
    visitor: &Visitor,
    heard: &Heard,
) -> Result<Option<Copy>> {
    let chat = whereabouts::chat_at(&mut op.tx, platform, heard.place).await?;
    if let Some(message) = heard.place.reply_to {
        let used = Used { by: visitor, chat, posted: Posted { room: heard.place.room, message } };
        if let Some(copy) = used.replied_to(op, heard.replied_to_own.as_ref(), held_since).await? {
            return Ok(Some(copy));
        }
    }
    let posted = Posted { room: heard.place.room, message: heard.message };
    let thread = store::threads::at(&mut op.tx, platform, heard.place).await?;
    // A stray forum post is no thread on record, but its first message may have been taken on.
    if thread.is_none() && platform.has_forum_channels() {
        let first = store::copies::find(&mut op.tx, platform, Posted::first_in_post(posted.room)).await?;
        return Ok(first.map(|first| Copy::talk(first.request, first.chat, posted)));
    }
    Ok(thread.and_then(|thread| thread.key.request().cloned()).map(|request| Copy::talk(request, chat, posted)))
}
