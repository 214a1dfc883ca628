//! Work that nobody watches asks for what it lacks, and goes on once that is allowed.

use serde_json::{Value, json};

use super::{FOR_30_DAYS, the_waiting_permission};
use crate::bridge::{ANA, Bridge, HOUR, MINUTE, Setup, eventually, id};
use crate::conversations::acp_agent::{AcpAgent, Process, text_of};
use crate::hooks::{open_card, waiting};

async fn launched(setup: Setup) -> (Bridge, AcpAgent) {
    let agent = AcpAgent::new().await;
    let setup = setup.team("open = true").toml("[teams.shop.agents.gem]\nacp = ['./acp.sh']");
    let setup = setup.toml("[checkins.rounds]\nagents = ['gem']").file("acp.sh", &agent.program());
    (setup.start().await, agent)
}

async fn verdict(process: &mut Process, command: &str) -> String {
    process.ask_to_run(command).await;
    process.verdict().await
}

/// One run, in which the agent tries each command and then has nothing to say. Returns the verdicts too.
async fn run(bridge: &Bridge, agent: &AcpAgent, commands: &[&str]) -> (Value, Vec<String>) {
    let run = bridge.admin().post("/v1/checkins/rounds/runs", json!({"force": true})).await.ok();
    let ((mut process, prompt), mut verdicts) = (agent.fresh("s", false).await, Vec::new());
    for command in commands {
        verdicts.push(verdict(&mut process, command).await);
    }
    process.answer(&prompt, "Nothing to report.").await;
    assert_eq!(process.receive().await, None);
    drop(process);
    (bridge.admin().get(&format!("/v1/runs/{}?wait=60", id(&run))).await.ok(), verdicts)
}

