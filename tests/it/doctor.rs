//! `crewline doctor` finds each fault and names its fix.

use std::os::unix::fs::PermissionsExt;

use crate::bridge::{Bridge, Ran, Setup};
use crate::fakes::{Call, ChatKind, Right};

/// Each expected failure is a subject and words of its fix. There must be no others.
async fn finds(bridge: &Bridge, expected: &[(&str, &str)]) -> String {
    let ran = bridge.run("doctor").await;
    let report = ran.exits(i32::from(!expected.is_empty()));
    let failures: Vec<_> = report.lines().filter_map(|line| line.strip_prefix("FAIL  ")).collect();
    assert_eq!(failures.len(), expected.len(), "{report}");
    for (line, (subject, fix)) in failures.iter().zip(expected) {
        assert!(line.starts_with(subject) && line.contains(fix), "no {subject}: {fix} in\n{report}");
    }
    assert!(!format!("{ran:?}").contains("CANARY"), "{ran:?}");
    report.into()
}

#[tokio::test(flavor = "multi_thread")]
async fn before_the_first_start_it_makes_nothing_and_never_listens() {
    let bridge = Setup::new().prepare();
    assert!(finds(&bridge, &[]).await.contains("warn  Bridge: not running"));
    assert!(!bridge.path("state").exists());
    for side in bridge.sides() {
        // Only a socket's greeting tells of a second installation on Slack.
        assert_eq!((side.calls(Call::Listen), side.sent()), (usize::from(side.is_slack()), 0));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_running_bridge_keeps_its_connections() {
    let bridge = Bridge::start().await;
    let listens = || bridge.sides_but_slack().map(|side| side.calls(Call::Listen));
    let before = listens();
    assert!(finds(&bridge, &[]).await.ends_with("All is well."));
    assert_eq!(listens(), before);
    let json: serde_json::Value = serde_json::from_str(bridge.run("doctor --json").await.exits(0)).unwrap();
    assert_eq!((&json["ok"], &json["findings"][0]["verdict"]), (&true.into(), &"ok".into()));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_missing_right_is_named() {
    let bridge = Setup::new().prepare();
    let [telegram, discord, _] = bridge.sides();
    for (side, right, subject, fix) in [
        (&telegram, Right::Threads, "Telegram chat", "Manage Topics"),
        (&discord, Right::Threads, "Discord chat", "Create Public Threads"),
        (&discord, Right::Send, "Discord chat", "Send Messages"),
        (&discord, Right::Attach, "Discord chat", "Attach Files"),
        (&discord, Right::History, "Discord chat", "Read Message History"),
    ] {
        side.revoke(side.room, right);
        finds(&bridge, &[(subject, fix)]).await;
        side.grant(side.room, right);
    }
    bridge.sides().iter().for_each(|side| side.kick(side.room));
    finds(&bridge, &[("Telegram chat", "Add it again"), ("Discord chat", "Invite it"), ("Slack chat", "/invite")])
        .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_plain_telegram_group_is_checked_for_privacy_mode_muting_topics_and_a_move() {
    let bridge = Setup::new().chats(ChatKind::BasicGroup, ChatKind::Forum).prepare();
    let telegram = &bridge.telegram;
    assert!(finds(&bridge, &[]).await.contains("/setprivacy"));
    telegram.let_bot_read_everything(true);
    assert!(!finds(&bridge, &[]).await.contains("/setprivacy"));

    let supergroup = telegram.migrate(telegram.room, false);
    assert!(finds(&bridge, &[]).await.contains(&format!("became the supergroup {supergroup}")));
    telegram.revoke(supergroup, Right::Send);
    bridge.edit_config(&telegram.room.to_string(), &format!("{supergroup}, topic = 7"));
    finds(&bridge, &[("Telegram chat", "Allow Send Messages"), ("Telegram chat", "Turn Topics on")]).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_webhook_a_missing_intent_and_a_bad_token_are_found() {
    let bridge = Setup::new().prepare();
    bridge.telegram.set_webhook(Some("https://example.com/CANARY"));
    bridge.discord.let_bot_read_everything(false);
    finds(&bridge, &[("Telegram bot", "deleteWebhook"), ("Discord bot", "Message Content Intent")]).await;

    bridge.sides().iter().for_each(|side| side.revoke_token(true));
    finds(
        &bridge,
        &[("Telegram token", "@BotFather"), ("Discord token", "Developer Portal"), ("Slack token", "app's settings")],
    )
    .await;
    bridge.slack.revoke_token(false);

    bridge.telegram.down().await;
    std::fs::set_permissions(bridge.path("telegram.token"), PermissionsExt::from_mode(0o644)).unwrap();
    std::fs::remove_file(bridge.path("discord.token")).unwrap();
    let expected =
        [("Telegram token", "chmod"), ("Telegram token", "Check the network"), ("Discord token", "`token_file`")];
    finds(&bridge, &expected).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn what_only_the_running_bridge_knows_is_passed_on() {
    let bridge = Bridge::start().await;
    let discord = &bridge.discord;
    discord.revoke(discord.room, Right::Send);
    bridge.agent("coder").notify("Done").await;
    bridge.settle().await;
    discord.grant(discord.room, Right::Send);
    bridge.edit_config("approvers", "aprovers");
    bridge.reload().await.refused(422);
    finds(&bridge, &[("Config", "Did you mean `approvers`")]).await;
    bridge.edit_config("aprovers", "approvers");
    finds(&bridge, &[("Bridge", "crewline reload"), ("Bridge", "crewline retry")]).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn each_agent_must_be_startable_and_none_is_started() {
    let agents = r#"
        [teams.shop.agents]
        fine = { command = ["./fine.sh"] }
        idle = {}
        keyless = { url = "http://127.0.0.1:9/v1", key_env = "AGENT_KEY" }
        lost = { command = ["./fine.sh"], cwd = "nowhere" }
        plain = { command = ["./plain.sh"] }
        unknown = { runtime = "claude", program = "no-such-agent-cli" }
        [checkins.rounds]
        discover = "agents/*.agent.md"
        command = ["./{agent}.sh"]
    "#;
    let setup = Setup::new().toml(agents).file("fine.sh", "#!/bin/sh\ntouch started").file("plain.sh", "");
    let bridge = setup.file("agents/scout.agent.md", "Look around.").prepare();
    let expected = [
        ("Agent keyless", "AGENT_KEY is not set"),
        ("Agent lost", "`cwd`"),
        ("Agent plain", "chmod +x"),
        ("Agent unknown", "Install it"),
        ("Check-in rounds", "./scout.sh was not found"),
    ];
    assert!(finds(&bridge, &expected).await.contains("ok    Agent fine"));
    assert!(!bridge.path("started").exists());
    let with_key = Ran::of(bridge.command(&["doctor"]).env("AGENT_KEY", "CANARY-key").spawn().unwrap()).await;
    assert!(with_key.stdout.contains("ok    Agent keyless"), "{with_key:?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_database_that_can_not_be_used_is_found() {
    let bridge = Setup::new().sqlite().file("state/crewline.db", &"Not a database. ".repeat(300)).prepare();
    finds(&bridge, &[("Database", "crewline restore")]).await;
    bridge.telegram.down().await;
    let closed = bridge.telegram.url().replace("http://", "postgres://crew:CANARY-password@");
    bridge.edit_config("[server]", &format!("[server]\ndatabase = '{closed}/crew'"));
    finds(&bridge, &[("Database", "CREWLINE_DATABASE_URL"), ("Telegram token", "can't be reached")]).await;
}
