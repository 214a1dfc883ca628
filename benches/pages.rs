//! How soon a page leaves, on an idle bridge and behind 1,000 queued items, at the default limits and in real time.

#[path = "../tests/it/bridge/mod.rs"]
pub mod bridge;
#[path = "../tests/it/fakes/mod.rs"]
pub mod fakes;

use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use serde_json::json;

use self::bridge::{ANA, Setup, eventually};
use self::fakes::{Pager, Platform};

const QUEUED: usize = 1000;
const EMERGENCIES: usize = 100;

#[tokio::main]
async fn main() {
    for (name, address) in [("without public_url", ""), ("with public_url", "public_url = 'https://crew.example.com'")]
    {
        let (idle, behind) = (measure(address, 0).await, measure(address, QUEUED).await);
        println!(
            "{name}: p99 of {behind:.1?} behind {QUEUED} items, {:.2} times that with none",
            behind.div_duration_f64(idle)
        );
        assert!(behind <= Duration::from_secs(1));
    }
}

/// The 99th percentile, from an agent's call until the service has the page.
async fn measure(address: &str, queued: usize) -> Duration {
    let setup = Setup::new().binary().rate_limited().only(Platform::Telegram).server(address);
    let setup = setup.team(&format!("limits = {{ urgent_per_hour = {EMERGENCIES} }}"));
    let bridge = setup.pager(ANA, Pager::Ntfy).pager(ANA, Pager::Pushover).start().await;
    let coder = &bridge.agent("coder");
    // Cards are never merged, so they stay queued for as long as this takes.
    let plan = async |nth| coder.plan(&format!("Plan {nth}"), "1. Ship it").await;
    stream::iter(0..queued).map(plan).buffer_unordered(8).count().await;
    let mut times = Vec::new();
    for nth in 0..EMERGENCIES {
        let raised = Instant::now();
        coder.post("escalations", json!({"title": format!("Outage {nth}"), "priority": "urgent"})).await.ok();
        let pages =
            eventually("both pages", async || Some(bridge.pagers.pages()).filter(|all| all.len() == 2 * nth + 2)).await;
        times.extend(pages[2 * nth..].iter().map(|page| page.arrived - raised));
    }
    assert!(bridge.status().await["platforms"][0]["pending"].as_u64().unwrap() >= queued as u64);
    times.sort();
    times[times.len() * 99 / 100]
}
