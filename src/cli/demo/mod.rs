//! `crewline demo` runs a scripted team on a throwaway bridge.

use std::path::Path;

use anyhow::Context as _;
use serde_json::{Value, json};

use super::context::Context;
use super::exit::{Exit, Result};
use super::output;
use crate::{Clock, Server};

const PLAN: &str = "1. Copy `orders_2024` to cold storage\n2. Check that the row counts match\n3. Drop the table, which frees **41 GB**";

/// See crewline in your browser, with a scripted team. It needs no token and no model
///
/// It runs on a throwaway state folder and a free port, so it leaves a bridge of your own alone. Ctrl-C ends it.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  crewline demo")]
pub struct Args {}

pub async fn run(_: Args, _: &Context) -> Result {
    let stop = crate::signals::signalled();
    let folder = tempfile::tempdir().context("A temporary folder can't be made")?;
    let config = folder.path().join("crewline.toml");
    std::fs::write(&config, include_str!("crewline.toml")).context("The demo's config can't be written")?;
    let server = Server::start(&config, Clock::system()).await.map_err(anyhow::Error::new)?;
    let played = tokio::select! {
        played = play(server.url(), folder.path()) => played,
        () = stop => Ok(()),
    };
    server.stop().await;
    played.map(|()| Exit::Success)
}

/// Calls the API by itself, since the usual client would follow `CREWLINE_URL` to a real bridge.
struct Script {
    http: reqwest::Client,
    url: String,
    token: String,
}

async fn play(url: &str, folder: &Path) -> Result<()> {
    let token = std::fs::read_to_string(folder.join("state/admin.token")).context("The demo's token can't be read")?;
    let http = reqwest::Client::builder().no_proxy().build().map_err(anyhow::Error::new)?;
    let script = Script { http, url: url.into(), token: token.trim().into() };

    let link = script.post("logins", json!({"person": "you"})).await?;
    let plan = script
        .post("teams/shop/plans", json!({"from": "ops", "title": "Archive last year's orders", "body": PLAN}))
        .await?;
    let question =
        json!({"from": "coder", "title": "How long should a saved cart last?", "options": ["7 days", "30 days"]});
    let question = script.post("teams/shop/escalations", question).await?;
    let handoff = json!({
        "from": "coder", "to": "tester", "task": "Test the cart on small screens", "context": "The cart ships on Friday",
        "inputs": "The staging site", "expected_output": "What fails, if anything",
    });
    script.post("teams/shop/handoffs", handoff).await?;
    script.post("checkins/morning/runs", json!({})).await?;

    output::print(&format!(
        "Open this link, which works once:\n\n    {}\n\n\
         A plan and a question wait in the Inbox. The handoff is under Threads, and the digest under Check-ins.\n\
         Press Ctrl-C to end the demo. It leaves nothing behind.\n",
        link["url"].as_str().unwrap_or_default()
    ))?;
    tokio::try_join!(script.follow(plan), script.follow(question))?;
    std::future::pending().await
}

impl Script {
    async fn send(&self, request: reqwest::RequestBuilder) -> Result<Value> {
        let answer = async { request.bearer_auth(&self.token).send().await?.error_for_status()?.json().await };
        Ok(answer.await.context("The demo's bridge did not answer")?)
    }

    async fn post(&self, route: &str, body: Value) -> Result<Value> {
        self.send(self.http.post(format!("{}/v1/{route}", self.url)).json(&body)).await
    }

    /// Does what its author would: waits for the outcome, and acts on it.
    async fn follow(&self, request: Value) -> Result<()> {
        let [id, from] = ["id", "from"].map(|field| request[field].as_str().unwrap_or_default());
        loop {
            let now = self.send(self.http.get(format!("{}/v1/requests/{id}?wait=60", self.url))).await?;
            let (state, words) =
                (now["state"].as_str().unwrap_or_default(), now["outcome"]["text"].as_str().unwrap_or_default());
            if now["outcome"].is_null() {
                continue;
            }
            output::print(&format!("{from} hears: {}", state.replace('_', " ")))?;
            match state {
                "changes_requested" => {
                    let body = format!("{PLAN}\n4. As you asked: {words}");
                    self.post(&format!("requests/{id}/revise"), json!({"from": from, "body": body})).await?;
                }
                "approved" => {
                    let report = json!({"from": from, "ok": true, "text": "Archived, or so this script says."});
                    return self.post(&format!("requests/{id}/report"), report).await.map(drop);
                }
                _ => return Ok(()),
            }
        }
    }
}
