//! Hands a person's reply to the agent, and shows them that it arrived or why it didn't. A reply to a prompt, or to an
//! escalation's card, is an answer. All else is a comment, so words never approve.

use crate::domain::{Act, Actor, Destination, FileInfo, Kind, Note, Post, Priority, Reply, Request, Role, Wanted};
use crate::engine::delivery::posting::Draft;
use crate::engine::requests::decisions::{self, Visitor};
use crate::engine::requests::{self, Step, comments};
use crate::engine::{Error, Op, Result};
use crate::text::markdown::literal;

const ANONYMOUS: &str =
    "That was posted anonymously, so it can't count as anyone's answer. Send it under your own name.";

#[derive(Clone, Default)]
pub(super) struct Said {
    pub text: String,
    pub files: Vec<FileInfo>,
    /// The part of `text` that was spoken.
    pub heard: Option<String>,
}

pub(super) async fn pass_on(op: &mut Op, by: &Visitor, reply: &Reply, said: Said) -> Result<()> {
    if let Some(heard) = &said.heard {
        tell(op, reply, Note::new("🎙", "I heard:", "").saying(literal(heard))).await?;
    }
    match deliver(op, by, reply, said).await {
        Err(Error::Refused(refusal)) => tell(op, reply, Note::new("✋", "Not sent.", refusal.to_string())).await,
        other => other,
    }
}

async fn deliver(op: &mut Op, by: &Visitor, reply: &Reply, Said { text, files, .. }: Said) -> Result<()> {
    let (team, request) = requests::load(op, &reply.request).await?;
    if let Some((revision, act)) = as_answer(&reply.role, &request, &text) {
        let refusal =
            match decisions::decide(op, by, &request.id, revision, Step { files: files.clone(), ..act.into() }).await {
                Ok(_) => return show_receipt(op, reply).await,
                Err(Error::Refused(_)) if by.is_anonymous() => ANONYMOUS.into(),
                Err(Error::Refused(refusal)) => refusal.to_string(),
                Err(error) => return Err(error),
            };
        tell(op, reply, Note::new("✋", "Not counted.", refusal)).await?;
    }
    // Words that came too late to be the answer still reach the agent.
    let Some(name) = by.person.clone().filter(|person| team.members.contains(person)) else { return Ok(()) };
    let text = if reply.corrects {
        format!("Correction. I edited one of my earlier messages, and that one now reads:\n\n{text}")
    } else {
        text
    };
    comments::add(op, &team, &request, &Actor::Person { name, via: by.via }, &text, &files).await?;
    if !reply.corrects {
        return show_receipt(op, reply).await;
    }
    let what = format!("Your first version was already delivered, so {} gets this as a correction.", request.from);
    tell(op, reply, Note::new("✏️", "Edit passed on.", what)).await
}

fn as_answer(role: &Role, request: &Request, text: &str) -> Option<(u32, Act)> {
    match *role {
        Role::Prompt { revision, wanted: Wanted::Answer } => Some((revision, Act::Answer(text.into()))),
        Role::Prompt { revision, .. } => Some((revision, Act::RequestChanges(text.into()))),
        Role::Card { revision } if request.kind == Kind::Escalation && request.state.is_waiting() => {
            Some((revision, Act::Answer(text.into())))
        }
        Role::Card { .. } | Role::Talk => None,
    }
}

async fn show_receipt(op: &mut Op, reply: &Reply) -> Result<()> {
    Draft::new(Post::Reaction, Priority::Low).awaited().queue(op, None, reply.chat, Destination::At(reply.place)).await
}

/// Answers the person's message, without sound.
pub(super) async fn tell(op: &mut Op, reply: &Reply, note: Note) -> Result<()> {
    Draft::note(note, Priority::Low).awaited().queue(op, None, reply.chat, Destination::At(reply.place)).await
}
