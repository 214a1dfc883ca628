//! What people can ask of the bridge from chat.

mod agents;
pub mod anyone;
mod checkins;
pub mod command;
mod on_call;
mod reports;
mod steering;
mod tasks;

use self::command::MemberCommand;
use super::replies::tracked;
use super::{Engine, Error, Op, Result};
use crate::config::Team;
use crate::domain::{Chat, CommandName, Destination, Note, Post, Priority};
use crate::engine::attention::acknowledgements;
use crate::engine::delivery::posting::Draft;
use crate::platforms::{Adapter, Command, Flaw};

/// Returns the answers if they can be shown to the asker alone. Otherwise they are queued, as silent replies.
/// `obstacle` is why cards would fail in the chat, for a command that links it.
pub async fn handle(
    op: &mut Op,
    engine: &Engine,
    adapter: &Adapter,
    command: &Command,
    obstacle: Option<String>,
) -> Result<Vec<Note>> {
    let (platform, is_private) = (adapter.platform(), adapter.capabilities.private_replies);
    if !op.is_first(&format!("command/{platform}/{}", command.id)).await? {
        return Ok(Vec::new());
    }
    let chat = tracked::chat_at(op, platform, command.place).await?;
    op.answers_in = (!is_private).then_some(chat);
    let answers = match op.attempt(async |op| answer(op, engine, chat, command, is_private, obstacle).await).await {
        Err(Error::Refused(refusal)) => vec![Note::new("✋", "Not done.", "").saying(refusal.to_string())],
        other => other?,
    };
    if is_private {
        return Ok(answers);
    }
    for note in answers {
        let draft = if note == receipt() {
            Draft::new(Post::Reaction, Priority::Low)
        } else {
            Draft::note(note, Priority::Low)
        };
        draft.queue(op, None, chat, Destination::At(command.place)).await?;
    }
    Ok(Vec::new())
}

/// The answer to a command whose effect shows by itself. It is a reaction, where the command is a message.
fn receipt() -> Note {
    Note::new("👌", "", "")
}

async fn answer(
    op: &mut Op,
    engine: &Engine,
    chat: Chat,
    given: &Command,
    is_private: bool,
    obstacle: Option<String>,
) -> Result<Vec<Note>> {
    use CommandName::*;
    let config = op.config.clone();
    let person = given.sender.user().and_then(|user| config.person_with(chat.platform, user));
    let (around, words) = (given.parent.unwrap_or(given.place.room), given.arguments.trim());
    // In a direct chat it may be for any of the person's teams.
    let is_here = |team: &Team| given.direct || team.chat_around(chat, around).is_some();
    let own = config.teams.values().filter(|team| person.is_some_and(|person| team.members.contains(person)));
    let teams: Vec<_> = own.filter(|team| is_here(team)).cloned().collect();
    let not_done = |why: &str| Ok(vec![Note::new("✋", "Not done.", why)]);
    let (name, member) = match (given.flaw, &given.name) {
        (Some(_), _) if person.is_none() => return Ok(Vec::new()),
        (Some(Flaw::Edited), _) => {
            return not_done("An edit changes nothing about a command that has run. Send it again.");
        }
        (Some(Flaw::HasFiles), _) => {
            return not_done("A command takes no files. Send those as a reply to one of the agent's messages.");
        }
        (None, Err(_)) if !given.direct && !is_private && person.is_none() => return Ok(Vec::new()),
        (None, Err(typed)) => return Ok(vec![anyone::unknown(typed)]),
        (None, &Ok(name)) => (name, person.filter(|_| !teams.is_empty())),
    };
    let command = member.map(|person| MemberCommand {
        name,
        person,
        teams: &teams,
        has_choice_of_teams: teams.len() > 1,
        chat,
        around,
        direct: given.direct,
        words,
    });
    let command = match command.map(MemberCommand::narrowed) {
        // A folder often has its team's name.
        Some(_) if name == New => command,
        Some(command) if matches!(name, Pause | Resume) => {
            checkins::refuse_if_about_one(op, command).await?;
            Some(command.without_typo()?)
        }
        other => other,
    };
    let mut answers = Vec::new();
    // A note for each of the teams that it is for.
    macro_rules! each {
        ($command:ident, $team:ident => $note:expr) => {
            for $team in $command.teams {
                answers.push($note.await?);
            }
        };
    }
    match (name, command) {
        (Start, _) if words.is_empty() => answers.push(anyone::help()),
        (Link | Start, _) => answers.push(anyone::link(op, chat, given, obstacle).await?),
        (Help, _) => answers.push(anyone::help()),
        (WhoAmI, _) => answers.push(anyone::whoami(chat, given, person, &teams)),
        // The same whether or not the chat belongs to a team.
        (_, None) => {
            return not_done(
                "This command is for a team's people, in their own chat. /whoami shows who the bridge takes you for.",
            );
        }
        (Login, Some(it)) => answers.extend(anyone::login(op, it, is_private).await?),
        (Ask, Some(it)) => answers.push(agents::ask(op, it).await?),
        (New, Some(it)) => answers.push(agents::begin_in_folder(op, it).await?),
        (Diff, Some(it)) => answers.push(agents::diff(op, it, given.place).await?),
        (Tell, Some(it)) => answers.push(agents::tell(op, it).await?),
        (Stop, Some(it)) => answers.push(agents::stop(op, it).await?),
        (Task, Some(it)) => answers.push(tasks::add(op, it).await?),
        (Done, Some(it)) => answers.push(tasks::done(op, it).await?),
        (Away, Some(it)) => answers.push(on_call::away(op, it).await?),
        (TestPage, Some(it)) => {
            answers.push(acknowledgements::test(op, &it.teams[0], it.person, (chat, given.place)).await?)
        }
        (OnCall, Some(it)) => answers.extend(on_call::oncall(op, it).await?),
        (Checkin, Some(it)) => answers.push(steering::run_checkin(op, it).await?),
        (Remember, Some(it)) => answers.push(checkins::remember(op, it).await?),
        (Forget, Some(it)) => answers.push(checkins::forget(op, it).await?),
        (Mute, Some(it)) => answers.push(checkins::mute(op, it).await?),
        (Usage, Some(it)) => each!(it, team => checkins::usage(op, team, it)),
        (Quiet, Some(it)) if steering::is_own_chat(it) => answers.push(steering::set_own_quiet(op, it).await?),
        (Quiet, Some(it)) => each!(it, team => steering::set_quiet(op, team, it)),
        (Pending, Some(it)) => each!(it, team => reports::pending(op, team, it)),
        (Status, Some(it)) => each!(it, team => reports::status(op, engine, team, it)),
        (Tasks, Some(it)) => each!(it, team => tasks::list(op, team, it)),
        (Agents, Some(it)) => each!(it, team => reports::agent_list(op, team, it)),
        (Sessions, Some(it)) => each!(it, team => reports::session_list(op, team, it)),
        (Grants, Some(it)) => each!(it, team => reports::grant_list(op, team, it)),
        (Pause | Resume, Some(it)) => each!(it, team => steering::set_pause(op, team, it)),
    }
    Ok(answers)
}
