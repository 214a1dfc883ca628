//! A database that a released version wrote opens whole, and the chats that it left go on working.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::bridge::{ANA, BEN, Bridge, Database, HOUR, Setup, id};
use crate::fakes::{ChatKind, Platform, Seen};
use crate::web::person::Person;

/// Each has a folder in `tests/fixtures/released`.
const RELEASED: [&str; 3] = ["schema-5", "schema-11", "schema-13"];

fn folder(release: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/released").join(release)
}

fn setup() -> Setup {
    Setup::new()
        .without(Platform::Slack)
        .team("members = ['cy', 'dee']\nopen = true")
        .toml("[people.dee]\n[teams.shop.agents.scout]\ncommand = ['sh', '-c', 'echo The disk is nearly full']")
        .toml("[checkins.rounds]\nteam = 'shop'")
}

fn prepare(setup: Setup) -> Bridge {
    let bridge = setup.prepare();
    for side in bridge.sides_but_slack() {
        side.add_chat(ChatKind::Direct(ANA));
        side.add_chat(ChatKind::Direct(BEN));
    }
    bridge
}

struct Upgraded {
    bridge: Bridge,
    /// The requests by name, what the API answered, and the secrets that were handed out.
    record: Value,
}

/// Nothing is started yet.
fn upgraded(release: &str) -> Upgraded {
    let read = |name| std::fs::read(folder(release).join(name)).unwrap();
    let record: Value = serde_json::from_slice(&read("record.json")).unwrap();
    let bridge = prepare(setup().at(record["stopped_at"].as_str().unwrap()));
    bridge.sides_but_slack().iter().for_each(|side| side.restore(&record[side.name()]));
    bridge.write("state/crewline.db", "");
    match &bridge.database {
        Some(database) => database.load(String::from_utf8(read("postgres.sql")).unwrap()),
        None => std::fs::write(bridge.path("state/crewline.db"), read("sqlite.db")).unwrap(),
    }
    Upgraded { bridge, record }
}

