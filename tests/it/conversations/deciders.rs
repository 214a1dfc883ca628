//! Agents that are launched to decide on a plan or a review.

use serde_json::json;

use crate::bridge::{Setup, eventually};
use crate::calls::started;

/// Runs the file `does`, after it has noted its prompt.
fn lead(does: &str) -> Setup {
    let agents = "[teams.shop.agents.lead]\ncommand = ['./lead.sh']\n[teams.shop.agents.second]\ncommand = ['./lead.sh']\n\
                  [teams.shop.agents.coder]\nsupervisor = 'lead'\nplan_approval = 'supervisor'";
    Setup::new()
        .team("talk = 'anyone'")
        .toml(agents)
        .file("lead.sh", "#!/bin/sh\ntrap '' TERM\ncat > prompt\necho $$ >> started\n. ./does\n")
        .file("does", does)
}

const APPROVE: &str = concat!("'", env!("CARGO_BIN_EXE_crewline"), "' request approve $CREWLINE_REQUEST");

#[tokio::test(flavor = "multi_thread")]
async fn its_output_and_exit_status_approve_nothing() {
    let bridge = lead("echo 'Approved. LGTM'").start().await;
    let coder = bridge.agent("coder");
    let plan = coder.plan("Add an index", "1. Add it").await;
    assert!(coder.take_mail().await[0]["text"].as_str().unwrap().contains("ended without deciding"));
    bridge.telegram.wait_for_text("Approved. LGTM").await;
    assert_eq!(coder.read(&plan).await["state"], "open");
    assert!(bridge.read("prompt").contains("> Add an index"));

    bridge.write("does", APPROVE);
    coder.act(&plan, "revise", json!({"body": "1. Add it at night"})).await.ok();
    let approved = coder.outcome(&plan).await;
    assert_eq!(
        (&approved["state"], &approved["revision"], &approved["outcome"]["by"]),
        (&json!("approved"), &json!(2), &json!(["lead"]))
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_launch_approves_only_the_revision_that_it_was_given() {
    let does = format!("grep -q Drop prompt && exit; until [ -e go ]; do sleep 0.02; done; {APPROVE} 2> refusal");
    let bridge = lead(&does).start().await;
    let coder = bridge.agent("coder");
    let plan = coder.plan("Tidy", "1. Add a comment").await;
    started(&bridge, 1).await;
    coder.act(&plan, "revise", json!({"body": "1. Drop the tables"})).await.ok();
    coder
        .caller
        .post(
            "/v1/teams/shop/agents/lead/inbox/ack",
            json!({"ids": bridge.agent("lead").inbox().await.iter().map(|mail| &mail["id"]).collect::<Vec<_>>()}),
        )
        .await
        .ok();
    bridge.write("go", "");
    started(&bridge, 2).await;
    eventually("the second prompt", async || bridge.read("prompt").contains("revision 2").then_some(())).await;
    assert!(bridge.read("refusal").contains("has been revised"));
    assert_eq!(coder.read(&plan).await["state"], "open");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_review_launches_each_reviewer_in_turn() {
    let bridge = lead(APPROVE).start().await;
    let coder = bridge.agent("coder");
    let review = coder
        .post("reviews", json!({"title": "The cart", "body": "See the diff", "reviewers": ["lead", "second"]}))
        .await
        .ok();
    assert_eq!(coder.outcome(&review).await["outcome"]["by"], json!(["lead", "second"]));
}
