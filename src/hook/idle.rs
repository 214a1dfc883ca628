//! The quality gate that a teammate passes before it goes idle.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::install::claude_folder;
use super::session::{Note, Session};
use super::{ASIDE, Event, HookOutput, Settings, aside, mirror};
use crate::client::{self, Error};
use crate::config::{self, Config, Gate, Search};
use crate::domain::conversations::tool_call::fenced;
use crate::domain::{KindName, counted};
use crate::runner::process::{Keep, Process};
use crate::runner::{Failure, Stop};
use crate::signals::signalled;
use crate::wire::{Items, RequestView};

/// Of each of the command's two outputs. Claude Code cuts feedback off at 10,000 characters.
const OUTPUT_BYTES: usize = 4000;

pub(super) async fn check(event: &Event, settings: &Settings, session: &Session) -> HookOutput {
    let Some(teammate) = event.teammate() else { return HookOutput::Nothing };
    let mut findings = tasks_in_progress(event, teammate);
    // Without the bridge, the rest of the gate still holds.
    let handoffs = timeout(ASIDE, unanswered_handoffs(event, settings, session, teammate)).await;
    findings.extend(handoffs.ok().and_then(Result::ok).unwrap_or_default());

    let (gate, mut gate_error) = match configured(settings) {
        Ok(gate) => (gate, None),
        Err(error) => (Gate::default(), Some(error.to_string())),
    };
    match run(&gate, event, teammate).await {
        Ok(failure) => findings.extend(failure),
        Err(why) => gate_error = Some(why),
    }

    let (rounds, findings) = (session.take(Note::GateRounds).unwrap_or(0), findings.join("\n\n"));
    // A round that can't be counted isn't begun, or there might be no last one.
    if !findings.is_empty() && rounds < gate.rounds && session.write(Note::GateRounds, &(rounds + 1)).is_ok() {
        return HookOutput::Feedback(format!("Not done yet (check {} of {}).\n\n{findings}", rounds + 1, gate.rounds));
    }
    let warning = match gate_error {
        None if findings.is_empty() => return aside(mirror::rest(event, settings, session)).await,
        None => format!("Stopped without passing the quality gate, after {}.", counted(rounds, "reminder")),
        Some(why) => format!("Stopped unchecked, because the quality gate can't run: {why}"),
    };
    let text = format!("{}\n\n{findings}", event.origin().titled(&warning));
    aside(async { settings.client(event).await?.tell(Some(teammate), text.trim_end(), None).await }).await;
    HookOutput::Json(json!({"systemMessage": format!("crewline, on {teammate}: {warning}")}))
}

/// The gate comes from the user's own file: never from the agent's repository, and never from the bridge.
fn configured(settings: &Settings) -> client::Result<Gate> {
    let path = config::locate(settings.config.as_deref(), Search::NotHere);
    if path.as_deref().is_some_and(Path::is_relative) {
        return Err(Error::Input("the config's path must be absolute, or it would be the repository's file.".into()));
    }
    let config = Config::load(path.as_deref())?;
    let gated = config.teams.values().any(|team| team.gate.command.is_some());
    let team = match settings.team()? {
        Some(name) => config.teams.get(&name),
        None if gated && config.teams.len() > 1 => {
            return Err(Error::Input("the config has several teams. Choose one with --team or CREWLINE_TEAM.".into()));
        }
        None => config.teams.values().next(),
    };
    let mut gate = team.map(|team| team.gate.clone()).unwrap_or_default();
    let program = gate.command.as_mut().and_then(|command| command.first_mut());
    if let Some(program) = program.filter(|program| program.contains('/') && !program.starts_with("~/")) {
        *program = config.base.join(&program).display().to_string();
    }
    Ok(gate)
}

