//! Replies to messages that arrived although the bridge got no answer to their send.

use serde_json::{Value, json};

use crate::bridge::{ANA, BEN, Bridge, CY, MINUTE, Setup, Side, id};
use crate::fakes::{Author, Call, ChatKind, Fault, Platform, Right, Seen};

/// With the clock standing still, the message is not sent again until [`Bridge::drain`].
fn lose_next_answer(side: &Side) {
    side.fail_next(Call::Send, 1, Fault::LostReply);
}

/// Has the message sent again so late that Discord, too, shows it twice.
async fn outlive_the_nonce(bridge: &Bridge, side: &Side) {
    bridge.send_failed(side).await;
    bridge.clock.advance(4 * MINUTE);
    bridge.drain().await;
}

async fn lost_prompt(bridge: &Bridge, request: &Value, label: &str) -> Seen {
    let side = &bridge.telegram;
    let card = side.card(request).await;
    bridge.settle().await;
    lose_next_answer(side);
    let prompt = side.ask_to_type(ANA, &card, label).await.messages.remove(0);
    bridge.send_failed(side).await;
    prompt
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reply_to_a_prompt_counts_before_and_after_the_prompt_is_sent_again() {
    for (chat, is_sent_again) in [ChatKind::Forum, ChatKind::Group].into_iter().flat_map(|it| [(it, false), (it, true)])
    {
        let bridge = Setup::new().only(Platform::Telegram).chats(chat, ChatKind::Group).start().await;
        let (coder, side) = (bridge.agent("coder"), &bridge.telegram);
        let plan = coder.plan("Migrate @db > *now*", "Now").await;
        let question = coder.ask("Which cache?", &[]).await;
        for (request, label, state) in [(plan, "Request changes", "changes_requested"), (question, "Reply", "answered")]
        {
            let prompt = lost_prompt(&bridge, &request, label).await;
            if is_sent_again {
                bridge.drain().await;
            }
            side.reply(ANA, &prompt, "Check the mesh first");
            side.heard_all().await;
            let read = coder.read(&request).await;
            assert_eq!((&read["state"], &read["outcome"]["text"]), (&json!(state), &json!("Check the mesh first")));
            bridge.drain().await;
            assert_eq!(side.saying(&prompt.text).len(), 1 + usize::from(is_sent_again));
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reply_counts_when_the_bridge_died_as_it_sent_the_prompt() {
    let mut bridge = Setup::new().only(Platform::Telegram).binary().start().await;
    let (coder, side) = (bridge.agent("coder"), bridge.telegram.clone());
    let plan = coder.plan("Migrate", "Now").await;
    let card = side.card(&plan).await;
    bridge.settle().await;
    side.fail_next(Call::Send, 1, Fault::SlowReply(MINUTE));
    let asked = side.ask_to_type(ANA, &card, "Request changes").await;
    side.wait_until("the tap to be confirmed", || side.all_confirmed()).await;
    bridge.kill().await;
    side.type_in(ANA, &asked, "Check the mesh first").await;
    bridge.resume().await;
    assert_eq!(coder.outcome(&plan).await["outcome"]["text"], "Check the mesh first");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_prompt_that_was_never_confirmed_still_takes_a_reply_from_approvers_alone() {
    let bridge = Setup::new().only(Platform::Telegram).start().await;
    let (coder, side) = (bridge.agent("coder"), &bridge.telegram);
    let plan = coder.plan("Migrate", "Now").await;
    let card = side.card(&plan).await;
    bridge.settle().await;
    side.fail_next(Call::Send, 5, Fault::LostReply);
    let asked = side.ask_to_type(ANA, &card, "Request changes").await;
    bridge.drain().await;
    side.reply(Author::Anonymous, &asked.messages[0], "Do it my way");
    side.type_in(CY, &asked, "Do it my way").await;
    side.heard_all().await;
    bridge.drain().await;
    assert_eq!(["posted anonymously", "Only an approver"].map(|text| side.saying(text).len()), [1, 1]);
    side.type_in(ANA, &asked, "Check the mesh first").await;
    assert_eq!(coder.outcome(&plan).await["outcome"]["by"], json!(["ana"]));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stray_prompt_is_not_taken_for_that_of_a_later_revision_or_of_a_namesake() {
    let bridge = Setup::new().only(Platform::Telegram).start().await;
    let (coder, side) = (bridge.agent("coder"), &bridge.telegram);
    let plan = coder.plan("Migrate", "One").await;
    let stray = lost_prompt(&bridge, &plan, "Request changes").await;
    let later = [coder.act(&plan, "revise", json!({"body": "Two"})).await.ok(), coder.plan("Migrate", "Three").await];
    bridge.drain().await;
    for request in &later {
        side.ask_to_type(ANA, &side.card(request).await, "Request changes").await;
    }
    side.reply(ANA, &stray, "About the first");
    side.wait_for_text("This is an old version").await;
    assert_eq!(coder.take_mail().await[0]["text"], "About the first");
    for request in &later {
        assert_eq!(coder.read(request).await["state"], "open");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_notice_that_quotes_a_prompt_takes_no_feedback() {
    let bridge = Setup::new().only(Platform::Telegram).start().await;
    let (coder, side) = (bridge.agent("coder"), &bridge.telegram);
    let plan = coder.plan("Migrate", "Now").await;
    let asked = side.ask_to_type(ANA, &side.card(&plan).await, "Request changes").await;
    bridge.agent("tester").notify(&asked.messages[0].text).await;
    let notice = side.wait_for_text("tester").await;
    side.ask_to_type(ANA, &side.card(&plan).await, "Request changes").await;
    side.reply(ANA, &notice, "What is this?");
    side.heard_all().await;
    assert_eq!(coder.read(&plan).await["state"], "open");
    assert!(coder.inbox().await.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stray_list_of_reasons_takes_a_tap_or_a_reply_and_then_loses_its_buttons() {
    let bridge = Setup::new().only(Platform::Telegram).team(r#"reasons = ["Too risky"]"#).start().await;
    let (coder, side) = (bridge.agent("coder"), &bridge.telegram);
    for is_typed in [false, true] {
        let plan = coder.plan("Migrate", "Now").await;
        let card = side.card(&plan).await;
        bridge.settle().await;
        lose_next_answer(side);
        side.tap(ANA, &card, "Request changes").await;
        let reasons = side.wait_for(|it| it.id > card.id && it.button("Too risky").is_some()).await;
        match is_typed {
            true => drop(side.reply(ANA, &reasons, "Too risky")),
            false => drop(side.tap(ANA, &reasons, "Too risky").await),
        }
        assert_eq!(coder.outcome(&plan).await["outcome"]["text"], "Too risky");
        bridge.drain().await;
        assert!(side.messages().iter().all(|message| message.buttons.is_empty()));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reply_to_a_stray_in_a_chain_reaches_the_agent() {
    for (at, is_sent_again) in [(0, false), (0, true), (1, false), (1, true)] {
        let bridge = Setup::new().chats(ChatKind::Group, ChatKind::Group).start().await;
        let (tester, side) = (bridge.agent("tester"), &bridge.sides()[at]);
        bridge.discord.revoke(bridge.discord.room, Right::Threads);
        let coder = bridge.agent("coder");

        lose_next_answer(side);
        let handoff = coder.hand_off("tester", "Test the cart").await.ok();
        tester.take_mail().await;
        for (shown, words) in [(id(&handoff), "Try an empty cart"), ("Half done", "And a full one")] {
            let stray = side.wait_for_text(shown).await;
            if is_sent_again {
                outlive_the_nonce(&bridge, side).await;
                assert_eq!(side.saying(shown).len(), 2);
            }
            side.reply(ANA, &stray, words);
            side.heard_all().await;
            let mail = tester.inbox().await;
            assert_eq!(mail.last().map(|it| &it["text"]), Some(&json!(words)), "{} {is_sent_again}", side.name());
            bridge.drain().await;
            if shown == id(&handoff) {
                lose_next_answer(side);
                coder.post("notices", json!({"text": "Half done, *@ana*", "thread": id(&handoff)})).await.ok();
            }
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reply_to_a_message_that_was_set_aside_reaches_the_agent() {
    let bridge = Setup::new().only(Platform::Telegram).chats(ChatKind::Group, ChatKind::Group).start().await;
    let (coder, side) = (bridge.agent("coder"), &bridge.telegram);
    let plan = coder.plan("Migrate", "Now").await;
    bridge.settle().await;
    side.fail_next(Call::Send, 1, Fault::MarkupRefusal);
    side.fail_next(Call::Send, 5, Fault::LostReply);
    coder.post("notices", json!({"text": "Ask @ops > me", "thread": id(&plan)})).await.ok();
    bridge.drain().await;
    assert_eq!(coder.take_mail().await[0]["kind"], "notice");
    side.reply(ANA, &side.wait_for_text("Ask @").await, "They agree");
    assert_eq!(coder.take_mail().await[0]["text"], "They agree");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reply_to_a_stray_card_in_a_direct_chat_answers_it() {
    for at in 0..2 {
        let ladder = r#"escalation = [{ notify = ["ana"] }, { after = "10m", notify = ["ben"] }]"#;
        let bridge = Setup::new().team(ladder).start().await;
        let (coder, side) = (bridge.agent("coder"), &bridge.sides()[at]);
        let direct = side.add_chat(ChatKind::Direct(BEN));
        let question = coder.ask("Which cache?", &[]).await;
        bridge.settle().await;
        side.fail_next(Call::Send, 2, Fault::LostReply);
        bridge.clock.advance(10 * MINUTE);
        let stray = side.wait_for(|it| it.room == direct).await;
        side.reply(BEN, &stray, "Redis");
        side.heard_all().await;
        assert_eq!(coder.read(&question).await["outcome"]["text"], "Redis", "{}", side.name());
        bridge.drain().await;
        assert!(!side.is_telegram() || side.current(&stray).text.contains("Answered by ben"));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_same_words_said_again_elsewhere_make_no_stray() {
    let bridge = Setup::new().only(Platform::Telegram).chats(ChatKind::Group, ChatKind::Group).start().await;
    let (coder, side) = (bridge.agent("coder"), &bridge.telegram);
    let plan = coder.plan("Drop tables", "Now").await;
    for (key, thread) in [("thread_name", "ops"), ("thread", id(&plan))] {
        coder.post("notices", json!({"text": "Shall I go on?", key: thread})).await.ok();
        bridge.settle().await;
    }
    side.reply(ANA, &side.saying("Shall I go on?")[0], "Yes");
    let mail = coder.take_mail().await;
    assert!(mail.iter().all(|mail| mail["kind"] == "call" && mail["request_id"] != plan["id"]), "{mail:#?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stray_that_fits_two_requests_is_taken_for_neither() {
    let bridge = Setup::new().only(Platform::Telegram).chats(ChatKind::Group, ChatKind::Group).start().await;
    let (coder, side) = (bridge.agent("coder"), &bridge.telegram);
    for (title, lost) in [("First", 5), ("Second", 1)] {
        let plan = coder.plan(title, "Now").await;
        bridge.drain().await;
        side.fail_next(Call::Send, lost, Fault::LostReply);
        coder.post("notices", json!({"text": "Tests pass", "thread": id(&plan)})).await.ok();
        bridge.drain().await;
    }
    side.reply(ANA, &side.saying("Tests pass")[0], "Good");
    side.heard_all().await;
    assert!(coder.inbox().await.iter().all(|mail| mail["kind"] != "comment"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_comment_counts_when_the_bridge_died_as_it_sent_an_update() {
    let mut bridge =
        Setup::new().only(Platform::Telegram).chats(ChatKind::Group, ChatKind::Group).binary().start().await;
    let (coder, side) = (bridge.agent("coder"), bridge.telegram.clone());
    let plan = coder.plan("Migrate", "Now").await;
    bridge.settle().await;
    side.fail_next(Call::Send, 1, Fault::SlowReply(MINUTE));
    coder.post("notices", json!({"text": "Half done", "thread": id(&plan)})).await.ok();
    let stray = side.wait_for_text("Half done").await;
    bridge.kill().await;
    side.reply(ANA, &stray, "Keep going");
    bridge.resume().await;
    assert_eq!(coder.take_mail().await[0]["text"], "Keep going");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reply_to_a_stray_card_is_read_from_discords_history() {
    for is_sent_again in [false, true] {
        let mut bridge = Setup::new().only(Platform::Discord).start().await;
        let (coder, side) = (bridge.agent("coder"), bridge.discord.clone());
        lose_next_answer(&side);
        // At this priority no direct message competes for the fault.
        let question = coder.post("escalations", json!({"title": "Which cache?", "priority": "low"})).await.ok();
        let stray = side.card(&question).await;
        bridge.send_failed(&side).await;
        bridge.stop().await;
        side.reply(ANA, &stray, "Redis");
        bridge.clock.advance(4 * MINUTE);

        // One of the two is held back, so that the other comes first.
        side.fail_next(if is_sent_again { Call::Listen } else { Call::Send }, 1000, Fault::ServerError);
        bridge.resume().await;
        if is_sent_again {
            bridge.settle().await;
            side.stop_faults();
            bridge.restart().await;
        }
        assert_eq!(coder.outcome(&question).await["outcome"]["text"], "Redis");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stray_forum_post_is_heard_and_kept_true_once_it_is_used() {
    for is_sent_again in [false, true] {
        let bridge = Setup::new().only(Platform::Discord).chats(ChatKind::Forum, ChatKind::Forum).start().await;
        let (coder, side) = (bridge.agent("coder"), &bridge.discord);
        side.fail_next(Call::OpenThread, 1, Fault::LostReply);
        let question = coder.ask("Which cache?", &[]).await;
        let stray = side.card(&question).await;
        if is_sent_again {
            bridge.drain().await;
        }
        side.tap(ANA, &stray, "Acknowledge").await;
        side.say(ANA, stray.spot(), "Give me a minute");
        side.reply(ANA, &stray, "Redis");
        assert_eq!(coder.outcome(&question).await["outcome"]["text"], "Redis");
        assert!(coder.inbox().await.iter().any(|mail| mail["text"] == "Give me a minute"));
        bridge.drain().await;
        assert_eq!(side.saying("Answered by ana").len(), 2);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stray_handoff_card_takes_a_comment_and_catches_up_after_the_work_has_moved_on() {
    for (at, chat, call) in [(0, ChatKind::Group, Call::Send), (1, ChatKind::Forum, Call::OpenThread)] {
        let bridge = Setup::new().chats(chat, chat).start().await;
        let (tester, side) = (bridge.agent("tester"), &bridge.sides()[at]);
        side.fail_next(call, 1, Fault::LostReply);
        let handoff = bridge.agent("coder").hand_off("tester", "Test *the* cart").await.ok();
        let stray = side.card(&handoff).await;
        tester.take_mail().await;
        tester.act(&handoff, "accept", json!({})).await.ok();
        tester.notify(&stray.text).await;
        bridge.drain().await;

        side.reply(ANA, &side.wait_for_text("📣").await, "Not about the handoff");
        assert_eq!(tester.take_mail().await[0]["kind"], "call");
        side.reply(ANA, &stray, "Try an empty cart");
        assert_eq!(tester.take_mail().await[0]["text"], "Try an empty cart");
        side.shows(&stray, "Accepted by tester").await;
    }
}
