//! `crewline listen` brings a session at the desk what its person sends from the phone.

use std::io::Write as _;
use std::os::unix::process::parent_id;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Context, Exit, Result};
use crate::client;
use crate::consent::AgentClient;
use crate::domain::{PersonName, SessionEvent, SessionId, file};
use crate::environment::variable;
use crate::hook::Settings;
use crate::wire::{Instructions, SessionReport, SessionView};

const PAUSE: Duration = Duration::from_secs(1);

/// Print what a person sends to a session at the desk. The mod that `hook install` writes runs this
///
/// Each line is {"text": "…"} or {"stop": true}. It waits through restarts of the bridge, and ends with the session.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  crewline listen --as claude --session 5e551011-0000-4000-8000-000000000001")]
pub struct Args {
    /// The session's id, as its hooks get it
    #[arg(long, value_name = "ID")]
    session: String,
    /// The approver who may steer it, in a team that has several
    #[arg(long, value_name = "NAME")]
    person: Option<PersonName>,
}

pub async fn run(args: Args, context: &Context) -> Result {
    // Once its session has been killed, it would take turns that nobody reads.
    let parent = parent_id();
    let orphaned = async {
        while parent_id() == parent {
            tokio::time::sleep(PAUSE / 4).await;
        }
    };
    tokio::select! {
        ended = listen(&args, context) => ended?,
        () = orphaned => {}
    }
    Ok(Exit::Success)
}

async fn listen(args: &Args, context: &Context) -> Result<()> {
    let (settings, name) = (Settings::only_for(context.named_config(), context.team.clone()), context.agent()?);
    let agent = loop {
        match settings.client_as(name.clone()).await {
            Err(error) if error.is_transient() => tokio::time::sleep(PAUSE).await,
            found => break found?,
        }
    };
    let path = agent.path(&format!("sessions/{}", SessionId::of(&args.session)));
    let folder = variable("CLAUDE_PROJECT_DIR")
        .or_else(|| Some(std::env::current_dir().ok()?.display().to_string()))
        .unwrap_or_default();
    let report = |event| SessionReport::new(name.clone(), event, folder.clone(), args.person.clone());
    agent.client.insist::<SessionView>(&path, &report(SessionEvent::Started)).await?;
    let mut stops = None;
    loop {
        let next = instructions(&agent, &path, stops).await?;
        if stops.replace(next.stops).map_or(next.is_stopping, |seen| seen < next.stops) {
            print(&json!({"stop": true}))?;
        }
        if next.has_ended {
            return Ok(());
        }
        let Some(mut turn) = next.turn else { continue };
        agent.client.save(turn.files.iter_mut().collect()).await;
        let took = SessionReport {
            turn: Some(turn.id),
            text: Some(crate::domain::conversations::tool_call::opening(&turn.text, 20_000)),
            ..report(SessionEvent::Took)
        };
        match agent.client.insist::<SessionView>(&path, &took).await {
            Ok(_) => print(&json!({"text": file::with_paths(&turn.text, &turn.files)}))?,
            Err(error) if error.is_conflict() => {}
            Err(error) => return Err(error.into()),
        }
    }
}

async fn instructions(agent: &AgentClient, path: &str, stops: Option<u64>) -> client::Result<Instructions> {
    let query: Vec<_> =
        [("from", agent.name.to_string())].into_iter().chain(stops.map(|stops| ("stops", stops.to_string()))).collect();
    let has_news = |found: &Instructions| found.turn.is_some() || found.has_ended || Some(found.stops) != stops;
    agent.client.poll(&format!("{path}/instructions"), &query, |answer| answer.is_ok_and(has_news)).await
}

fn print(line: &Value) -> anyhow::Result<()> {
    Ok(writeln!(std::io::stdout(), "{line}")?)
}
