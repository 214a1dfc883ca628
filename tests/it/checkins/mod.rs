//! Check-ins, from the slot to the digest.

mod digests;
mod guards;
mod lineups;
mod memory;
mod schedules;

use serde_json::{Value, json};

use crate::bridge::{Bridge, Setup, eventually, id};
use crate::fakes::Seen;

/// Notes its launch, and does what the file `NAME.says` holds.
const AGENT: &str = "#!/bin/sh
cat > \"$CREWLINE_AGENT.prompt\"
echo \"$CREWLINE_AGENT\" >> launches
. \"./$CREWLINE_AGENT.says\"
";

const QUIET: &str = "echo 'All clear.'";

/// The check-in `rounds` with these keys, and agents that each run a line of shell.
fn rounds(keys: &str, agents: &[(&str, &str)]) -> Setup {
    let setup = Setup::new().file("agent.sh", AGENT).file("launches", "");
    let declare = |setup: Setup, (name, says): &(&str, &str)| {
        setup.toml(&format!("[teams.shop.agents.{name}]\ncommand = ['./agent.sh']")).file(&format!("{name}.says"), says)
    };
    agents.iter().fold(setup, declare).toml(&format!("[checkins.rounds]\nteam = 'shop'\n{keys}"))
}

async fn start(bridge: &Bridge, force: bool) -> Value {
    bridge.admin().post("/v1/checkins/rounds/runs", json!({"force": force})).await.ok()
}

/// The run, once it has ended.
async fn ended(bridge: &Bridge, run: &Value) -> Value {
    let run = bridge.admin().get(&format!("/v1/runs/{}?wait=60", id(run))).await.ok();
    assert!(!run["ended_at"].is_null(), "{run:#}");
    run
}

async fn run(bridge: &Bridge) -> Value {
    ended(bridge, &start(bridge, false).await).await
}

/// Oldest first.
async fn history(bridge: &Bridge) -> Vec<Value> {
    bridge.admin().get("/v1/checkins/rounds/runs?limit=500").await.items().into_iter().rev().collect()
}

/// The state of each run, once all that are due have ended.
async fn states(bridge: &Bridge) -> Vec<String> {
    bridge.settle().await;
    let all_ended =
        async || Some(history(bridge).await).filter(|runs| runs.iter().all(|run| !run["ended_at"].is_null()));
    eventually("the runs to end", all_ended).await.iter().map(|run| run["state"].as_str().unwrap().into()).collect()
}

fn launches(bridge: &Bridge) -> usize {
    bridge.read("launches").lines().count()
}

/// Every digest that has been posted. Each platform must have as many.
async fn digests(bridge: &Bridge) -> Vec<Seen> {
    bridge.settle().await;
    let is_digest = |message: &Seen| message.text.contains("Agent Check-In");
    let [telegram, discord, slack] =
        bridge.sides().map(|side| side.messages().into_iter().filter(is_digest).collect::<Vec<_>>());
    assert_eq!([discord.len(), slack.len()], [telegram.len(); 2]);
    telegram
}
