//! The habits that keep a chat short.

use serde_json::json;

use super::sessions::Session;
use super::{alone, lines, permission};
use crate::bridge::{ANA, BEN, Bridge, HOUR, MINUTE, SECOND, STRANGER, Setup};
use crate::fakes::{Call, ChatKind, Fault, Platform, Seen};
use crate::formats::long_plan;
use crate::hooks::{decision, open_card};

fn rings(messages: Vec<Seen>) -> Vec<Seen> {
    messages.into_iter().filter(|message| message.sound).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_sessions_ring_is_its_card_and_takes_the_place_of_the_silent_one() {
    for platform in Platform::ALL {
        let bridge = Setup::new().only(platform).team("approvers = ['ana']\nmembers = []").start().await;
        let (side, api) = (&bridge.sides()[platform as usize], Session { bridge: &bridge, project: "api" });
        let hook = api.asks_to_run("make test", "Run the tests").await;
        let silent = open_card(side, "make test").await;
        bridge.pass(30 * SECOND).await;
        let [ring] = side.saying("make test").try_into().unwrap();
        assert!(!silent.sound && ring.pings(ANA) && ring.text.contains("api-1") && !ring.text.contains("claude"));
        side.tap(ANA, &ring, "Allow").await;
        assert_eq!(decision(hook).await["behavior"], "allow");
        side.shows(&ring, "Allowed by ana · api-1").await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_silent_card_that_cannot_be_deleted_shrinks_to_a_line() {
    let bridge = alone().start().await;
    let (side, api) = (&bridge.telegram, Session { bridge: &bridge, project: "api" });
    let _hook = api.asks_to_run("make test", "Run the tests").await;
    let silent = open_card(side, "make test").await;
    side.fail_next(Call::Delete, 1, Fault::MarkupRefusal);
    bridge.pass(30 * SECOND).await;
    side.tap(ANA, &silent, "Deny").await;
    assert_eq!(lines(&side.shows(&silent, "Denied by ana").await), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_tap_ends_the_bundle_time_and_what_was_held_rings_with_its_buttons() {
    let bridge = alone().start().await;
    let side = &bridge.telegram;
    for command in ["make one", "make two", "make three"] {
        permission(&bridge, "coder", command).await;
    }
    bridge.pass(5 * SECOND).await;
    let [first] = rings(side.messages()).try_into().unwrap();
    side.tap(ANA, &first, "Allow").await;
    bridge.pass(10 * SECOND).await;
    let [_, held] = rings(side.messages()).try_into().unwrap();
    assert!(held.text.contains("make two") && held.text.contains("make three"), "{}", held.text);
    side.tap(ANA, &held, "2 · Allow").await;
    assert!(side.card(&permission(&bridge, "coder", "make four").await).await.sound);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_list_without_links_has_a_button_that_brings_each_card() {
    let bridge = alone().start().await;
    let (side, coder) = (&bridge.telegram, bridge.agent("coder"));
    coder.notify("Starting").await;
    let (_, question) = (coder.plan("Add checkout", "Now").await, coder.ask("Which cache?", &["Redis"]).await);
    bridge.pass(2 * MINUTE).await;
    let list = side.wait_for_text("2 more came in").await;
    assert!(side.tap(STRANGER, &list, "Open 2").await.alert);
    side.tap(ANA, &list, "Open 2").await;
    side.tap(ANA, &side.reply_to(&list).await, "Redis").await;
    assert_eq!(coder.outcome(&question).await["outcome"]["option"], "Redis");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_settled_card_shrinks_and_one_tap_shows_all_of_it() {
    let bridge = Bridge::start().await;
    let plan = bridge.agent("coder").plan("Add checkout", "1. Tables\n2. Page\n3. Tests\n4. Release").await;
    bridge.telegram.tap(ANA, &bridge.telegram.card(&plan).await, "Approve").await;
    for side in bridge.sides() {
        let short = side.shows(&side.card(&plan).await, "Approved by ana").await;
        assert_eq!((lines(&short), short.text.contains("on Telegram")), (4, !side.is_telegram()));
        side.tap(BEN, &short, "Show all").await;
        assert!(side.shows(&short, "4. Release").await.buttons.is_empty());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_long_file_to_be_written_is_one_message_with_the_file() {
    let bridge = Bridge::start().await;
    let content: String = (0..400).map(|line| format!("const N{line}: usize = {line};\n")).collect();
    let call = json!({"tool_name": "Write", "tool_input": {"file_path": "/home/ana/api/n.rs", "content": content}});
    let hook = Session { bridge: &bridge, project: "api" }.asks("permission-request.bash", call).await;
    let mut cards = Vec::new();
    for side in bridge.sides() {
        // On Slack a file has no caption, and goes just ahead.
        let own = Vec::from_iter(side.messages().into_iter().filter(|message| !message.text.starts_with('🖥')));
        assert_eq!(own.len(), 1 + usize::from(side.is_slack()));
        let file = String::from_utf8(own[0].attachment.clone().unwrap().content).unwrap();
        assert_eq!(file.matches("+const N").count(), 400);
        cards.push(open_card(&side, "n.rs").await);
    }
    bridge.telegram.tap(ANA, &cards[0], "Allow").await;
    assert_eq!(decision(hook).await["behavior"], "allow");
    for (side, card) in bridge.sides().iter().zip(&cards) {
        assert_eq!(side.shows(card, "Allowed by ana").await.attachment, card.attachment);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn on_slack_a_long_plans_buttons_are_in_the_channel_with_its_thread_under_them() {
    let bridge = Setup::new().only(Platform::Slack).start().await;
    let (side, coder) = (&bridge.slack, bridge.agent("coder"));
    let plan = coder.plan("Clean up", &long_plan(90)).await;
    let card = side.card(&plan).await;
    assert!(side.messages().len() > 2 && side.messages().iter().all(|message| message.thread.is_none()));
    coder.act(&plan, "comment", json!({"text": "Nothing is lost"})).await.ok();
    assert_eq!(side.wait_for_text("Nothing is lost").await.thread, Some(card.id));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_direct_chat_with_topics_has_one_for_each_session_and_none_for_a_question() {
    let mut bridge = alone().prepare();
    bridge.telegram.set_direct_topics(true);
    bridge.launch().await;
    let (side, mut hooks) = (&bridge.telegram, Vec::new());
    for project in ["api", "web"] {
        hooks.push(Session { bridge: &bridge, project }.asks_to_run(&format!("make {project}"), "Build it").await);
        let card = open_card(side, &format!("make {project}")).await;
        assert!(side.thread_of(&card).unwrap().name.contains(&format!("{project}-1")));
        let styles = ["Allow", "Deny"].map(|label| card.button(label).unwrap().style.clone().unwrap());
        assert_eq!(styles, ["success", "danger"]);
    }
    let question = side.card(&bridge.agent("coder").ask("Which cache?", &["Redis"]).await).await;
    assert_eq!((side.messages().len(), question.thread, question.labels()), (3, None, vec!["Redis", "Reply"]));

    let said = side.say(ANA, open_card(side, "make web").await.spot(), "Are you there?");
    let answer = side.reply_to(&said).await;
    assert!(answer.thread == said.thread && answer.text.contains("web-1"), "{answer:#?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_card_names_only_what_its_readers_do_not_know() {
    let lab = "[teams.lab]\nchats = [{ discord = $DISCORD }]\napprovers = ['ben']";
    let bridge = Setup::new().person(ANA, "timezone = 'Europe/Berlin'").toml(lab).start().await;
    let direct = bridge.telegram.add_chat(ChatKind::Direct(ANA));
    let asked = json!({"title": "Which cache?", "expires_in": "1h"});
    let question = bridge.agent("coder").post("escalations", asked).await.ok();
    let in_group = "⏳ Waiting for ana and ben · until 10:00 (America/Chicago)";
    assert_eq!(bridge.telegram.card(&question).await.text, format!("🙋 coder asks: Which cache?\n{in_group}"));
    assert!(bridge.discord.card(&question).await.text.starts_with("🙋 coder asks: Which cache? · shop\n"));
    let own = bridge.telegram.wait_for(|card| card.room == direct).await;
    assert_eq!(own.text, "🙋 coder asks: Which cache?\n⏳ Until 17:00");

    bridge.discord.command(BEN, bridge.discord.room, "/away 2h").await;
    bridge.telegram.wait_for_text("ben is away until Tue 5 Jan 11:00 (America/Chicago)").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_command_is_confirmed_once_and_spelled_as_its_platform_takes_it() {
    let rota = "[rotas.ops]\npeople = ['ana', 'ben']\nfrom = '2027-01-04 09:00'\nevery = '7d'";
    let bridge = Setup::new().team("escalation = [{ notify = ['ops'] }]").toml(rota).start().await;
    let (telegram, slack) = (&bridge.telegram, &bridge.slack);
    bridge.agent("coder").notify("Here").await;
    for (line, messages) in [("/ask coder Why?", 1), ("/pause", 1), ("/resume", 1), ("/away 2h", 1)] {
        bridge.settle().await;
        let before = telegram.sent();
        telegram.command(BEN, telegram.room, line).await;
        bridge.settle().await;
        assert_eq!(telegram.sent() - before, messages, "{line}");
    }
    bridge.pass(3 * HOUR).await;
    assert!(slack.command(ANA, slack.room, "/oncall ben 1d").await.text.contains("/crewline oncall off"));
    for (side, nearest) in [(telegram, "/pending"), (slack, "/crewline pending")] {
        let told = side.command(ANA, side.room, "/pendnig").await.text;
        assert!(told.contains(nearest) && told.lines().count() == 1, "{told}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn each_follow_up_to_an_emergency_reads_like_one_and_has_its_buttons() {
    let bridge = Setup::new().team("limits = { urgent_repeats = 1 }").start().await;
    bridge.agent("coder").post("escalations", json!({"title": "The site is down", "priority": "urgent"})).await.ok();
    bridge.pass(2 * HOUR).await;
    let follow_ups = bridge.telegram.saying("The site is down");
    assert!(
        follow_ups.len() > 2 && follow_ups.iter().all(|it| it.text.starts_with('🚨') && it.button("Reply").is_some())
    );
}
