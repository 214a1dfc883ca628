//! Calls between agents, and the agents that the bridge starts for them.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::bridge::{ANA, Agent, Answer, Bridge, HOUR, MINUTE, Ran, SECOND, Setup, eventually, id};

/// Notes its start and its child, and answers once there is a file named `go`.
pub const SLOW: &str = "#!/bin/sh
read -r _ # The prompt comes once the bridge has its process on record.
sleep 600 &
echo \"$CREWLINE_TOKEN\" > token
echo $! >> started
until [ -e go ]; do sleep 0.02; done
echo done
";

/// A team in which `coder` runs this script.
fn coder(script: &str, keys: &str) -> Setup {
    let section = format!("[teams.shop.agents.coder]\ncommand = [\"./coder.sh\"]\n{keys}");
    Setup::new().team("open = true").toml(&section).file("coder.sh", script)
}

async fn call(from: &Agent, to: &str, text: &str) -> Answer {
    from.post("calls", json!({"to": to, "text": text})).await
}

fn words(request: &Value) -> &str {
    request["outcome"]["text"].as_str().unwrap()
}

/// The children of [`SLOW`], once it has started `count` times.
pub async fn started(bridge: &Bridge, count: usize) -> Vec<Pid> {
    let look = async || {
        let lines = std::fs::read_to_string(bridge.path("started")).ok()?;
        let children: Vec<_> = lines.lines().map(|line| Pid::from_raw(line.parse().unwrap())).collect();
        (children.len() >= count).then_some(children)
    };
    eventually("the agent to start", look).await
}

