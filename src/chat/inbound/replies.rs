//! What people write. A reply to a prompt, or to an escalation's card, is an answer. All else in a thread is a comment.

use super::rooms;
use super::unconfirmed::Used;
use crate::chat::host::Host;
use crate::domain::{Act, Actor, Destination, Kind, Note, Place, Posted, Priority, Role, TrackedMessage, Via, Wanted};
use crate::engine::delivery::posting::Draft;
use crate::engine::requests::decisions::{self, Visitor};
use crate::engine::requests::{self, comments};
use crate::engine::{Error, Op, Result};
use crate::platforms::{InboundMessage, Sender};
use crate::store;

const ANONYMOUS: &str =
    "That was posted anonymously, so it can't count as anyone's answer. Send it under your own name.";

pub(super) async fn handle(op: &mut Op, host: Host, inbound: InboundMessage) -> Result<()> {
    let (platform, posted) = (host.adapter.platform(), Posted { room: inbound.place.room, message: inbound.message });
    if inbound.text.trim().is_empty() || store::messages::find(&mut op.tx, platform, posted).await?.is_some() {
        return Ok(());
    }
    let visitor = match inbound.sender {
        Sender::User(user) => Visitor::in_chat(&op.config, platform, user),
        Sender::Anonymous => Visitor { person: None, account: "an anonymous admin".into(), via: Via::Chat(platform) },
    };
    let Some(target) = target(op, host, &visitor, &inbound).await? else { return Ok(()) };
    // On record, it is handled only once, and a reply to it belongs to the same thread.
    let said =
        TrackedMessage { direct: target.direct, ..TrackedMessage::talk(target.request.clone(), target.chat, posted) };
    store::messages::put(&mut op.tx, &said).await?;

    let (team, request) = requests::load(op, &target.request).await?;
    let answer = match target.role {
        Role::Prompt { revision, wanted: Wanted::Answer } => Some((revision, Act::Answer(inbound.text.clone()))),
        Role::Prompt { revision, .. } => Some((revision, Act::RequestChanges(inbound.text.clone()))),
        Role::Card { revision } if request.kind == Kind::Escalation && request.state.is_waiting() => {
            Some((revision, Act::Answer(inbound.text.clone())))
        }
        Role::Card { .. } | Role::Talk => None,
    };
    if let Some((revision, act)) = answer {
        let refusal = match decisions::decide(op, &visitor, &request.id, revision, act).await {
            Err(Error::Refused(_)) if inbound.sender == Sender::Anonymous => ANONYMOUS.into(),
            Err(Error::Refused(refusal)) => refusal.to_string(),
            other => return other.map(drop),
        };
        let draft = Draft::note(Note::new("✋", "Not counted.", refusal), Priority::Low);
        let reply = Destination::At(Place { reply_to: Some(inbound.message), ..inbound.place });
        draft.queue(op, Some(&team), target.chat, reply).await?;
    }
    // Words that came too late to be the answer still reach the agent.
    match visitor.person.filter(|person| team.members.contains(person)) {
        Some(name) => {
            comments::add(op, &team, &request, &Actor::Person { name, via: visitor.via }, &inbound.text).await
        }
        None => Ok(()),
    }
}

/// The bridge's message that it replies to, or else one that stands for the thread that it was written in.
async fn target(op: &mut Op, host: Host, by: &Visitor, inbound: &InboundMessage) -> Result<Option<TrackedMessage>> {
    let platform = host.adapter.platform();
    let chat = rooms::chat_at(&mut op.tx, platform, inbound.place).await?;
    if let Some(message) = inbound.place.reply_to {
        let used = Used { host, by, chat, posted: Posted { room: inbound.place.room, message } };
        if let Some(tracked) = used.replied_to(op, inbound.replied_to_own.as_ref()).await? {
            return Ok(Some(tracked));
        }
    }
    let posted = Posted { room: inbound.place.room, message: inbound.message };
    let thread = store::threads::at(&mut op.tx, platform, inbound.place).await?;
    // An unconfirmed forum post is no thread on record, but its first message may have been taken on.
    if thread.is_none() && host.adapter.has_forums() {
        let first = store::messages::find(&mut op.tx, platform, Posted::first_in_post(posted.room)).await?;
        return Ok(first.map(|first| TrackedMessage::talk(first.request, first.chat, posted)));
    }
    Ok(thread
        .and_then(|thread| thread.key.request().cloned())
        .map(|request| TrackedMessage::talk(request, chat, posted)))
}