/// Later releases may add fields.
fn holds(now: &Value, before: &Value) -> bool {
    match (now, before) {
        (Value::Object(_), Value::Object(fields)) => fields.iter().all(|(key, value)| holds(&now[key], value)),
        (Value::Array(now), Value::Array(before)) => {
            now.len() >= before.len() && now.iter().zip(before).all(|(now, before)| holds(now, before))
        }
        _ => now == before,
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn every_stored_thing_reads_as_it_did() {
    for release in RELEASED {
        let Upgraded { mut bridge, record } = upgraded(release);
        for side in bridge.sides_but_slack() {
            side.down().await;
        }
        bridge.resume().await;

        for (path, before) in record["answers"].as_object().unwrap() {
            let now = bridge.admin().get(path).await.ok();
            assert!(holds(&now, before), "{path} gave {now:#}, and before {before:#}");
        }
        let status = bridge.status().await;
        for side in bridge.sides_but_slack() {
            assert_eq!(side.entry(&status["platforms"])["pending"], side.entry(&record["platforms"])["pending"]);
        }
        let counted =
            ["waiting_for_people", "waiting_for_agents"].map(|name| status["teams"][0][name].as_u64().unwrap());
        let waiting = bridge.admin().get("/v1/teams/shop/requests").await.items();
        assert_eq!(counted.iter().sum::<u64>(), waiting.len() as u64);
        bridge.holding(record["token"].as_str().unwrap()).get("/v1/teams/shop/tasks").await.ok();
        let mut dee = Person::signed_out(&bridge);
        dee.cookie = record["cookie"].as_str().unwrap().into();
        dee.open("/").await.is(200).says("Which region?").says("All notices");
        let metrics = bridge.anyone().get("/metrics").await.body;
        assert!(metrics.as_str().unwrap().contains("crewline_decision_seconds_count{kind=\"plan\"} 1"), "{metrics}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn queued_messages_go_out_and_old_buttons_and_threads_work() {
    for (release, platform) in RELEASED.into_iter().flat_map(|release| [(release, 0), (release, 1)]) {
        let Upgraded { mut bridge, record } = upgraded(release);
        bridge.launch().await;
        bridge.settle().await;
        let (side, coder, requests) = (&bridge.sides_but_slack()[platform], bridge.agent("coder"), &record["requests"]);

        assert_eq!(side.saying("Sent during the outage").len(), 1);
        side.card(&requests["queued"]).await;
        let handoff = side.card(&requests["handoff"]).await;
        let thread = side.thread(&handoff).await;
        assert_eq!(side.wait_for_text("Halfway there").await.spot(), thread);

        side.tap(ANA, &side.card(&requests["plan"]).await, "Approve").await;
        assert_eq!(coder.outcome(&requests["plan"]).await["outcome"]["via"], side.name());
        for side in bridge.sides_but_slack() {
            side.shows(&side.card(&requests["plan"]).await, "Approved by ana").await;
            assert_eq!(side.saying("coder: Add an index").len(), 1, "the card was edited, not posted again");
        }

        side.reply(BEN, &side.card(&requests["question"]).await, "Frankfurt");
        assert_eq!(coder.outcome(&requests["question"]).await["outcome"]["text"], "Frankfurt");
        side.say(ANA, thread, "Use the staging data");
        side.heard_all().await;
        assert!(bridge.agent("tester").inbox().await.iter().any(|mail| mail["text"] == "Use the staging data"));

        let boards = || side.saying("🗂 Tasks");
        coder.post("tasks", json!({"title": "Tidy up"})).await.ok();
        side.shows(&boards()[0], "Tidy up").await;
        assert_eq!(boards().len(), 1);

        bridge.pass(HOUR).await;
        assert_eq!(coder.read(&requests["expiring"]).await["state"], "expired");
        let is_reminder = |message: &Seen| message.text.starts_with("⏰") && message.text.contains("Queued plan");
        assert!(bridge.sides_but_slack().iter().any(|side| side.messages().iter().any(is_reminder)));
        assert!(!side.saying("has not accepted the handoff").is_empty());
    }
}

/// `docs/testing.md` says how to run it.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "writes the fixture of a release"]
async fn write_fixture() {
    let variable = |name| std::env::var(name).expect(name);
    let mut bridge = prepare(setup().sqlite().binary());
    bridge.program = variable("CREWLINE_RELEASED_BINARY").into();
    bridge.launch().await;
    let (admin, coder, tester) = (bridge.admin(), bridge.agent("coder"), bridge.agent("tester"));

    let decided = coder.plan("Rotate the keys", "All of them.").await;
    bridge.telegram.tap(ANA, &bridge.telegram.card(&decided).await, "Approve").await;
    let expiring = json!({"title": "Run the script", "body": "`./clean.sh`", "expires_in": "50m"});
    let mut requests = json!({
        "decided": decided,
        "plan": coder.plan("Add an index", "On `orders`.").await,
        "question": coder.ask("Which region?", &["EU", "US"]).await,
        "handoff": coder.hand_off("tester", "Test the cart").await.ok(),
        "expiring": coder.post("permissions", expiring).await.ok(),
    });
    coder.post("tasks", json!({"title": "Write the notes"})).await.ok();
    coder.post("claims", json!({"resource": "src/cart.rs"})).await.ok();
    let run = admin.post("/v1/checkins/rounds/runs", json!({})).await.ok();
    admin.get(&format!("/v1/runs/{}?wait=60", id(&run))).await.ok();
    let link = admin.post("/v1/links", json!({"team": "shop", "platform": "telegram", "chat": true})).await.ok();
    bridge.telegram.command(ANA, bridge.telegram.room, &format!("/link {}", link["code"].as_str().unwrap())).await;
    bridge.telegram.command(BEN, bridge.telegram.room, "/ask tester Is the cart done?").await;
    let (own, dee) = (bridge.agent_with_own_token("coder").await, Person::named(&bridge, "dee").await);
    bridge.settle().await;

    for side in bridge.sides_but_slack() {
        side.down().await;
    }
    coder.notify("Sent during the outage").await;
    tester.act(&requests["handoff"], "comment", json!({"text": "Halfway there"})).await.ok();
    requests["queued"] = coder.plan("Queued plan", "It waits in the outbox.").await;

    let lists = ["requests", "events?limit=1000", "tasks", "claims", "agents", "agents/tester/inbox"];
    let mut paths = Vec::from(lists.map(|list| format!("/v1/teams/shop/{list}")));
    paths.extend([format!("/v1/requests/{}", id(&requests["decided"])), format!("/v1/links/{}", id(&link["link"]))]);
    paths.extend(["/v1/checkins/rounds/runs".into(), "/v1/tokens".into()]);
    let mut record = json!({"requests": requests, "token": own.caller.token, "cookie": dee.cookie});
    for path in paths {
        record["answers"][&path] = admin.get(&path).await.ok();
    }
    record["platforms"] = bridge.status().await["platforms"].take();
    bridge.stop().await;
    record["stopped_at"] = json!(bridge.clock.now());
    bridge.sides_but_slack().iter().for_each(|side| record[side.name()] = side.snapshot());

    let (to, postgres) = (folder(&variable("CREWLINE_RELEASE")), Database::required());
    std::fs::create_dir_all(&to).unwrap();
    std::fs::write(to.join("record.json"), format!("{record:#}\n")).unwrap();
    bridge.run(&format!("backup {}", to.join("sqlite.db").display())).await.exits(0);
    bridge.environment.push(("CREWLINE_DATABASE_URL", postgres.url.to_string()));
    bridge.run("copy-to-postgres").await.exits(0);
    let mut dump = std::process::Command::new("pg_dump");
    let dump = dump.args(["--inserts", "--no-owner", postgres.url.as_str()]).output().unwrap();
    // Comments and psql's own commands are left out.
    let dump = String::from_utf8(dump.stdout).unwrap();
    let statements = dump.lines().filter(|line| !line.is_empty() && !line.starts_with(['-', '\\']));
    std::fs::write(to.join("postgres.sql"), statements.map(|line| format!("{line}\n")).collect::<String>()).unwrap();
}

/// No released database that is kept has either, so this empties the columns as their migration leaves them.
#[tokio::test(flavor = "multi_thread")]
async fn older_tasks_still_wait_for_each_other_and_older_desk_sessions_keep_their_names() {
    let mut bridge = Bridge::start().await;
    let coder = bridge.agent("coder");
    let first = coder.post("tasks", json!({"title": "Build"})).await.ok();
    coder.post("tasks", json!({"title": "Ship", "depends_on": [id(&first)]})).await.ok();
    let started = json!({"event": "started", "at": bridge.clock.now(), "folder": "/work/shop"});
    let session = coder.post("sessions/one", started.clone()).await.ok();
    bridge.stop().await;
    let emptied =
        "UPDATE tasks SET state = '', author = '', title_key = '', is_blocked = 0; DELETE FROM task_dependencies;
        UPDATE desk_sessions SET name = '', agent = ''";
    bridge.change_database(emptied).await;
    bridge.resume().await;
    bridge.ready().await;

    assert_eq!(coder.post("tasks/next", json!({})).await.ok()["title"], "Build");
    coder.post("tasks/next", json!({})).await.refused(409);
    coder.post(&format!("/v1/tasks/{}/complete", id(&first)), json!({})).await.ok();
    assert_eq!(coder.post("tasks/next", json!({})).await.ok()["title"], "Ship");
    assert_ne!(coder.post("sessions/two", started).await.ok()["name"], session["name"]);
}
