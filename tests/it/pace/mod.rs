//! How much a phone has to show, and how soon it does, at the platforms' own limits.

mod busy;
mod lines;
mod sessions;
mod sharing;

use std::time::Duration;

use serde_json::{Value, json};

use crate::bridge::{ANA, Bridge, Setup};
use crate::fakes::{ChatKind, Platform, Seen};

const STRIDE: Duration = Duration::from_millis(250);
const IDLE_TURNS: usize = 60;

/// The set-up that `crewline init` makes: one person, in their direct chat.
fn alone() -> Setup {
    let direct = Setup::new().only(Platform::Telegram).chats(ChatKind::Direct(ANA), ChatKind::Group);
    direct.team("approvers = ['ana']\nmembers = []")
}

async fn permission(bridge: &Bridge, agent: &str, command: &str) -> Value {
    let asked = json!({"title": "Run a command", "body": format!("```sh\n{command}\n```"), "expires_in": "1h"});
    bridge.agent(agent).post("permissions", asked).await.ok()
}

/// A row of buttons is a line too.
fn lines(message: &Seen) -> usize {
    message.text.lines().count() + message.buttons.len()
}

/// Returns once the bridge has done all that it can while the clock stands still. That can be told only with everything
/// on one thread, as in the simulation, and so on SQLite.
async fn rest(bridge: &Bridge) {
    let activity = || bridge.sides().iter().map(|side| side.activity()).sum::<usize>();
    let (mut last, mut idle) = (activity(), 0);
    while idle < IDLE_TURNS {
        tokio::task::yield_now().await;
        idle = if std::mem::replace(&mut last, activity()) == last { idle + 1 } else { 0 };
    }
}

/// Lets time pass in small strides, however much is still to be sent.
async fn run_for(bridge: &Bridge, time: Duration) {
    rest(bridge).await;
    for _ in 0..time.as_millis() / STRIDE.as_millis() {
        bridge.clock.advance(STRIDE);
        rest(bridge).await;
    }
}
