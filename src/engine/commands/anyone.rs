//! The commands by which people find their way in: help, who they are, linking and signing in.

use std::sync::Arc;

use super::command::MemberCommand;
use crate::config::Team;
use crate::domain::names::nearest;
use crate::domain::{Chat, CommandName, LinkState, Note, PersonName, Platform, listed};
use crate::engine::access::{links, sessions};
use crate::engine::{Engine, Op, Result};
use crate::platforms::{Command, Sender};
use crate::store;

pub(super) fn help() -> Note {
    let lines: Vec<_> = CommandName::menu().map(|name| format!("/{name} · {}", name.description().0)).collect();
    Note::new("👋", "crewline", "brings agents' plans, questions and news here. Answer with the buttons on a card.")
        .saying(lines.join("\n"))
}

pub(super) fn unknown(typed: &str) -> Note {
    let nearest = nearest(typed, CommandName::menu().map(|name| name.to_string())).remove(0);
    Note::new("🤷", "There is no such command.", format!("The nearest is /{nearest}, and /help lists them all."))
}

pub(super) fn whoami(chat: Chat, command: &Command, person: Option<&PersonName>, teams: &[Arc<Team>]) -> Note {
    let Sender::User(user) = command.sender else {
        return Note::new("🪪", "You are anonymous.", "Nothing that you write counts as an answer.");
    };
    let ids = format!("Your {} id is `{user}`, and this chat's is `{}`.", chat.platform.title(), command.place.room);
    let Some(person) = person else {
        return Note::new("🪪", "The bridge doesn't know you.", "Whoever runs it can add you with crewline link.")
            .saying(ids);
    };
    let role = |team: &Arc<Team>| {
        format!("{} {}", if team.approvers.contains(person) { "approve for" } else { "are on" }, team.name)
    };
    let roles = if teams.is_empty() { String::new() } else { format!("You {}.", listed(teams.iter().map(role))) };
    Note::new("🪪", format!("You are {person}."), roles).saying(ids)
}

/// The chat that the command would link to a team, if any.
pub async fn chat_to_link(engine: &Engine, platform: Platform, command: &Command) -> Option<Chat> {
    let is_link = matches!(command.name, Ok(CommandName::Link | CommandName::Start)) && !command.direct;
    let code = Some(command.arguments.trim()).filter(|_| is_link)?;
    let link = store::links::with_code(&mut *engine.read().await.ok()?, code).await.ok()??;
    let chat = Chat { platform, room: command.parent.unwrap_or(command.place.room), topic: command.place.topic };
    (link.takes_chat && link.state == LinkState::Waiting).then_some(chat)
}

pub(super) async fn link(op: &mut Op, chat: Chat, command: &Command, obstacle: Option<String>) -> Result<Note> {
    let code = command.arguments.trim();
    if code.is_empty() {
        return Ok(Note::new("🔗", "Add the code.", "Whoever runs the bridge gets one from crewline link."));
    }
    // A forum takes commands only inside its posts, so a thread stands for its channel.
    let chat = Chat { room: command.parent.unwrap_or(chat.room), ..chat };
    let link = links::redeem(op, code, chat, command.sender.user(), obstacle).await?;
    Ok(match &link.state {
        LinkState::Refused { reason } => Note::new("✋", "Not linked.", "").saying(reason),
        _ => Note::new("🔗", "Code accepted.", "The terminal that made it finishes the link."),
    })
}

pub(super) async fn login(op: &mut Op, command: MemberCommand<'_>, is_private: bool) -> Result<Option<Note>> {
    if !command.direct {
        return Ok(Some(Note::new("🔑", "Not here.", "Send /login to me in a direct message.")));
    }
    sessions::ask_in_chat(op, command.person, command.chat.platform).await?;
    // A private answer is waited for, so there must be one.
    Ok(is_private.then(super::receipt))
}
