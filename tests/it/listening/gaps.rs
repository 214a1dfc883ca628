//! What people write while the bridge can't hear them arrives afterwards, once, or they are told that it won't.

use std::time::Duration;

use serde_json::json;

use super::{in_time, recovers};
use crate::bridge::{ANA, BEN, Bridge, CY, HOUR, MINUTE, Setup, Side, eventually};
use crate::fakes::{Author, BOT_ID, Call, ChatKind, Composed, Fault, Platform, Right, Seen};

const DAY: Duration = Duration::from_secs(24 * 3600);
const WITH_HISTORY: [Platform; 2] = [Platform::Discord, Platform::Slack];
const MISSED: &str = "I may have missed messages";

fn side_of(bridge: &Bridge, platform: Platform) -> Side {
    bridge.sides().into_iter().find(|side| side.platform() == platform).unwrap()
}

async fn alone(platform: Platform) -> (Bridge, Side) {
    let bridge = Setup::new().only(platform).start().await;
    let side = side_of(&bridge, platform);
    (bridge, side)
}

/// Leaves no session to resume.
async fn cut_off(side: &Side) {
    side.down().await;
    side.drop_listener(false);
}

/// Waits until the agent has `count` pieces of mail from people, and returns their texts.
async fn words_for(bridge: &Bridge, agent: &str, count: usize) -> Vec<String> {
    eventually("people's words", async || {
        let mut mail = bridge.agent(agent).inbox().await;
        mail.retain(|mail| mail["kind"] == "comment" || mail["kind"] == "call");
        (mail.len() >= count).then(|| mail.iter().map(|mail| mail["text"].as_str().unwrap().to_owned()).collect())
    })
    .await
}

/// Returns once the chat's history has been read, since a new message waits for that.
async fn caught_up(bridge: &Bridge, side: &Side, card: &Seen) {
    side.reacted_to(&side.reply(CY, card, "Last")).await;
    bridge.settle().await;
}

async fn limitation(bridge: &Bridge, side: &Side) -> Option<String> {
    side.entry(&bridge.status().await["platforms"])["limitation"].as_str().map(Into::into)
}

