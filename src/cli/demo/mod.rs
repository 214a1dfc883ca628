//! `crewline demo` runs a scripted team on a throwaway bridge.

use std::path::Path;

use anyhow::Context as _;
use serde_json::{Value, json};

use super::{CommandError, Context, Exit, Result, output};
use crate::client::Client;
use crate::domain::State;
use crate::wire::{Action, ActionBody, RequestView, SignIn};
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
    match played {
        Err(CommandError::Client(error)) => {
            Err(anyhow::Error::new(error).context("The demo's bridge did not answer").into())
        }
        played => played.map(|()| Exit::Success),
    }
}

async fn play(url: &str, folder: &Path) -> Result<()> {
    let token = std::fs::read_to_string(folder.join("state/admin.token")).context("The demo's token can't be read")?;
    // The usual client would follow `CREWLINE_URL` to a real bridge.
    let client = Client::given(url, &token)?;
    let link: SignIn = client.post("/v1/logins", &json!({"person": "you"})).await?;
    let plan = json!({"from": "ops", "title": "Archive last year's orders", "body": PLAN});
    let plan = client.post("/v1/teams/shop/plans", &plan).await?;
    let question =
        json!({"from": "coder", "title": "How long should a saved cart last?", "options": ["7 days", "30 days"]});
    let question = client.post("/v1/teams/shop/escalations", &question).await?;
    let handoff = json!({
        "from": "coder", "to": "tester", "task": "Test the cart on small screens", "context": "The cart ships on Friday",
        "inputs": "The staging site", "expected_output": "What fails, if anything",
    });
    client.post::<Value>("/v1/teams/shop/handoffs", &handoff).await?;
    client.post::<Value>("/v1/checkins/morning/runs", &json!({})).await?;

    output::print(&format!(
        "Open this link, which works once:\n\n    {}\n\n\
         A plan and a question wait in the Inbox. The handoff is under Threads, and the digest under Check-ins.\n\
         Press Ctrl-C to end the demo. It leaves nothing behind.\n",
        link.url.unwrap_or_default()
    ))?;
    tokio::try_join!(follow(&client, plan), follow(&client, question))?;
    std::future::pending().await
}

/// Does what its author would: waits for the outcome, and acts on it.
async fn follow(client: &Client, RequestView { id, from, .. }: RequestView) -> Result<()> {
    loop {
        let decided = client.outcome(&id, |_| {}).await?;
        output::print(&format!("{from} hears: {}", decided.state.to_string().replace('_', " ")))?;
        match decided.state {
            State::ChangesRequested => {
                let words = decided.outcome.and_then(|outcome| outcome.text).unwrap_or_default();
                let body = Some(format!("{PLAN}\n4. As you asked: {words}"));
                client.act(&id, Action::Revise, &ActionBody { body, ..ActionBody::new(from.clone(), None) }).await?;
            }
            State::Approved => {
                let report = ActionBody::new(from, Some("Archived, or so this script says.".into()));
                client.act(&id, Action::Report, &ActionBody { ok: Some(true), ..report }).await?;
                return Ok(());
            }
            _ => return Ok(()),
        }
    }
}
