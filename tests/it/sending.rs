//! Whatever a reader sees in a person's message reaches the agent in words, and one thought arrives as one.

use serde_json::{Value, json};

use crate::bridge::{ANA, BEN, Bridge, PNG, SECOND, STRANGER, Setup, Side, eventually};
use crate::fakes::{ChatKind, Composed, Platform, Right};
use crate::link::Linking;

/// What the author of a plan is told of a reply to its card.
async fn heard(bridge: &Bridge, side: &Side, composed: Composed) -> Value {
    let coder = bridge.agent("coder");
    let card = side.card(&coder.plan("Add checkout", &rand::random::<u32>().to_string()).await).await;
    side.reply_with(ANA, &card, composed);
    one_mail(bridge).await
}

/// Lets the time for a sequel pass.
async fn one_mail(bridge: &Bridge) -> Value {
    let coder = bridge.agent("coder");
    let has_come = async || {
        let is_empty = coder.inbox().await.is_empty();
        bridge.clock.advance(if is_empty { SECOND / 100 } else { Default::default() });
        (!is_empty).then_some(())
    };
    eventually("mail", has_come).await;
    let mut mail = coder.take_mail().await;
    assert_eq!(mail.len(), 1, "{mail:#?}");
    mail.remove(0)
}

fn with(fields: Value) -> Composed {
    Composed::default().with(fields)
}

#[tokio::test(flavor = "multi_thread")]
async fn on_slack_a_link_to_another_service_and_a_deleted_file_are_words() {
    let bridge = Setup::new().only(Platform::Slack).start().await;
    let link = "https://docs.google.com/document/d/1/edit";
    let files = [
        json!({"id": "F9", "mode": "external", "name": "Q3 plan", "url_private": link}),
        json!({"id": "F8", "mode": "tombstone"}),
    ];
    let mail = heard(
        &bridge,
        &bridge.slack,
        with(json!({"text": format!("See <{link}>"), "subtype": "file_share", "files": files})),
    )
    .await;
    assert_eq!(mail["text"], format!("See {link}\n\n[Q3 plan]({link})\n\n(a file that Slack no longer has)"));
    assert!(mail["files"].is_null());
}

