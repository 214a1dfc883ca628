//! What a team's people can ask of the bridge from chat.

mod agents;
pub mod command;
mod on_call;
mod reports;
mod steering;
mod tasks;

use self::command::MemberCommand;
use super::{Engine, Op, Result};
use crate::domain::{Note, Pause};

pub async fn run(op: &mut Op, engine: &Engine, name: &str, command: MemberCommand<'_>) -> Result<Vec<Note>> {
    let command = match name {
        "pause" | "resume" => command.narrowed().without_typo(name, name == "pause")?,
        _ => command.narrowed(),
    };
    match name {
        "ask" => return Ok(vec![agents::ask(op, command).await?]),
        "tell" => return Ok(vec![agents::tell(op, command).await?]),
        "stop" => return Ok(vec![agents::stop(op, command).await?]),
        "task" => return Ok(vec![tasks::add(op, command).await?]),
        "done" => return Ok(vec![tasks::done(op, command).await?]),
        "away" => return Ok(vec![on_call::away(op, command).await?]),
        "oncall" => return on_call::oncall(op, command).await,
        "checkin" => return Ok(vec![steering::run_checkin(op, command).await?]),
        "quiet" if steering::is_own_chat(command) => return Ok(vec![steering::set_own_quiet(op, command).await?]),
        _ => {}
    }
    let pause =
        Pause { by: command.person.clone(), reason: Some(command.words.to_owned()).filter(|words| !words.is_empty()) };
    let mut answers = Vec::new();
    for team in command.teams {
        answers.push(match name {
            "pending" => reports::pending(op, team, command).await?,
            "tasks" => tasks::list(op, team, command).await?,
            "agents" => reports::agent_list(op, team, command).await?,
            "sessions" => reports::session_list(op, team, command).await?,
            "pause" => steering::set_pause(op, team, command, Some(pause.clone())).await?,
            "resume" => steering::set_pause(op, team, command, None).await?,
            "quiet" => steering::set_quiet(op, team, command).await?,
            _ => reports::status(op, engine, team).await?,
        });
    }
    Ok(answers)
}
