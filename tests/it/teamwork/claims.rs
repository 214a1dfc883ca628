use futures::future::join_all;
use serde_json::json;

use crate::bridge::{Bridge, MINUTE, id};

#[tokio::test(flavor = "multi_thread")]
async fn a_claim_is_exclusive_renewable_and_expires() {
    let bridge = Bridge::start().await;
    let (coder, writer) = (bridge.agent("coder"), bridge.agent("writer"));
    let claim = coder.post("claims", json!({"resource": "src/api", "ttl": "10m"})).await.ok();
    let take = async |resource: &str| writer.post("claims", json!({"resource": resource})).await;
    assert!(take("./src/api/mod.rs").await.refused(409).starts_with("coder holds `src/api` for 10m more."));
    take("src").await.refused(409);
    take("src/api2").await.ok();
    writer.post(&format!("/v1/claims/{}/release", id(&claim)), json!({})).await.refused(403);

    bridge.pass(9 * MINUTE).await;
    assert_eq!(coder.post("claims", json!({"resource": "src/api/", "ttl": "10m"})).await.ok()["id"], claim["id"]);
    bridge.pass(9 * MINUTE).await;
    take("src/api").await.refused(409);
    coder.post(&format!("/v1/claims/{}/renew", id(&claim)), json!({"ttl": "5m"})).await.ok();
    bridge.pass(5 * MINUTE).await;
    take("src/api").await.ok();
    coder.post(&format!("/v1/claims/{}/renew", id(&claim)), json!({})).await.refused(404);
}

#[tokio::test(flavor = "multi_thread")]
async fn of_racing_claims_on_overlapping_paths_one_wins() {
    let bridge = Bridge::start().await;
    let paths = ["docs", "docs/a.md", "docs/a.md#Usage"];
    let claim = async |number: usize| {
        bridge.agent(&format!("writer{number}")).post("claims", json!({"resource": paths[number % 3]})).await
    };
    assert_eq!(join_all((0..12).map(claim)).await.iter().filter(|claim| claim.status == 201).count(), 1);
}
