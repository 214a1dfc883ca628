//! Whatever a person sends to the bot reaches the agent whole, or they are told why not.

use serde_json::{Value, json};

use crate::bridge::{ANA, BEN, Bridge, CY, HOUR, PNG, SECOND, STRANGER, Setup, Side};
use crate::fakes::{Author, BOT_ID, Call, ChatKind, Composed, Fault, Platform, Right, Seen};

pub async fn question(bridge: &Bridge, side: &Side) -> (Value, Seen) {
    let question = bridge.agent("coder").ask(&format!("Which one? {}", rand::random::<u32>()), &[]).await;
    let card = side.card(&question).await;
    bridge.settle().await;
    (question, card)
}

#[tokio::test(flavor = "multi_thread")]
async fn a_photo_with_a_caption_answers_with_the_words_and_the_largest_picture() {
    let bridge = Bridge::start().await;
    let coder = bridge.agent("coder");
    for side in bridge.sides() {
        let (question, card) = question(&bridge, &side).await;
        let sent = side.answer_with(CY, &card, Composed::photo(PNG).saying("Like this one")).await;
        let outcome = &coder.outcome(&question).await["outcome"];
        assert_eq!(
            (&outcome["text"], &outcome["files"][0]["media_type"]),
            (&json!("Like this one"), &json!("image/png"))
        );
        assert_eq!(coder.download(&outcome["files"][0]).await, PNG);
        assert_eq!(coder.take_mail().await[0]["files"], outcome["files"]);
        side.reacted_to(&sent).await;
        side.shows(&card, "With 1 file").await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_file_alone_is_an_answer_and_outlives_a_restart_during_its_download() {
    let mut bridge = Bridge::start().await;
    for side in bridge.sides() {
        let (question, card) = question(&bridge, &side).await;
        let faults = side.faults_injected();
        side.fail_next(Call::Download, 1, Fault::Stall);
        let said = side.reply_with(ANA, &card, Composed::file("../../prices.csv", b"a,b"));
        side.wait_until("the download", || side.faults_injected() > faults).await;
        bridge.restart().await;
        side.take_offer(&said).await;
        let outcome = &bridge.agent("coder").outcome(&question).await["outcome"];
        assert_eq!((&outcome["text"], &outcome["files"][0]["name"]), (&Value::Null, &json!("prices.csv")));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn words_that_follow_a_slow_file_stay_behind_it_and_nobody_else_waits() {
    let bridge = Bridge::start().await;
    let (coder, side) = (bridge.agent("coder"), &bridge.telegram);
    let card = side.card(&coder.plan("Ship", "Today").await).await;
    side.fail_next(Call::Download, 1, Fault::ServerError);
    side.reply_with(ANA, &card, Composed::photo(PNG).saying("First"));
    let second = side.reply(ANA, &card, "Second");
    let others = side.reply(BEN, &card, "From ben");
    side.reacted_to(&others).await;
    crate::bridge::eventually("the retry", async || {
        bridge.clock.advance(SECOND);
        side.current(&second).reactions.first().cloned()
    })
    .await;
    let texts: Vec<_> = coder.inbox().await.iter().map(|mail| mail["text"].clone()).collect();
    assert_eq!(texts, ["From ben", "First", "Second"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn discords_file_for_a_long_reply_is_the_answers_text() {
    let bridge = Bridge::start().await;
    let (question, card) = question(&bridge, &bridge.discord).await;
    let long = "A long line.\n".repeat(400);
    bridge.discord.reply_with(
        ANA,
        &card,
        Composed::file("message.txt", format!("\u{feff}{}", long.replace('\n', "\r\n")).as_bytes()),
    );
    let outcome = &bridge.agent("coder").outcome(&question).await["outcome"];
    assert_eq!((outcome["text"].as_str(), &outcome["files"]), (Some(long.trim_end()), &Value::Null));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_rich_message_arrives_as_markdown() {
    let bridge = Bridge::start().await;
    let (question, card) = question(&bridge, &bridge.telegram).await;
    let item = |value: u32, text: Value| json!({"label": format!("{value}."), "value": value, "blocks": [{"type": "paragraph", "text": text}]});
    let items = [item(1, json!("Back up")), item(2, json!(["Run ", {"type": "code", "text": "make"}]))];
    let blocks = json!([{"type": "list", "items": items}, {"type": "of_next_year", "text": "Then rest"}]);
    bridge.telegram.reply_with(
        ANA,
        &card,
        Composed::default().with(json!({"text": null, "rich_message": {"blocks": blocks}})),
    );
    assert_eq!(
        bridge.agent("coder").outcome(&question).await["outcome"]["text"],
        "1. Back up\n2. Run `make`\n\nThen rest"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn an_answer_that_the_app_split_is_one_answer_and_a_long_one_alone_goes_after_a_moment() {
    let bridge = Bridge::start().await;
    let (coder, side, first) = (bridge.agent("coder"), &bridge.telegram, "x".repeat(4094));
    let (split, card) = question(&bridge, side).await;
    side.reply(ANA, &card, &first);
    side.say(ANA, &card, "and the rest");
    assert_eq!(coder.outcome(&split).await["outcome"]["text"], format!("{first}\nand the rest"));

    let (whole, card) = question(&bridge, side).await;
    side.reply(ANA, &card, &first);
    side.heard_all().await;
    assert_eq!(coder.read(&whole).await["state"], "open");
    bridge.clock.advance(2 * SECOND);
    assert_eq!(coder.outcome(&whole).await["outcome"]["text"], first);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_album_is_one_answer() {
    let bridge = Bridge::start().await;
    let (question, card) = question(&bridge, &bridge.telegram).await;
    for caption in ["Before and after", "", ""] {
        bridge.telegram.reply_with(
            ANA,
            &card,
            Composed::photo(PNG).saying(caption).with(json!({"media_group_id": "7"})),
        );
    }
    bridge.telegram.heard_all().await;
    bridge.clock.advance(2 * SECOND);
    let outcome = &bridge.agent("coder").outcome(&question).await["outcome"];
    assert_eq!((outcome["text"].as_str(), outcome["files"].as_array().unwrap().len()), (Some("Before and after"), 3));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_edit_leaves_the_outcome_and_reaches_the_agent_once_as_a_correction() {
    let bridge = Bridge::start().await;
    let coder = bridge.agent("coder");
    for side in bridge.sides() {
        let (question, card) = question(&bridge, &side).await;
        let sent = side.answer(ANA, &card, "Fire at 1300").await;
        coder.outcome(&question).await;
        coder.take_mail().await;
        side.correct(&sent, "Fire at 1300");
        side.correct(&sent, "Fire at 1030");
        side.wait_for_text("already delivered").await;
        side.repeat_last_event();
        side.heard_all().await;
        let mail = coder.take_mail().await;
        assert!(mail.len() == 1 && mail[0]["text"].as_str().unwrap().ends_with("reads:\n\nFire at 1030"), "{mail:?}");
        assert_eq!(coder.read(&question).await["outcome"]["text"], "Fire at 1300");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_quoted_line_of_a_plan_comes_with_the_reply() {
    let bridge = Bridge::start().await;
    let coder = bridge.agent("coder");
    let card = bridge.telegram.card(&coder.plan("Clean up", "1. Back up\n2. Drop orders").await).await;
    let quote = json!({"quote": {"text": "2. Drop orders", "position": 40, "is_manual": true}});
    bridge.telegram.reply_with(ANA, &card, Composed::default().saying("Not this").with(quote));
    assert_eq!(coder.take_mail().await[0]["text"], "> 2. Drop orders\n\nNot this");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_field_that_cannot_be_parsed_costs_no_event() {
    let bridge = Bridge::start().await;
    let coder = bridge.agent("coder");
    for decoration in [json!({"asset": "a".repeat(32), "sku_id": null}), json!({"asset": "v3_abc", "sku_id": "1"})] {
        bridge.discord.decorate_users(json!({"avatar_decoration_data": decoration}));
        let plan = coder.plan("Ship", &decoration.to_string()).await;
        bridge.discord.tap(ANA, &bridge.discord.card(&plan).await, "Approve").await;
        assert_eq!(coder.read(&plan).await["state"], "approved");
    }
    for side in bridge.sides() {
        let (question, card) = question(&bridge, &side).await;
        let odd = json!({"date": "soon", "timestamp": 7, "entities": [{"type": 1}], "embeds": "none", "poll": 3, "sticker": []});
        side.answer_with(ANA, &card, Composed::default().saying("Redis").with(odd)).await;
        assert_eq!(coder.outcome(&question).await["outcome"]["text"], "Redis");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn what_cannot_be_passed_on_is_explained_and_the_question_stays_open() {
    let bridge = Bridge::start().await;
    for side in bridge.sides() {
        let (question, card) = question(&bridge, &side).await;
        let story = Composed::default().with(json!({"text": null, "story": {"id": 1}}));
        for (sent, why) in [
            (story, "can't read this message"),
            (Composed::file("dump.sql", &vec![b'x'; (20 << 20) + 1]), "dump.sql is over the limit of 20 MiB"),
            (Composed::file("empty.log", b""), "empty.log is empty"),
        ] {
            let told = side.reply_to(&side.reply_with(ANA, &card, sent)).await;
            assert!(told.text.contains("Not sent") && told.text.contains(why) && !told.sound, "{}", told.text);
        }
        assert_eq!(bridge.agent("coder").read(&question).await["state"], "open");
        let downloads = side.calls(Call::Download);
        side.reply_with(STRANGER, &card, Composed::photo(PNG).saying("Mine"));
        side.heard_all().await;
        assert_eq!(side.calls(Call::Download), downloads);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn words_in_the_direct_chat_answer_nothing_and_bring_what_waits() {
    let bridge = Bridge::start().await;
    let coder = bridge.agent("coder");
    for side in bridge.sides() {
        let direct = side.add_chat(ChatKind::Direct(CY));
        let (question, _) = question(&bridge, &side).await;
        let told = side.reply_to(&side.say(CY, direct, "Redis")).await;
        assert!(told.text.contains("Not sent to any agent") && told.text.contains("Which one?"), "{}", told.text);
        assert_eq!(coder.read(&question).await["state"], "open");

        let card = side.wait_for(|card| card.room == direct && card.button("Reply").is_some()).await;
        assert!(!card.sound || side.is_slack());
        side.answer(CY, &card, "Redis").await;
        assert_eq!(coder.outcome(&question).await["outcome"]["text"], "Redis");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reply_to_the_bot_is_answered_and_ordinary_talk_is_not() {
    let bridge = Bridge::start().await;
    bridge.discord.command(ANA, bridge.discord.room, "/pause").await;
    for side in bridge.sides() {
        let notice = side.wait_for_text("paused shop").await;
        side.say(ANA, side.room, "Lunch?");
        side.reply(STRANGER, &notice, "Who are you?");
        side.heard_all().await;
        let told = side.reply_to(&side.reply(ANA, &notice, "Roll it back")).await;
        assert!(told.text.contains(if side.is_slack() { "/crewline tell" } else { "/tell" }), "{}", told.text);
        bridge.settle().await;
        assert_eq!(
            side.everything().iter().filter(|seen| seen.author == Author::Bot && seen.reply_to.is_some()).count(),
            1
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn where_reactions_are_off_a_few_words_are_the_sign() {
    let bridge = Setup::new().chats(ChatKind::Group, ChatKind::Group).start().await;
    let plan = bridge.agent("coder").plan("Ship", "Today").await;
    for side in bridge.sides() {
        side.revoke(side.room, Right::React);
        let sent = side.reply(ANA, &side.card(&plan).await, "Yes, approved");
        assert_eq!(
            side.wait_for_text("👌 Passed on.").await.reply_to,
            if side.is_slack() { sent.thread } else { Some(sent.id) }
        );
    }
    assert_eq!(bridge.agent("coder").read(&plan).await["state"], "open");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_parts_of_an_answer_are_told_by_when_they_were_sent() {
    let mut bridge = Bridge::start().await;
    let (coder, side, first) = (bridge.agent("coder"), bridge.telegram.clone(), "x".repeat(4094));
    let (split, card) = question(&bridge, &side).await;
    side.reply(ANA, &card, &first);
    side.heard_all().await;
    bridge.stop().await;
    side.say(ANA, &card, "and the rest");
    bridge.clock.advance(60 * SECOND);
    side.reply(BEN, &card, &first);
    bridge.clock.advance(60 * SECOND);
    side.say(BEN, &card, "Lunch?");
    bridge.restart().await;
    assert_eq!(coder.outcome(&split).await["outcome"]["text"], format!("{first}\nand the rest"));
    side.heard_all().await;
    bridge.clock.advance(2 * SECOND);
    let mail =
        crate::bridge::eventually("ben's words", async || Some(coder.inbox().await).filter(|mail| mail.len() == 3))
            .await;
    assert_eq!((&mail[1]["text"], &mail[2]["text"]), (&json!(first), &json!("Lunch?")));
}

#[tokio::test(flavor = "multi_thread")]
async fn what_only_looks_like_a_command_or_cannot_be_one_is_not_lost() {
    let bridge = Bridge::start().await;
    let (coder, side) = (bridge.agent("coder"), &bridge.telegram);
    let (_, card) = question(&bridge, side).await;
    side.say(ANA, &card, "/tmp is full");
    assert_eq!(coder.take_mail().await[0]["text"], "/tmp is full");

    let italic = json!({"entities": [{"type": "italic", "offset": 16, "length": 4}]});
    let told = side.send(ANA, side.room, Composed::default().saying("/tell coder fix init.py").with(italic));
    assert_eq!(coder.take_mail().await[0]["text"], "fix __init__.py");
    side.correct(&told, "/tell coder fix main.py");
    side.wait_for_text("Send it again").await;
    let with_photo = side.send(ANA, side.room, Composed::photo(PNG).saying("/tell coder fix this"));
    assert!(side.reply_to(&with_photo).await.text.contains("takes no files"));
    assert!(coder.inbox().await.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn words_in_a_thread_that_the_bridge_has_forgotten_are_answered() {
    let mut bridge = Setup::new().server("retention = '1h'").start().await;
    let (asked, _) = question(&bridge, &bridge.telegram).await;
    bridge.agent("coder").act(&asked, "withdraw", json!({})).await.ok();
    bridge.pass(3 * HOUR).await;
    bridge.restart().await;
    for side in bridge.sides() {
        let thread = side.thread(&side.card(&asked).await).await;
        assert!(side.reply_to(&side.say(ANA, thread, "Redis")).await.text.contains("Not sent to any agent"));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_comment_that_no_agent_may_get_is_answered() {
    let mut bridge = Setup::new().toml("[teams.lab]\napprovers = ['cy']").team("members = []").start().await;
    let (plan, side) = (bridge.agent("coder").plan("Ship", "Today").await, bridge.telegram.clone());
    let card = side.card(&plan).await;
    assert!(side.reply_to(&side.reply(CY, &card, "Not today")).await.text.contains("not one of them"));
    assert!(side.reply_to(&side.reply(Author::Anonymous, &card, "Not today")).await.text.contains("anonymously"));
    assert!(bridge.agent("coder").inbox().await.is_empty());

    bridge.edit_config("[teams.shop]", "[teams.store]");
    bridge.restart().await;
    assert!(side.reply_to(&side.reply(ANA, &card, "Not today")).await.text.contains("Not sent"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_mistyped_command_and_a_reply_from_another_topic_are_answered() {
    let bridge = Bridge::start().await;
    let side = &bridge.telegram;
    assert!(side.command(ANA, side.room, "/tel coder stop").await.text.contains("/tell"));
    let quoting = json!({"external_reply": {"origin": {"type": "user", "sender_user": {"id": crate::fakes::BOT_ID}}}});
    let said = side.send(ANA, side.room, Composed::default().saying("Not this").with(quoting));
    assert!(side.reply_to(&said).await.text.contains("Not sent to any agent"));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_edit_of_words_that_were_left_as_a_comment_is_offered_again() {
    let bridge = Bridge::start().await;
    let (coder, side) = (bridge.agent("coder"), &bridge.telegram);
    coder.notify("Hello").await;
    let said = side.say(CY, side.add_chat(ChatKind::Direct(CY)), "Ship at 1300");
    let offer = side.reply_to(&said).await;
    side.tap(CY, &offer, "coder").await;
    assert_eq!(coder.take_mail().await[0]["text"], "Ship at 1300");
    side.correct(&said, "Ship at 1030");
    side.tap(CY, &side.wait_for(|again| again.id > offer.id && again.button("coder").is_some()).await, "coder").await;
    assert_eq!(coder.take_mail().await[0]["text"], "Ship at 1030");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_mention_of_the_bots_own_role_is_one_of_the_bot() {
    let bridge = Bridge::start().await;
    let side = &bridge.discord;
    side.say(ANA, side.room, "<@&77> lunch?");
    let said = side.say(ANA, side.room, &format!("{} stop the deploy", side.role_mention()));
    assert!(side.reply_to(&said).await.text.contains("Not sent to any agent"));
    assert_eq!(side.sent(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_answer_that_the_chat_refuses_comes_by_direct_message() {
    let bridge = Bridge::start().await;
    for side in bridge.sides() {
        let direct = side.add_chat(ChatKind::Direct(CY));
        let (_, card) = question(&bridge, &side).await;
        side.revoke(side.room, Right::Send);
        side.reply_with(CY, &card, Composed::file("empty.log", b""));
        let told = side.wait_for(|note| note.room == direct && note.text.contains("empty.log is empty")).await;
        assert!(told.text.contains("where I can't answer"), "{}", told.text);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn long_advice_that_comes_by_direct_message_is_whole() {
    let bridge = Setup::new().only(Platform::Slack).start().await;
    let side = &bridge.slack;
    let direct = side.add_chat(ChatKind::Direct(CY));
    side.revoke(side.room, Right::Send);
    side.send(CY, side.room, Composed::default().with(json!({"text": format!("<@U{BOT_ID}> stop the deploy")})));
    let told = side.wait_for(|note| note.room == direct && note.text.contains("/crewline tell")).await;
    assert!(told.text.contains("where I can't answer.)"), "{}", told.text);
}
