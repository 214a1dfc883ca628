//! Interactive sessions, through their hooks and their listener.

use serde_json::{Value, json};

use super::desk_session::{Session, listed};
use crate::bridge::{ANA, BEN, Bridge, CY, MINUTE, Ran, SECOND, Setup};
use crate::hooks::{open_card, reply, start_with};
use crate::web::person::Person;

#[tokio::test(flavor = "multi_thread")]
async fn a_last_message_is_posted_only_if_nobody_types_and_each_reply_wakes_its_own_session() {
    let mut bridge = Setup::new().team("approvers = ['ana']").start().await;
    let side = bridge.telegram.clone();
    let (mut first, mut second) =
        (Session::open(&bridge, "one", None).await, Session::open(&bridge, "two", None).await);
    first.typed(&bridge, "Fix the cart").await;
    first.finished(&bridge, "Seen at the desk").await;
    bridge.pass(59 * SECOND).await;
    first.typed(&bridge, "Go on").await;
    bridge.pass(5 * MINUTE).await;
    assert_eq!(side.messages().len(), 0);
    first.finished(&bridge, "Shall I open the PR?").await;
    second.typed(&bridge, "Write the docs").await;
    second.finished(&bridge, "Which language?").await;
    bridge.pass(MINUTE).await;
    let (pr, docs) = (side.wait_for_text("Shall I open the PR?").await, side.wait_for_text("Which language?").await);
    assert!(pr.sound != docs.sound && pr.thread.is_some() && pr.thread != docs.thread, "{pr:#?}");

    first.listen(&bridge).await;
    second.listen(&bridge).await;
    bridge.restart().await;
    side.reply(ANA, &docs, "French");
    side.reply(ANA, &pr, "Yes, open the PR");
    assert_eq!(first.hears().await, json!({"text": "Message from ana:\nYes, open the PR"}));
    assert_eq!(second.hears().await, json!({"text": "Message from ana:\nFrench"}));
    side.reply(ANA, &pr, "As a draft");
    assert_eq!(first.hears().await["text"], "Message from ana:\nAs a draft");
    side.turn("As a draft", "while it works").await;
    first.finished(&bridge, "Opened").await;
    assert_eq!(side.wait_for_text("Opened").await.thread, pr.thread);
    let list = side.command(CY, side.room, "/sessions").await.text;
    assert!(list.contains("shop-1 · idle") && list.contains("shop-2 · working · /home/ana/shop · French"), "{list}");
    assert!(side.command(ANA, side.room, "/ask claude Hello").await.text.contains("shop-"));
    assert_eq!(side.saying("Seen at the desk").len(), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn stop_reaches_a_session_whoever_began_its_turn() {
    let bridge = Setup::new().team("approvers = ['ana']").start().await;
    let (side, mut session) = (&bridge.discord, Session::open(&bridge, "one", None).await);
    session.typed(&bridge, "Run the suite").await;
    assert!(side.command(CY, side.room, "/stop claude").await.text.contains("only its terminal can stop it"));
    session.listen(&bridge).await;
    assert!(side.command(CY, side.room, "/stop claude").await.text.contains("Stopped 1 job"));
    assert_eq!(session.hears().await, json!({"stop": true}));
    session.event(&bridge, json!({"hook_event_name": "TurnStopped"}), "idle").await;

    side.command(ANA, side.room, "/ask shop-1 Only the fast ones").await;
    assert!(session.hears().await["text"].as_str().unwrap().starts_with("Your last turn was stopped"));
    let call = json!({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "cargo test"}});
    session.event(&bridge, call, "working").await;
    side.tap(CY, &side.turn("Only the fast ones", "Bash cargo test").await, "Stop").await;
    assert_eq!(session.hears().await, json!({"stop": true}));
}

#[tokio::test(flavor = "multi_thread")]
async fn one_person_steers_and_only_through_a_listener() {
    let bridge = Bridge::start().await;
    let side = &bridge.telegram;
    let (mut unnamed, mut session) =
        (Session::open(&bridge, "one", None).await, Session::open(&bridge, "two", Some("ben")).await);
    unnamed.listen(&bridge).await;
    assert!(side.command(ANA, side.room, "/ask shop-1 Go").await.text.contains("Steering is off"));
    assert!(side.command(BEN, side.room, "/ask shop-2 Go").await.text.contains("Nobody is listening"));
    assert!(bridge.run("doctor").await.stdout.contains("shop-2 has no listener"));
    session.listen(&bridge).await;
    assert!(side.command(ANA, side.room, "/ask shop-2 Go").await.text.contains("Only ben can steer"));

    // If it ends between two polls, the bridge can tell only by the time that passes.
    session.listener = None;
    bridge.pass(6 * MINUTE).await;
    session.becomes(&bridge, "state", json!("offline")).await;
    side.command(BEN, side.room, "/ask shop-2 When you are back").await;
    let card = side.turn("When you are back", "Queued until shop-2 is back").await;
    assert!(side.reply_to(&side.reply(ANA, &card, "From ana")).await.text.contains("Kept as a comment"));
    bridge.agent("tester").post("calls", json!({"to": "claude", "text": "From an agent"})).await.ok();
    session.listen(&bridge).await;
    assert_eq!(session.hears().await["text"], "Message from ben:\nWhen you are back");

    session.event(&bridge, json!({"hook_event_name": "SessionEnd"}), "offline").await;
    assert_eq!(session.hears().await, Value::Null);
    side.wait_for_text("closed at the desk").await;
    assert!(side.reply_to(&side.reply(BEN, &card, "Hello?")).await.text.contains("nobody is listening"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_session_stays_blocked_after_its_card_has_expired_and_its_cards_are_in_its_thread() {
    let bridge = Setup::new().toml("[people.dee]").team("members = ['dee']").start().await;
    let (side, session) = (&bridge.telegram, Session::open(&bridge, "one", None).await);
    let hook = session.hook(&bridge, "permission-request.bash", json!({})).await;
    let card = open_card(side, "touch made.txt").await;
    assert!(side.thread_of(&card).unwrap().name.contains("shop-1 in /home/ana/shop"));
    bridge.pass(10 * MINUTE).await;
    assert!(reply(hook).await["systemMessage"].is_string());
    Person::named(&bridge, "dee").await.open("/sessions").await.says("Bash touch made.txt Blocked");
    Ran::of(session.hook(&bridge, "post-tool-use.bash", json!({"tool_input": {"command": "touch made.txt"}})).await)
        .await
        .exits(0);
    session.becomes(&bridge, "state", json!("working")).await;
    assert!(!side.thread_of(&card).unwrap().closed);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_hooks_stand_aside_in_an_agent_whose_prompts_already_come_to_the_bridge() {
    let bridge = Bridge::start().await;
    let event = crate::hooks::recorded("permission-request.bash");
    let hook = start_with(
        &bridge,
        &event,
        &["--idle-after", "1m"],
        &[("CREWLINE_RELAYS_PROMPTS", "1"), ("CREWLINE_REQUEST", "x")],
    )
    .await;
    assert_eq!(Ran::of(hook).await.exits(0), "");
    assert!(crate::hooks::waiting(&bridge).await.is_empty() && listed(&bridge).await.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn install_writes_the_mod_and_doctor_says_what_keeps_it_from_steering() {
    let bridge = Bridge::start().await;
    assert!(bridge.run("hook install --person cy").await.stderr.contains("must be one of the approvers"));
    assert!(bridge.run("hook install").await.stderr.contains("Steering is off"));
    assert!(bridge.run("doctor").await.stdout.contains("--person NAME"));
    bridge.run("hook install --person ana --idle-after OFF").await.exits(0);
    assert!(bridge.read(".claude/skills/crewline/hooks/register.js").contains(r#""listen","--person","ana""#));
    assert!(bridge.run("doctor").await.stdout.contains("Sessions at the desk: can be steered"));
    bridge.write(
        ".claude/settings.json",
        &bridge.read(".claude/settings.json").replacen('{', r#"{"disableAllHooks": true,"#, 1),
    );
    assert!(bridge.run("doctor").await.stdout.contains("`disableAllHooks`"));
    bridge.run("hook uninstall").await.exits(0);
    assert!(!bridge.path(".claude/skills/crewline").exists());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_turn_whose_session_has_gone_without_a_word_fails_and_a_late_answer_still_comes() {
    let bridge = Setup::new().team("approvers = ['ana']").start().await;
    let (side, mut session) = (&bridge.telegram, Session::open(&bridge, "one", None).await);
    session.listen(&bridge).await;
    side.command(ANA, side.room, "/ask shop-1 Run the suite").await;
    session.hears().await;
    // If it ends between two polls, the bridge can tell only by the time that passes.
    session.listener = None;
    for _ in 0..7 {
        bridge.pass(MINUTE).await;
    }
    session.becomes(&bridge, "state", json!("offline")).await;
    assert!(side.wait_for_text("no longer heard from").await.sound);
    Ran::of(session.hook(&bridge, "stop", json!({"last_assistant_message": "All green"})).await).await.exits(0);
    side.wait_for_text("All green").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_chat_lists_twenty_sessions_and_says_that_there_are_more() {
    let bridge = Bridge::start().await;
    let side = &bridge.telegram;
    for nth in 1..=21 {
        let started = json!({"event": "started", "at": bridge.clock.now(), "folder": "/work/shop"});
        bridge.agent("coder").post(&format!("sessions/desk-{nth}"), started).await.ok();
        if nth >= 20 {
            let list = side.command(ANA, side.room, "/sessions").await.text;
            assert_eq!(list.matches("/work/shop").count(), 20, "{list}");
            assert_eq!(list.contains("has over 20 sessions") && list.contains("and more"), nth == 21, "{list}");
        }
    }
}
