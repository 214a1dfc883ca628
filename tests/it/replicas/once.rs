//! Timers, slots and launches happen once, however many replicas could see to them.

use serde_json::{Value, json};
use tempfile::TempDir;

use super::proxy::Network;
use crate::bridge::{BEN, Bridge, HOUR, MINUTE, Setup, eventually, id};

const ROUNDS: &str = "[checkins.rounds]\nteam = \"shop\"\n";
const RUNS: &str = "/v1/checkins/rounds/runs";

/// The agent `tester`, which notes each start in a folder that all replicas share, and ends when it is let go.
struct Tester(TempDir);

impl Tester {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn setup(&self) -> Setup {
        let folder = self.0.path().display();
        let script = format!(
            "#!/bin/sh\necho started >> {folder}/starts\n\
             while [ -d {folder} ] && [ ! -e {folder}/go ]; do sleep 0.05; done\necho All green\n"
        );
        let agents = "[teams.shop.agents.coder]\n[teams.shop.agents.tester]\ncommand = [\"./tester.sh\"]";
        Setup::new().postgres().toml(agents).file("tester.sh", &script)
    }

    fn starts(&self) -> usize {
        std::fs::read_to_string(self.0.path().join("starts")).unwrap_or_default().lines().count()
    }

    async fn started(&self) {
        eventually("the agent to start", async || (self.starts() > 0).then_some(())).await;
    }

    fn let_go(&self) {
        std::fs::write(self.0.path().join("go"), "").unwrap();
    }
}

async fn ended(bridge: &Bridge, run: &Value) {
    let run = bridge.admin().get(&format!("/v1/runs/{}?wait=60", id(run))).await.ok();
    assert!(run["ended_at"].is_string(), "{run:#}");
}

