//! `crewline mcp` serves the MCP tools on standard input and output, or stands in front of another server there.

use super::{CommandError, Context, Exit, Result};
use crate::client::{Client, Role};
use crate::config::{self, Search};
use crate::consent::named;
use crate::domain::Span;
use crate::environment::variable;
use crate::mcp::{Tools, proxy};
use crate::runner::process;
use crate::secrets;

/// Serve the bridge's tools to an MCP client, on standard input and output
///
/// The client starts this itself. `crewline hook install` sets that up for Claude Code and Codex.
#[derive(clap::Args)]
#[command(disable_help_subcommand = true, after_help = "Example:\n  crewline mcp --team shop --as coder")]
pub struct Args {
    #[command(subcommand)]
    instead: Option<Instead>,
}

#[derive(clap::Subcommand)]
enum Instead {
    /// Run another MCP server, and pass a tool call on to it only once a person has allowed that
    #[command(after_help = "Example:\n  crewline mcp proxy --as coder --allow 'git_status' -- uvx mcp-server-git")]
    Proxy {
        /// Tools that need no person, like 'read_*'. Repeat it for more
        #[arg(long, value_name = "GLOB")]
        allow: Vec<glob::Pattern>,
        /// How long people have to answer
        #[arg(long, value_name = "DURATION", default_value = "1h")]
        timeout: Span,
        /// The server and its arguments. No shell reads them
        #[arg(last = true, required = true, value_name = "SERVER")]
        server: Vec<String>,
    },
}

pub async fn run(args: Args, context: &Context) -> Result {
    let client = Client::find(context.named_config().as_deref(), Search::NotHere, Role::Agent)?;
    let config = config::locate(context.named_config().as_deref(), Search::NotHere);
    let (team, agent) = (context.named_team()?, context.named_agent()?);
    let Some(Instead::Proxy { allow, timeout, server }) = args.instead else {
        Tools::new(client, team, agent).serve_stdio(config).await?;
        return Ok(Exit::Success);
    };
    variable("CREWLINE_TOKEN").inspect(|token| secrets::remember(token));
    let (folder, agent) =
        (std::env::current_dir().map_err(anyhow::Error::new)?, agent.map_or_else(|| named("mcp"), Ok)?);
    process::locate(&server[0], &folder).map_err(|cause| CommandError::Usage(format!("{cause}.")))?;
    let bridge_files = config::bridge_files(config.as_deref(), &folder);
    proxy::run(proxy::Settings { server, allowed: allow, timeout, folder, bridge_files, client, team, agent }).await?;
    Ok(Exit::Success)
}
