//! Agents that speak the Agent Client Protocol.

use serde_json::json;

use super::acp_agent::{AcpAgent, text_of};
use crate::bridge::{ANA, Bridge, CY, MINUTE, PNG, Setup};
use crate::fakes::Composed;
use crate::hooks::open_card;

pub(super) async fn launched(more: &str) -> (Bridge, AcpAgent) {
    let agent = AcpAgent::new().await;
    let setup =
        Setup::new().toml("[teams.shop.agents.gem]\nacp = ['./acp.sh']").toml(more).file("acp.sh", &agent.program());
    (setup.start().await, agent)
}

#[tokio::test(flavor = "multi_thread")]
async fn the_session_lasts_through_turns_idleness_and_a_restart_and_old_replies_are_not_posted() {
    let (mut bridge, agent) = launched("").await;
    let side = bridge.telegram.clone();
    side.command(ANA, side.room, "/ask gem Hello").await;
    let (mut process, prompt) = agent.fresh("s1", false).await;
    process.say("Let me look.").await;
    process.update(json!({"sessionUpdate": "tool_call", "toolCallId": "1", "title": "Read cart.rs"})).await;
    let card = side.turn("Hello", "Read cart.rs").await;
    side.reply_with(ANA, &card, Composed::photo(PNG).saying("And this"));
    side.turn("And this", "waits its turn").await;
    process.answer(&prompt, "The cart is fine").await;
    assert!(!side.wait_for_text("The cart is fine").await.text.contains("Let me look"));

    let prompt = process.expect("session/prompt").await;
    assert!(text_of(&prompt).starts_with("Message from ana:\nAnd this"));
    assert_eq!(prompt["params"]["prompt"][1]["mimeType"], "image/png");
    process.answer(&prompt, "A checkout page").await;
    side.wait_for_text("A checkout page").await;
    bridge.pass(11 * MINUTE).await;
    assert_eq!(process.receive().await, None);

    for words in ["After a while", "After a restart"] {
        side.reply(ANA, &card, words);
        let (mut process, prompt) = agent.loaded("s1").await;
        assert_eq!(text_of(&prompt), format!("Message from ana:\n{words}"));
        process.answer(&prompt, &format!("Done {words}")).await;
        side.wait_for_text(&format!("Done {words}")).await;
        bridge.restart().await;
        assert_eq!(process.receive().await, None);
    }
    assert_eq!(side.saying("An old reply").len(), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_rule_covers_only_what_its_card_showed_and_ends_with_the_session() {
    let (mut bridge, agent) = launched("").await;
    let side = bridge.discord.clone();
    side.command(ANA, side.room, "/ask gem Tidy").await;
    let (mut process, prompt) = agent.fresh("s1", false).await;
    process.ask_to_run("rm -rf build").await;
    let card = open_card(&side, "rm -rf build").await;
    assert!(card.thread.is_some() && card.text.contains("Waiting for ana"), "{card:#?}");
    assert!(side.tap(CY, &card, "Allow for this session").await.text.contains("Only an approver"));
    side.tap(ANA, &card, "Allow for this session").await;
    assert_eq!(process.verdict().await, "allow_once");
    process.ask_to_run("rm -rf build").await;
    assert_eq!(process.verdict().await, "allow_once");
    process.ask_to_run("rm -rf build /").await;
    side.tap(ANA, &open_card(&side, "rm -rf build /").await, "Deny").await;
    assert_eq!(process.verdict().await, "reject_once");

    let edit = |path: &str| json!({"kind": "edit", "title": "Edit", "content": [{"type": "diff", "path": path, "oldText": "a", "newText": "b"}]});
    process.ask(edit("src/a.rs")).await;
    side.tap(ANA, &open_card(&side, "Edits under").await, "Allow for this session").await;
    assert_eq!(process.verdict().await, "allow_once");
    process.ask(edit("src/b.rs")).await;
    assert_eq!(process.verdict().await, "allow_once");
    process.ask(edit("../elsewhere.rs")).await;
    let outside = open_card(&side, "elsewhere.rs").await;
    assert!(!outside.text.contains("Edits under"), "{}", outside.text);
    side.tap(ANA, &outside, "Allow").await;
    assert_eq!(process.verdict().await, "allow_once");
    process.answer(&prompt, "Tidy now").await;
    let answer = side.wait_for_text("Tidy now").await;
    assert_eq!(bridge.events("granted").await[0]["text"], "This exact call");
    let grants = bridge.admin().get("/v1/teams/shop/grants").await.items();
    assert_eq!(Vec::from_iter(grants.iter().map(|grant| &grant["uses"])), [1, 1]);

    bridge.restart().await;
    side.say(ANA, &answer, "Again");
    let (mut process, prompt) = agent.loaded("s1").await;
    process.ask_to_run("rm -rf build").await;
    assert_eq!(process.verdict().await, "allow_once");
    process.answer(&prompt, "Tidy again").await;
    side.wait_for_text("Tidy again").await;

    bridge.restart().await;
    side.say(ANA, &answer, "Once more");
    let mut forgetful = agent.process(false).await;
    let load = forgetful.expect("session/load").await;
    forgetful.send(json!({"id": load["id"], "error": {"code": -32603, "message": "Internal error"}})).await;
    let (mut process, prompt) = agent.fresh("s2", false).await;
    assert!(text_of(&prompt).contains("You answered:\n> Tidy again"));
    process.ask_to_run("rm -rf build").await;
    side.wait_for(|new| new.id > answer.id && new.button("Allow for this session").is_some()).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn stop_cancels_the_turn_and_its_question_and_the_conversation_goes_on() {
    let (bridge, agent) = launched("").await;
    let side = &bridge.telegram;
    side.command(ANA, side.room, "/ask gem Deploy").await;
    let (mut process, prompt) = agent.fresh("s1", false).await;
    process.ask_to_run("make deploy").await;
    let card = open_card(side, "make deploy").await;
    assert!(side.command(CY, side.room, "/stop gem").await.text.contains("Stopped 1 job"));
    // The card is withdrawn in the same moment, so its answer may come first.
    let mut said =
        [process.receive().await.unwrap(), process.receive().await.unwrap()].map(|message| message.to_string());
    said.sort_by_key(|message| message.contains("session/cancel"));
    assert!(said[1].contains("session/cancel") && !said[0].contains("allow"), "{said:?}");
    process.result(&prompt, json!({"stopReason": "cancelled"})).await;
    assert_eq!(process.receive().await, None);
    assert!(side.shows(&card, "Withdrawn").await.buttons.is_empty());

    side.reply(ANA, &card, "Only build it");
    assert!(text_of(&agent.loaded("s1").await.1).starts_with("Your last turn was stopped"));
}

#[tokio::test(flavor = "multi_thread")]
async fn words_are_steered_in_by_the_bridge_and_by_a_worker_and_are_kept_if_they_come_too_late() {
    let (bridge, agent) = launched("[teams.shop.agents.remote]").await;
    let _worker = bridge.spawn("worker --as remote --acp -- ./acp.sh");
    for (side, name) in bridge.sides().iter().zip(["gem", "remote"]) {
        side.command(ANA, side.room, &format!("/ask {name} Refactor")).await;
        let (mut process, prompt) = agent.fresh(name, true).await;
        let thread = side.thread(&side.turn("Refactor", "is working").await).await;
        side.say(ANA, thread, "Keep the names");
        let steering = process.expect("_session/steering").await;
        assert_eq!(text_of(&steering), "Message from ana:\nKeep the names");
        process.result(&steering, json!({"outcome": "injected"})).await;
        side.turn("Keep the names", "while it works").await;

        process.ask_to_run("cargo fmt").await;
        side.tap(ANA, &open_card(side, &format!("{name} wants to run")).await, "Allow for this session").await;
        assert_eq!(process.verdict().await, "allow_once");

        side.say(ANA, thread, "And the tests");
        let late = process.expect("_session/steering").await;
        process.answer(&prompt, "Refactored").await;
        process.result(&late, json!({"outcome": "promptRequired"})).await;
        let prompt = process.expect("session/prompt").await;
        assert!(text_of(&prompt).ends_with("And the tests"));
        process.answer(&prompt, "Tested").await;
        assert!(side.wait_for_text("Tested").await.text.contains("Refactored"));

        side.say(ANA, thread, "Format it");
        let prompt = process.expect("session/prompt").await;
        process.ask_to_run("cargo fmt").await;
        assert_eq!(process.verdict().await, "allow_once");
        process.answer(&prompt, "Formatted").await;
        side.wait_for_text("Formatted").await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_agent_that_fails_says_why() {
    let (bridge, agent) =
        launched("[teams.shop.agents.broken]\nacp = ['sh', '-c', 'echo No such flag >&2; exit 2']").await;
    let side = &bridge.telegram;
    side.command(ANA, side.room, "/ask broken Hello").await;
    assert!(side.wait_for_text("exit 2: No such flag").await.sound);
    side.command(ANA, side.room, "/ask gem Hello").await;
    let mut process = agent.process(false).await;
    let request = process.expect("session/new").await;
    process.send(json!({"id": request["id"], "error": {"code": -32000, "message": "Authentication required"}})).await;
    side.wait_for_text("Authentication required").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn of_a_very_long_tool_result_the_end_is_kept() {
    let (bridge, agent) = launched("").await;
    let side = bridge.telegram.clone();
    side.command(ANA, side.room, "/ask gem Test it").await;
    let (mut process, prompt) = agent.fresh("s1", false).await;
    let call =
        json!({"toolCallId": "1", "title": "cargo test", "kind": "execute", "rawInput": {"command": "cargo test"}});
    let options = json!([{"optionId": "Allow", "kind": "allow_once"}, {"optionId": "Deny", "kind": "reject_once"}]);
    let params = json!({"sessionId": "s1", "toolCall": call, "options": options});
    process.send(json!({"id": 0, "method": "session/request_permission", "params": params})).await;
    let card = open_card(&side, "cargo test").await;
    side.tap(ANA, &card, "Allow").await;
    process.receive().await;
    let output = json!({"exit_code": 101, "output": "test one more ... ok\n".repeat(100_000) + "1 test failed"});
    process
        .update(
            json!({"sessionUpdate": "tool_call_update", "toolCallId": "1", "status": "failed", "rawOutput": output}),
        )
        .await;
    assert!(side.shows(&card, "1 test failed").await.text.contains("101"));
    process.answer(&prompt, "One failed").await;
    side.wait_for_text("One failed").await;
}
