//! Short permissions share a message in a chat that has fallen behind.

use serde_json::{Value, json};

use super::permission;
use crate::bridge::{ANA, Bridge, CY, MINUTE, SECOND, Setup, Side, id};
use crate::fakes::{Call, ChatKind, Fault, Platform, Seen};

/// Has each chat refuse everything for 15 seconds, in which that many permissions are asked for.
async fn fall_behind(bridge: &Bridge, sides: &[Side], count: usize) -> Vec<Value> {
    sides.iter().for_each(|side| side.fail_next(Call::Send, 1, Fault::RateLimit(15 * SECOND)));
    let mut asked = Vec::new();
    for number in 1..=count {
        asked.push(permission(bridge, "coder", &format!("make part{number}")).await);
    }
    for side in sides {
        bridge.send_failed(side).await;
    }
    asked
}

fn rows(message: &Seen) -> Vec<Vec<&str>> {
    message.buttons.iter().map(|row| row.iter().map(|button| button.label.as_str()).collect()).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn each_keeps_its_text_and_its_row_until_all_are_decided() {
    let mut bridge = Bridge::start().await;
    let (sides, coder) = (bridge.sides(), bridge.agent("coder"));
    let asked = fall_behind(&bridge, &sides, 3).await;
    let long = permission(&bridge, "coder", &"make clean\n".repeat(12)).await;
    bridge.drain().await;
    let mut shared = Vec::new();
    for side in &sides {
        let message = side.card(&asked[0]).await;
        assert!((1..=3).all(|number| message.text.contains(&format!("make part{number}"))), "{}", message.text);
        assert_eq!(rows(&message), [["1 · Allow", "1 · Deny"], ["2 · Allow", "2 · Deny"], ["3 · Allow", "3 · Deny"]]);
        assert_eq!((message.sound, side.card(&long).await.labels()), (side.is_first(), vec!["Allow", "Deny"]));
        shared.push(message);
    }

    assert!(sides[0].tap(CY, &shared[0], "1 · Allow").await.text.contains("Only an approver"));
    sides[0].tap(ANA, &shared[0], "1 · Deny").await;
    bridge.restart().await;
    sides[1].tap(ANA, &shared[1], "3 · Allow").await;
    bridge.settle().await;
    for (side, before) in sides.iter().zip(&shared) {
        let now = side.current(before);
        assert_eq!(rows(&now), [&["1 · Denied"][..], &["2 · Allow", "2 · Deny"], &["3 · Allowed"]]);
        assert_eq!(now.text.lines().count(), before.text.lines().count());
        assert_eq!(side.tap(ANA, &now, "1 · Denied").await.text, "It was rejected by ana.");
    }

    sides[2].tap(ANA, &shared[2], "2 · Allow").await;
    for (request, state) in asked.iter().zip(["rejected", "approved", "approved"]) {
        assert_eq!(coder.outcome(request).await["state"], state);
    }
    bridge.settle().await;
    for (side, message) in sides.iter().zip(&shared) {
        let now = side.current(message);
        assert!(now.buttons.is_empty() && now.text.matches("Allowed by ana").count() == 2, "{now:#?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn more_than_one_message_holds_go_into_the_next_and_taps_merge_into_one_edit() {
    let bridge = Setup::new().only(Platform::Discord).start().await;
    let side = &bridge.discord;
    fall_behind(&bridge, std::slice::from_ref(side), 7).await;
    bridge.drain().await;
    let messages = side.messages();
    assert_eq!(Vec::from_iter(messages.iter().map(|message| message.buttons.len())), [5, 2]);

    side.fail_next(Call::Edit, 1, Fault::RateLimit(5 * SECOND));
    for number in 1..=5 {
        side.tap(ANA, &messages[0], &format!("{number} · Allow")).await;
    }
    bridge.drain().await;
    assert_eq!((side.current(&messages[0]).edits(), side.current(&messages[0]).buttons.len()), (1, 0));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reply_is_asked_which_of_them_it_is_about() {
    let bridge = Setup::new().only(Platform::Telegram).start().await;
    let side = &bridge.telegram;
    let asked = fall_behind(&bridge, std::slice::from_ref(side), 2).await;
    bridge.drain().await;
    let said = side.reply(ANA, &side.card(&asked[1]).await, "Use staging");
    let offer = side.reply_to(&said).await;
    assert_eq!(offer.labels(), ["1. coder: Run a command", "2. coder: Run a command"]);
    side.tap(ANA, &offer, "2. coder").await;
    let mail = bridge.agent("coder").take_mail().await;
    assert_eq!((&mail[0]["text"], &mail[0]["request_id"]), (&json!("Use staging"), &json!(id(&asked[1]))));
}

#[tokio::test(flavor = "multi_thread")]
async fn one_with_many_buttons_can_be_brought_out_and_a_lost_message_gives_way_to_single_cards() {
    let bridge = Setup::new().only(Platform::Telegram).start().await;
    let (side, coder) = (&bridge.telegram, bridge.agent("coder"));
    let first = fall_behind(&bridge, std::slice::from_ref(side), 1).await.remove(0);
    let options = ["Once", "Today", "Always", "Never"].map(|label| json!({"label": label, "allows": label != "Never"}));
    let second = coder
        .post("permissions", json!({"title": "Fetch", "body": "The index", "options": options, "expires_in": "1h"}))
        .await
        .ok();
    bridge.drain().await;
    let shared = side.card(&second).await;
    assert_eq!(rows(&shared)[1], ["2 · Once", "2 · More…"]);
    side.tap(ANA, &shared, "More…").await;
    side.tap(ANA, &side.wait_for(|card| card.button("Always").is_some()).await, "Always").await;
    assert_eq!(coder.outcome(&second).await["outcome"]["option"], "Always");

    bridge.settle().await;
    side.delete_message(&shared);
    bridge.pass(30 * MINUTE).await;
    side.tap(ANA, &side.wait_for(|card| card.labels() == ["Allow", "Deny"]).await, "Allow").await;
    assert_eq!(coder.outcome(&first).await["state"], "approved");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_copy_whose_send_got_no_answer_takes_taps_and_never_becomes_one_card() {
    let bridge = Setup::new().only(Platform::Telegram).chats(ChatKind::Group, ChatKind::Group).start().await;
    let (side, coder) = (&bridge.telegram, bridge.agent("coder"));
    let asked = fall_behind(&bridge, std::slice::from_ref(side), 2).await;
    side.fail_next(Call::Send, 1, Fault::LostReply);
    bridge.drain().await;
    let [stray, again] = side.messages().try_into().unwrap();
    side.reply(ANA, &stray, "Which one?");
    side.tap(ANA, &stray, "2 · Allow").await;
    assert_eq!(coder.outcome(&asked[1]).await["state"], "approved");
    bridge.settle().await;
    assert_eq!((side.current(&stray).edits(), rows(&side.current(&again))[1].clone()), (0, vec!["2 · Allowed"]));
    assert!(coder.inbox().await.iter().all(|mail| mail["kind"] != "comment"));
}
