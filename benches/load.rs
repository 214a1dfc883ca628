//! What everyday actions cost as one team's work piles up. docs/performance.md has the method.
//!
//! `cargo bench --bench load -- open` or `-- finished` runs one half. With `CREWLINE_TEST_POSTGRES` it runs there.

#[path = "../tests/it/bridge/mod.rs"]
pub mod bridge;
#[path = "../tests/it/fakes/mod.rs"]
pub mod fakes;
#[path = "costs/meter.rs"]
mod meter;

use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};

use self::bridge::{ANA, Bridge, Setup, id};
use self::fakes::Platform;

const ROUNDS: usize = 100;
const CALLERS: usize = 16;
/// Its chat takes no cards, which saves sending most.
const TEAM: &str =
    "approvers = ['ana', 'dee']\ntalk = 'anyone'\nchats = [{ telegram = $TELEGRAM, kinds = ['digest'] }]";
const AGENTS: &str =
    "[people.dee]\n[teams.shop.agents]\ncoder = {}\ntester = {}\nquick = { command = ['echo', 'Done'] }";
const ACTIONS: [&str; 7] =
    ["A call", "/status in chat", "The web inbox", "A page of the list", "A handoff", "A launch", "Start-up"];

/// A bridge, and one client that keeps its connections.
struct Subject {
    bridge: Bridge,
    client: Client,
    token: String,
}

#[tokio::main]
async fn main() {
    let skips = |other: &str| std::env::args().any(|argument| argument == other);
    let mut misses = Misses::default();
    if !skips("finished") {
        open_work(&mut misses).await;
    }
    if !skips("open") {
        finished_work(&mut misses).await;
    }
    assert!(misses.0.is_empty(), "targets were missed: {:#?}", misses.0);
}

#[derive(Default)]
struct Misses(Vec<String>);

impl Misses {
    fn check(&mut self, what: &str, figure: f64, most: f64) {
        self.0.extend((figure > most).then(|| format!("{what}: {figure:.2}, and may be {most}")));
    }

    fn check_submits(&mut self, load: &str, alone: f64, beside: f64) {
        println!("Submit, p99: {alone:.1} ms alone, {beside:.1} ms beside {load}, ratio {:.1}", beside / alone);
        self.check(&format!("A submit beside {load}"), beside / alone, 3.0);
    }
}

async fn open_work(misses: &mut Misses) {
    let long = "A step of the plan, thirty long\n".repeat(60_000 / 32);
    let (mut columns, mut memory) = (Vec::new(), Vec::new());
    for (count, body, revisions) in
        [(100, "Ship it", 1), (10_000, "Ship it", 1), (100, &long[..], 50), (10_000, &long[..], 1)]
    {
        let mut subject = Subject::start().await;
        stream::iter(0..count).map(|nth| subject.open(nth, body, revisions)).buffer_unordered(CALLERS).count().await;
        subject.finish_sending().await;
        subject.bridge.restart().await;
        let (costs, peak) = subject.costs().await;
        columns.push(costs);
        misses.check("Peak memory, MiB", peak, 64.0);
        memory.push(format!("{peak:.0}"));
        if (count, revisions, body.len()) == (10_000, 1, 7) {
            let alone = subject.submit_p99().await;
            let list = async || loop {
                subject.send(subject.get("/v1/teams/shop/requests")).await;
            };
            let beside = tokio::select! { p99 = subject.submit_p99() => p99, _ = async { tokio::join!(list(), list()) } => unreachable!() };
            misses.check_submits("two listing clients", alone, beside);
        }
    }
    println!(
        "| CPU time, ms | 100 open | 10,000 | Ratio | 100 of 60 KB, 50 revisions | 10,000 of 60 KB | Ratio |\n|---|--:|--:|--:|--:|--:|--:|"
    );
    for (row, action) in ACTIONS.iter().enumerate() {
        let [few, many, few_long, many_long] = [0, 1, 2, 3].map(|column| columns[column][row]);
        misses.check(action, (many / few).max(many_long / few_long), 1.5);
        println!(
            "| {action} | {few:.1} | {many:.1} | {:.2} | {few_long:.1} | {many_long:.1} | {:.2} |",
            many / few,
            many_long / few_long
        );
    }
    println!("| Peak memory, MiB | {} | | {} | |\n", memory[..2].join(" | "), memory[2..].join(" | "));
}

