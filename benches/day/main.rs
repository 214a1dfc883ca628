//! A simulated day on the injected clock, and how often it rings each person's phone.

#[path = "../../tests/it/bridge/mod.rs"]
pub mod bridge;
#[path = "../../tests/it/fakes/mod.rs"]
pub mod fakes;
mod rings;
mod script;

use std::process::ExitCode;
use std::time::Duration;

use chrono::{DateTime, Utc};
use serde_json::{Value, json};

use self::bridge::{ANA, BEN, Bridge, CY, HOUR, SECOND, Setup, eventually, id};
use self::fakes::ChatKind;
use self::script::{AGENTS, Item, Kind};

/// 06:00 in the config's zone.
const START: &str = "2027-01-05T12:00:00Z";
const PEOPLE: [(&str, i64); 3] = [("ana", ANA), ("ben", BEN), ("cy", CY)];
const RING_AFTER: Duration = Duration::from_secs(30);
/// A Telegram group takes 20 messages a minute.
const PACING_SLOT: Duration = Duration::from_secs(3);

enum Step {
    Send(usize),
    Answer(usize),
    CheckIn(u64),
}

fn setup() -> Setup {
    let ladder = "escalation = [{ notify = ['ana'] }, { after = '15m', notify = ['ben', 'cy'] }]";
    let agents: String = AGENTS.iter().map(|agent| format!("[teams.shop.agents.{agent}]\n")).collect();
    let checkin = format!("[checkins.rounds]\nteam = 'shop'\nschedule = '0 * * * *'\nagents = {AGENTS:?}");
    Setup::new().at(START).team("quiet_hours = '22:00-06:00'").team(ladder).toml(&agents).toml(&checkin)
}

async fn send(bridge: &Bridge, item: &Item) -> Value {
    let title = &item.title;
    let (route, body) = match item.kind {
        Kind::Plan => ("plans", json!({"title": title, "body": "1. Do it"})),
        Kind::Permission => (
            "permissions",
            json!({"title": title, "body": "make", "expires_in": "1h", "ring_after": RING_AFTER.as_secs()}),
        ),
        Kind::Question => ("escalations", json!({"title": title, "options": ["Yes"]})),
        Kind::Emergency => ("escalations", json!({"title": title, "options": ["Yes"], "priority": "urgent"})),
        Kind::Notice => ("notices", json!({"text": title})),
    };
    bridge.agent(item.agent).post(route, body).await.ok()
}

async fn check_in(bridge: &Bridge, hour: u64) {
    let latest = async |is_ready: fn(&Value) -> bool| {
        bridge.admin().get("/v1/checkins/rounds/runs?limit=1").await.items().pop().filter(is_ready)
    };
    let run = eventually("a run", async || latest(|run| run["state"] != "pending").await).await;
    for part in run["agents"].as_array().into_iter().flatten().filter(|_| run["state"] == "running") {
        let (name, call) = (part["name"].as_str().unwrap(), json!({"id": part["request"]}));
        if name == "bills" {
            bridge.agent(name).post("tasks", json!({"title": "Pay the water bill"})).await.ok();
        }
        bridge.agent(name).act(&call, "complete", json!({"text": script::report(name, hour)})).await.ok();
    }
    bridge.admin().get(&format!("/v1/runs/{}?wait=60", id(&run))).await.ok();
}

async fn live(bridge: &Bridge, items: &[Item], start: DateTime<Utc>) {
    let mut steps: Vec<_> = (7..=31).map(|hour| (script::at(hour, 0), Step::CheckIn(hour))).collect();
    for (index, item) in items.iter().enumerate() {
        steps.push((item.sent, Step::Send(index)));
        steps.extend((item.kind != Kind::Notice).then_some((item.answered, Step::Answer(index))));
    }
    steps.sort_by_key(|(time, _)| *time);
    let mut sent = vec![Value::Null; items.len()];
    for (time, step) in steps {
        bridge.pass((start + time - bridge.clock.now()).to_std().unwrap()).await;
        match step {
            Step::Send(index) => sent[index] = send(bridge, &items[index]).await,
            Step::CheckIn(hour) => check_in(bridge, hour).await,
            Step::Answer(index) => {
                let card = bridge.telegram.card(&sent[index]).await;
                bridge.telegram.tap(ANA, &card, card.labels()[0]).await;
            }
        }
    }
    bridge.pass((start + script::LENGTH + HOUR / 10 - bridge.clock.now()).to_std().unwrap()).await;
}

/// Under the platforms' rate limits, with a burst of plans still queued.
async fn emergency_behind_a_burst(items: &[Item]) -> Duration {
    let bridge = setup().rate_limited().start().await;
    for item in items.iter().filter(|item| item.kind == Kind::Plan) {
        send(&bridge, item).await;
    }
    let emergency = items.iter().find(|item| item.kind == Kind::Emergency).unwrap();
    let raised = bridge.clock.now();
    send(&bridge, emergency).await;
    for side in bridge.sides() {
        let rung = || side.saying(&emergency.title).into_iter().find(|message| message.sound);
        while side.wait_at_most(SECOND, rung).await.is_none() && bridge.clock.now() < raised + 10 * PACING_SLOT {
            bridge.clock.advance(SECOND);
        }
    }
    (bridge.clock.now() - raised).to_std().unwrap()
}

#[tokio::main]
async fn main() -> ExitCode {
    let (items, start, bridge) = (script::items(), START.parse().unwrap(), setup().start().await);
    let mut heard = PEOPLE.map(|(name, user)| (name, user, Vec::new()));
    for side in bridge.sides() {
        heard.iter_mut().for_each(|(_, user, direct)| direct.push(side.add_chat(ChatKind::Direct(*user))));
    }
    live(&bridge, &items, start).await;
    let tasks = bridge.admin().get("/v1/teams/shop/tasks").await.items().len();
    let mut is_met = rings::judge(&bridge, &heard, &items, start);
    println!("tasks for the one bill: {tasks}");
    let latency = emergency_behind_a_burst(&items).await;
    println!("an emergency behind a burst, under the rate limits, rang on both platforms within {latency:?}");
    is_met &= latency <= PACING_SLOT;
    if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
