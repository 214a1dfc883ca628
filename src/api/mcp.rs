//! `/mcp`: the MCP tools over HTTP. They call this API with the caller's own token, so they can do no more than it.

use std::sync::Arc;

use axum::body::{Body, to_bytes};
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, Request};
use axum::http::StatusCode;
use axum::response::Response;
use futures::TryStreamExt;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use serde::Deserialize;
use url::{Host, Url};

use super::problem::TOO_LARGE;
use super::{Caller, Result};
use crate::client::{Client, is_loopback};
use crate::domain::{AgentName, TeamName, limits};
use crate::json;
use crate::mcp::Tools;
use crate::wire::Problem;

/// What `--team` and `--as` are to `crewline mcp`.
#[derive(Deserialize)]
pub struct Defaults {
    team: Option<TeamName>,
    #[serde(rename = "as")]
    agent: Option<AgentName>,
}

pub async fn serve(
    caller: Caller,
    defaults: Result<Query<Defaults>, QueryRejection>,
    request: Request,
) -> Result<Response> {
    check_site(&caller)?;
    let Query(defaults) = defaults.map_err(|error| Problem::new(error.status(), error.body_text()))?;
    let client = Client::given(&caller.engine.url, caller.token())
        .map_err(|error| Problem::new(StatusCode::SERVICE_UNAVAILABLE, error.to_string()))?;
    let tools = Tools::new(client, defaults.team, defaults.agent.or_else(|| caller.bearer.access.agent().cloned()));

    // With no sessions, a client outlives a restart and may reach any replica.
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .disable_allowed_hosts()
        // The limit is applied below, before the numbers are wrapped.
        .with_max_request_body_bytes(usize::MAX)
        .with_cancellation_token(caller.engine.stopping.child_token());
    let service =
        StreamableHttpService::new(move || Ok(tools.clone()), Arc::new(NeverSessionManager::default()), config);
    let (parts, body) = request.into_parts();
    let message =
        to_bytes(body, limits::BODY_BYTES).await.map_err(|_| Problem::new(StatusCode::PAYLOAD_TOO_LARGE, TOO_LARGE))?;
    let answer = service.handle(Request::from_parts(parts, Body::from(json::mcp_input(&message)))).await;
    // Each piece of it is a whole message.
    Ok(answer
        .map(|body| Body::from_stream(Body::new(body).into_data_stream().map_ok(|piece| json::mcp_output(&piece)))))
}

/// Keeps out web pages, also those whose name has been pointed at this machine. An IP address can't be.
fn check_site(caller: &Caller) -> Result<()> {
    let config = caller.engine.config();
    let public = config.server.public_url.as_ref();
    let own_host = Url::parse(&format!("http://{}", caller.header("host"))).is_ok_and(|url| {
        is_loopback(&url)
            || matches!(url.host(), Some(Host::Ipv4(_) | Host::Ipv6(_)))
            || public.is_some_and(|public| public.host() == url.host())
    });
    let own_origin = match caller.header("origin") {
        "" => true,
        origin => Url::parse(origin)
            .is_ok_and(|url| is_loopback(&url) || public.is_some_and(|public| public.origin() == url.origin())),
    };
    let detail = match (own_host, own_origin) {
        (true, true) => return Ok(()),
        (false, _) => {
            "/mcp doesn't answer under this host name. Use an IP address, or set `public_url` under [server]."
        }
        (_, false) => "/mcp takes calls from web pages only if they are on localhost or at `public_url`.",
    };
    Err(Problem::new(StatusCode::FORBIDDEN, detail))
}