async fn finished_work(misses: &mut Misses) {
    let mut subject = Subject::start().await;
    let finish = async |nth| {
        let body = format!(
            "Move the orders of region {nth} to the new table. Перенести заказы. {}",
            "Then check the counts. ".repeat(20)
        );
        let plan = subject
            .post("teams/shop/plans", json!({"from": "coder", "title": format!("Plan {nth}"), "body": body}))
            .await;
        subject.post(&format!("requests/{}/withdraw", id(&plan)), json!({"from": "coder"})).await
    };
    stream::iter(1..100_000).map(&finish).buffer_unordered(4 * CALLERS).count().await;
    let swept_last = finish(100_000).await;
    for words in ["unheard", "НЕСЛЫХАННО"] {
        let began = Instant::now();
        subject.send(subject.get(&format!("/v1/teams/shop/requests?state=all&q={words}"))).await;
        println!("A search of 100,000 for \"{words}\": {:.0?}", began.elapsed());
        misses.check("A search, in seconds", began.elapsed().as_secs_f64(), 1.0);
    }
    let alone = subject.submit_p99().await;
    let search = async {
        loop {
            subject.send(subject.get("/v1/teams/shop/requests?state=all&q=unheard")).await;
        }
    };
    let searching = tokio::select! { p99 = subject.submit_p99() => p99, () = search => unreachable!() };

    subject.bridge.stop().await;
    subject.bridge.edit_config("[server]", "[server]\nretention = '1s'");
    subject.bridge.change_database("UPDATE timers SET due_at = 0 WHERE id = 'prune'").await;
    subject.bridge.resume().await;
    let sweeping = subject.submit_p99().await;
    let left = subject.get(&format!("/v1/requests/{}", id(&swept_last))).bearer_auth(&subject.token).send().await;
    assert!(left.unwrap().status().is_success(), "the sweep ended before the measure did");
    let oldest = subject.send(subject.get("/v1/teams/shop/requests?state=finished&limit=100")).await;
    assert!(!oldest.contains("\"Plan 1\""), "the sweep had not begun");
    misses.check_submits("a search", alone, searching);
    misses.check_submits("a sweep", alone, sweeping);
}

impl Subject {
    async fn start() -> Self {
        let bridge = Setup::new().binary().only(Platform::Telegram).team(TEAM).toml(AGENTS).start().await;
        let client = Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).build().unwrap();
        Self { token: bridge.admin().token, bridge, client }
    }

    fn get(&self, path: &str) -> RequestBuilder {
        self.client.get(format!("{}{path}", self.bridge.url))
    }

    async fn send(&self, request: RequestBuilder) -> String {
        let response = request.bearer_auth(&self.token).send().await.unwrap();
        let (status, text) = (response.status(), response.text().await.unwrap());
        assert!(status.is_success(), "{status}: {text}");
        text
    }

    async fn post(&self, route: &str, body: Value) -> Value {
        serde_json::from_str(&self.send(self.client.post(format!("{}/v1/{route}", self.bridge.url)).json(&body)).await)
            .unwrap()
    }

    async fn hand_off(&self, to: &str, context: &str) -> Value {
        let brief = json!({"from": "coder", "to": to, "task": "Test it", "context": context, "inputs": "src", "expected_output": "A report"});
        self.post("teams/shop/handoffs", brief).await
    }

    /// Half are plans. The rest are handoffs and calls between the same two agents that are measured.
    async fn open(&self, nth: usize, body: &str, revisions: usize) {
        match nth % 4 {
            0 if revisions == 1 => drop(self.hand_off("tester", body).await),
            1 if revisions == 1 => {
                drop(self.post("teams/shop/calls", json!({"from": "coder", "to": "tester", "text": body})).await)
            }
            _ => {
                let plan = self
                    .post("teams/shop/plans", json!({"from": "coder", "title": format!("Plan {nth}"), "body": body}))
                    .await;
                for revision in 1..revisions {
                    self.post(
                        &format!("requests/{}/revise", id(&plan)),
                        json!({"from": "coder", "body": format!("{body}{revision}")}),
                    )
                    .await;
                }
            }
        }
    }

    /// The approvers are still called in their direct chats, and that is no part of a measure.
    async fn finish_sending(&self) {
        while self.bridge.telegram.entry(&self.bridge.status().await["platforms"])["pending"] != 0 {
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    }

    async fn cost(&self, action: impl AsyncFn()) -> f64 {
        action().await;
        let before = meter::cpu_time(&self.bridge);
        for _ in 0..ROUNDS {
            action().await;
        }
        (meter::cpu_time(&self.bridge) - before) / ROUNDS as f64
    }

    /// One for each of [`ACTIONS`], and the peak memory in MiB.
    async fn costs(&self) -> ([f64; 7], f64) {
        let (start_up, telegram) = (meter::cpu_time(&self.bridge), &self.bridge.telegram);
        let link = self.post("logins", json!({"person": "dee"})).await;
        let signed_in = self.client.post(link["url"].as_str().unwrap()).send().await.unwrap();
        let cookie = signed_in.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap();
        let status = self.cost(async || drop(telegram.command(ANA, telegram.room, "/status").await)).await;
        let inbox = self.cost(async || drop(self.send(self.get("/").header("cookie", cookie)).await)).await;
        let page = self.cost(async || drop(self.send(self.get("/v1/teams/shop/requests?limit=50")).await)).await;
        let call = self
            .cost(async || {
                drop(self.post("teams/shop/calls", json!({"from": "coder", "to": "tester", "text": "Ready?"})).await)
            })
            .await;
        let handoff = self.cost(async || drop(self.hand_off("tester", "Soon").await)).await;
        let launch = async || {
            drop(
                self.send(self.get(&format!("/v1/requests/{}?wait=60", id(&self.hand_off("quick", "Now").await))))
                    .await,
            )
        };
        let costs = [call, status, inbox, page, handoff, self.cost(launch).await, start_up];

        (costs, meter::mebibytes(&self.bridge, "VmHWM"))
    }

    async fn submit_p99(&self) -> f64 {
        let mut times = Vec::new();
        for _ in 0..1000 {
            let began = Instant::now();
            self.post("teams/shop/plans", json!({"from": "tester", "title": "One more", "body": "Ship it"})).await;
            times.push(began.elapsed());
        }
        times.sort_unstable();
        times[990].as_secs_f64() * 1000.0
    }
}
