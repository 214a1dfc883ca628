//! Check-ins, from the slot to the digest.

mod calm;
mod digests;
mod guards;
mod lineups;
mod listening;
mod lockouts;
mod memory;
mod prechecks;
mod schedules;
mod spending;

use serde_json::{Value, json};

use crate::bridge::HOUR;
use crate::bridge::{Bridge, Setup, eventually, id};
use crate::fakes::Seen;
use crate::web::person::Person;

/// Notes its launch, and does what the file `NAME.says` holds.
const AGENT: &str = "#!/bin/sh
cat > \"$CREWLINE_AGENT.prompt\"
echo \"$CREWLINE_AGENT\" >> launches
. \"./$CREWLINE_AGENT.says\"
";

const CREWLINE: &str = env!("CARGO_BIN_EXE_crewline");
const HOURLY: &str = "every = '1h'\nrecovery = { after = 0 }";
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

/// The latest run, an hour later.
async fn next_hour(bridge: &Bridge) -> Value {
    bridge.fire_deadlines_after(HOUR).await;
    states(bridge).await;
    states(bridge).await;
    history(bridge).await.pop().unwrap()
}

/// Speaks as Claude Code does: it echoes each message, and then prints the file `claude.says`.
const CLAUDE: &str = r#"#!/bin/sh
echo "$CREWLINE_AGENT" >> launches
echo '{"type":"system","subtype":"init","session_id":"s1"}'
while read -r line; do
    case "$line" in
    *control_request*) echo '{"type":"control_response"}' ;;
    *) printf '%s\n' "$line" | tee "$CREWLINE_AGENT.prompt" && cat claude.says ;;
    esac
done
"#;

/// The check-in `rounds`, with agents that share one such program.
fn claudes(keys: &str, agents: &[&str]) -> Setup {
    let declare = |setup: Setup, name| {
        setup.toml(&format!("[teams.shop.agents.{name}]\nruntime = 'claude'\nprogram = './claude'"))
    };
    agents
        .iter()
        .fold(rounds(keys, &[]), declare)
        .file("claude", CLAUDE)
        .file("claude.says", &result("All clear.", json!({})))
}

/// Its last line of a turn, with more fields.
fn result(text: &str, more: Value) -> String {
    let mut result = json!({"type": "result", "subtype": "success", "result": text});
    result.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    format!("{result}\n")
}

/// What a person was told on each platform.
async fn told_everywhere(bridge: &Bridge, user: i64, line: &str, words: &str) {
    for side in bridge.sides() {
        let told = side.command(user, side.room, line).await.text;
        assert!(told.contains(words), "{line} on {}: {told}", side.name());
    }
}

async fn signed_in(bridge: &Bridge, user: i64) -> Person {
    let (side, direct) = (&bridge.telegram, bridge.telegram.add_chat(crate::fakes::ChatKind::Direct(user)));
    side.start_command(user, direct, "/login");
    Person::with_link(bridge, &side.wait_for(|it| it.room == direct && it.text.contains("/login/")).await.text).await
}