#[tokio::test(flavor = "multi_thread")]
async fn a_blocked_check_in_is_never_all_clear_asks_once_and_reports_in_the_cards_thread_hours_later() {
    let (mut bridge, agent) = launched(Setup::new()).await;
    let (first, verdicts) = run(&bridge, &agent, &["df -h"]).await;
    assert_eq!((&first["state"], verdicts[0].as_str()), (&json!("reported"), "reject_once"));
    for side in bridge.sides() {
        let digest = side.wait_for_text("waits for permission").await.text;
        assert!(digest.contains("df -h") && !digest.contains("All agents"), "{digest}");
    }
    let permission = the_waiting_permission(&bridge).await;
    assert_eq!(permission["call"]["scope"], "check-in rounds");
    assert_eq!(run(&bridge, &agent, &["df -h"]).await.0["state"], "known_failures");
    assert_eq!(waiting(&bridge).await.len(), 1);

    bridge.pass(9 * HOUR).await;
    bridge.restart().await;
    let side = &bridge.slack;
    let card = open_card(side, "df -h").await;
    side.tap(ANA, &card, "Allow").await;
    let (mut process, prompt) = agent.fresh("s", false).await;
    assert!(text_of(&prompt).contains("This is a check-in") && text_of(&prompt).contains("ana has now allowed"));
    assert_eq!(verdict(&mut process, "df -h").await, "allow_once");
    process.ask_to_run("df -h").await;
    let second = side.wait_for(|it| it.id > card.id && it.button(FOR_30_DAYS).is_some()).await;
    side.tap(ANA, &second, FOR_30_DAYS).await;
    assert_eq!(process.verdict().await, "allow_once", "one Allow is one call, and a grant is more");
    process.answer(&prompt, "The disk is 91% full").await;
    assert_eq!(side.wait_for_text("91% full").await.thread, Some(card.id));

    let (last, verdicts) = run(&bridge, &agent, &["df -h"]).await;
    assert_eq!((&last["state"], verdicts[0].as_str()), (&json!("all_clear"), "allow_once"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_denied_call_is_not_asked_again_for_a_day_and_the_digest_says_so() {
    let (bridge, agent) = launched(Setup::new()).await;
    run(&bridge, &agent, &["reboot"]).await;
    bridge.telegram.tap(ANA, &open_card(&bridge.telegram, "reboot").await, "Deny").await;
    bridge.pass(23 * HOUR).await;
    let (again, verdicts) = run(&bridge, &agent, &["reboot"]).await;
    assert_eq!((&again["state"], verdicts[0].as_str()), (&json!("reported"), "reject_once"));
    assert!(!bridge.telegram.wait_for_text("had to do without").await.text.contains("All agents"));
    assert_eq!(waiting(&bridge).await.len(), 0);
    bridge.pass(HOUR + MINUTE).await;
    run(&bridge, &agent, &["reboot"]).await;
    assert_eq!(waiting(&bridge).await.len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn two_blocked_calls_that_are_both_allowed_start_the_agent_once_and_quiet_hours_hold_their_ring() {
    let (bridge, agent) = launched(Setup::new()).await;
    let side = &bridge.telegram;
    side.command(ANA, side.room, "/quiet 8h").await;
    run(&bridge, &agent, &["probe one", "probe two"]).await;
    let cards = [open_card(side, "probe one").await, open_card(side, "probe two").await];
    assert!(cards.iter().all(|card| !card.sound), "{cards:#?}");
    for card in &cards {
        side.tap(ANA, card, "Allow").await;
    }
    let (mut process, prompt) = agent.fresh("s", false).await;
    assert_eq!([verdict(&mut process, "probe one").await, verdict(&mut process, "probe two").await], ["allow_once"; 2]);
    process.answer(&prompt, "Both are up").await;
    side.wait_for_text("Both are up").await;
    assert_eq!(waiting(&bridge).await.len(), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_agent_that_tries_one_way_after_another_gets_five_cards() {
    let (bridge, agent) = launched(Setup::new()).await;
    let (run, _) = run(&bridge, &agent, &["a", "b", "c", "d", "e", "f"]).await;
    assert_eq!((waiting(&bridge).await.len(), &run["agents"][0]["denied"]), (5, &json!(["f"])));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_workers_check_in_is_blocked_and_goes_on_in_the_same_way() {
    let agent = AcpAgent::new().await;
    let setup = Setup::new().toml("[teams.shop.agents.far]\n[checkins.rounds]\nagents = ['far']");
    let bridge = setup.file("acp.sh", &agent.program()).start().await;
    let _worker = bridge.spawn("worker --as far --acp -- ./acp.sh");
    assert_eq!(run(&bridge, &agent, &["uptime"]).await.0["state"], "reported");
    bridge.discord.tap(ANA, &open_card(&bridge.discord, "uptime").await, "Allow").await;
    let (mut process, prompt) = agent.fresh("s", false).await;
    assert_eq!(verdict(&mut process, "uptime").await, "allow_once");
    process.answer(&prompt, "Up for a week").await;
    bridge.discord.wait_for_text("Up for a week").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_handoff_outlasts_its_launch_while_a_permission_waits() {
    let (mut bridge, agent) = launched(Setup::new()).await;
    for (command, label, state) in [("make ship", "Allow", "completed"), ("make wipe", "Deny", "failed")] {
        let handoff = bridge.agent("lead").hand_off("gem", "Release").await.ok();
        let (mut process, _) = agent.fresh("s", false).await;
        process.ask_to_run(command).await;
        let card = open_card(&bridge.telegram, command).await;
        assert!(card.button(FOR_30_DAYS).is_some());
        bridge.fire_deadlines_after(HOUR + MINUTE).await;
        while process.receive().await.is_some() {}
        drop(process);
        let is_left =
            async || the_waiting_permission(&bridge).await["call"]["outlives_launch"].as_bool().filter(|it| *it);
        eventually("the launch to end", is_left).await;
        bridge.restart().await;
        bridge.pass(5 * HOUR).await;
        assert_eq!(bridge.agent("lead").read(&handoff).await["state"], "accepted");

        bridge.telegram.tap(ANA, &card, label).await;
        if label == "Allow" {
            let (mut process, prompt) = agent.fresh("s", false).await;
            assert_eq!(verdict(&mut process, command).await, "allow_once");
            process.answer(&prompt, "Shipped").await;
        }
        assert_eq!(bridge.agent("lead").outcome(&handoff).await["state"], state);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn claude_code_is_told_that_a_person_was_asked_and_what_its_own_rules_deny_is_told_too() {
    let asks =
        json!({"subtype": "can_use_tool", "tool_name": "Bash", "input": {"command": "make a"}, "tool_use_id": "1"});
    let asks = json!({"type": "control_request", "request_id": "r", "request": asks});
    let denial =
        |id: &str, command: &str| json!({"tool_name": "Bash", "tool_use_id": id, "tool_input": {"command": command}});
    let denials = [denial("1", "make a"), denial("2", "make b")];
    let result = json!({"type": "result", "subtype": "success", "result": "All clear.", "permission_denials": denials});
    let idle = json!({"type": "system", "subtype": "session_state_changed", "state": "idle"});
    let cli =
        format!("#!/bin/sh\nhead -n 1\necho '{asks}'\nhead -n 1 > verdict\necho '{result}'\necho '{idle}'\ncat\n");
    let setup =
        Setup::new().toml("[teams.shop.agents.coder]\nruntime = 'claude'\nprogram = './cli'\n[checkins.rounds]");
    let bridge = setup.file("cli", &cli).start().await;
    bridge.admin().post("/v1/checkins/rounds/runs", json!({})).await.ok();
    let digest = bridge.telegram.wait_for_text("waits for permission (Bash make a)").await.text;
    assert!(digest.contains("no person decided that: Bash make b"), "{digest}");
    assert!(bridge.read("verdict").contains("A person has been asked"));
}
