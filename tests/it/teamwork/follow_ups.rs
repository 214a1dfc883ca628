use serde_json::json;

use super::{kinds, team, text, waiting_for_people};
use crate::bridge::{ANA, Bridge, HOUR, MINUTE};

#[tokio::test(flavor = "multi_thread")]
async fn an_unaccepted_handoff_is_nudged_then_escalated_and_can_be_called_off() {
    let mut bridge = team().start().await;
    let (coder, tester) = (bridge.agent("coder"), bridge.agent("tester"));
    let handoff = coder.hand_off("tester", "Test the cart").await.ok();
    bridge.pass(15 * MINUTE).await;
    assert_eq!(kinds(&tester.take_mail().await), ["handoff", "status_request"]);
    assert!(bridge.sides().iter().all(|side| side.messages().iter().all(|message| !message.sound)));

    bridge.restart().await;
    bridge.pass(15 * MINUTE).await;
    for side in bridge.sides() {
        let question = side.wait_for(|message| message.button("Call it off").is_some()).await;
        assert!(
            question.text.contains("tester has not accepted the handoff after 30m")
                && question.pings(ANA) == side.is_first()
        );
        assert!(question.thread.is_some(), "it is asked in the handoff's thread");
    }
    let question = bridge.discord.wait_for(|message| message.button("Call it off").is_some()).await;
    bridge.discord.tap(ANA, &question, "Call it off").await;
    let ended = coder.outcome(&handoff).await;
    assert_eq!((&ended["state"], &ended["outcome"]["by"]), (&json!("withdrawn"), &json!(["ana"])));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_question_is_withdrawn_when_the_handoff_is_accepted_after_all() {
    let bridge = team().start().await;
    let handoff = bridge.agent("coder").hand_off("tester", "Test the cart").await.ok();
    bridge.pass(30 * MINUTE).await;
    assert_eq!(waiting_for_people(&bridge).await.len(), 1);
    bridge.agent("tester").act(&handoff, "accept", json!({})).await.ok();
    assert!(waiting_for_people(&bridge).await.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_deadline_is_kept_as_written_and_chased_where_it_is_understood() {
    let bridge = team()
        .team(r#"handoff_requires = ["deadline", "protocol"]"#)
        .toml("[teams.shop.patience]\nsilence = \"9d\"")
        .start()
        .await;
    let (coder, tester) = (bridge.agent("coder"), bridge.agent("tester"));
    assert_eq!(coder.hand_off("tester", "Test it").await.body["fields"], json!(["protocol", "deadline"]));
    for deadline in ["EOD today", "ASAP"] {
        let fields = json!({"to": "tester", "task": deadline, "context": "c", "inputs": "i", "expected_output": "o", "protocol": "p", "deadline": deadline});
        let handoff = coder.post("handoffs", fields).await.ok();
        assert_eq!(handoff["deadline"], deadline);
        tester.act(&handoff, "accept", json!({})).await.ok();
    }
    tester.take_mail().await;

    bridge.pass(14 * HOUR + 58 * MINUTE).await;
    assert!(tester.inbox().await.is_empty());
    bridge.pass(MINUTE).await;
    let nudges = tester.take_mail().await;
    assert!(nudges.len() == 1 && text(&nudges[0]).contains("past the deadline of the handoff \"EOD today\""));
    bridge.pass(15 * MINUTE).await;
    assert_eq!(waiting_for_people(&bridge).await.len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_decline_goes_to_the_lead_whose_decision_reaches_the_source() {
    let bridge = team().start().await;
    let (coder, manager) = (bridge.agent("coder"), bridge.agent("manager"));
    let handoff = coder.hand_off("tester", "Load-test it").await.ok();
    bridge
        .agent("tester")
        .act(&handoff, "decline", json!({"text": "I have no rig", "alternatives": "Ask ops"}))
        .await
        .ok();
    for side in bridge.sides() {
        assert!(side.wait_for(|message| message.text.contains("declined") && message.text.contains("Alternatives: Ask ops")).await.thread.is_some());
    }
    coder.take_mail().await;

    let question = manager.take_mail().await.remove(0);
    assert!(text(&question).contains("tester declined") && text(&question).contains("Ask ops"));
    manager.act(&json!({"id": question["request_id"]}), "answer", json!({"text": "Skip it this week"})).await.ok();
    assert!(text(&coder.take_mail().await[0]).ends_with("Skip it this week"));
    assert!(waiting_for_people(&bridge).await.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn without_a_lead_a_decline_goes_to_people() {
    let bridge = Bridge::start().await;
    let handoff = bridge.agent("coder").hand_off("tester", "Load-test it").await.ok();
    bridge.agent("tester").act(&handoff, "decline", json!({"text": "I have no rig"})).await.ok();
    for side in bridge.sides() {
        assert!(side.wait_for_text("What now?").await.text.contains("Waiting for "));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_escalation_climbs_a_level_for_each_time_out_and_ends_with_people() {
    let mut bridge = team().start().await;
    let junior = bridge.agent("junior");
    let question = junior
        .post("escalations", json!({"title": "Which port?", "to": "supervisor", "options": ["80", "443"]}))
        .await
        .ok();
    assert_eq!(kinds(&bridge.agent("coder").inbox().await), ["escalation"]);

    bridge.pass(10 * MINUTE).await;
    assert_eq!(junior.read(&question).await["to"], "manager");
    assert_eq!(kinds(&bridge.agent("manager").inbox().await), ["escalation"]);
    bridge.agent("coder").act(&question, "answer", json!({"text": "80"})).await.refused(403);
    assert!(bridge.sides().iter().all(|side| side.messages().iter().all(|message| message.pinged.is_empty())));

    bridge.restart().await;
    bridge.pass(10 * MINUTE).await;
    assert!(bridge.telegram.wait_for_text("needs an answer: Which port?").await.pings(ANA));
    bridge.agent("manager").act(&question, "answer", json!({"text": "80"})).await.refused(403);
    let card = bridge.telegram.wait_for(|message| message.button("443").is_some()).await;
    bridge.telegram.tap(ANA, &card, "443").await;
    assert_eq!(junior.outcome(&question).await["outcome"]["option"], "443");
}

#[tokio::test(flavor = "multi_thread")]
async fn people_who_keep_waiting_are_asked_again_later() {
    let bridge = team().start().await;
    bridge.agent("coder").hand_off("tester", "Test the cart").await.ok();
    bridge.pass(30 * MINUTE).await;
    let question = bridge.telegram.wait_for(|message| message.button("Keep waiting").is_some()).await;
    bridge.telegram.tap(ANA, &question, "Keep waiting").await;
    bridge.pass(29 * MINUTE).await;
    assert!(waiting_for_people(&bridge).await.is_empty());
    bridge.pass(MINUTE).await;
    assert_eq!(waiting_for_people(&bridge).await.len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_handoff_that_waits_behind_accepted_work_calls_nobody() {
    let bridge = team().start().await;
    let (coder, tester) = (bridge.agent("coder"), bridge.agent("tester"));
    let first = coder.hand_off("tester", "Test the cart").await.ok();
    coder.hand_off("tester", "Test the search").await.ok();
    tester.act(&first, "accept", json!({})).await.ok();
    bridge.pass(HOUR).await;
    assert!(waiting_for_people(&bridge).await.is_empty());

    tester.act(&first, "complete", json!({})).await.ok();
    bridge.pass(15 * MINUTE).await;
    assert_eq!(waiting_for_people(&bridge).await.len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_new_handoff_in_the_thread_settles_a_decline() {
    let bridge = team().start().await;
    let declined = bridge.agent("coder").hand_off("tester", "Load-test it").await.ok();
    bridge.agent("tester").act(&declined, "decline", json!({"text": "I have no rig"})).await.ok();
    let again = json!({"to": "junior", "thread": declined["id"], "task": "t", "context": "c", "inputs": "i", "expected_output": "o"});
    bridge.agent("coder").post("handoffs", again).await.ok();
    bridge.pass(10 * MINUTE).await;
    assert!(waiting_for_people(&bridge).await.is_empty());
}
