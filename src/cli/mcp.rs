//! `crewline mcp` serves the MCP tools on standard input and output.

use super::context::Context;
use super::exit::{Exit, Result};
use crate::client::{Client, Role};
use crate::config::{self, Search};
use crate::mcp::Tools;

/// Serve the bridge's tools to an MCP client, on standard input and output
///
/// The client starts this itself. `crewline hook install` sets that up for Claude Code and Codex.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  crewline mcp --team shop --as coder")]
pub struct Args {}

pub async fn run(_: Args, context: &Context) -> Result {
    let client = Client::find(context.named_config().as_deref(), Search::NotHere, Role::Agent)?;
    let config = config::locate(context.named_config().as_deref(), Search::NotHere);
    Tools::new(client, context.named_team()?, context.named_agent()?).serve_stdio(config).await?;
    Ok(Exit::Success)
}
