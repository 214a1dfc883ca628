//! Chat commands: which there are, whom they are for, and how their answers get back.

use std::sync::Arc;

use super::{linking, rooms};
use crate::chat::cards::notes;
use crate::chat::cards::spelling::spelled_note;
use crate::config::Team;
use crate::domain::{Chat, Destination, Note, PersonName, Priority, listed};
use crate::engine::access::sessions;
use crate::engine::commands::command::MemberCommand;
use crate::engine::delivery::posting::Draft;
use crate::engine::{Engine, Error, Op, Result, commands};
use crate::platforms::{Adapter, Command, CommandSpec, Flaw, Message, Sender};
use crate::store::receipts;

const fn spec(name: &'static str, description: &'static str, arguments: Option<&'static str>) -> CommandSpec {
    CommandSpec { name, description, arguments, needs_arguments: false }
}

pub(super) const ALL: &[CommandSpec] = &[
    spec("pending", "What waits for an answer", None),
    spec("status", "How the team and the bridge are doing", None),
    spec("tasks", "The team's open tasks", None),
    spec("task", "Add a task", Some("What is to be done, and perhaps when it is due")),
    spec("done", "Finish a task", Some("Its id, and perhaps the result")),
    spec("oncall", "Who is on call, or have someone stand in", Some("A person and how long, like ben 2d, or off")),
    spec("away", "Don't call me for a while", Some("How long, like 3d, or off")),
    spec("agents", "Who is doing what", None),
    spec("sessions", "What the sessions at desks are doing", None),
    spec("ask", "Start a conversation with an agent", Some("The agent or session, then what to ask")),
    spec("tell", "Leave a message in an agent's inbox", Some("The agent, then what to say")),
    spec("stop", "End an agent's work at once", Some("An agent, a session, or all")),
    spec("pause", "Start no new work", Some("Why")),
    spec("resume", "Go on after a pause", Some("The team, if you have several")),
    spec(
        "quiet",
        "Only urgent things ring for a while: the team, or in a direct chat you",
        Some("How long, like 2h, or off"),
    ),
    CommandSpec { needs_arguments: true, ..spec("link", "Use a code from crewline link", Some("The code")) },
    spec("login", "Sign in to the web inbox", None),
    spec("checkin", "Run a check-in now", Some("Its name, and force to pass quiet hours")),
    spec("whoami", "Who the bridge takes you for", None),
    spec("help", "What this bot does", None),
];

/// The same whether or not the chat belongs to a team.
const NOT_A_MEMBER: &str =
    "This command is for a team's people, in their own chat. /whoami shows who the bridge takes you for.";

/// Where the answer can't be shown to the asker alone, it is a silent reply.
pub(super) async fn handle(
    op: &mut Op,
    engine: &Engine,
    adapter: &dyn Adapter,
    command: Command,
    obstacle: Option<String>,
) -> Result<Vec<Message>> {
    let (platform, place, is_private) = (adapter.platform(), command.place, adapter.capabilities().private_replies);
    if !receipts::add(&mut op.tx, &format!("command/{platform}/{}", command.id), op.now, &()).await? {
        return Ok(Vec::new());
    }
    let chat = rooms::chat_at(&mut op.tx, platform, place).await?;
    let answers = match answer(op, engine, chat, &command, is_private, obstacle).await {
        Err(Error::Refused(refusal)) => vec![Note::new("✋", "Not done.", "").saying(refusal.to_string())],
        other => other?,
    };
    if is_private {
        return Ok(answers
            .iter()
            .flat_map(|note| notes::in_parts(adapter.markup(), &spelled_note(adapter, note)))
            .collect());
    }
    for note in answers {
        Draft::note(note, Priority::Low).queue(op, None, chat, Destination::At(place)).await?;
    }
    Ok(Vec::new())
}

async fn answer(
    op: &mut Op,
    engine: &Engine,
    chat: Chat,
    command: &Command,
    is_private: bool,
    obstacle: Option<String>,
) -> Result<Vec<Note>> {
    let config = op.config.clone();
    let person = match command.sender {
        Sender::User(user) => config.person_with(chat.platform, user),
        Sender::Anonymous => None,
    };
    let teams = person.map(|person| teams_here(op, person, chat, command)).unwrap_or_default();
    let name = command.name.as_str();
    if let Some(flaw) = command.flaw.filter(|_| person.is_some()) {
        let why = match flaw {
            Flaw::Edited => "An edit changes nothing about a command that has run. Send it again.",
            Flaw::HasFiles => "A command takes no files. Send those as a reply to one of the agent's messages.",
        };
        return Ok(vec![Note::new("✋", "Not done.", why)]);
    } else if command.flaw.is_some() {
        return Ok(Vec::new());
    }
    match (name, person) {
        ("link" | "start", _) if name == "link" || !command.arguments.is_empty() => {
            Ok(vec![linking::answer(op, chat, command, obstacle).await?])
        }
        ("help" | "start", _) => Ok(vec![help()]),
        ("whoami", _) => Ok(vec![whoami(chat, command, person, &teams)]),
        _ if !ALL.iter().any(|spec| spec.name == name) => {
            Ok((command.direct || is_private || person.is_some()).then(help).into_iter().collect())
        }
        ("login", Some(_)) if !teams.is_empty() && !command.direct => {
            Ok(vec![Note::new("🔑", "Not here.", "Send /login to me in a direct message.")])
        }
        ("login", Some(person)) if !teams.is_empty() => {
            sessions::ask_in_chat(op, person, chat.platform).await?;
            // A private answer is waited for, so there must be one.
            Ok(is_private.then(|| Note::new("🔑", "Your link follows.", "")).into_iter().collect())
        }
        (_, Some(person)) if !teams.is_empty() => {
            let from_member = MemberCommand {
                person,
                teams: &teams,
                chat,
                around: command.parent.unwrap_or(command.place.room),
                direct: command.direct,
                words: command.arguments.trim(),
            };
            commands::run(op, engine, name, from_member).await
        }
        _ => Ok(vec![Note::new("✋", "Not done.", NOT_A_MEMBER)]),
    }
}

/// The person's teams that use this chat. In a direct chat, all of theirs.
fn teams_here(op: &Op, person: &PersonName, chat: Chat, command: &Command) -> Vec<Arc<Team>> {
    let around = command.parent.unwrap_or(command.place.room);
    let here = |team: &Team| command.direct || team.chat_around(chat, around).is_some();
    op.config.teams.values().filter(|team| team.members.contains(person) && here(team)).cloned().collect()
}

fn help() -> Note {
    let lines: Vec<_> = ALL.iter().map(|spec| format!("/{} · {}", spec.name, spec.description)).collect();
    Note::new("👋", "crewline", "brings agents' plans, questions and news here. Answer with the buttons on a card.")
        .saying(lines.join("\n"))
}

fn whoami(chat: Chat, command: &Command, person: Option<&PersonName>, teams: &[Arc<Team>]) -> Note {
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