pub async fn gone(child: Pid) {
    // Where nothing reaps orphans, a dead one stays listed.
    let is_zombie = || {
        std::process::Command::new("ps")
            .args(["-o", "stat=", "-p", &child.to_string()])
            .output()
            .unwrap()
            .stdout
            .trim_ascii()
            .starts_with(b"Z")
    };
    eventually("a process to end", async || (kill(child, None).is_err() || is_zombie()).then_some(())).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn talk_prints_the_answer_and_continues_a_conversation_across_a_restart() {
    let mut bridge = coder("#!/bin/sh\ncat > prompt\necho \"Answer to: $(tail -n 1 prompt)\"\n", "").start().await;
    bridge.run("talk --as manager coder 'Something older'").await.exits(0);
    assert_eq!(bridge.run("talk --as manager coder 'Set it up'").await.exits(0), "Answer to: Set it up");
    assert_eq!(bridge.read("prompt"), "Set it up");
    bridge.run("talk --as manager coder --continue 'Add models'").await.exits(0);
    bridge.run("talk --as tester coder 'From another agent'").await.exits(0);

    bridge.restart().await;
    bridge.run("talk --as manager coder --continue 'Add tests'").await.exits(0);
    insta::assert_snapshot!(bridge.read("prompt"), @r"
    You are coder, and this continues your conversation with manager.

    ## manager wrote

    Set it up

    ## You answered

    Answer to: Set it up

    ## manager wrote

    Add models

    ## You answered

    Answer to: Add models

    ## manager writes now

    Add tests
    ");
    assert_eq!(bridge.agent("coder").inbox().await, Vec::<Value>::new());
}

#[tokio::test(flavor = "multi_thread")]
async fn an_agent_with_only_an_inbox_gets_the_history_there() {
    let bridge = Bridge::start().await;
    let (manager, coder) = (bridge.agent("manager"), bridge.agent("coder"));
    let first = call(&manager, "coder", "Which port?").await.ok();
    assert_eq!(coder.take_mail().await[0]["text"], "Which port?");
    coder.act(&first, "complete", json!({"text": "7433"})).await.ok();

    manager.post("calls", json!({"to": "coder", "text": "And host?", "continue_conversation": true})).await.ok();
    let text = coder.take_mail().await[0]["text"].to_string();
    assert!(["Which port?", "7433", "And host?"].iter().all(|part| text.contains(part)), "{text}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_call_that_would_deadlock_through_any_chain_is_refused() {
    let bridge = Bridge::start().await;
    let [a, b, c] = ["a", "b", "c"].map(|name| bridge.agent(name));
    call(&a, "b", "One").await.ok();
    assert!(call(&b, "a", "Back").await.refused(409).contains("deadlock"));
    let second = call(&b, "c", "Two").await.ok();
    assert!(call(&c, "a", "Round").await.refused(409).contains("a → b → c"));
    call(&a, "c", "No cycle").await.ok();

    c.act(&second, "complete", json!({})).await.ok();
    call(&c, "b", "b is free now").await.ok();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_launch_has_its_own_token_for_as_long_as_it_runs_and_one_runs_at_a_time() {
    let bridge = coder(SLOW, "").start().await;
    let manager = bridge.agent("manager");
    let (first, second) = (call(&manager, "coder", "One").await.ok(), manager.hand_off("coder", "Two").await.ok());
    started(&bridge, 1).await;
    assert_eq!(manager.read(&first).await["state"], "accepted");
    assert_eq!(manager.read(&second).await["state"], "open");
    let launched = bridge.holding(&bridge.read("token"));
    launched.post("/v1/teams/shop/notices", json!({"from": "coder", "text": "Hello"})).await.ok();
    launched.post("/v1/teams/shop/notices", json!({"from": "manager", "text": "Hello"})).await.refused(403);

    bridge.write("go", "");
    assert_eq!(words(&manager.outcome(&first).await), "done");
    launched.get("/v1/teams").await.refused(401);
    assert_eq!(manager.outcome(&second).await["state"], "completed");
    for side in bridge.sides() {
        side.wait_for_text("Completed by coder").await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn launches_overlap_up_to_the_concurrency_and_time_out_after_an_hour() {
    let bridge = coder(SLOW, "concurrency = 2").start().await;
    let manager = bridge.agent("manager");
    let first = call(&manager, "coder", "One").await.ok();
    call(&manager, "coder", "Two").await.ok();
    let third = call(&manager, "coder", "Three").await.ok();
    let children = started(&bridge, 2).await;
    assert_eq!(manager.read(&third).await["state"], "open");

    bridge.clock.advance(HOUR - SECOND);
    bridge.settle().await;
    assert_eq!(manager.read(&first).await["state"], "accepted");
    bridge.clock.advance(SECOND);
    assert_eq!(words(&manager.outcome(&first).await), "timed out after 1h");
    gone(children[0]).await;
    started(&bridge, 3).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_failed_launch_fails_its_call() {
    let bridge = coder("#!/bin/sh\necho 'no such branch' >&2\nexit 3\n", "").start().await;
    assert_eq!(bridge.run("talk --as manager coder Go").await.exits(1), "exit 3: no such branch");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_launch_ends_when_it_is_withdrawn_or_expires_or_a_person_stops_it() {
    let bridge = coder(SLOW, "").start().await;
    let manager = bridge.agent("manager");
    let withdrawn = call(&manager, "coder", "One").await.ok();
    let child = started(&bridge, 1).await[0];
    manager.act(&withdrawn, "withdraw", json!({})).await.ok();
    gone(child).await;

    manager.post("calls", json!({"to": "coder", "text": "Two", "expires_in": "1m"})).await.ok();
    let child = started(&bridge, 2).await[1];
    bridge.clock.advance(MINUTE);
    gone(child).await;

    for (index, side) in bridge.sides().into_iter().enumerate() {
        let stopped = call(&manager, "coder", "Three").await.ok();
        let child = started(&bridge, 3 + index).await[2 + index];
        side.command(ANA, side.room, "/stop coder").await;
        gone(child).await;
        assert_eq!(manager.read(&stopped).await["state"], "withdrawn");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_agent_that_completes_its_own_request_is_left_to_finish() {
    let bridge = coder(&format!("{SLOW}touch finished\n"), "").start().await;
    let manager = bridge.agent("manager");
    let request = call(&manager, "coder", "One").await.ok();
    started(&bridge, 1).await;
    let launched = Agent { name: "coder".into(), caller: bridge.holding(&bridge.read("token")) };
    launched.act(&request, "complete", json!({"text": "Early"})).await.ok();
    launched.notify("Tidying up").await;
    bridge.settle().await;

    bridge.write("go", "");
    eventually("the agent to finish", async || bridge.path("finished").exists().then_some(())).await;
    assert_eq!(words(&manager.read(&request).await), "Early");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_pause_holds_launches_until_resume() {
    let bridge = coder(SLOW, "").start().await;
    let (manager, side) = (bridge.agent("manager"), &bridge.telegram);
    let (first, second) = (call(&manager, "coder", "One").await.ok(), call(&manager, "coder", "Two").await.ok());
    started(&bridge, 1).await;
    side.command(ANA, side.room, "/pause").await;
    bridge.write("go", "");
    manager.outcome(&first).await;
    manager.notify("A later write, which the launcher's turn comes before").await;
    bridge.settle().await;
    assert_eq!(manager.read(&second).await["state"], "open");

    side.command(ANA, side.room, "/resume").await;
    assert_eq!(manager.outcome(&second).await["state"], "completed");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_shutdown_ends_a_launch_and_its_children_and_keeps_those_that_wait() {
    let mut bridge = coder(SLOW, "").start().await;
    let manager = bridge.agent("manager");
    let (first, second) = (call(&manager, "coder", "One").await.ok(), call(&manager, "coder", "Two").await.ok());
    let child = started(&bridge, 1).await[0];
    bridge.stop().await;
    gone(child).await;

    bridge.write("go", "");
    bridge.resume().await;
    assert_eq!(words(&manager.read(&first).await), "stopped by a shutdown");
    assert_eq!(words(&manager.outcome(&second).await), "done");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_launch_that_a_crash_interrupted_fails_and_is_not_run_again() {
    let mut bridge = coder(SLOW, "").binary().start().await;
    let manager = bridge.agent("manager");
    let request = call(&manager, "coder", "One").await.ok();
    let child = started(&bridge, 1).await[0];
    bridge.kill().await;
    gone(child).await;

    bridge.resume().await;
    assert!(words(&manager.outcome(&request).await).starts_with("interrupted"));
    bridge.holding(&bridge.read("token")).get("/v1/teams").await.refused(401);
    assert_eq!(started(&bridge, 1).await, [child]);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_agent_that_prints_its_environment_shows_no_secret() {
    let mut bridge = coder("#!/bin/sh\nenv | tee environment\n", "").binary().prepare();
    let mut serve = bridge.command(&["serve"]);
    let token = bridge.telegram.token();
    let mut serve = serve.env("TELEGRAM_BOT_TOKEN", token).env("COPY", format!("x{token}")).spawn().unwrap();
    bridge.url = eventually("an address", async || std::fs::read_to_string(bridge.path("state/address")).ok()).await;

    let answer = bridge.run("talk --as manager coder Show").await.exits(0).to_owned();
    assert!(answer.contains("CREWLINE_AGENT=coder") && answer.contains("CREWLINE_TOKEN=[redacted]"), "{answer}");
    assert!(!bridge.read("environment").contains("CANARY"));
    serve.kill().await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn work_that_is_handed_back_and_forth_is_stopped_and_people_are_asked_once() {
    let bridge = Setup::new().team("limits = { hops = 3 }").start().await;
    let (alpha, beta) = (bridge.agent("alpha"), bridge.agent("beta"));
    for (from, to) in [(&alpha, &beta), (&beta, &alpha), (&alpha, &beta)] {
        let handoff = from.hand_off(&to.name, "Yours").await.ok();
        to.act(&handoff, "complete", json!({})).await.ok();
    }
    for refused in [beta.hand_off("alpha", "Yours").await, call(&beta, "alpha", "Yours").await] {
        assert!(refused.refused(429).contains("limit of 3 hops (alpha → beta → alpha → beta)"));
    }
    bridge.settle().await;
    for side in bridge.sides() {
        assert_eq!(side.messages().iter().filter(|card| card.button("Let it go on").is_some()).count(), 1);
    }

    let card = bridge.discord.wait_for(|card| card.button("Let it go on").is_some()).await;
    bridge.discord.tap(ANA, &card, "Let it go on").await;
    assert_eq!(beta.inbox().await.last().unwrap()["text"], "Let it go on");
    beta.hand_off("alpha", "Yours").await.ok();
}

#[tokio::test(flavor = "multi_thread")]
async fn launched_agents_that_pass_work_on_hit_the_limit() {
    let script = format!(
        "#!/bin/sh\n'{}' handoff --to \"$1\" --task Yours --context c --inputs i --expected-output o\n",
        env!("CARGO_BIN_EXE_crewline")
    );
    let agents = "[teams.shop.agents.alpha]\ncommand = ['./pass.sh', 'beta']\n\
                  [teams.shop.agents.beta]\ncommand = ['./pass.sh', 'alpha']";
    let bridge = Setup::new().team("open = true").toml(agents).file("pass.sh", &script).start().await;
    bridge.agent("manager").hand_off("alpha", "Yours").await.ok();
    bridge.telegram.wait_for_text("keeps being passed on").await;
    bridge.telegram.wait_for_text("exit 2: crewline: This work is at the limit of 8 hops").await;
    assert_eq!(bridge.events("submitted").await.len(), 8 + 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_fan_out_and_a_day_of_teamwork_never_hit_the_limit() {
    let bridge = Setup::new().team("limits = { hops = 3 }").start().await;
    let (lead, coder, tester) = (bridge.agent("lead"), bridge.agent("coder"), bridge.agent("tester"));
    for number in 0..6 {
        let worker = bridge.agent(&format!("worker{number}"));
        let piece = lead.hand_off(&worker.name, "A piece").await.ok();
        worker.act(&piece, "complete", json!({})).await.ok();
        let result = worker.hand_off("lead", "Merge my piece").await.ok();
        lead.act(&result, "complete", json!({})).await.ok();
    }
    for (from, to) in [(&coder, &tester), (&tester, &coder)].repeat(4) {
        let question = call(from, &to.name, "A quick question").await.ok();
        to.act(&question, "complete", json!({})).await.ok();
    }
    for (from, to) in [(&coder, &tester), (&tester, &coder)].repeat(4) {
        let turn = from.hand_off(&to.name, "Your turn").await.ok();
        bridge.clock.advance(3 * MINUTE);
        to.act(&turn, "complete", json!({})).await.ok();
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_worker_answers_calls_and_handoffs_and_leaves_other_mail() {
    let script = "#!/bin/sh\ntext=$(cat)\n[ \"$text\" != Break ] || exit 3\necho \"$CREWLINE_AGENT got: $text\"\n";
    let mut bridge = Setup::new().file("work.sh", script).start().await;
    let manager = bridge.agent("manager");
    let message = json!({"type": "message", "recipient": "coder", "content": "For later", "summary": "Later"});
    manager.post("messages", message).await.ok();
    let _worker = bridge.spawn("worker --as coder -- ./work.sh");

    assert_eq!(bridge.run("talk --as manager coder Hello").await.exits(0), "coder got: Hello");
    assert_eq!(bridge.run("talk --as manager coder Break").await.exits(1), "exit 3");
    bridge.restart().await;
    let handoff = manager.hand_off("coder", "Test the cart").await.ok();
    assert!(words(&manager.outcome(&handoff).await).contains("Test the cart"));
    let left = bridge.agent("coder").inbox().await;
    assert_eq!(left.iter().map(|mail| &mail["text"]).collect::<Vec<_>>(), ["For later"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_worker_keeps_its_result_through_a_restart_and_stops_its_child_when_told() {
    let mut bridge = Setup::new().file("work.sh", SLOW).start().await;
    let (manager, worker) = (bridge.agent("manager"), bridge.spawn("worker --as coder -- ./work.sh"));
    let withdrawn = call(&manager, "coder", "One").await.ok();
    let child = started(&bridge, 1).await[0];
    manager.act(&withdrawn, "withdraw", json!({})).await.ok();
    gone(child).await;

    let kept = call(&manager, "coder", "Two").await.ok();
    let child = started(&bridge, 2).await[1];
    bridge.stop().await;
    bridge.write("go", "");
    gone(child).await;
    bridge.resume().await;
    assert_eq!(words(&manager.outcome(&kept).await), "done");

    std::fs::remove_file(bridge.path("go")).unwrap();
    let cut_short = call(&manager, "coder", "Three").await.ok();
    let child = started(&bridge, 3).await[2];
    kill(Pid::from_raw(worker.id().unwrap() as i32), Signal::SIGTERM).unwrap();
    assert!(Ran::of(worker).await.stderr.contains(id(&cut_short)));
    gone(child).await;
    assert_eq!(words(&manager.read(&cut_short).await), "stopped by a shutdown");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_worker_refuses_a_missing_program_and_an_agent_that_the_bridge_starts() {
    let bridge = coder(SLOW, "").start().await;
    for (line, cause) in
        [("worker --as tester -- ./none", "not found"), ("worker --as coder -- cat", "starts coder itself")]
    {
        let ran = bridge.run(line).await;
        ran.exits(2);
        assert!(ran.stderr.contains(cause), "{ran:?}");
    }
}