fn mention(side: &Side, words: &str) -> Composed {
    match side.platform() {
        Platform::Telegram => Composed::default().saying(&format!("/help@crewline_bot {words}")),
        Platform::Discord => Composed::default().saying(&format!("<@{BOT_ID}> {words}")),
        Platform::Slack => Composed::default().with(json!({"text": format!("<@U{BOT_ID}> {words}")})),
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn words_about_a_notice_or_about_what_ends_during_an_outage_reach_the_agent() {
    let chats = [ChatKind::Group, ChatKind::Forum];
    for (platform, kind) in chats.map(|kind| (Platform::Discord, kind)).into_iter().chain([(Platform::Slack, chats[0])])
    {
        let bridge = Setup::new().chats(ChatKind::Forum, kind).start().await;
        let (coder, side) = (bridge.agent("coder"), side_of(&bridge, platform));
        bridge.agent("tester").notify("The tests pass").await;
        let plan = coder.plan("Drop the table", "Now").await;
        let question = coder.post("escalations", json!({"title": "Which cache?", "expires_in": "10m"})).await.ok();
        bridge.settle().await;

        cut_off(&side).await;
        side.reply(ANA, &side.wait_for_text("The tests pass").await, "Open the PR");
        let objection = side.reply(BEN, &side.card(&plan).await, "Don't, we need it");
        side.reply(ANA, &side.card(&question).await, "Redis");
        bridge.telegram.tap(ANA, &bridge.telegram.card(&plan).await, "Approve").await;
        bridge.clock.advance(HOUR);
        assert_eq!(coder.outcome(&question).await["state"], "expired");
        side.up();
        recovers(&bridge).await;

        assert!(words_for(&bridge, "tester", 1).await[0].contains("Open the PR"));
        assert_eq!(words_for(&bridge, "coder", 2).await, ["Don't, we need it", "Redis"]);
        bridge.drain().await;
        assert!(!side.current(&objection).reactions.is_empty());
        let late = Vec::from_iter(side.saying("Too late to count").into_iter().map(|note| note.text));
        assert!(late.len() == 2 && late[0].contains("approved") && late[1].contains("expired"), "{late:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn direct_chats_and_threads_that_ended_long_ago_are_read_too() {
    for platform in WITH_HISTORY {
        let (mut bridge, side) = alone(platform).await;
        let (coder, direct) = (bridge.agent("coder"), side.add_chat(ChatKind::Direct(ANA)));
        let question = coder.ask("Which cache?", &["Redis"]).await;
        let card = side.card(&question).await;
        let thread = side.thread(&card).await;
        side.tap(ANA, &card, "Redis").await;
        side.closed(&card).await;
        bridge.settle().await;
        bridge.clock.advance(40 * DAY);
        bridge.restart().await;
        (0..300).for_each(|nth| drop(side.say(Author::OtherBot, side.room, &format!("Build {nth} passed"))));

        bridge.stop().await;
        bridge.clock.advance(HOUR);
        side.say(ANA, thread, "Valkey after all");
        if platform == Platform::Discord {
            side.close_thread(thread);
        }
        let said = side.say(ANA, direct, "Are you there?");
        bridge.clock.advance(HOUR);
        bridge.restart().await;
        assert_eq!(words_for(&bridge, "coder", 1).await, ["Valkey after all"]);
        assert!(side.reply_to(&said).await.text.contains("Not sent to any agent"));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_edit_during_a_gap_arrives_once_as_a_correction() {
    for platform in WITH_HISTORY {
        let (mut bridge, side) = alone(platform).await;
        let mut said = Vec::new();
        for nth in 0..12 {
            let card = side.card(&bridge.agent("coder").ask(&format!("When is {nth}?"), &[]).await).await;
            let thread = side.thread(&card).await;
            bridge.settle().await;
            said.push(side.say(CY, thread, "At 1300"));
            side.reacted_to(&said[nth]).await;
        }
        bridge.agent("coder").take_mail().await;
        bridge.clock.advance(HOUR);
        bridge.restart().await;
        bridge.stop().await;
        for (nth, said) in said.iter().enumerate() {
            side.correct(said, &format!("At 10:{nth}"));
        }
        bridge.restart().await;
        in_time(&bridge, "every correction", async || side.saying("Edit passed on").len() == said.len()).await;

        bridge.restart().await;
        caught_up(&bridge, &side, &said[0]).await;
        let words = words_for(&bridge, "coder", 13).await;
        assert!(words.len() == 13 && words[..12].iter().all(|text| text.starts_with("Correction")), "{words:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_answer_that_was_both_written_and_edited_during_a_gap_is_the_answer() {
    let (mut bridge, side) = alone(Platform::Discord).await;
    let question = bridge.agent("coder").ask("Which cache?", &[]).await;
    let card = side.card(&question).await;
    bridge.stop().await;
    side.correct(&side.reply(ANA, &card, "Redsi"), "Redis");
    bridge.restart().await;
    assert_eq!(bridge.agent("coder").outcome(&question).await["outcome"]["text"], "Redis");
    caught_up(&bridge, &side, &card).await;
    assert_eq!(words_for(&bridge, "coder", 1).await, ["Last"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_gap_of_many_pages_is_read_in_order_although_the_bridge_stops_halfway() {
    for platform in WITH_HISTORY {
        let (mut bridge, side) = alone(platform).await;
        let card = side.card(&bridge.agent("coder").plan("Ship", "Today").await).await;
        bridge.stop().await;
        for words in ["First", "Second", "Third"] {
            side.reply(CY, &card, words);
            (0..400).for_each(|nth| drop(side.say(Author::OtherBot, side.room, &format!("Build {nth} passed"))));
            bridge.clock.advance(DAY);
        }
        side.fail_next(Call::History, 6, Fault::SlowReply(Duration::ZERO));
        side.fail_next(Call::History, 1000, Fault::Stall);
        bridge.restart().await;
        side.wait_until("the stall", || side.faults_injected() > 6).await;
        side.reply(CY, &card, "Fourth");
        bridge.stop().await;
        side.stop_faults();
        bridge.clock.advance(HOUR);
        bridge.restart().await;
        caught_up(&bridge, &side, &card).await;
        assert_eq!(words_for(&bridge, "coder", 5).await, ["First", "Second", "Third", "Fourth", "Last"]);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_restart_after_many_days_answers_nothing_again() {
    answers_nothing_again_after(8 * DAY).await;
    answers_nothing_again_after(40 * DAY).await;
}

async fn answers_nothing_again_after(absence: Duration) {
    let mut bridge = Setup::new().server("retention = '1d'").start().await;
    let coder = bridge.agent("coder");
    let (ended, open) = (coder.plan("Ended", "x").await, coder.plan("Open", "x").await);
    let directs = bridge.sides().map(|side| side.add_chat(ChatKind::Direct(ANA)));
    for (side, direct) in bridge.sides().into_iter().zip(directs) {
        side.reply_to(&side.send(ANA, side.room, mention(&side, "are you there?"))).await;
        side.reply_to(&side.say(ANA, direct, "Hello")).await;
        side.reacted_to(&side.reply(CY, &side.card(&ended).await, "Looks fine")).await;
    }
    coder.act(&ended, "withdraw", json!({})).await.ok();
    bridge.settle().await;
    let answers = |side: &Side| side.everything().iter().filter(|seen| seen.text.contains("Not sent")).count();
    let before = bridge.sides().map(|side| answers(&side));

    bridge.stop().await;
    bridge.clock.advance(absence);
    // Old records are swept before history is read.
    bridge.sides().iter().for_each(|side| side.fail_next(Call::History, 1000, Fault::Stall));
    bridge.restart().await;
    bridge.drain().await;
    assert_eq!(bridge.admin().get(&format!("/v1/requests/{}", crate::bridge::id(&ended))).await.status, 404);
    bridge.stop().await;
    bridge.sides().iter().for_each(|side| side.stop_faults());
    bridge.restart().await;
    for (side, direct) in bridge.sides().into_iter().zip(directs) {
        caught_up(&bridge, &side, &side.card(&open).await).await;
        side.reply_to(&side.say(ANA, direct, "Hello again")).await;
    }
    bridge.settle().await;
    assert_eq!(bridge.sides().map(|side| answers(&side)), before.map(|count| count + 1));
}

#[tokio::test(flavor = "multi_thread")]
async fn history_that_is_barred_is_reported_and_read_once_that_is_mended() {
    for (platform, cause) in [(Platform::Discord, "Read Message History"), (Platform::Slack, "channels:history")] {
        let (mut bridge, side) = alone(platform).await;
        let card = side.card(&bridge.agent("coder").plan("Ship", "Today").await).await;
        bridge.stop().await;
        side.reply(CY, &card, "Wait for me");
        side.revoke(side.room, Right::History);
        bridge.clock.advance(10 * MINUTE);
        bridge.restart().await;
        let note = side.wait_for_text(MISSED).await;
        assert!(note.text.contains("between Tue 5 Jan 09:00 and Tue 5 Jan 09:10"), "{}", note.text);
        assert!(note.text.contains(cause) && !note.sound, "{}", note.text);
        let status = bridge.run("status").await.stdout;
        assert!(status.contains("history of 1 chat can't be read") && status.contains(cause), "{status}");

        // New messages are heard and answered meanwhile.
        side.send(ANA, side.room, mention(&side, "hello?"));
        side.wait_for_text("Not sent to any agent").await;
        side.grant(side.room, Right::History);
        in_time(&bridge, "another try", async || limitation(&bridge, &side).await.is_none()).await;
        assert_eq!(words_for(&bridge, "coder", 1).await, ["Wait for me"]);
        assert_eq!(side.saying(MISSED).len(), 1);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn history_that_keeps_failing_is_reported_and_holds_up_no_new_message() {
    for platform in WITH_HISTORY {
        let (mut bridge, side) = alone(platform).await;
        let card = side.card(&bridge.agent("coder").plan("Ship", "Today").await).await;
        bridge.stop().await;
        side.reply(CY, &card, "Missed");
        side.fail_next(Call::History, usize::MAX, Fault::ServerError);
        bridge.restart().await;
        side.reply(CY, &card, "New");
        in_time(&bridge, "the note", async || side.saying(MISSED).iter().any(|note| note.room == side.room)).await;
        assert_eq!(words_for(&bridge, "coder", 1).await, ["New"]);
        assert!(limitation(&bridge, &side).await.is_some());
        assert!(side.calls(Call::History) < 200, "{} calls", side.calls(Call::History));

        side.stop_faults();
        bridge.clock.advance(10 * MINUTE);
        in_time(&bridge, "another try", async || limitation(&bridge, &side).await.is_none()).await;
        assert_eq!(words_for(&bridge, "coder", 2).await, ["New", "Missed"]);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_direct_chat_that_would_ring_is_told_after_quiet_hours() {
    let mut bridge = Setup::new().only(Platform::Slack).team("quiet_hours = '08:00-10:00'").start().await;
    let side = bridge.slack.clone();
    side.revoke(side.add_chat(ChatKind::Direct(ANA)), Right::History);
    bridge.restart().await;
    eventually("the refusal", async || limitation(&bridge, &side).await).await;
    bridge.settle().await;
    assert_eq!(side.sent(), 0);
    bridge.clock.advance(HOUR);
    in_time(&bridge, "the note", async || side.saying(MISSED).len() == 1).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn reading_stops_at_a_limit_and_says_so() {
    let (mut bridge, side) = alone(Platform::Discord).await;
    bridge.stop().await;
    (0..20_200).for_each(|_| drop(side.say(Author::OtherBot, side.room, "Passed")));
    bridge.restart().await;
    assert!(side.wait_for_text(MISSED).await.text.contains("more was written"));
    assert!(limitation(&bridge, &side).await.unwrap().contains("more was written"));
    assert!(side.calls(Call::History) <= 203, "{} calls", side.calls(Call::History));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_outage_of_the_discord_server_alone_is_a_gap() {
    let (bridge, side) = alone(Platform::Discord).await;
    let card = side.card(&bridge.agent("coder").plan("Ship", "Today").await).await;
    side.set_guild_down(true);
    side.reply(CY, &card, "Wait for me");
    side.set_guild_down(false);
    assert_eq!(words_for(&bridge, "coder", 1).await, ["Wait for me"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_gateway_that_is_out_of_reach_from_the_very_first_start_leaves_a_gap() {
    let mut bridge = Setup::new().only(Platform::Discord).prepare();
    let side = bridge.discord.clone();
    side.fail_next(Call::Listen, 1000, Fault::ServerError);
    bridge.resume().await;
    side.reply(CY, &side.card(&bridge.agent("coder").plan("Ship", "Today").await).await, "Wait for me");
    bridge.stop().await;
    side.stop_faults();
    bridge.clock.advance(HOUR);
    bridge.restart().await;
    assert_eq!(words_for(&bridge, "coder", 1).await, ["Wait for me"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_absence_that_outlasts_telegrams_day_is_reported() {
    let (mut bridge, side) = alone(Platform::Telegram).await;
    let direct = side.add_chat(ChatKind::Direct(ANA));
    side.reply_to(&side.say(ANA, direct, "Hello")).await;
    for (away, notes) in [(23 * HOUR, 0), (3 * DAY, 2)] {
        bridge.stop().await;
        bridge.clock.advance(away);
        bridge.restart().await;
        bridge.settle().await;
        assert_eq!((side.saying(MISSED).len(), limitation(&bridge, &side).await.is_some()), (notes, notes > 0));
    }
    let note = side.wait_for(|note| note.room == direct && note.text.contains(MISSED)).await;
    assert!(note.text.contains("between Wed 6 Jan 08:00 and Fri 8 Jan 08:00") && !note.sound, "{}", note.text);
}

mod replicas {
    use super::*;

    #[tokio::test(flavor = "multi_thread")]
    #[ignore = "needs PostgreSQL"]
    async fn the_next_holder_reads_what_the_last_one_missed() {
        let mut holder = Setup::new().postgres().prepare();
        let mut standby = holder.prepare_replica();
        holder.launch().await;
        standby.launch().await;
        let plan = holder.agent("coder").plan("Ship", "Today").await;
        let sides = WITH_HISTORY.map(|platform| side_of(&holder, platform));
        for side in &sides {
            let card = side.card(&plan).await;
            side.reacted_to(&side.reply(CY, &card, "Heard")).await;
            cut_off(side).await;
            side.reply(CY, &card, "Missed");
        }
        holder.stop().await;
        sides.iter().for_each(|side| side.up());
        in_time(&standby, "both", async || standby.agent("coder").inbox().await.len() >= 4).await;
        assert_eq!(words_for(&standby, "coder", 4).await, ["Heard", "Heard", "Missed", "Missed"]);
    }
}