async fn call_tester(bridge: &Bridge) -> Value {
    bridge.agent("coder").post("calls", json!({"to": "tester", "text": "Run the tests"})).await.ok()
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_timer_fires_once() {
    let ladder = r#"escalation = [{ notify = ["ana"] }, { after = "10m", notify = ["ben"] }]"#;
    let first = Setup::new().postgres().team(ladder).start().await;
    let others = [first.start_replica().await, first.start_replica().await];
    let coder = others[0].agent("coder");
    let question = coder.post("escalations", json!({"title": "Which cache?", "expires_in": "11m"})).await.ok();

    first.pass(12 * MINUTE).await;
    assert_eq!(coder.read(&question).await["state"], "expired");
    assert_eq!(first.sides().iter().flat_map(|side| side.ever_saying("still needs an answer")).count(), 1);
    assert_eq!(first.telegram.messages().iter().filter(|seen| seen.pings(BEN)).count(), 1);
    assert_eq!(coder.inbox().await.len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn each_slot_of_a_schedule_runs_once() {
    let tester = Tester::new();
    tester.let_go();
    let first = tester.setup().toml(&format!("{ROUNDS}schedule = \"0 * * * *\"\nrepeat_after = \"off\"")).start().await;
    let others = [first.start_replica().await, first.start_replica().await];
    for slot in 1..=3 {
        first.clock.advance(HOUR);
        let runs = async || Some(others[0].admin().get(RUNS).await.items()).filter(|runs| runs.len() >= slot);
        ended(&others[1], &eventually("the slot's run", runs).await[0]).await;
        first.settle().await;
        assert_eq!((first.admin().get(RUNS).await.items().len(), tester.starts()), (slot, slot));
    }
    assert_eq!(first.telegram.messages().iter().filter(|digest| digest.text.contains("All green")).count(), 3);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn another_replica_concludes_a_dead_replicas_check_in() {
    let tester = Tester::new();
    let mut runner = tester.setup().toml(ROUNDS).binary().start().await;
    let run = runner.admin().post(RUNS, json!({})).await.ok();
    tester.started().await;
    let other = runner.start_replica().await;

    runner.kill().await;
    ended(&other, &run).await;
    other.telegram.wait_for_text("interrupted").await;
    assert_eq!(tester.starts(), 1);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_check_in_ends_although_a_commit_of_its_launch_went_unanswered() {
    for step in ["\"process\":\"", "\"token\":\""] {
        let tester = Tester::new();
        let mut bridge = tester.setup().toml(ROUNDS).prepare();
        let proxy = bridge.behind_proxy().await;
        bridge.launch().await;

        proxy.fall_silent_after(&[step, "COMMIT"]);
        let run = bridge.admin().post(RUNS, json!({})).await.ok();
        proxy.fallen_silent().await;
        bridge.readyz_becomes(503).await;
        proxy.set(Network::Working);
        bridge.readyz_becomes(200).await;
        ended(&bridge, &run).await;
        bridge.telegram.wait_for_text("interrupted").await;
        assert_eq!(tester.starts(), 0);
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn another_replica_concludes_a_check_in_whose_replica_died_as_it_started_it() {
    let tester = Tester::new();
    let mut dying = tester.setup().toml(ROUNDS).binary().prepare();
    let mut other = dying.prepare_replica();
    let proxy = dying.behind_proxy().await;
    dying.launch().await;
    other.launch().await;
    proxy.fall_silent_after(&["INSERT INTO runs", "COMMIT"]);
    let _command = dying.spawn("checkin run rounds");
    proxy.fallen_silent().await;
    dying.kill().await;
    proxy.set(Network::Closed);
    tester.let_go();
    let run = eventually("the run", async || other.admin().get(RUNS).await.items().pop()).await;
    ended(&other, &run).await;
    assert!(tester.starts() <= 1);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn each_launch_happens_once() {
    let tester = Tester::new();
    tester.let_go();
    let first = tester.setup().start().await;
    let replicas = [first.start_replica().await, first.start_replica().await, first];
    for replica in replicas.iter().cycle().take(6) {
        let call = call_tester(replica).await;
        assert_eq!(replica.agent("coder").outcome(&call).await["state"], "completed");
    }
    assert_eq!(tester.starts(), 6);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_dead_replicas_launch_is_reported_as_interrupted_and_not_run_again() {
    let tester = Tester::new();
    let mut runner = tester.setup().binary().start().await;
    let call = call_tester(&runner).await;
    tester.started().await;
    let other = runner.start_replica().await;

    runner.kill().await;
    let ended = other.agent("coder").outcome(&call).await;
    assert_eq!(ended["state"], "failed");
    assert!(ended["outcome"]["text"].as_str().unwrap().contains("interrupted"));
    assert_eq!(tester.starts(), 1);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_live_replicas_launch_outlasts_a_newcomer_and_an_outage() {
    let tester = Tester::new();
    let mut runner = tester.setup().prepare();
    let mut other = runner.prepare_replica();
    let proxies = [other.behind_proxy().await, runner.behind_proxy().await];
    runner.launch().await;
    let call = call_tester(&runner).await;
    tester.started().await;
    other.launch().await;

    proxies.iter().for_each(|proxy| proxy.set(Network::Closed));
    tokio::join!(runner.readyz_becomes(503), other.readyz_becomes(503));
    // The other is back first, and finds no sign of the runner.
    let writes = proxies[0].count("COMMIT") + proxies[0].count("ROLLBACK");
    proxies[0].set(Network::Working);
    let has_written = async || (proxies[0].count("COMMIT") + proxies[0].count("ROLLBACK") > writes).then_some(());
    eventually("the other replica to be back", has_written).await;
    proxies[1].set(Network::Working);

    tester.let_go();
    assert_eq!(other.agent("coder").outcome(&call).await["outcome"]["text"], "All green");
    assert_eq!(tester.starts(), 1);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_claim_whose_commit_went_unanswered_is_not_left_waiting_for_ever() {
    let tester = Tester::new();
    let mut bridge = tester.setup().prepare();
    let proxy = bridge.behind_proxy().await;
    bridge.launch().await;

    proxy.fall_silent_after(&["\"process\":\"", "COMMIT"]);
    let call = call_tester(&bridge).await;
    proxy.fallen_silent().await;
    bridge.readyz_becomes(503).await;
    proxy.set(Network::Working);
    bridge.readyz_becomes(200).await;
    assert_eq!(bridge.agent("coder").outcome(&call).await["state"], "failed");
    assert_eq!(tester.starts(), 0);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn replicas_sign_callbacks_with_one_secret() {
    let receiver = crate::callbacks::Receiver::answering(Some(200)).await;
    let mut first = Setup::new().postgres().binary().team(&receiver.allowed()).start().await;
    receiver.withdrawn_plan(&first).await;
    let secret = first.read("state/callback.secret");
    assert!(receiver.post(0).await.is_signed_with(&secret));
    let second = first.start_replica().await;
    first.stop().await;
    receiver.withdrawn_plan(&second).await;
    assert!(receiver.post(1).await.is_signed_with(&secret));
    assert_eq!(second.read("state/callback.secret"), secret);
}
