//! `crewline agents` lists a team's agents.

use super::output::{Format, table, when};
use super::{Context, Result};
use crate::domain::AgentName;
use crate::wire::{AgentView, Items};

/// List the team's agents, or with --as, those that one agent may reach
#[derive(clap::Args)]
#[command(after_help = "Example:\n  crewline agents --as coder")]
pub struct Args {
    /// List them all, even if --as or CREWLINE_AGENT names an agent
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    format: Format,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let viewer = if args.all { None } else { context.named_agent()? };
    let query: Vec<_> = viewer.iter().map(|agent| ("for", agent.to_string())).collect();
    let client = context.client()?;
    let team = context.team(&client).await?;
    let agents: Items<AgentView> = client.get(&format!("/v1/teams/{team}/agents"), &query).await?;
    let none = match viewer {
        Some(viewer) => format!("{viewer} can reach no other agent."),
        None => format!("Team {team} has no agents yet."),
    };
    let headings = ["AGENT", "SUPERVISOR", "PEERS", "REACHED BY", "LAST SEEN", "ROLE"];
    args.format.print(&agents, |agents| table(headings, agents.items.iter().map(row), &none))
}

fn row(agent: &AgentView) -> [String; 6] {
    let names = |names: &[AgentName]| match names {
        [] => "-".into(),
        names => names.iter().map(AgentName::as_str).collect::<Vec<_>>().join(", "),
    };
    let reached_by = match (agent.shut_down, agent.launchable) {
        (true, _) => "shut down",
        (false, true) => "launch",
        (false, false) => "inbox",
    };
    [
        agent.name.to_string(),
        names(agent.supervisor.as_slice()),
        names(&agent.peers),
        reached_by.into(),
        agent.last_seen.map_or("never".into(), when),
        agent.role.clone().unwrap_or_default(),
    ]
}