#[tokio::test(flavor = "multi_thread")]
async fn on_slack_connect_a_screenshot_is_fetched_and_no_token_leaves_slack() {
    let bridge = Setup::new().only(Platform::Slack).start().await;
    let side = &bridge.slack;
    side.share_with_another_workspace();
    let mail = heard(&bridge, side, Composed::photo(PNG).saying("Like this")).await;
    assert_eq!((&mail["text"], &mail["files"][0]["name"]), (&json!("Like this"), &json!("image.png")));
    assert_eq!(bridge.agent("coder").download(&mail["files"][0]).await, PNG);

    let elsewhere = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("{}/files-pri/moved/away?to=http://{}/", side.url(), elsewhere.local_addr().unwrap());
    side.reply_with(
        ANA,
        &side.messages()[0],
        with(json!({"files": [{"id": "F7", "name": "a.png", "url_private": url}]})),
    );
    tokio::select! {
        _ = side.wait_for_text("not on Slack's servers") => {}
        _ = elsewhere.accept() => panic!("the redirect was followed"),
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn on_slack_mentions_are_names_and_a_forwarded_alert_is_whole() {
    for (has_scope, expected) in [(true, "Ask @ben or @Person 777"), (false, "Ask @ben or @U777")] {
        let mut bridge = Setup::new().only(Platform::Slack).prepare();
        if !has_scope {
            bridge.slack.withhold_scope("users:read");
        }
        bridge.launch().await;
        let mail =
            heard(&bridge, &bridge.slack, with(json!({"text": format!("Ask <@U{BEN}> or <@U{STRANGER}>")}))).await;
        assert_eq!(mail["text"], expected);
        bridge.run("doctor").await.exits(0);
    }
    let bridge = Setup::new().only(Platform::Slack).start().await;
    let blocks =
        json!([{"type": "header", "text": {"text": "Disk"}}, {"type": "section", "fields": [{"text": "1% &lt; 5%"}]}]);
    let alert =
        json!({"is_share": true, "author_name": "Grafana", "message_blocks": [{"message": {"blocks": blocks}}]});
    let mail = heard(&bridge, &bridge.slack, with(json!({"text": "Why?", "attachments": [alert]}))).await;
    assert_eq!(mail["text"], "Why?\n\nForwarded from Grafana:\n> Disk\n> 1% < 5%");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_command_arrives_as_it_was_typed() {
    let bridge = Setup::new().toml("[teams.shop.agents.coder]").start().await;
    for side in bridge.sides() {
        side.command(ANA, side.room, "/tell coder Fix Vec<String> &amp; <a|b>").await;
        assert_eq!(one_mail(&bridge).await["text"], "Fix Vec<String> &amp; <a|b>");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_slack_id_needs_no_digit_but_a_name_is_still_told_from_one() {
    for (written, code) in [("CHZLJBWCV", 0), ("c0123abcd", 0), ("general", 2), ("deployments", 2), ("GENERAL", 2)] {
        let bridge = Setup::new().team(&format!("chats = [{{ slack = '{written}' }}]")).prepare();
        let ran = bridge.run("check").await;
        assert_eq!((ran.code == Some(0), ran.stderr.contains("not a Slack id")), (code == 0, code != 0), "{ran:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn on_discord_tags_are_words_and_a_file_keeps_its_name() {
    let bridge = Setup::new().only(Platform::Discord).start().await;
    let side = &bridge.discord;
    let typed = format!(
        "<@&{}> ask <@7> and <@{BEN}> in <#{}> by <t:1799161200:R> with </status:12>",
        side.own_role(),
        side.room
    );
    let mentions =
        json!([{"id": "7", "username": "di_1", "global_name": "Di"}, {"id": BEN.to_string(), "username": "b_2"}]);
    let mail = heard(&bridge, side, with(json!({"content": typed, "mentions": mentions}))).await;
    let text = mail["text"].as_str().unwrap();
    assert!(
        text.starts_with("ask @Di and @ben in #group-") && text.ends_with("by 2027-01-05 15:00 UTC with /status"),
        "{text}"
    );

    // The bot may see channels that the writer doesn't, so outside their server it names none.
    let direct = side.add_chat(crate::fakes::ChatKind::Direct(ANA));
    let asked = bridge.agent("coder").post("escalations", json!({"title": "Where?", "priority": "urgent"})).await.ok();
    let card = side.wait_for(|seen| seen.room == direct && seen.text.contains("Where?")).await;
    side.reply(ANA, &card, &format!("In <#{}>", side.room));
    assert_eq!(bridge.agent("coder").outcome(&asked).await["outcome"]["text"], format!("In #{}", side.room));
    bridge.agent("coder").take_mail().await;

    let mail = heard(&bridge, side, Composed::file("Отчёт.pdf", b"%PDF")).await;
    assert_eq!(mail["files"][0]["name"], "Отчёт.pdf");
}

#[tokio::test(flavor = "multi_thread")]
async fn forwards_and_their_comment_are_one_message() {
    let bridge = Setup::new().without(Platform::Slack).team("open = true").start().await;
    let job = bridge.agent("coder").hand_off("tester", "Test the cart").await.ok();
    let (telegram, discord) = (&bridge.telegram, &bridge.discord);

    let topic = telegram.thread(&telegram.card(&job).await).await;
    telegram.say(ANA, topic, "Is this ours?");
    // The bridge has the comment by itself first, as it does from a real app.
    tokio::time::sleep(SECOND / 10).await;
    for text in ["It is down", "Still down"] {
        telegram.send(ANA, topic, with(json!({"forward_origin": {"sender_user_name": "Ops"}})).saying(text));
    }
    telegram.heard_all().await;
    let expected = "Is this ours?\n\nForwarded from Ops:\n\nIt is down\n\nForwarded from Ops:\n\nStill down";
    assert_eq!(one_mail(&bridge).await["text"], expected);

    let thread = discord.thread(&discord.card(&job).await).await;
    let alert = json!({"components": [{"type": 17, "components": [{"type": 10, "content": "It is down"}]}]});
    discord.send(ANA, thread, with(json!({"message_snapshots": [{"message": alert}]})));
    discord.say(ANA, thread, "Is this ours?");
    assert_eq!(one_mail(&bridge).await["text"], "Forwarded:\n\nIt is down\n\nIs this ours?");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_code_that_is_pasted_in_a_discord_thread_links_the_channel_above() {
    let bridge = Setup::new().only(Platform::Discord).start().await;
    for kind in [ChatKind::Forum, ChatKind::Group] {
        let room = bridge.discord.add_chat(kind);
        let (thread, linking) = (bridge.discord.start_thread(room, "Agents"), Linking::start(&bridge, "discord").await);
        bridge.discord.say(ANA, &thread, &format!("/link {}", linking.code));
        linking.end().await.exits(0);
        assert!(bridge.read("crewline.toml").contains(&format!("{{ discord = {room} }}")));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn discords_invitation_has_every_right_and_doctor_names_each_that_is_missing() {
    let bridge = Setup::new().only(Platform::Discord).start().await;
    let link = bridge.admin().post("/v1/links", json!({"team": "shop", "platform": "discord"})).await.ok();
    let rights: u64 = link["bot"]["url"].as_str().unwrap().rsplit('=').next().unwrap().parse().unwrap();
    assert_eq!(rights, [6, 10, 11, 15, 16, 34, 35, 38, 46].map(|bit| 1 << bit).into_iter().sum::<u64>());
    assert!(!bridge.run("doctor").await.exits(0).contains("lacks"));
    [Right::React, Right::Moderate, Right::Speak]
        .into_iter()
        .for_each(|it| bridge.discord.revoke(bridge.discord.room, it));
    let ran = bridge.run("doctor").await;
    for words in ["lacks Add Reactions", "finished threads can't be archived", "lacks Send Voice Messages"] {
        assert!(ran.exits(0).contains(words), "{ran:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn tokens_and_addresses_in_quotes_work() {
    let mut bridge = Setup::new().binary().prepare();
    bridge.edit_config("token_file = \"telegram.token\"\n", "");
    bridge.environment.push(("TELEGRAM_BOT_TOKEN", format!("\"{}\"", bridge.telegram.token())));
    bridge.write("discord.token", &format!("'{}'\r\n", bridge.discord.token()));
    bridge.launch().await;
    let quoted = [("CREWLINE_URL", bridge.url.clone()), ("CREWLINE_TOKEN", bridge.agent("coder").caller.token)];
    bridge.environment.extend(quoted.map(|(name, value)| (name, format!("\"{value}\""))));
    bridge.run("notify --as coder Shipped").await.exits(0);
    for side in bridge.sides() {
        side.wait_for_text("Shipped").await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn more_forwarded_files_than_one_message_takes_arrive_as_two() {
    let bridge = Setup::new().only(Platform::Telegram).start().await;
    let (coder, side) = (bridge.agent("coder"), &bridge.telegram);
    let topic = side.thread(&side.card(&coder.hand_off("tester", "Test the cart").await.ok()).await).await;
    for _ in 0..12 {
        side.send(ANA, topic, Composed::photo(PNG).with(json!({"forward_origin": {"sender_user_name": "Ops"}})));
    }
    side.heard_all().await;
    bridge.clock.advance(3 * SECOND);
    let mail = eventually("both", async || Some(coder.inbox().await).filter(|mail| mail.len() == 2)).await;
    assert_eq!([0, 1].map(|nth| mail[nth]["files"].as_array().unwrap().len()), [10, 2]);
}
