//! The log lets one request be followed by its id.

use crate::bridge::{ANA, Setup};
use crate::fakes::Platform;

#[tokio::test(flavor = "multi_thread")]
async fn one_request_is_followed_through_the_log_by_its_id() {
    let mut bridge = Setup::new().only(Platform::Telegram).binary().prepare();
    bridge.environment.push(("RUST_LOG", "crewline=debug".into()));
    bridge.resume().await;
    let coder = bridge.agent("coder");
    let (plan, other) = (coder.plan("Add an index", "x").await, coder.plan("Drop a table", "x").await);
    let card = bridge.telegram.card(&plan).await;
    bridge.telegram.card(&other).await;
    bridge.telegram.tap(ANA, &card, "Approve").await;
    bridge.stop().await;

    let log = bridge.read("serve.log");
    let story: Vec<_> = log.lines().filter(|line| line.contains(plan["id"].as_str().unwrap())).collect();
    for (span, what) in [("http{", "submitted"), ("delivery{", "sent"), ("tap{", "approved"), ("tap{", "settled")] {
        assert!(story.iter().any(|line| line.contains(span) && line.contains(what)), "{span} {what}: {story:#?}");
    }
    assert!(story.iter().all(|line| !line.contains(other["id"].as_str().unwrap())), "{story:#?}");
}