/// What the command found wrong. An error is a fault in the gate, which the teammate can't mend.
async fn run(gate: &Gate, event: &Event, teammate: &str) -> Result<Option<String>, String> {
    let Some(argv) = gate.command.clone() else { return Ok(None) };
    let env = vec![("CREWLINE_TEAMMATE".into(), teammate.into())];
    let process = Process { argv, stdin: Vec::new(), cwd: event.cwd.clone(), env, keep: Keep::Last(OUTPUT_BYTES) };
    let stop = async {
        tokio::select! {
            () = sleep(gate.timeout.0) => Stop::TimedOut(gate.timeout),
            () = signalled() => Stop::Asked,
        }
    };
    match process.run(stop).await {
        Ok(output) if output.status.success() => Ok(None),
        Ok(output) => {
            let errors =
                &output.stderr[output.stderr.ceil_char_boundary(output.stderr.len().saturating_sub(OUTPUT_BYTES))..];
            let said = format!("{}\n{errors}", output.text());
            Ok(Some(format!(
                "The team's check failed ({}). Fix what it found:\n{}",
                output.status,
                fenced("", said.trim())
            )))
        }
        Err(Failure::Stopped { why: why @ Stop::TimedOut(_) }) => {
            Ok(Some(format!("The team's check {why}. Find what makes it hang.")))
        }
        Err(failure) => Err(format!("{failure}.")),
    }
}

#[derive(Deserialize)]
struct Task {
    id: String,
    subject: String,
    status: String,
    owner: Option<String>,
}

/// A path in Claude Code's folder. Each part is one name, whatever the event held.
fn claude_file(parts: &[&str]) -> Option<PathBuf> {
    parts.iter().try_fold(claude_folder()?, |path, part| Some(path.join(Path::new(part).file_name()?)))
}

/// Messages reach a teammate only once its turn has ended.
fn has_unread_mail(event: &Event, teammate: &str) -> bool {
    let inbox = claude_file(&["teams", &event.team(), "inboxes", &format!("{teammate}.json")]);
    let mail = inbox.and_then(|path| serde_json::from_slice::<Vec<Value>>(&fs::read(path).ok()?).ok());
    mail.is_some_and(|mail| mail.iter().any(|message| message["read"] == false))
}

/// From Claude Code's own task list, which teammates often forget to update.
fn tasks_in_progress(event: &Event, teammate: &str) -> Vec<String> {
    let files = claude_file(&["tasks", &event.team()]).into_iter().flat_map(fs::read_dir).flatten().flatten();
    let tasks = files.filter_map(|file| serde_json::from_slice::<Task>(&fs::read(file.path()).ok()?).ok());
    let mut findings: Vec<_> = tasks
        .filter(|task| task.status == "in_progress" && task.owner.as_deref() == Some(teammate))
        .map(|Task { id, subject, .. }| {
            format!("Task {id} ({subject}) is still in progress. Finish it and mark it completed, or give it back.")
        })
        .collect();
    findings.sort();
    findings
}

async fn unanswered_handoffs(
    event: &Event,
    settings: &Settings,
    session: &Session,
    teammate: &str,
) -> client::Result<Vec<String>> {
    let agent = settings.client(event).await?;
    agent.enrol(teammate).await?;
    let (name, mirrored) = (agent.name_of(Some(teammate)), session.handoffs());
    if mirrored.is_empty() || has_unread_mail(event, teammate) {
        return Ok(Vec::new());
    }
    let waiting: Items<RequestView> = agent.client.get(&agent.path("requests"), &[]).await?;
    // Another session may have a teammate of the same name, so only this one's handoffs count.
    let is_owed = |request: &&RequestView| {
        request.kind == KindName::Handoff
            && mirrored.iter().any(|own| own.id == request.id && own.to == name && own.reply.is_none())
    };
    let finding = |request: &RequestView| {
        format!("The handoff \"{}\" has no result yet. Do it, and send its sender the result.", request.title)
    };
    Ok(waiting.items.iter().filter(is_owed).map(finding).collect())
}
