//! The replica that holds the platforms goes, and another takes them.

use std::time::Instant;

use nix::sys::signal::Signal;
use serde_json::json;

use super::proxy::{Network, Proxy};
use super::report;
use crate::bridge::{ANA, Bridge, Setup, eventually};
use crate::fakes::Pager;

const STOPPED: &str = "stopped sending and listening";

struct Pair {
    holder: Bridge,
    standby: Bridge,
    /// Between the holder and the database.
    database: Proxy,
    /// Between the holder and Telegram.
    telegram: Proxy,
}

impl Pair {
    async fn start() -> Self {
        let mut holder = Setup::new().postgres().binary().prepare();
        let mut standby = holder.prepare_replica();
        let (database, direct) = (holder.behind_proxy().await, holder.telegram.url().parse().unwrap());
        let telegram = Proxy::to(&direct).await;
        holder.edit_config(&holder.telegram.url(), telegram.in_front_of(&direct).as_str());
        holder.launch().await;
        standby.launch().await;
        standby.works("Before").await;
        Self { holder, standby, database, telegram }
    }

    /// Waits until the standby has sent to both chats and listens to both.
    async fn taken_over(&self, after: &str, since: Instant) {
        self.standby.logs("connected platform=telegram").await;
        self.standby.logs("connected platform=discord").await;
        self.standby.agent("coder").notify("Still here").await;
        for side in self.standby.sides() {
            side.wait_for_text("Still here").await;
        }
        report(&format!("take-over after {after}"), since);
    }

    /// The old holder serves calls again, and leaves the platforms alone.
    async fn holder_returns_as_standby(&self, telegram_calls: usize) {
        self.holder.logs(STOPPED).await;
        self.holder.readyz_becomes(200).await;
        self.holder.works("Afterwards").await;
        assert_eq!(self.telegram_calls(), telegram_calls);
        for side in self.holder.sides() {
            assert_eq!(side.messages().iter().filter(|seen| seen.text.contains("Still here")).count(), 1);
        }
    }

    fn telegram_calls(&self) -> usize {
        self.telegram.count(" HTTP/1.1\r\n")
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn when_the_holder_stops() {
    let mut pair = Pair::start().await;
    let since = Instant::now();
    pair.holder.stop().await;
    pair.taken_over("SIGTERM", since).await;
    pair.standby.works("Afterwards").await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn when_the_holder_is_killed_its_cards_still_work() {
    let mut pair = Pair::start().await;
    let coder = pair.standby.agent("coder");
    let plan = coder.plan("Add checkout", "1. Ship it").await;
    let card = pair.holder.telegram.wait_for_text("Add checkout").await;
    pair.standby.settle().await;

    let since = Instant::now();
    pair.holder.kill().await;
    let tap = pair.standby.telegram.start_tap(ANA, &card, "Approve");
    pair.taken_over("SIGKILL", since).await;
    pair.standby.telegram.told(tap).await;
    assert_eq!(coder.outcome(&plan).await["state"], "approved");
    pair.standby.works("Afterwards").await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn when_the_holder_freezes_it_does_nothing_on_waking() {
    let pair = Pair::start().await;
    let since = Instant::now();
    pair.holder.signal(Signal::SIGSTOP);
    pair.taken_over("SIGSTOP", since).await;

    let calls = pair.telegram_calls();
    pair.holder.signal(Signal::SIGCONT);
    pair.holder_returns_as_standby(calls).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn when_the_holder_freezes_inside_a_write_that_write_is_undone() {
    let pair = Pair::start().await;
    pair.database.fall_silent_after(&["Half written"]);
    let coder = pair.holder.agent("coder");
    let (answer, ()) =
        tokio::join!(coder.post("plans", json!({"title": "Half written", "body": "1. Freeze"})), async {
            pair.database.fallen_silent().await;
            let since = Instant::now();
            pair.holder.signal(Signal::SIGSTOP);
            pair.database.set(Network::Working);
            pair.taken_over("SIGSTOP inside a write", since).await;

            let calls = pair.telegram_calls();
            pair.holder.signal(Signal::SIGCONT);
            pair.holder_returns_as_standby(calls).await;
        });
    answer.refused(503);
    assert!(!pair.standby.telegram.messages().iter().any(|seen| seen.text.contains("Half written")));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn when_the_holder_loses_the_database() {
    for (network, how) in [(Network::Closed, "closed connections"), (Network::Silent, "a silent network")] {
        let pair = Pair::start().await;
        let since = Instant::now();
        pair.database.set(network);
        pair.taken_over(how, since).await;
        assert!(pair.holder.read("serve.log").contains(STOPPED));

        let calls = pair.telegram_calls();
        pair.holder.agent("coder").post("notices", json!({"text": "Lost"})).await.refused(503);
        pair.database.set(Network::Working);
        pair.holder_returns_as_standby(calls).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_page_leaves_once_and_the_replica_that_is_left_hears_its_acknowledgement_and_keeps_the_heartbeat() {
    let heartbeat = "heartbeat = { url = '$PAGERS/ping/c0ffee', every = '10s' }";
    let setup = Setup::new().postgres().binary().server(heartbeat).team("escalation = [{ notify = ['ana'] }]");
    let mut holder = setup.pager(ANA, Pager::Ntfy).prepare();
    let mut standby = holder.prepare_replica();
    holder.launch().await;
    standby.launch().await;
    standby.agent("monitor").post("escalations", json!({"title": "The site is down", "priority": "urgent"})).await.ok();
    standby.sounding(1).await;
    standby.settle().await;

    holder.kill().await;
    let pings = standby.pagers.pings();
    standby.acknowledge(Pager::Ntfy).await;
    assert_eq!(standby.pagers.pages().len(), 1);
    eventually("a ping", async || (standby.pagers.pings() > pings).then_some(())).await;
}
