//! From an empty home to the first approval.

use std::os::unix::fs::PermissionsExt;

use crate::bridge::{ANA, Bridge, Ran, Setup, Side};
use crate::fakes::{ChatKind, Platform};
use crate::link::Linking;

const CONFIG: &str = ".config/crewline/crewline.toml";

fn empty_home() -> Bridge {
    let home = Setup::new().sqlite().binary().prepare();
    for file in ["crewline.toml", "telegram.token", "discord.token"] {
        std::fs::remove_file(home.path(file)).unwrap();
    }
    home
}

async fn init(home: &Bridge, side: &Side, arguments: &str, token: &str) -> Ran {
    let ran = home.run_with_input(&format!("init --token-file - --api-url {} {arguments}", side.url()), token).await;
    assert!(!format!("{ran:?}").contains("CANARY"), "{ran:?}");
    ran
}

/// On a port of its own, and with the state where the harness looks for it.
async fn serve(home: &mut Bridge) {
    home.write(CONFIG, &home.read(CONFIG).replace("# listen = \"127.0.0.1:7433\"", "listen = \"127.0.0.1:0\""));
    std::os::unix::fs::symlink(".local/state/crewline", home.path("state")).unwrap();
    home.resume().await;
    home.ready().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn init_serve_and_link_lead_to_an_approval_without_any_id() {
    for platform in Platform::ALL {
        let mut home = empty_home();
        let side = home.sides().into_iter().find(|side| side.platform() == platform).unwrap();
        let second_token = if side.is_slack() { crate::fakes::SLACK_APP_TOKEN } else { "" };
        init(&home, &side, "--person 'Ana B.' --team shop", &format!("\u{feff}{}\r\n{second_token}", side.token()))
            .await
            .exits(0);
        let token_file = home.path(&format!(".local/state/crewline/{}.token", side.name()));
        assert_eq!(token_file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        assert!(home.read(CONFIG).contains("quiet_hours = \"22:00-06:00\"") && !home.read(CONFIG).contains("CANARY"));
        serve(&mut home).await;

        let linking = Linking::start(&home, "").await;
        let code = &linking.code;
        if platform == Platform::Telegram {
            assert!(linking.shown.contains(&format!("https://t.me/crewline_bot?start={code}")), "{}", linking.shown);
            side.command(ANA, side.add_chat(ChatKind::Direct(ANA)), &format!("/start {code}")).await;
        } else {
            let first_step =
                if side.is_slack() { "/invite @crewline_bot" } else { "oauth2/authorize?client_id=4242&scope=bot" };
            assert!(linking.shown.contains(first_step), "{}", linking.shown);
            side.command(ANA, side.room, &format!("/link {code}")).await;
        }
        assert!(linking.end().await.exits(0).starts_with("Linked Ana B.'s account and a chat for team shop"));

        let gate = home.spawn("plan --as demo --title 'Say hello' --body 'Prints one line.'");
        side.tap(ANA, &side.wait_for_text("Say hello").await, "Approve").await;
        Ran::of(gate).await.exits(0);
        assert!(home.run("doctor").await.exits(0).ends_with("All is well."));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_second_platform_is_added_to_a_running_bridge_and_nothing_is_overwritten() {
    let mut home = empty_home();
    let [telegram, discord, _] = home.sides();
    let mut from_variable = home.command(&["init", "--api-url", &telegram.url()]);
    Ran::of(from_variable.env("TELEGRAM_BOT_TOKEN", telegram.token()).spawn().unwrap()).await.exits(0);
    serve(&mut home).await;
    let first = home.read(CONFIG);
    assert!(first.contains("[people.owner]") && first.contains("[teams.default]"), "{first}");

    let again = init(&home, &telegram, "", "1:another").await;
    assert!(again.exits(2).is_empty() && again.stderr.contains("left alone"), "{again:?}");
    init(&home, &discord, "--person ben", discord.token()).await.exits(2);
    assert_eq!(home.read(CONFIG), first);

    let added = init(&home, &discord, "discord", discord.token()).await;
    assert!(added.stderr.contains("The running bridge has taken it up"), "{added:?}");
    discord.connected().await;
    let both = home.read(CONFIG);
    let mut lines = both.lines();
    assert!(first.lines().all(|old| lines.any(|new| new == old)), "{both}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_token_that_does_not_check_out_leaves_no_file() {
    let home = empty_home();
    let [telegram, discord, _] = home.sides();
    for (side, arguments, token, code, cause) in [
        (&telegram, "", "4242:CANARY-mistyped", 2, "Telegram refused that token"),
        (&discord, "", "NDI0Mg.CANARY.mistyped", 2, "Discord refused that token"),
        (&discord, "discord", telegram.token(), 2, "That is a Telegram token"),
        (&telegram, "", "my CANARY password", 2, "not a bot token"),
        (&telegram, "", "", 2, "not a bot token"),
    ] {
        let ran = init(&home, side, arguments, token).await;
        assert!(ran.exits(code).is_empty() && ran.stderr.contains(cause), "{ran:?}");
    }
    telegram.down().await;
    let ran = init(&home, &telegram, "", telegram.token()).await;
    assert!(ran.exits(1).is_empty() && ran.stderr.contains("can't be reached"), "{ran:?}");
    assert!(home.run("init").await.stderr.contains("There is no bot token"));
    assert!(home.run("link").await.stderr.contains("Run `crewline init`"));
    assert!(!home.path(".config").exists() && !home.path(".local").exists());
}

#[tokio::test(flavor = "multi_thread")]
async fn another_bots_stored_token_is_kept() {
    let home = empty_home();
    home.write(".local/state/crewline/telegram.token", "1:earlier\n");
    init(&home, &home.telegram, "", home.telegram.token()).await.exits(2);
    assert_eq!(home.read(".local/state/crewline/telegram.token"), "1:earlier\n");
    assert!(!home.path(CONFIG).exists());
}

#[tokio::test(flavor = "multi_thread")]
async fn someone_who_began_without_a_config_keeps_the_built_in_names() {
    for (has_run, person) in [(false, "[people.ana]"), (true, "[people.owner]")] {
        let home = empty_home();
        if has_run {
            home.write(".local/state/crewline/admin.token", "");
        }
        let mut command = home.command(&["init", "--api-url", &home.discord.url()]);
        Ran::of(command.env("USER", "ana").env("DISCORD_BOT_TOKEN", home.discord.token()).spawn().unwrap())
            .await
            .exits(0);
        assert!(home.read(CONFIG).contains(person), "{}", home.read(CONFIG));
    }
}
