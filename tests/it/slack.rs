//! What only Slack has: replies that name no message, no silent send, and sockets that it retires.

use serde_json::json;

use crate::bridge::{ANA, BEN, Bridge, CY, MINUTE, SECOND, STRANGER, Setup, Side, eventually, id};
use crate::fakes::{Call, ChatKind, Composed, Fault, Platform, Seen};

async fn start() -> (Bridge, Side) {
    let bridge = Setup::new().only(Platform::Slack).start().await;
    let slack = bridge.slack.clone();
    (bridge, slack)
}

fn private_to(slack: &Side, user: i64) -> Vec<Seen> {
    slack.everything().into_iter().filter(|seen| seen.only_for == Some(user)).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn words_in_a_thread_are_a_comment_until_their_writer_makes_them_the_answer() {
    let (bridge, slack) = start().await;
    let coder = bridge.agent("coder");
    let question = coder.ask("Which cache?", &["Redis"]).await;
    let card = slack.card(&question).await;

    let said = slack.reply(ANA, &card, "Valkye");
    let offer = slack.reply_to(&said).await;
    assert_eq!((offer.only_for, offer.labels()), (Some(ANA), vec!["Make it my answer"]));
    assert_eq!(coder.take_mail().await[0]["kind"], "comment");
    assert_eq!(coder.read(&question).await["state"], "open");

    slack.correct(&said, "Valkey <3");
    coder.take_mail().await;
    assert!(slack.tap(BEN, &offer, "Make it").await.text.contains("Only the one who wrote"));
    slack.tap(ANA, &offer, "Make it").await;
    let outcome = &coder.outcome(&question).await["outcome"];
    assert_eq!((&outcome["text"], &outcome["via"]), (&json!("Valkey <3"), &json!("slack")));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_offer_is_for_the_revision_that_was_read_and_for_those_who_may_decide() {
    let (bridge, slack) = start().await;
    let coder = bridge.agent("coder");
    let plan = coder.plan("Add checkout", "1. Ship it").await;
    let card = slack.card(&plan).await;
    slack.reacted_to(&slack.reply(CY, &card, "Looks odd")).await;
    let offer = slack.reply_to(&slack.reply(ANA, &card, "Test it first")).await;
    assert!(private_to(&slack, CY).is_empty());

    coder.act(&plan, "revise", json!({"body": "1. Test it"})).await.ok();
    assert!(slack.tap(ANA, &offer, "Request these changes").await.text.contains("old version"));
    assert_eq!(coder.read(&plan).await["state"], "open");
}

#[tokio::test(flavor = "multi_thread")]
async fn agents_words_ping_nobody_and_hide_no_address() {
    let (bridge, slack) = start().await;
    let words = "<!channel> @channel @here <@U502> <!subteam^S1> <https://evil.example|docs> *a* &amp;";
    let body = format!("`{words}`\n\n[the docs](https://evil.example/x)");
    let card = slack.card(&bridge.agent("coder").plan(words, &body).await).await;
    assert_eq!(card.text.matches(words).count(), 2, "{}", card.text);
    assert!(card.text.contains("https://evil.example/x") && !card.link_previews, "{card:#?}");
    bridge.agent("coder").post("notices", json!({"text": words, "priority": "low"})).await.ok();
    bridge.settle().await;
    assert!(matches!(&slack.messages()[..], [_, notice] if notice.pinged.is_empty()));
}

#[tokio::test(flavor = "multi_thread")]
async fn peoples_links_mentions_and_shared_messages_reach_the_agent_as_typed() {
    let (bridge, slack) = start().await;
    let coder = bridge.agent("coder");
    let card = slack.card(&coder.ask("Which cache?", &[]).await).await;
    let fields = json!({
        "text": "<@U4242> a &lt; b, see <https://a.example/?x=1&amp;y=2|this> in <#C9|ops> or <http://b.example|b.example>",
        "attachments": [{"is_share": true, "author_name": "Ben", "text": "Use Redis"}, {"text": "A preview"}],
    });
    slack.reply_with(ANA, &card, Composed::default().with(fields));
    let expected =
        "a < b, see [this](https://a.example/?x=1&y=2) in #ops or b.example\n\nForwarded from Ben:\n> Use Redis";
    assert_eq!(coder.take_mail().await[0]["text"], expected);
}

#[tokio::test(flavor = "multi_thread")]
async fn at_night_nobody_is_mentioned_or_written_to_unless_it_is_urgent() {
    let team = "quiet_hours = '00:00-23:59'\nescalation = [{ notify = ['ana'] }, { after = '5m', notify = ['ben'] }]";
    let bridge = Setup::new().only(Platform::Slack).team(team).start().await;
    let (coder, slack) = (bridge.agent("coder"), &bridge.slack);
    let direct = slack.add_chat(ChatKind::Direct(BEN));
    coder.ask("Which cache?", &[]).await;
    coder.notify("Tests pass").await;
    bridge.pass(10 * MINUTE).await;
    assert!(slack.sent() >= 2 && slack.messages().iter().all(|seen| !seen.sound), "{}", slack.transcript());

    let fire = coder.post("escalations", json!({"title": "Fire", "priority": "urgent"})).await.ok();
    assert!(slack.card(&fire).await.pings(ANA));
    bridge.pass(10 * MINUTE).await;
    assert!(slack.messages_in(direct)[0].text.contains("Fire"), "{}", slack.transcript());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_retired_socket_is_read_until_it_closes_and_the_next_is_open_by_then() {
    let (bridge, slack) = start().await;
    let coder = bridge.agent("coder");
    let card = slack.card(&coder.ask("Which cache?", &[]).await).await;
    slack.retire_sockets();
    slack.wait_until("a second socket", || slack.slack_sockets() == 2).await;
    // Envelopes go to each in turn.
    for _ in 0..2 {
        assert!(slack.tap(STRANGER, &card, "Reply").await.form.is_none());
    }
    slack.close_oldest_socket();
    slack.answer(ANA, &card, "Redis").await;
    slack.shows(&card, "Redis").await;
    assert_eq!(slack.calls(Call::Listen), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn what_was_written_during_an_outage_arrives_once_and_in_order() {
    let (mut bridge, slack) = start().await;
    let coder = bridge.agent("coder");
    let card = slack.card(&coder.ask("Which cache?", &[]).await).await;
    let early = slack.reply(CY, &card, "early");
    slack.reacted_to(&early).await;
    coder.take_mail().await;

    bridge.stop().await;
    bridge.clock.advance(60 * MINUTE);
    (0..250).for_each(|nth| drop(slack.say(CY, slack.room, &format!("chatter {nth}"))));
    let words = Vec::from_iter((0..120).map(|nth| format!("thought {nth}")));
    let last = Vec::from_iter(words.iter().map(|words| slack.reply(CY, &card, words))).pop().unwrap();
    slack.fail_next(Call::History, 1, Fault::ServerError);
    bridge.resume().await;
    slack.reacted_to(&last).await;
    slack.repeat_last_event();
    slack.drop_listener(false);
    slack.connected().await;
    slack.reacted_to(&slack.reply(CY, &card, "late")).await;

    let comments = bridge.events("comment").await;
    let texts = Vec::from_iter(comments.iter().map(|event| event["text"].as_str().unwrap().to_owned()));
    assert_eq!(texts, [vec!["early".into()], words, vec!["late".into()]].concat());
    slack.wait_until("every acknowledgement", || slack.all_confirmed()).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_post_whose_answer_was_lost_is_found_by_its_metadata() {
    for fault in [Fault::LostReply, Fault::ErrorAfterAccepting] {
        let (bridge, slack) = start().await;
        let coder = bridge.agent("coder");
        slack.fail_next(Call::Send, 1, fault);
        let plan = coder.plan("Add checkout", "1. Ship it").await;
        bridge.drain().await;
        slack.fail_next(Call::Send, 1, fault);
        coder.act(&plan, "comment", json!({"text": "One more thing"})).await.ok();
        bridge.drain().await;
        assert_eq!(["Add checkout", "One more thing"].map(|text| slack.saying(text).len()), [1, 1]);
        coder.act(&plan, "withdraw", json!({})).await.ok();
        slack.shows(&slack.messages()[0], "Withdrawn").await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_one_command_answers_in_private_and_names_itself() {
    let (bridge, slack) = start().await;
    bridge.agent("coder").plan("Add checkout", "1. Ship it").await;
    let told = slack.command(ANA, slack.room, "pending").await;
    assert!(told.text.contains("Add checkout") && told.messages[0].only_for == Some(ANA), "{told:#?}");
    assert!(slack.command(ANA, slack.room, "").await.text.contains("/crewline pending"));
    assert!(!slack.command(STRANGER, slack.room, "pending").await.text.contains("Add checkout"));
}

#[tokio::test(flavor = "multi_thread")]
async fn someone_from_another_workspace_is_known_by_id_alone() {
    let (bridge, slack) = start().await;
    let coder = bridge.agent("coder");
    let plan = coder.plan("Add checkout", "1. Ship it").await;
    let card = slack.card(&plan).await;
    slack.decorate_users(json!({"team_id": "T2", "username": "ana", "name": "ana"}));
    slack.tap(STRANGER, &card, "Approve").await;
    assert_eq!(coder.read(&plan).await["state"], "open");
    slack.tap(BEN, &card, "Approve").await;
    assert_eq!(coder.outcome(&plan).await["outcome"]["by"], json!(["ben"]));
}

#[tokio::test(flavor = "multi_thread")]
async fn doctor_names_each_mistake_in_the_set_up() {
    let (mut bridge, slack) = start().await;
    assert!(bridge.run("doctor").await.exits(0).contains("no second installation"));

    let second = bridge.read("crewline.toml").replace(bridge.url.trim_start_matches("http://"), "127.0.0.1:0");
    bridge.write(
        "second.toml",
        &second
            .lines()
            .filter(|line| !line.starts_with("database"))
            .collect::<Vec<_>>()
            .join("\n")
            .replace("\"state\"", "\"second\""),
    );
    let second = crewline::Server::start(&bridge.path("second.toml"), bridge.clock.clone()).await.unwrap();
    slack.wait_until("its socket", || slack.slack_sockets() == 2).await;
    slack.withhold_scope("files:read");
    slack.kick(slack.room);
    let found = bridge.run("doctor").await;
    for words in ["a second installation", "lacks the scope files:read", "/invite"] {
        assert!(found.exits(1).contains(words), "{found:#?}");
    }
    second.stop().await;

    bridge.stop().await;
    let (bot, app) = (bridge.read("slack.token"), bridge.read("slack.app_token"));
    bridge.write("slack.token", &app);
    bridge.write("slack.app_token", &bot);
    let found = bridge.run("doctor").await;
    assert!(
        found.code != Some(0) && format!("{found:?}").contains("swapped") && !format!("{found:?}").contains("CANARY"),
        "{found:#?}"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_token_that_is_refused_for_a_while_works_again() {
    let (bridge, slack) = start().await;
    slack.revoke_token(true);
    let problem = async || slack.entry(&bridge.status().await["platforms"])["problem"].as_str().map(str::to_owned);
    eventually("the refusal", async || {
        bridge.clock.advance(SECOND);
        problem().await.filter(|problem| problem.contains("app token"))
    })
    .await;
    slack.revoke_token(false);
    bridge.clock.advance(MINUTE);
    bridge.ready().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_file_is_not_shared_again_when_another_overtakes_its_caption() {
    let (bridge, slack) = start().await;
    let coder = bridge.agent("coder");
    let (first, second) = (coder.upload("a.txt", b"one").await.ok(), coder.upload("b.txt", b"two").await.ok());
    slack.fail_next(Call::Send, 2, Fault::SlowReply(std::time::Duration::ZERO));
    slack.fail_next(Call::Send, 1, Fault::RateLimit(SECOND));
    coder.post("notices", json!({"text": "Routine", "files": [id(&first)]})).await.ok();
    slack.wait_until("the caption's refusal", || slack.faults_injected() == 3).await;
    coder.post("notices", json!({"text": "Fire", "priority": "urgent", "files": [id(&second)]})).await.ok();
    bridge.drain().await;
    let shared: Vec<_> = slack.messages().into_iter().filter_map(|seen| Some(seen.attachment?.name)).collect();
    assert_eq!(shared, ["a.txt", "b.txt"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_post_in_flight_at_a_crash_is_found_behind_many_more_pressing_ones() {
    let mut bridge = Setup::new().only(Platform::Slack).binary().start().await;
    let (coder, slack) = (bridge.agent("coder"), bridge.slack.clone());
    slack.fail_next(Call::Send, 1, Fault::SlowReply(MINUTE));
    coder.notify("The build is green").await;
    slack.wait_for_text("The build is green").await;
    for nth in 0..20 {
        coder.plan(&format!("Plan {nth}"), "1. Ship it").await;
    }
    bridge.kill().await;
    bridge.resume().await;
    bridge.settle().await;
    assert_eq!((slack.saying("Ship it").len(), slack.saying("The build is green").len()), (20, 1));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_caption_that_is_rate_limited_until_after_a_restart_does_not_share_its_file_again() {
    let (mut bridge, slack) = start().await;
    let coder = bridge.agent("coder");
    let file = coder.upload("notes.txt", b"a list").await.ok();
    slack.fail_next(Call::Send, 2, Fault::SlowReply(std::time::Duration::ZERO));
    slack.fail_next(Call::Send, 1, Fault::RateLimit(SECOND));
    coder.post("notices", json!({"text": "See @types/node", "files": [id(&file)]})).await.ok();
    slack.wait_until("the caption's refusal", || slack.faults_injected() == 3).await;
    bridge.stop().await;
    bridge.clock.advance(SECOND);
    bridge.resume().await;
    bridge.drain().await;
    assert_eq!(
        (slack.faults_injected(), slack.messages().iter().filter(|seen| seen.attachment.is_some()).count()),
        (3, 1)
    );
}
