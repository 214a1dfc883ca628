//! `crewline hook` with a Claude Code team: the mirror and the quality gate.

use serde_json::{Value, json};

use crate::bridge::{ANA, Bridge, Ran, Setup};
use crate::hooks::{changed, open_card, pass, recorded, start, start_with, waiting};

const HANDOFF: &str = "Handoff: team-lead → reviewer\nTask: Check the totals\nContext: Ships Friday\nInputs: cart.rs\nExpected Output: A verdict";

fn to_reviewer(message: Value) -> Value {
    changed("post-tool-use.send-message", json!({"tool_input": {"to": "reviewer", "message": message}}))
}

async fn idle(bridge: &Bridge) -> Ran {
    Ran::of(start(bridge, &changed("teammate-idle", json!({"cwd": bridge.path("repo")}))).await).await
}

fn with_repo() -> Setup {
    Setup::new().file("repo/README", "")
}

#[tokio::test(flavor = "multi_thread")]
async fn messages_and_tasks_go_silently_into_one_thread_and_teammates_into_the_roster() {
    let bridge = Bridge::start().await;
    let spawned =
        json!({"tool_name": "Agent", "tool_input": {"name": "scout"}, "tool_response": {"status": "teammate_spawned"}});
    let lines = [
        (recorded("task-created"), "Added task 1: Review checkout"),
        (changed("post-tool-use.bash", spawned), "Joined the team."),
        (recorded("post-tool-use.send-message"), "To reviewer: Start with the totals."),
        (recorded("post-tool-use.send-message.teammate"), "To team-lead: The checkout page is fine."),
        (recorded("task-completed"), "Completed task 1"),
        (to_reviewer(json!({"type": "shutdown_request", "reason": "All done"})), "Please shut down. All done"),
    ];
    for (event, text) in &lines {
        pass(&bridge, event).await;
        let message = bridge.telegram.wait_for_text(text).await;
        assert!(
            !message.sound && bridge.telegram.thread_of(&message).unwrap().name.contains("shop: team session-5e551011")
        );
    }
    assert_eq!(bridge.telegram.threads().len(), 1);
    let roster = bridge.admin().get("/v1/teams/shop/agents").await.items();
    assert_eq!(roster.iter().map(|agent| &agent["name"]).collect::<Vec<_>>(), ["claude", "reviewer", "scout"]);

    pass(&bridge, &changed("task-completed", json!({"permission_mode": "default"}))).await;
    pass(&bridge, &changed("post-tool-use.send-message", json!({"tool_response": {"success": false}}))).await;
    Ran::of(start_with(&bridge, &recorded("task-created"), &[], &[("CLAUDECODE", "1")]).await).await.exits(0);
    assert_eq!(bridge.events("notice").await.len(), lines.len());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_message_in_a_handoff_layout_is_a_handoff_until_its_target_has_answered_and_rests() {
    let bridge = with_repo().start().await;
    pass(&bridge, &to_reviewer(json!(HANDOFF))).await;
    let handoff = &waiting(&bridge).await[0];
    assert_eq!([&handoff["from"], &handoff["to"], &handoff["state"]], ["claude", "reviewer", "accepted"]);
    assert_eq!(handoff["expected_output"], "A verdict");

    let inbox = ".claude/teams/session-5e551011/inboxes/reviewer.json";
    bridge.write(inbox, &recorded("team.inbox.message").to_string());
    idle(&bridge).await.exits(0);
    bridge.write(inbox, "[]");
    let reminded = idle(&bridge).await;
    reminded.exits(2);
    assert!(reminded.stderr.contains("\"Check the totals\" has no result yet"));

    pass(&bridge, &recorded("post-tool-use.send-message.teammate")).await;
    idle(&bridge).await.exits(0);
    let done = bridge.agent("claude").read(handoff).await;
    assert_eq!([&done["state"], &done["outcome"]["text"]], ["completed", "The checkout page is fine."]);

    pass(&bridge, &to_reviewer(json!(HANDOFF))).await;
    assert_eq!(waiting(&bridge).await.len(), 1);
    pass(&bridge, &changed("stop", json!({"hook_event_name": "SessionEnd"}))).await;
    assert!(waiting(&bridge).await.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn mirroring_never_starts_an_agent_of_the_same_name() {
    let agents = "[teams.shop.agents.claude]\n[teams.shop.agents.reviewer]\ncommand = [\"true\"]";
    let bridge = Setup::new().toml(agents).start().await;
    pass(&bridge, &to_reviewer(json!(HANDOFF))).await;
    bridge.telegram.wait_for_text("Task: Check the totals").await;
    assert!(bridge.events("submitted").await.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_bridge_that_hangs_does_not_break_the_agent() {
    let (bridge, silent) = (Setup::new().prepare(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let url = format!("http://{}", silent.local_addr().unwrap());
    let env = [("CREWLINE_URL", url.as_str()), ("CREWLINE_TOKEN", "any")];
    let ran = Ran::of(start_with(&bridge, &recorded("post-tool-use.send-message"), &[], &env).await).await;
    assert_eq!(ran.exits(0), "");
    assert!(ran.stderr.contains("not answering"));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_gate_sends_a_teammate_back_a_bounded_number_of_times_and_then_tells_people() {
    let check = "#!/bin/sh\ntest -e fixed || { echo \"2 tests fail for $CREWLINE_TEAMMATE\"; exit 1; }";
    let setup = with_repo().file("check.sh", check).file("repo/check.sh", "#!/bin/sh\nexit 0");
    let bridge = setup.toml("[teams.shop.gate]\ncommand = [\"./check.sh\"]\nrounds = 2").start().await;
    let task = ".claude/tasks/session-5e551011/1.json";
    bridge.write(task, &recorded("team.task").to_string());
    for round in 1..=2 {
        let ran = idle(&bridge).await;
        ran.exits(2);
        for expected in [&format!("check {round} of 2"), "Task 1 (Review checkout)", "2 tests fail for reviewer"] {
            assert!(ran.stderr.contains(expected), "{}", ran.stderr);
        }
    }
    idle(&bridge).await.exits(0);
    let notice = bridge.telegram.wait_for_text("without passing the quality gate").await;
    assert!(notice.sound && notice.text.contains("2 tests fail"));

    assert!(idle(&bridge).await.stderr.contains("check 1 of 2"));
    bridge.write("repo/fixed", "");
    bridge.write(task, &changed("team.task", json!({"owner": "scout"})).to_string());
    assert_eq!(idle(&bridge).await.exits(0), "");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_gate_that_hangs_is_feedback_and_one_that_cannot_run_is_for_people() {
    let bridge =
        with_repo().toml("[teams.shop.gate]\ncommand = [\"sleep\", \"600\"]\ntimeout = \"50ms\"").start().await;
    let hung = idle(&bridge).await;
    assert!(hung.code == Some(2) && hung.stderr.contains("timed out"), "{hung:?}");
    bridge.edit_config("sleep", "no-such-check");
    idle(&bridge).await.exits(0);
    bridge.telegram.wait_for_text("no-such-check was not found").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn the_repository_cannot_supply_the_gate() {
    let bridge = with_repo().toml("[teams.shop.gate]\ncommand = [\"touch\", \"ran\"]").prepare();
    let event = changed("teammate-idle", json!({"cwd": bridge.path("repo")})).to_string();
    for line in ["hook", "hook --config crewline.toml"] {
        // Without a config the hook would try the default address, which may be a real bridge's.
        let mut command = bridge.command(&line.split(' ').collect::<Vec<_>>());
        bridge.write("event.json", &event);
        command.env("CREWLINE_URL", "nowhere").stdin(std::fs::File::open(bridge.path("event.json")).unwrap());
        Ran::of(command.spawn().unwrap()).await.exits(0);
        assert!(!bridge.path("repo/ran").exists(), "{line}");
    }
    let ran = start_with(&bridge, &event.parse().unwrap(), &[], &[("CREWLINE_URL", "nowhere")]).await;
    Ran::of(ran).await.exits(0);
    assert!(bridge.path("repo/ran").exists());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_teammates_plan_file_ends_up_as_approved_and_no_other_file_is_written() {
    let bridge = Bridge::start().await;
    for (plan, before, decision, after) in
        [("Plan A", "Plan A", "allow", "Plan A\n"), ("Plan B", "Something else", "deny", "Swapped")]
    {
        bridge.write("plan.md", before);
        let input = json!({"tool_input": {"plan": plan, "planFilePath": bridge.path("plan.md")}});
        let hook = start(&bridge, &changed("pre-tool-use.exit-plan-mode.teammate", input)).await;
        let card = open_card(&bridge.telegram, plan).await;
        bridge.write("plan.md", "Swapped");
        bridge.telegram.tap(ANA, &card, "Approve").await;
        let reply: Value = Ran::of(hook).await.exits(0).parse().unwrap();
        assert_eq!(reply["hookSpecificOutput"]["permissionDecision"], decision);
        assert_eq!(bridge.read("plan.md"), after);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_teammate_in_its_own_pane_is_known_by_its_process_and_gated_even_if_not() {
    let bridge = Bridge::start().await;
    let flags = "--agent-name scout --team-name session-1 --parent-session-id 1".split(' ');
    let mut claude = tokio::process::Command::new("sh");
    let claude = claude.args(["-c", "read line", "claude"]).args(flags).stdin(std::process::Stdio::piped());
    let claude = claude.kill_on_drop(true).spawn().unwrap();
    let id = claude.id().unwrap().to_string();
    let known = [("CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS", "1"), ("CLAUDE_PID", &id)];
    let unknown = [("CLAUDE_CODE_SESSION_ATTENDED", "0"), ("CLAUDE_CODE_ENTRYPOINT", "cli")];
    for (env, name) in [(known, "scout"), (unknown, "claude")] {
        let hook = start_with(&bridge, &recorded("pre-tool-use.exit-plan-mode"), &[], &env).await;
        let card = open_card(&bridge.telegram, &format!("{name} wants approval")).await;
        bridge.telegram.tap(ANA, &card, "Reject").await;
        assert!(Ran::of(hook).await.exits(0).contains(r#""permissionDecision":"deny""#));
    }

    let stuck = json!({"notification_type": "worker_permission_prompt", "message": "scout needs permission for Bash"});
    bridge.pass(crate::bridge::HOUR).await;
    pass(&bridge, &changed("notification.permission-prompt", stuck)).await;
    assert!(bridge.telegram.wait_for_text("scout needs permission for Bash. Only the terminal").await.sound);
}
