//! An urgent escalation behind 1,000 routine notices for one Telegram group, at the default limits and in real time.

#[path = "../tests/it/bridge/mod.rs"]
pub mod bridge;
#[path = "../tests/it/fakes/mod.rs"]
pub mod fakes;

use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use serde_json::json;

use self::bridge::Setup;
use self::fakes::{ChatKind, Platform};

const NOTICES: usize = 1000;
const SENDERS: usize = 8;
const PATIENCE: Duration = Duration::from_secs(600);

#[tokio::main]
async fn main() {
    tokio::join!(measure("a group", ChatKind::Group), measure("a group with topics", ChatKind::Forum));
}

async fn measure(name: &str, kind: ChatKind) {
    let bridge = Setup::new().binary().rate_limited().only(Platform::Telegram).chats(kind, kind).start().await;
    let (coder, group) = (&bridge.agent("coder"), &bridge.telegram);

    // With the platform away, all of the notices are waiting at once.
    group.down().await;
    let notify = async |nth| coder.notify(&format!("Notice {nth:04} {}", "x".repeat(68))).await;
    stream::iter(0..NOTICES).map(notify).buffer_unordered(SENDERS).count().await;
    group.up();
    let first = group.wait_at_most(PATIENCE, || group.messages().pop()).await.expect("nothing was sent");

    let raised = Instant::now();
    let alarm = coder.post("escalations", json!({"title": "The site is down", "priority": "urgent"})).await.ok();
    let latency = group.card(&alarm).await.arrived - raised;

    let delivered = || group.messages().iter().map(|message| message.text.matches("Notice ").count()).sum::<usize>();
    let ahead = delivered();
    group.wait_at_most(PATIENCE, || (delivered() >= NOTICES).then_some(())).await.expect("the backlog never drained");
    let messages = group.saying("Notice ").len();
    let refusals = group.violations().iter().filter(|violation| violation.starts_with("429")).count();

    println!("{name}");
    println!("  urgent escalation delivered in {latency:.2?}, with {} notices still queued", NOTICES - ahead);
    println!("  {} notices drained as {messages} messages in {:.0?}", delivered(), first.arrived.elapsed());
    println!("  429s: {refusals}");
    assert!(latency <= Duration::from_secs(3) && messages <= 30 && refusals == 0 && delivered() == NOTICES);
}
