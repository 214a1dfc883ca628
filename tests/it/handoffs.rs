//! Work passed between agents, in a thread that people can follow.

use serde_json::json;

use crate::bridge::{ANA, Bridge, MINUTE, STRANGER, Setup};

pub const ROSTER: &str =
    "[teams.shop.agents.manager]\n[teams.shop.agents.technical-lead]\n[teams.shop.agents.reviewer]";

pub const GOOD: &str = "## Handoff: Manager → Technical Lead
**Task:** Work out what the mirror mount must withstand
**Context:** A new client, and the order is signed. Priority: HIGH.
**Inputs:** The order (attached), drawings in projects/mirror-mount/
**Expected Output:** Loads, goals, limits and a choice of solver
**Protocol:** OP_01 (Studies) + OP_10 (Intake)
**Deadline:** EOD today
**Thread:** #mirror-mount (this thread)";

#[tokio::test(flavor = "multi_thread")]
async fn a_handoff_is_accepted_discussed_and_completed_in_its_thread() {
    let bridge = Setup::new().toml(ROSTER).start().await;
    let (manager, lead) = (bridge.agent("manager"), bridge.agent("technical-lead"));
    let handoff = manager.post("handoffs", json!({"text": GOOD})).await.ok();
    assert_eq!(
        (&handoff["to"], &handoff["notes"]),
        (&json!("technical-lead"), &json!("Thread: #mirror-mount (this thread)"))
    );
    let mail = lead.take_mail().await;
    assert_eq!(mail[0]["handoff"]["expected_output"], "Loads, goals, limits and a choice of solver");

    manager.act(&handoff, "accept", json!({})).await.refused(403);
    lead.act(&handoff, "accept", json!({"text": "Starting now"})).await.ok();
    assert_eq!(manager.take_mail().await[0]["state"], "accepted");
    for side in bridge.sides() {
        let card = side.shows(&side.card(&handoff).await, "Accepted by technical-lead").await;
        assert!(card.text.starts_with("🤝 manager → technical-lead: Work out") && !card.sound);
        assert!(card.text.contains("drawings in projects/mirror-mount/"));
        let thread = side.thread(&card).await;
        assert_eq!(side.wait_for_text("Starting now").await.spot(), thread);
        side.say(STRANGER, thread, "Send me the drawings");
        side.say(ANA, thread, "Mind the wind load");
        for agent in [&manager, &lead] {
            let mail = agent.take_mail().await;
            assert_eq!(
                (mail.len(), &mail[0]["from"], &mail[0]["text"]),
                (1, &json!("ana"), &json!("Mind the wind load"))
            );
        }
    }

    lead.act(&handoff, "complete", json!({"text": "Three load cases"})).await.ok();
    lead.act(&handoff, "decline", json!({"text": "On second thought"})).await.refused(409);
    assert_eq!(manager.take_mail().await[0]["text"], "Three load cases");
    for side in bridge.sides() {
        let card = side.shows(&side.card(&handoff).await, "Completed by technical-lead").await;
        assert_eq!(side.wait_for_text("Three load cases").await.spot(), side.thread(&card).await);
        side.closed(&card).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_decline_needs_a_reason_which_reaches_the_thread_and_the_source() {
    let bridge = Bridge::start().await;
    let (coder, tester) = (bridge.agent("coder"), bridge.agent("tester"));
    let handoff = coder.hand_off("tester", "Test the cart").await.ok();
    tester.act(&handoff, "decline", json!({})).await.refused(422);
    tester.act(&handoff, "decline", json!({"text": "Staging is down"})).await.ok();
    let mail = coder.take_mail().await;
    assert_eq!((&mail[0]["state"], &mail[0]["text"]), (&json!("declined"), &json!("Staging is down")));
    for side in bridge.sides() {
        let card = side.shows(&side.card(&handoff).await, "Declined by tester").await;
        assert_eq!(side.wait_for_text("Staging is down").await.spot(), side.thread(&card).await);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_layout_with_done_and_remaining_fills_the_same_fields() {
    let bridge = Bridge::start().await;
    let text = "\u{feff}Handoff: The cart page is built.\r\n\r\nFiles: src/cart.rs\r\nDone: Adding and removing\r\n\
                Remaining: Test the empty cart\r\nAcceptance: The suite passes\r\nNotes: Prices are in cents\r\n";
    let handoff = bridge.agent("coder").post("handoffs", json!({"to": "tester", "text": text})).await.ok();
    let task = handoff["task"].as_str().unwrap();
    assert!(task.contains("The cart page is built.") && task.contains("Test the empty cart"), "{task}");
    let rest = ["context", "inputs", "expected_output", "notes"].map(|field| handoff[field].as_str().unwrap());
    assert_eq!(rest, ["Adding and removing", "src/cart.rs", "The suite passes", "Prices are in cents"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_thin_or_misaddressed_handoff_is_refused_with_the_fix_and_leaves_nothing() {
    let bridge = Setup::new().toml(ROSTER).start().await;
    let manager = bridge.agent("manager");
    let thin = manager.post("handoffs", json!({"to": "reviewer", "task": "Look at it", "inputs": " "})).await;
    assert_eq!((thin.status, &thin.body["fields"]), (422, &json!(["context", "inputs", "expected_output"])));
    let vague = manager.post("handoffs", json!({"text": "@reviewer have a look at the new thing"})).await;
    assert!(vague.refused(422).contains("`context`, `inputs`"));
    assert!(manager.hand_off("reveiwer", "Look at it").await.refused(422).contains("reviewer"));
    bridge.settle().await;
    assert_eq!((bridge.telegram.sent(), bridge.events("submitted").await.len()), (0, 0));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_handoff_that_nobody_accepts_reaches_people() {
    let bridge = Bridge::start().await;
    let handoff = bridge.agent("coder").hand_off("tester", "Test the cart").await.ok();
    bridge.pass(31 * MINUTE).await;
    for side in bridge.sides() {
        let question = side.wait_for(|message| message.button("Call it off").is_some()).await;
        assert_eq!(question.pings(ANA), side.is_first());
        assert_eq!(question.spot(), side.thread(&side.card(&handoff).await).await);
    }
}
