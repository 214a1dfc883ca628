//! Any tool call can be put before a person, blocked work asks, and nobody says yes twice.

mod auto_mode;
mod blocked;
mod grants;
mod proxy;

use serde_json::{Value, json};

use crate::bridge::{ANA, Agent, Bridge, Ran, Setup, eventually};
use crate::hooks::{open_card, waiting};

const FOR_30_DAYS: &str = "Allow for 30 days";

/// Asks for a command in the scope `nightly`, with some fields replaced.
async fn ask(agent: &Agent, command: &str, fields: Value) -> Value {
    let mut body = json!({"tool": "Bash", "input": {"command": command}, "scope": "nightly", "expires_in": "1h"});
    body.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    agent.post("permissions", body).await.ok()
}

async fn the_waiting_permission(bridge: &Bridge) -> Value {
    eventually("a permission", async || waiting(bridge).await.into_iter().find(|it| it["kind"] == "permission")).await
}

#[tokio::test(flavor = "multi_thread")]
async fn the_bridge_words_the_card_from_any_input_and_rounds_no_number() {
    let bridge = Bridge::start().await;
    let coder = bridge.agent("coder");
    let body = r#"{"from": "coder", "tool": "pay", "expires_in": "1h", "folder": "/srv/shop",
        "input": {"cents": 123456789012345678901234567890, "to": ["*ben*"]}}"#;
    let request = coder.caller.request(reqwest::Method::POST, "/v1/teams/shop/permissions").body(body);
    let permission = crate::bridge::Caller::send(request).await.ok();
    assert_eq!((&permission["title"], &permission["call"]["tool"]), (&json!("pay"), &json!("pay")));
    for side in bridge.sides() {
        let card = open_card(&side, "cents: 123456789012345678901234567890").await;
        assert!(card.text.contains("\"*ben*\"") && card.text.contains("/srv/shop"), "{}", card.text);
        assert_eq!(card.labels(), ["Allow", "Deny"], "without a scope nothing lasts");
    }
    for input in [json!(7), json!("all"), json!([1]), json!(null)] {
        ask(&coder, "", json!({"tool": "drop", "input": input})).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_permission_that_is_unclear_or_too_large_is_refused_with_the_cause() {
    let bridge = Bridge::start().await;
    for (route, mut body, why) in [
        ("permissions", json!({"tool": "Bash", "title": "ls"}), "Leave out `title`"),
        ("permissions", json!({"title": "ls", "body": "ls", "scope": "nightly"}), "go with `tool`"),
        ("plans", json!({"title": "ls", "body": "ls", "tool": "Bash"}), "only a permission"),
        ("permissions", json!({"tool": " "}), "`tool` is empty"),
        ("permissions", json!({"tool": "x", "scope": ""}), "`scope` is empty"),
        ("permissions", json!({"tool": "x", "input": "y".repeat(300_000)}), "`input` is over the limit"),
        ("permissions", json!({"tool": "x", "work": "nothing"}), "does not wait for coder"),
    ] {
        body["expires_in"] = json!("1h");
        let refusal = bridge.agent("coder").post(route, body).await.refused(422);
        assert!(refusal.contains(why), "{refusal}");
    }
    assert_eq!(waiting(&bridge).await.len(), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_script_gets_the_usual_exit_statuses_and_a_late_reason_with_its_next_call() {
    let bridge = Setup::new().start().await;
    let (side, deploy) = (&bridge.telegram, |version| {
        format!("permission --as ci --tool deploy --scope release --input '{{\"version\": \"{version}\"}}'")
    });
    let denied = bridge.spawn(&deploy("one"));
    let (card, request) = (open_card(side, "version: one").await, the_waiting_permission(&bridge).await);
    side.tap(ANA, &card, "Deny").await;
    assert_eq!(Ran::of(denied).await.exits(1), "");
    side.reply(ANA, &card, "Not on a Friday");
    eventually("the reason", async || bridge.agent("ci").read(&request).await["outcome"]["text"].as_str().map(drop))
        .await;

    let allowed = bridge.spawn(&deploy("two"));
    side.tap(ANA, &open_card(side, "version: two").await, FOR_30_DAYS).await;
    assert!(Ran::of(allowed).await.exits(0).ends_with("has since said why: Not on a Friday"));
    let again = bridge.run(&deploy("two")).await;
    assert!(again.exits(0).is_empty() && again.stderr.contains("ana"), "{}", again.stderr);

    bridge.run(&format!("{} --timeout 1s", deploy("three"))).await.exits(3);
    let unread = bridge.run("permission --as ci --tool deploy --input '{version: 1}'").await;
    assert!(unread.exits(2).is_empty() && unread.stderr.contains("--input is not JSON"));
}
