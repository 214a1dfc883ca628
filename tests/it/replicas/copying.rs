//! From SQLite to PostgreSQL.

use serde_json::{Value, json};

use crate::bridge::{ANA, Bridge, Database, MINUTE, Setup};

fn name_database(bridge: &Bridge, database: &Database) {
    bridge.edit_config("[server]\n", &format!("[server]\ndatabase = \"{}\"\n", database.url));
}

async fn log(bridge: &Bridge) -> Vec<Value> {
    bridge.admin().get("/v1/teams/shop/events?limit=1000").await.items()
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn open_requests_their_buttons_deadlines_mail_and_tokens_come_along() {
    let database = Database::required();
    let mut bridge = Setup::new().sqlite().start().await;
    let coder = bridge.agent_with_own_token("coder").await;
    let plan = coder.plan("Add checkout", "1. Quote \"it's\" and C:\\temp\\u0000 in 日本語 🛒").await;
    let question = coder.ask("Which cache?", &["Redis", "In memory"]).await;
    let hurried = coder.post("plans", json!({"title": "Hurry", "body": "1. Now", "expires_in": "5m"})).await.ok();
    bridge.agent("tester").notify("Here").await;
    let log_file = "A line of the build log\n".repeat(20_000).into_bytes();
    let file = coder.upload("build.log", &log_file).await.ok();
    // Together they are more than one batch.
    for number in 0..6 {
        let body = format!("{number} {}", "word ".repeat(50_000));
        coder.post("calls", json!({"to": "tester", "text": body})).await.ok();
    }
    bridge.settle().await;
    let before = (log(&bridge).await, coder.read(&plan).await, bridge.agent("tester").inbox().await);

    name_database(&bridge, &database);
    assert!(bridge.run("copy-to-postgres").await.stderr.contains("The bridge is running"));
    bridge.stop().await;
    let copied: Value = serde_json::from_str(bridge.run("copy-to-postgres --json").await.exits(0)).unwrap();
    assert_eq!((&copied["requests"], &copied["events"]), (&json!(9), &json!(before.0.len())));
    let again = bridge.run("copy-to-postgres").await;
    assert!(again.code == Some(1) && again.stderr.contains("is not empty"), "{again:#?}");

    std::fs::remove_file(bridge.path("state/crewline.db")).unwrap();
    bridge.restart().await;
    assert!((log(&bridge).await, coder.read(&plan).await, bridge.agent("tester").inbox().await) == before);
    assert!(coder.download(&file).await == log_file);
    bridge.telegram.tap(ANA, &bridge.telegram.wait_for_text("Add checkout").await, "Approve").await;
    assert_eq!(coder.outcome(&plan).await["state"], "approved");
    bridge.discord.wait_for_text("Approved by ana").await;
    bridge.discord.tap(ANA, &bridge.discord.wait_for_text("Which cache?").await, "Redis").await;
    assert_eq!(coder.outcome(&question).await["outcome"]["option"], "Redis");
    bridge.pass(5 * MINUTE).await;
    assert_eq!(coder.read(&hurried).await["state"], "expired");
}

#[tokio::test(flavor = "multi_thread")]
async fn it_says_what_is_missing() {
    let bridge = Setup::new().sqlite().prepare();
    let ran = bridge.run("copy-to-postgres").await;
    assert!(ran.code == Some(2) && ran.stderr.contains("CREWLINE_DATABASE_URL"), "{ran:#?}");

    bridge.edit_config("[server]\n", "[server]\ndatabase = \"postgres://127.0.0.1/never-connected\"\n");
    let ran = bridge.run("copy-to-postgres").await;
    assert!(ran.code == Some(1) && ran.stderr.contains("there is no SQLite database"), "{ran:#?}");
}
