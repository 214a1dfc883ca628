//! What people are told of a session at a desk is so: whether it is there, blocked, stopped or refused.

use serde_json::json;

use super::desk_session::{Session, listed};
use crate::bridge::{ANA, Bridge, CY, MINUTE, Ran, SECOND, Setup, eventually};
use crate::hooks::{changed, open_card, recorded, reply, start_with};

async fn listening() -> (Bridge, Session) {
    let bridge = Setup::new().team("approvers = ['ana']").start().await;
    let mut session = Session::open(&bridge, "one", None).await;
    session.listen(&bridge).await;
    (bridge, session)
}

/// The session asks to run `command`, and nobody answers before its card expires.
async fn let_card_expire(bridge: &Bridge, session: &Session, command: &str) {
    let call = json!({"tool_input": {"command": command}});
    let hook = session.hook(bridge, "permission-request.bash", call).await;
    open_card(&bridge.telegram, command).await;
    bridge.settle().await;
    bridge.fire_deadlines_after(10 * MINUTE).await;
    reply(hook).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reply_after_the_card_has_expired_says_that_the_session_is_blocked_and_offers_to_ask_again() {
    let (bridge, mut session) = listening().await;
    for (side, nth) in bridge.sides().iter().zip(1..) {
        let (command, words) = (format!("make step{nth}"), format!("Yes, do step {nth}"));
        let_card_expire(&bridge, &session, &command).await;
        side.reply(ANA, &side.wait_for_text(&command).await, &words);
        let turn = side.turn(&words, "is blocked").await;
        assert!(side.tap(CY, &turn, "Ask again").await.text.contains("Only an approver"));
        side.tap(ANA, &turn, "Ask again").await;
        assert_eq!(session.hears().await, json!({"stop": true}));
        let prompt = session.hears().await["text"].as_str().unwrap().to_owned();
        assert!(prompt.contains("Make it again") && prompt.ends_with(&words), "{prompt}");
        session.finished(&bridge, "Done").await;
        assert!(side.turn(&words, "Answered").await.buttons.is_empty());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn words_for_a_blocked_session_go_on_once_its_terminal_answers_and_a_running_turn_can_ask_again_too() {
    let (bridge, mut session) = listening().await;
    let side = &bridge.telegram;
    let_card_expire(&bridge, &session, "make one").await;
    side.command(ANA, side.room, "/ask shop-1 Then the docs").await;
    side.turn("Then the docs", "is blocked").await;
    session
        .event(
            &bridge,
            json!({"hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_input": {"command": "make one"}}),
            "working",
        )
        .await;
    assert_eq!(session.hears().await["text"], "Message from ana:\nThen the docs");

    let_card_expire(&bridge, &session, "make two").await;
    let (ana, turn) = (super::ana_on_the_web(&bridge).await, super::waiting_turn(&bridge).await);
    ana.send(ana.read(&turn).await.says("is blocked").form("Ask again")).await;
    assert_eq!(session.hears().await, json!({"stop": true}));
    assert!(session.hears().await["text"].as_str().unwrap().contains("Make it again"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stop_waits_for_a_listener_that_is_being_started_again() {
    let (bridge, mut session) = listening().await;
    session.typed(&bridge, "Run the suite").await;
    session.listener = None;
    bridge.pass(6 * MINUTE).await;
    session.becomes(&bridge, "state", json!("offline")).await;
    assert!(bridge.telegram.command(CY, bridge.telegram.room, "/stop shop-1").await.text.contains("Stopped"));
    session.listen(&bridge).await;
    assert_eq!(session.hears().await, json!({"stop": true}));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_working_session_keeps_its_place_and_name_beside_a_hundred_short_ones() {
    let bridge = Bridge::start().await;
    let report = async |id: &str, event: &str| {
        let body = json!({"event": event, "at": "2027-01-05T15:00:00Z", "folder": "/home/ana/shop"});
        bridge.agent("claude").post(&format!("sessions/{id}"), body).await.ok()["name"].clone()
    };
    assert_eq!(report("long", "prompted").await, "shop-1");
    for nth in 0..110 {
        bridge.clock.advance(SECOND);
        assert_ne!(report(&format!("short{nth}"), "ended").await, "shop-1");
    }
    let first = &listed(&bridge).await[0];
    assert_eq!((&first["name"], &first["state"]), (&json!("shop-1"), &json!("working")));
    // Its old name has gone to a later one.
    assert!(!["shop-1", "shop-2"].contains(&report("short0", "started").await.as_str().unwrap()));
}

#[tokio::test(flavor = "multi_thread")]
async fn declaring_a_first_agent_tells_people_and_the_doctor_that_desk_sessions_are_refused() {
    let bridge = Bridge::start().await;
    bridge.run("hook install --person ana").await.exits(0);
    bridge.write("crewline.toml", &(bridge.read("crewline.toml") + "[teams.shop.agents.coder]\n"));
    bridge.reload().await.ok();
    let doctor = bridge.run("doctor").await;
    assert!(doctor.code != Some(0) && doctor.stdout.contains("Add `open = true`"), "{doctor:#?}");
    for _ in 0..2 {
        reply(start_with(&bridge, &recorded("permission-request.bash"), &["--idle-after", "1m"], &[]).await).await;
    }
    assert!(bridge.telegram.wait_for_text("Add open = true to [teams.shop]").await.sound);
    bridge.settle().await;
    assert_eq!(bridge.telegram.messages().len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn codex_is_idle_once_interrupted_and_offline_once_it_exits() {
    let bridge = Bridge::start().await;
    bridge.run("hook install codex").await.exits(0);
    let hooks: serde_json::Value = serde_json::from_str(&bridge.read(".codex/hooks.json")).unwrap();
    for (event, turn, state) in [
        ("UserPromptSubmit", Some("t1"), "working"),
        ("Interrupt", Some("t1"), "idle"),
        ("SessionEnd", None, "offline"),
    ] {
        assert!(hooks["hooks"][event].is_array(), "{event}");
        let fields = json!({"hook_event_name": event, "turn_id": turn, "transcript_path": "/s/rollout-1.jsonl"});
        Ran::of(start_with(&bridge, &changed("stop", fields), &["--idle-after", "1m"], &[]).await).await.exits(0);
        let is_it = |session: &serde_json::Value| session["agent"] == "codex" && session["state"] == state;
        eventually(state, async || listed(&bridge).await.into_iter().find(is_it)).await;
    }
}
