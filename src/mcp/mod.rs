//! The bridge as MCP tools. They are written once, over the API client, for both transports.

mod catalog;
mod permission;
pub mod proxy;
mod results;
mod tools;

use std::path::PathBuf;

use rmcp::model::{
    CacheScope, CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult,
    PaginatedRequestParams, ProtocolVersion, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::json;
use strum::IntoEnumIterator;
use tokio_util::task::TaskTracker;

use self::catalog::Tool;
use crate::client::{Client, launch_folder};
use crate::domain::{AgentName, TeamName, suggestion};
use crate::json;
use crate::runner::BridgeFiles;
use crate::signals::signalled;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};

const INSTRUCTIONS: &str = "crewline connects you to the people who answer for your work, and to the other agents of \
    your team. People read on a phone and may take hours. A tool that waits returns within 50 seconds: unless its \
    `state` is `approved`, nothing is approved. Follow the `message` in each result. Omit `from` and `team` unless \
    asked for them. Texts are Markdown. `files`: paths in your folder (ids over HTTP). `thread`: a request's id. \
    `wait`: seconds, up to 45. `expires_in`, `ttl`: like 10m. `callback_url`: only one you were given.";

#[derive(Clone)]
pub struct Tools {
    client: Client,
    /// What stands in for the arguments `team` and `from`.
    team: Option<TeamName>,
    agent: Option<AgentName>,
    /// The agent's folder. Over HTTP there is none, and `files` are ids.
    folder: Option<PathBuf>,
    bridge_files: BridgeFiles,
    prompts: TaskTracker,
}

impl Tools {
    pub fn new(client: Client, team: Option<TeamName>, agent: Option<AgentName>) -> Self {
        Self { client, team, agent, folder: None, bridge_files: BridgeFiles::default(), prompts: TaskTracker::new() }
    }

    /// Serves until the client closes standard input, or a signal comes.
    pub async fn serve_stdio(mut self, config: Option<PathBuf>) -> anyhow::Result<()> {
        let folder = self.folder.insert(launch_folder().map_or_else(std::env::current_dir, Ok)?);
        self.bridge_files = crate::config::bridge_files(config.as_deref(), folder);
        let ((input, from_client), (output, to_client)) = (tokio::io::duplex(64 * 1024), tokio::io::duplex(64 * 1024));
        tokio::spawn(relay(tokio::io::stdin(), from_client, json::mcp_input));
        let written = tokio::spawn(relay(to_client, tokio::io::stdout(), json::mcp_output));
        let prompts = self.prompts.clone();
        let serve = async {
            let served = async { anyhow::Ok(self.serve((input, output)).await?.waiting().await.map(drop)?) }.await;
            written.await?;
            served
        };
        let result = tokio::select! {
            result = serve => result,
            () = signalled() => Ok(()),
        };
        // The calls are cancelled by now, and have cards to withdraw.
        prompts.close();
        prompts.wait().await;
        result
    }
}

/// Passes each line on as `change` makes it.
async fn relay(from: impl AsyncRead + Unpin, mut to: impl AsyncWrite + Unpin, change: fn(&[u8]) -> Vec<u8>) {
    let mut lines = BufReader::new(from).split(b'\n');
    while let Ok(Some(line)) = lines.next_segment().await
        && to.write_all(&[&change(&line), &b"\n"[..]].concat()).await.is_ok()
        && to.flush().await.is_ok()
    {}
    drop(to.shutdown().await);
}

type Context = RequestContext<RoleServer>;
type Answer<T> = Result<T, ErrorData>;

impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("crewline", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(&self, _: Option<PaginatedRequestParams>, context: Context) -> Answer<ListToolsResult> {
        let mut list = ListToolsResult::with_all_items(Tool::iter().map(Tool::described).collect());
        if context.protocol_version().is_some_and(|version| version >= ProtocolVersion::V_2026_07_28) {
            (list.ttl_ms, list.cache_scope) = (Some(0), Some(CacheScope::Public));
        }
        Ok(list)
    }

    async fn call_tool(&self, request: CallToolRequestParams, context: Context) -> Answer<CallToolResponse> {
        let arguments = request.arguments.unwrap_or_default();
        let result = match request.name.parse() {
            Ok(Tool::PermissionPrompt) => {
                return Ok(self.prompts.track_future(permission::prompt(self, arguments, &context)).await.into());
            }
            // A call that was given up on must not collect an outcome that nobody will read.
            Ok(tool) => {
                let result = context.ct.run_until_cancelled(tools::call(self, tool, arguments)).await;
                result.unwrap_or_else(|| Err("The call was cancelled.".into()))
            }
            Err(_) => {
                let hint = suggestion(&request.name, Tool::iter().map(Tool::name));
                return Err(ErrorData::invalid_params(format!("There is no tool `{}`. {hint}", request.name), None));
            }
        };
        let failed = |why: String| CallToolResult::structured_error(json!({"message": crate::secrets::redact(&why)}));
        Ok(result.map_or_else(failed, CallToolResult::structured).into())
    }
}
