//! Errors, limits, idempotency and tokens.

mod numbers;
pub mod revoking;

use std::os::unix::fs::PermissionsExt;

use reqwest::Method;
use serde_json::json;

use crate::bridge::{Bridge, Caller, Setup, id};

#[tokio::test(flavor = "multi_thread")]
async fn an_error_is_a_problem_that_names_the_field_and_the_fix() {
    let bridge = Bridge::start().await;
    let coder = bridge.agent("coder");
    let mistakes = [
        (json!({"title": "T"}), "body", "empty"),
        (json!({"title": " ", "body": "x"}), "title", "empty"),
        (json!({"titel": "T", "body": "x"}), "titel", "`title`"),
        (json!({"title": "T", "body": "x", "priority": "high"}), "priority", "urgent"),
        (json!({"title": "T", "body": "x", "expires_in": "soon"}), "expires_in", "10m"),
        (json!({"title": "T", "body": "x", "thread": "nosuch"}), "thread", "this team's requests"),
        (json!({"title": "é".repeat(301), "body": "x"}), "title", "300"),
        (json!({"title": "T", "body": "x".repeat(256 * 1024 + 1)}), "body", "256 KiB"),
    ];
    for (body, field, fix) in mistakes {
        let answer = coder.post("plans", body).await;
        assert_eq!(answer.body["fields"], json!([field]));
        let detail = answer.refused(422);
        assert!(detail.contains(fix), "{detail}");
    }
    let options: Vec<_> = (0..11).map(|nth| nth.to_string()).collect();
    assert!(coder.post("escalations", json!({"title": "T", "options": options})).await.refused(422).contains("10"));
    assert!(coder.post("notices", json!({"text": "x".repeat(1 << 20)})).await.refused(413).contains("1 MiB"));
    assert!(coder.post("/v1/teams/shpo/notices", json!({"text": "x"})).await.refused(404).contains("shop"));
    coder.caller.get("/v1/requests/nosuch").await.refused(404);
    coder.caller.get("/v1/nothing").await.refused(404);

    let broken = coder.caller.request(Method::POST, "/v1/teams/shop/plans").body("{").send().await.unwrap();
    assert_eq!(broken.status(), 400);
    assert_eq!(broken.headers()["content-type"], "application/problem+json");
    bridge.settle().await;
    assert_eq!((bridge.telegram.sent(), bridge.events("submitted").await.len()), (0, 0));
}

#[tokio::test(flavor = "multi_thread")]
async fn input_right_at_the_limits_makes_a_valid_card() {
    let bridge = Bridge::start().await;
    let options: Vec<_> = (0..10).map(|nth| format!("{nth}{}", "😀".repeat(299))).collect();
    let question = json!({"title": "*".repeat(300), "options": options, "multiple": true});
    let answer = bridge.agent("coder").post("escalations", question).await;
    assert_eq!(answer.status, 201);
    for side in bridge.sides() {
        assert_eq!(side.card(&answer.body).await.labels().len(), 13);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_key_gives_the_first_result_again_even_at_once_or_after_a_restart() {
    let mut bridge = Bridge::start().await;
    let mut coder = bridge.agent("coder");
    coder.caller = coder.caller.with_header("Idempotency-Key", "k-31");
    let plans = futures::future::join_all((0..8).map(|_| coder.plan("P7", "x"))).await;
    bridge.restart().await;
    let reordered = coder.post("plans", json!({"body": "x", "title": "P7"})).await;
    assert_eq!(reordered.status, 201);
    assert!(plans.iter().all(|plan| *plan == reordered.body));
    assert!(coder.post("plans", json!({"title": "P7", "body": "y"})).await.refused(422).contains("Idempotency-Key"));
    assert_eq!(bridge.events("submitted").await.len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_token_reaches_only_its_own_team_and_agent_until_it_is_revoked() {
    let bridge = Setup::new().toml("[teams.lab]").start().await;
    bridge.anyone().get("/v1/status").await.refused(401);
    bridge.holding("crew_wrong").get("/v1/status").await.refused(401);
    bridge.agent("coder").caller.post("/v1/tokens", json!({"team": "shop"})).await.refused(403);
    let foreign = bridge.agent("coder").post("/v1/teams/lab/plans", json!({"title": "T", "body": "x"})).await.ok();

    let issued = bridge.admin().post("/v1/tokens", json!({"team": "shop", "agent": "coder"})).await.ok();
    let own: Caller = bridge.holding(issued["token"].as_str().unwrap());
    own.post("/v1/teams/shop/notices", json!({"from": "Coder", "text": "x"})).await.ok();
    own.post("/v1/teams/shop/notices", json!({"from": "tester", "text": "x"})).await.refused(403);
    own.post(&format!("/v1/requests/{}/withdraw", id(&foreign)), json!({"from": "coder"})).await.refused(403);
    for path in
        ["/v1/teams/shop/agents/tester/inbox", "/v1/teams/lab/events", &format!("/v1/requests/{}", id(&foreign))]
    {
        own.get(path).await.refused(403);
    }
    bridge.admin().post(&format!("/v1/tokens/{}/revoke", id(&issued["grant"])), json!({})).await.ok();
    own.get("/v1/status").await.refused(401);
}

#[tokio::test(flavor = "multi_thread")]
async fn token_files_are_private_and_the_database_holds_no_token() {
    let mut bridge = Setup::new().sqlite().start().await;
    let tokens = [bridge.admin().token, bridge.agent_with_own_token("coder").await.caller.token];
    bridge.stop().await;
    for file in std::fs::read_dir(bridge.path("state")).unwrap().map(|entry| entry.unwrap().path()) {
        if file.extension().is_some_and(|extension| extension == "token") {
            assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        } else if file.is_file() {
            let content = String::from_utf8_lossy(&std::fs::read(&file).unwrap()).into_owned();
            assert!(tokens.iter().all(|token| !content.contains(token)), "{file:?}");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_wait_that_runs_out_answers_with_the_state_so_far() {
    let bridge = Bridge::start().await;
    let plan = bridge.agent("coder").plan("P7", "x").await;
    let waited = bridge.admin().get(&format!("/v1/requests/{}?wait=0.05", id(&plan))).await.ok();
    assert!(waited["state"] == "open" && waited["outcome"].is_null());
}
