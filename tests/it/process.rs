//! The built binary as a process, from start to end.

use nix::sys::signal::Signal;
use serde_json::json;

use crate::bridge::{ANA, BEN, Ran, Setup, eventually};
use crate::handoffs::{GOOD, ROSTER};

const REPORT_ONCE: &str = "#!/bin/sh\nif mkdir \"$1\"; then echo \"$1\"; else echo 'All clear'; fi";
const REPORTS: [(&str, &str); 3] =
    [("disk", "The disk is 91% full"), ("git", "Two files are uncommitted"), ("mail", "The client has replied")];

#[tokio::test(flavor = "multi_thread")]
async fn a_second_serve_names_the_first_and_leaves_it_running() {
    let bridge = Setup::new().binary().start().await;
    let second = bridge.run("serve").await;
    assert!(second.code != Some(0) && second.stderr.contains(&format!("process {}", bridge.read("state/serve.lock"))));
    bridge.agent("coder").notify("Still here").await;
    bridge.telegram.wait_for_text("Still here").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn sighup_reloads_and_sigterm_answers_those_who_wait() {
    let mut bridge = Setup::new().binary().start().await;
    bridge.edit_config("members =", "quorum = 2\nmembers =");
    bridge.signal(Signal::SIGHUP);
    eventually("the reload", async || bridge.read("serve.log").contains("reloaded").then_some(())).await;
    let plan = bridge.agent("coder").plan("Deploy", "x").await;
    assert!(bridge.discord.card(&plan).await.text.contains("Needs 2 approvals"));

    let listener = bridge.admin().with_header("Accept", "text/event-stream");
    let stream = listener.request(reqwest::Method::GET, "/v1/teams/shop/events").send().await.unwrap();
    bridge.stop().await;
    assert!(stream.text().await.unwrap().contains("Deploy"));
    assert!(!bridge.read("serve.log").contains("did not end in time"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_team_works_through_a_day_and_a_kill() {
    let mut setup = Setup::new().binary().toml(ROSTER).file("handoff.md", GOOD).file("report", REPORT_ONCE);
    for (agent, news) in REPORTS {
        setup = setup.toml(&format!("[teams.shop.agents.{agent}]\ncommand = [\"./report\", \"{news}\"]"));
    }
    let mut bridge = setup.start().await;
    let [telegram, discord, _] = bridge.sides();

    let handoff = bridge.run("handoff --as manager --file handoff.md").await.exits(0).to_owned();
    bridge.run(&format!("request accept {handoff} --as technical-lead 'Starting now'")).await.exits(0);
    bridge.run(&format!("request complete {handoff} --as technical-lead 'Three load cases'")).await.exits(0);
    for side in bridge.sides() {
        let card = side.shows(&side.wait_for_text("manager → technical-lead").await, "Completed").await;
        for update in ["Starting now", "Three load cases"] {
            assert_eq!(side.wait_for_text(update).await.spot(), side.thread(&card).await);
        }
        side.closed(&card).await;
    }

    let asking = bridge.spawn("ask --as reviewer 'Which solver?' --option Direct --option Iterative");
    discord.tap(BEN, &discord.wait_for_text("Which solver?").await, "Iterative").await;
    assert_eq!(Ran::of(asking).await.exits(0), "Iterative");

    let mut shell = tokio::process::Command::new("sh");
    shell.args(["-c", "\"$0\" plan --as manager --title 'Order steel' --body 'Two tonnes' --timeout 5m && echo go"]);
    let gate = bridge.confined(shell.arg(env!("CARGO_BIN_EXE_crewline"))).spawn().unwrap();
    let gated = telegram.wait_for_text("Order steel").await;

    let lead = bridge.agent("technical-lead");
    let plan = lead.plan("Run the study", "Mesh\nSolve").await;
    telegram.tap_and_type(ANA, &telegram.card(&plan).await, "Request changes", "Check the mesh first").await;
    assert_eq!(lead.outcome(&plan).await["outcome"]["text"], "Check the mesh first");
    let plan = lead.act(&plan, "revise", json!({"body": "Mesh\nCheck the mesh\nSolve"})).await.ok();
    let card = discord.card(&plan).await;
    bridge.settle().await;

    bridge.kill().await;
    bridge.resume().await;
    bridge.ready().await;
    discord.tap(BEN, &card, "Approve").await;
    assert_eq!(lead.outcome(&plan).await["state"], "approved");
    telegram.shows(&telegram.card(&plan).await, "Approved by ben on Discord").await;
    telegram.tap(ANA, &gated, "Approve").await;
    assert_eq!(Ran::of(gate).await.exits(0), "go");

    bridge.edit_config("[teams.shop]", "[checkins.rounds]\nteam = \"shop\"\nevery = \"2s\"\n[teams.shop]");
    bridge.reload().await.ok();
    for side in bridge.sides() {
        let digest = side.wait_for_text(REPORTS[0].1).await;
        bridge.settle().await;
        for (_, news) in REPORTS {
            assert!(matches!(&side.saying(news)[..], [only] if only.id == digest.id), "{news}");
        }
    }
}
