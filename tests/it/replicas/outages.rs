//! The database is away for the whole bridge.

use std::time::Instant;

use serde_json::json;

use super::proxy::Network;
use super::report;
use crate::bridge::{ANA, Setup, eventually, id};

async fn an_outage(network: Network) {
    let mut bridge = Setup::new().postgres().binary().prepare();
    let proxy = bridge.behind_proxy().await;
    bridge.launch().await;
    let coder = bridge.agent("coder");
    let plan = coder.plan("Add checkout", "1. Ship it").await;
    let card = bridge.telegram.wait_for_text("Add checkout").await;
    bridge.settle().await;

    let (reads, path) = (proxy.count(id(&plan)), format!("/v1/requests/{}?wait=300", id(&plan)));
    let (waiter, tap) = tokio::join!(coder.caller.get(&path), async {
        eventually("the waiter to read", async || (proxy.count(id(&plan)) > reads).then_some(())).await;
        let since = Instant::now();
        proxy.set(network);
        let tap = bridge.telegram.start_tap(ANA, &card, "Approve");
        let detail = coder.post("notices", json!({"text": "Lost"})).await.refused(503);
        report(&format!("first 503 with the network {network:?}"), since);
        assert!(detail.contains("database is unavailable"));
        tap
    });
    waiter.refused(503);
    bridge.readyz_becomes(503).await;
    bridge.logs("stopped sending and listening").await;
    assert_eq!(bridge.anyone().get("/healthz").await.status, 200);
    assert!(bridge.telegram.answer_to(tap).is_none() && !bridge.telegram.all_confirmed());

    let since = Instant::now();
    proxy.set(Network::Working);
    bridge.telegram.told(tap).await;
    report(&format!("recovery from {network:?}"), since);
    assert_eq!(coder.outcome(&plan).await["state"], "approved");
    bridge.works("Afterwards").await;
    assert!(!bridge.telegram.messages().iter().any(|seen| seen.text.contains("Lost")));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn while_it_is_stopped_callers_get_503_and_taps_stay_with_telegram() {
    an_outage(Network::Closed).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn while_it_is_silent_callers_get_503_and_taps_stay_with_telegram() {
    an_outage(Network::Silent).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_bridge_that_starts_without_it_comes_up_when_it_does() {
    for network in [Network::Closed, Network::Silent] {
        let mut bridge = Setup::new().postgres().prepare();
        let proxy = bridge.behind_proxy().await;
        proxy.set(network);
        bridge.resume().await;
        assert_eq!(bridge.anyone().get("/readyz").await.body["problems"][0], "the database is unavailable");
        bridge.admin().get("/v1/status").await.refused(503);

        proxy.set(Network::Working);
        // Its new token must never be called unknown, since a waiting command gives up on that.
        let answered = async || Some(bridge.admin().get("/v1/status").await).filter(|answer| answer.status != 503);
        eventually("an answer", answered).await.ok();
        bridge.works("Afterwards").await;
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_commit_whose_answer_is_lost_is_found_again_by_its_key() {
    let mut bridge = Setup::new().postgres().prepare();
    let proxy = bridge.behind_proxy().await;
    bridge.launch().await;
    let mut coder = bridge.agent("coder");
    coder.caller = coder.caller.with_header("idempotency-key", "once");

    proxy.fall_silent_after(&["In doubt", "COMMIT"]);
    coder.post("notices", json!({"text": "In doubt"})).await.refused(503);
    proxy.set(Network::Working);
    bridge.telegram.wait_for_text("In doubt").await;
    coder.notify("In doubt").await;
    bridge.settle().await;
    assert_eq!(bridge.telegram.messages().iter().map(|seen| seen.text.matches("In doubt").count()).sum::<usize>(), 1);
}
