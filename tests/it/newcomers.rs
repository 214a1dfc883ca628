//! What someone meets in their first minutes with the command line.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::bridge::{ANA, Bridge, Ran, Setup};
use crate::fakes::{ChatKind, Right};
use crate::link::Linking;
use crate::web::person::{Person, captures};

#[tokio::test(flavor = "multi_thread")]
async fn the_demo_shows_a_team_at_work_and_leaves_nothing_behind() {
    let mut home = Setup::new().prepare();
    home.write("tmp/.keep", "");
    home.environment
        .extend([("TMPDIR", home.path("tmp").display().to_string()), ("CREWLINE_URL", "http://127.0.0.1:1".into())]);
    let mut demo = home.spawn("demo");
    let mut lines = BufReader::new(demo.stdout.take().unwrap()).lines();
    let mut hears = async |words: &str| loop {
        let line = lines.next_line().await.unwrap().expect("the demo ended");
        if line.contains(words) {
            break line;
        }
    };
    let link = hears("/login/").await;
    [home.url] = captures("(http://[^/]*)", &link).pop().unwrap();
    let you = Person::with_link(&home, &link).await;
    you.open("/threads").await.says("Test the cart");
    you.open("/checkins").await.says("morning");
    you.send(you.open("/").await.says("How long should a saved cart last?").form("Approve")).await;
    hears("ops hears: approved").await;

    kill(Pid::from_raw(demo.id().unwrap() as i32), Signal::SIGINT).unwrap();
    assert!(demo.wait().await.unwrap().success());
    assert_eq!(std::fs::read_dir(home.path("tmp")).unwrap().count(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_script_needs_no_name_in_an_open_team() {
    let bridge = Bridge::start().await;
    bridge.run("notify 'The build is done'").await.exits(0);
    bridge.run("ask submit 'Which cache?'").await.exits(0);
    let gate = bridge.spawn("plan --title 'Say hello' --body 'One line'");
    let card = bridge.telegram.wait_for_text("Say hello").await;
    bridge.telegram.tap(ANA, &card, "Approve").await;
    assert!(Ran::of(gate).await.code == Some(0) && card.text.contains("script"));

    let closed = Setup::new().toml("[teams.shop.agents.coder]").start().await;
    let refused = closed.run("notify 'The build is done'").await;
    assert!(refused.code == Some(2) && refused.stderr.contains("--as AGENT"), "{refused:?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn hooks_name_the_link_that_a_package_manager_keeps_and_an_old_claude_code_is_named() {
    let mut home = Setup::new().file("bin/claude", "#!/bin/sh\necho '2.1.99 (Claude Code)'\n").prepare();
    std::os::unix::fs::symlink(&home.program, home.path("bin/crewline")).unwrap();
    home.environment.push(("PATH", format!("{}:/usr/bin:/bin", home.path("bin").display())));
    home.program = "crewline".into();
    let ran = home.run("hook install claude").await;
    assert!(ran.code == Some(0) && ran.stderr.contains("Claude Code 2.1.99 is too old"), "{ran:?}");
    assert!(home.read(".claude/settings.json").contains(home.path("bin/crewline").to_str().unwrap()));
    home.write("bin/claude", "#!/bin/sh\necho '2.1.139 (Claude Code)'\n");
    assert!(!home.run("hook install claude").await.stderr.contains("too old"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_code_links_only_a_chat_that_takes_cards_and_may_be_pasted_on_discord() {
    let bridge = Bridge::start().await;
    let (discord, room) = (&bridge.discord, bridge.discord.add_chat(ChatKind::Group));
    let linking = Linking::start(&bridge, "discord").await;
    discord.revoke(room, Right::Send);
    let told = discord.command(ANA, room, &format!("/link {}", linking.code)).await;
    assert!(told.text.contains("Send Messages"), "{told:?}");

    assert_ne!(linking.end().await.code, Some(0));

    discord.grant(room, Right::Send);
    let linking = Linking::start(&bridge, "discord").await;
    let pasted = discord.say(ANA, room, &format!("/link {}", linking.code));
    assert!(discord.reply_to(&pasted).await.text.contains("Code accepted"));
    assert!(linking.end().await.exits(0).starts_with("Linked a chat"));
}
