//! Emergencies wake a silenced phone, monitoring raises them, and the bridge itself is watched.

pub mod alerts;
mod heartbeat;
mod incidents;
mod pagers;
mod passing_on;
mod real;
mod web;

use serde_json::{Value, json};

use crate::bridge::{ANA, Agent, BEN, Setup, Side};
use crate::fakes::{Pager, Seen};

/// ana, who is called first, has both pagers, and ben has ntfy. The inbox has an address, so no page waits for its card.
fn on_call() -> Setup {
    let ladder = "escalation = [{ notify = ['ana'] }, { after = '10m', notify = ['ben'] }]";
    let setup = Setup::new().team(ladder).server("public_url = 'https://crew.example.com'");
    setup.pager(ANA, Pager::Ntfy).pager(ANA, Pager::Pushover).pager(BEN, Pager::Ntfy)
}

async fn emergency(agent: &Agent, title: &str) -> Value {
    agent
        .post("escalations", json!({"title": title, "body": "The password is hunter2", "priority": "urgent"}))
        .await
        .ok()
}

fn rings(side: &Side) -> Vec<Seen> {
    side.messages_in(side.room).into_iter().filter(|message| message.sound).collect()
}
