//! Background work outlives a panic, and the bridge says that there was one.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;
use tracing::subscriber::DefaultGuard;
use tracing::{Dispatch, Event, Subscriber};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::bridge::{Bridge, MINUTE, SECOND, Setup, eventually};
use crate::fakes::{Call, Fault, Platform};

/// Panics in whichever task logs these words, so the product needs no hook for it.
struct PanicOn(&'static str, AtomicUsize);

impl<S: Subscriber> Layer<S> for PanicOn {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let spend = || self.1.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1)).is_ok();
        assert!(!(format!("{event:?}").contains(self.0) && spend()), "a planted panic");
    }
}

/// It holds for this thread alone, so these tests run on one.
fn panic_on(words: &'static str, times: usize) -> DefaultGuard {
    // With one subscriber alone, `tracing` switches a line off for all if another test's thread reaches it first.
    static SECOND_SUBSCRIBER: OnceLock<Dispatch> = OnceLock::new();
    SECOND_SUBSCRIBER.get_or_init(|| Dispatch::new(tracing_subscriber::registry()));
    tracing::subscriber::set_default(tracing_subscriber::registry().with(PanicOn(words, times.into())))
}

async fn is_reported(bridge: &Bridge, duty: &str) {
    let unready = async || Some(bridge.anyone().get("/readyz").await).filter(|answer| answer.status == 503);
    let problems = eventually("/readyz to fail", unready).await.body["problems"].to_string();
    assert!(problems.contains(&format!("{duty}: a bug")), "{problems}");
    assert!(bridge.run("status").await.exits(1).contains(&format!("{duty}: a bug")));
}

#[tokio::test]
async fn a_deadline_that_panics_is_reported_and_holds_up_no_other() {
    let bridge = Setup::new().only(Platform::Telegram).start().await;
    let coder = bridge.agent("coder");
    let plan = async |title, expires_in| {
        coder.post("plans", json!({"title": title, "body": "b", "expires_in": expires_in})).await.ok()
    };
    let (first, second) = (plan("First", "60s").await, plan("Second", "61s").await);
    bridge.settle().await;
    let _planted = panic_on("message: settled", 1);
    bridge.pass(61 * SECOND).await;
    is_reported(&bridge, "deadlines").await;
    assert_eq!(bridge.events("expired").await[0]["request"], second["id"]);

    bridge.pass(2 * MINUTE).await;
    assert_eq!(bridge.events("expired").await[1]["request"], first["id"]);
    bridge.ready().await;
}

#[tokio::test]
async fn a_lane_that_panics_is_reported_and_started_again() {
    let bridge = Setup::new().only(Platform::Telegram).start().await;
    let _planted = panic_on("will try again", 1);
    bridge.telegram.fail_next(Call::Send, 1, Fault::ServerError);
    bridge.agent("coder").notify("The suite is green").await;
    is_reported(&bridge, "sending").await;
    bridge.telegram.wait_for_text("The suite is green").await;
}
