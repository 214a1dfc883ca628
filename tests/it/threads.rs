//! Threads in every kind of chat, and their repair.

use serde_json::json;

use crate::bridge::{ANA, Bridge, HOUR, Setup, Side, id};
use crate::fakes::{Call, ChatKind, Fault, Platform, Right, Spot};
use crate::formats::long_plan;

#[tokio::test(flavor = "multi_thread")]
async fn a_group_without_topics_gets_reply_chains_where_replies_to_the_bot_are_heard() {
    let bridge = Setup::new().chats(ChatKind::Group, ChatKind::Group).start().await;
    let (tester, side) = (bridge.agent("tester"), &bridge.telegram);
    let handoff = bridge.agent("coder").hand_off("tester", "Test the cart").await.ok();
    tester.take_mail().await;
    tester.act(&handoff, "accept", json!({"text": "On it"})).await.ok();
    let (card, update) = (side.card(&handoff).await, side.wait_for_text("On it").await);
    assert_eq!(update.reply_to, Some(card.id));
    bridge.settle().await;
    let said = side.reply(ANA, &update, "Try an empty cart");
    assert_eq!(tester.take_mail().await[0]["text"], "Try an empty cart");

    side.let_bot_read_everything(true);
    side.say(ANA, side.room, "Lunch?");
    side.reply(ANA, &said, "And a full one");
    assert_eq!(tester.take_mail().await[0]["text"], "And a full one");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_configured_topic_holds_everything() {
    let mut bridge =
        Setup::new().only(Platform::Telegram).team("chats = [{ telegram = $TELEGRAM, topic = 2 }]").prepare();
    let topic = bridge.telegram.start_thread(bridge.telegram.room, "Agents");
    bridge.resume().await;
    let (coder, side) = (bridge.agent("coder"), &bridge.telegram);
    coder.notify("Hello").await;
    let question = coder.ask("Which cache?", &[]).await;
    let card = side.card(&question).await;
    side.say(ANA, &topic, "Lunch?");
    side.tap_and_type(ANA, &card, "Reply", "Redis").await;
    assert_eq!(coder.outcome(&question).await["outcome"]["text"], "Redis");
    bridge.settle().await;
    assert!(side.messages().iter().all(|message| message.spot() == Spot::from(&topic)));
    assert_eq!(side.threads(), [topic]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_direct_chat_can_be_the_teams_chat() {
    let bridge = Setup::new().chats(ChatKind::Direct(ANA), ChatKind::Group).only(Platform::Telegram).start().await;
    let (coder, side) = (bridge.agent("coder"), &bridge.telegram);
    let question = coder.ask("Which cache?", &[]).await;
    bridge.settle().await;
    assert_eq!(side.sent(), 1, "one chat rings once");
    side.reply(ANA, &side.card(&question).await, "Redis");
    assert_eq!(coder.outcome(&question).await["outcome"]["text"], "Redis");
}

#[tokio::test(flavor = "multi_thread")]
async fn in_a_forum_channel_everything_is_a_post() {
    let bridge = Setup::new().chats(ChatKind::Forum, ChatKind::Forum).only(Platform::Discord).start().await;
    let (coder, side) = (bridge.agent("coder"), &bridge.discord);
    coder.notify("Version 2.1 is live").await;
    bridge.settle().await;
    let plan = coder.plan("Clean up", &long_plan(60)).await;
    let question = coder.ask("Which cache?", &[]).await;
    bridge.settle().await;
    let names: Vec<_> = side.threads().into_iter().map(|post| post.name).collect();
    assert_eq!(names, ["📣 coder Version 2.1 is live", "📋 coder: Clean up", "🙋 coder: Which cache?"]);

    side.reply(ANA, &side.card(&question).await, "Redis");
    assert_eq!(coder.outcome(&question).await["outcome"]["text"], "Redis");
    let card = side.card(&plan).await;
    assert_eq!(side.wait_for_text("archive bucket").await.thread, card.thread);
    side.tap(ANA, &card, "Approve").await;
    side.closed(&card).await;
    coder.act(&plan, "report", json!({"ok": true})).await.ok();
    bridge.settle().await;
    assert!(side.current(&card).text.contains("Done") && side.thread_of(&card).unwrap().closed);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_thread_stays_open_until_all_of_its_work_ends() {
    let bridge = Bridge::start().await;
    let tester = bridge.agent("tester");
    let handoff = bridge.agent("coder").hand_off("tester", "Test the cart").await.ok();
    let question = tester.post("escalations", json!({"title": "Which browser?", "thread": id(&handoff)})).await.ok();
    tester.act(&handoff, "complete", json!({})).await.ok();
    bridge.settle().await;
    for side in bridge.sides_but_slack() {
        assert!(matches!(&side.threads()[..], [thread] if !thread.closed));
        assert_eq!(side.card(&question).await.thread, Some(side.threads()[0].id));
    }
    tester.act(&question, "withdraw", json!({})).await.ok();
    bridge.settle().await;
    assert!(bridge.sides_but_slack().iter().all(|side| side.threads()[0].closed));
}

/// Damages a handoff's thread on both platforms, then has its agent ask a question there, which must be answerable.
async fn after(damage: impl Fn(&Side, Spot)) -> Bridge {
    let bridge = Bridge::start().await;
    let tester = bridge.agent("tester");
    let handoff = bridge.agent("coder").hand_off("tester", "Test the cart").await.ok();
    bridge.settle().await;
    for side in bridge.sides_but_slack() {
        damage(&side, side.thread(&side.card(&handoff).await).await);
    }
    let question = json!({"title": "Which browser?", "options": ["Any"], "thread": id(&handoff)});
    let question = tester.post("escalations", question).await.ok();
    bridge.settle().await;
    tester.act(&handoff, "comment", json!({"text": "Still waiting"})).await.ok();
    bridge.settle().await;
    for side in bridge.sides_but_slack() {
        assert!(side.card(&question).await.button("Any").is_some());
        assert_eq!(side.entry(&tester.read(&question).await["delivery"])["state"], "sent");
        assert!(!side.saying(id(&handoff)).is_empty(), "the handoff has no card");
    }
    bridge
}

#[tokio::test(flavor = "multi_thread")]
async fn a_deleted_thread_is_opened_anew_and_remembered() {
    let bridge = after(|side, thread| side.delete_thread(thread)).await;
    for side in bridge.sides_but_slack() {
        let [thread] = &side.threads()[..] else { panic!("{:?}", side.threads()) };
        assert!(thread.name.contains("Test the cart"));
        assert_eq!(side.saying("Still waiting")[0].thread, Some(thread.id));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_closed_thread_is_used_again() {
    let bridge = after(|side, thread| side.close_thread(thread)).await;
    for side in bridge.sides_but_slack() {
        assert_eq!(side.threads().len(), 1);
        assert_eq!(side.saying("Which browser?")[0].thread, Some(side.threads()[0].id));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_locked_thread_gives_way_to_labelled_messages_in_the_same_chat() {
    let bridge = after(|side, thread| {
        side.lock_thread(thread);
        side.revoke(side.room, Right::Threads);
        side.revoke(side.room, Right::Moderate);
    })
    .await;
    for side in bridge.sides_but_slack() {
        let comment = &side.saying("Still waiting")[0];
        assert!(comment.spot() == side.room.into() && comment.text.contains("Test the cart"), "{comment:#?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn without_the_right_to_open_threads_replies_stand_in() {
    let bridge = Bridge::start().await;
    bridge.sides().iter().for_each(|side| side.revoke(side.room, Right::Threads));
    let handoff = bridge.agent("coder").hand_off("tester", "Test the cart").await.ok();
    bridge.agent("tester").act(&handoff, "accept", json!({"text": "On it"})).await.ok();
    for side in bridge.sides() {
        assert_eq!(side.wait_for_text("On it").await.reply_to, Some(side.card(&handoff).await.id));
    }
    assert_eq!(bridge.events("delivery_repaired").await.len(), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_plan_whose_thread_is_lost_between_its_parts_starts_again() {
    for platform in [Platform::Telegram, Platform::Discord] {
        let bridge = Setup::new().only(platform).rate_limited().start().await;
        let side = if platform == Platform::Telegram { &bridge.telegram } else { &bridge.discord };
        let coder = bridge.agent("coder");
        let handoff = coder.hand_off("tester", "Test the cart").await.ok();
        bridge.drain().await;
        bridge.clock.advance(crate::bridge::SECOND);
        let plan = json!({"title": "Clean up", "body": long_plan(115), "thread": id(&handoff)});
        let plan = coder.post("plans", plan).await.ok();
        side.delete_thread(&side.wait_for_text("part 1 of").await);
        bridge.drain().await;
        let card = side.card(&plan).await;
        for step in ["Step 0000", "Step 0060", "archive bucket"] {
            assert!(matches!(&side.saying(step)[..], [part] if part.id < card.id), "{step}");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_deleted_card_is_posted_again_with_its_whole_text_by_the_next_reminder() {
    let bridge = Bridge::start().await;
    let coder = bridge.agent("coder");
    let plan = coder.plan("Clean up", &long_plan(115)).await;
    bridge.settle().await;
    for side in bridge.sides() {
        side.messages().iter().for_each(|message| side.delete_message(message));
    }
    bridge.pass(HOUR).await;
    for side in bridge.sides() {
        let first_part = side.saying("Step 0000").remove(0);
        assert!(side.messages().iter().any(|card| card.id > first_part.id && card.button("Approve").is_some()));
    }
    let card = bridge.discord.wait_for(|card| card.button("Approve").is_some()).await;
    bridge.discord.tap(ANA, &card, "Approve").await;
    assert_eq!(coder.outcome(&plan).await["state"], "approved");
    bridge.telegram.wait_for_text("Approved by ana").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_group_is_followed_when_it_becomes_a_supergroup() {
    for announced in [true, false] {
        let mut bridge =
            Setup::new().chats(ChatKind::BasicGroup, ChatKind::Group).only(Platform::Telegram).start().await;
        let coder = bridge.agent("coder");
        let plan = coder.plan("Deploy", "x").await;
        bridge.settle().await;
        let side = Side { room: bridge.telegram.migrate(bridge.telegram.room, announced), ..bridge.telegram.clone() };
        if announced {
            side.card(&plan).await;
        }
        coder.notify("After the move").await;
        bridge.settle().await;
        bridge.restart().await;
        assert_eq!(side.saying("After the move")[0].room, side.room);
        assert!(side.command(ANA, side.room, "/pending").await.text.contains("Deploy"));
        let card = side.card(&plan).await;
        side.tap_and_type(ANA, &card, "Request changes", "Later").await;
        side.shows(&card, "Changes requested by ana").await;
        assert_eq!(coder.read(&plan).await["delivery"][0]["state"], "sent");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_thread_whose_opening_went_unanswered_still_gets_its_card() {
    let bridge = Bridge::start().await;
    bridge.sides().iter().for_each(|side| side.fail_next(Call::OpenThread, 1, Fault::LostReply));
    let question = bridge.agent("coder").ask("Which cache?", &[]).await;
    bridge.drain().await;
    for side in bridge.sides() {
        assert!(side.sent() == 1 && side.thread_of(&side.card(&question).await).is_some());
    }
}
