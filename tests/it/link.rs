//! `crewline link`, and the announcement of whatever a config adds.

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{Child, ChildStderr};

use crate::bridge::{ANA, BEN, Bridge, CY, MINUTE, Ran, STRANGER, Setup, Side};
use crate::fakes::{Author, ChatKind, Platform};

/// A `crewline link` that has shown its code.
pub struct Linking {
    pub code: String,
    pub shown: String,
    child: Child,
    stderr: BufReader<ChildStderr>,
}

impl Linking {
    pub async fn start(bridge: &Bridge, arguments: &str) -> Self {
        let mut child = bridge.spawn(&format!("link {arguments}"));
        let (mut stderr, mut shown) = (BufReader::new(child.stderr.take().unwrap()), String::new());
        while !shown.contains("Waiting") {
            assert_ne!(stderr.read_line(&mut shown).await.unwrap(), 0, "no code came:\n{shown}");
        }
        let command = shown
            .lines()
            .find(|line| ["/link", "/crewline link"].iter().any(|start| line.trim().starts_with(start)))
            .unwrap();
        Self { code: command.split_whitespace().last().unwrap().into(), shown, child, stderr }
    }

    pub async fn end(mut self) -> Ran {
        let mut ran = Ran::of(self.child).await;
        self.stderr.read_to_string(&mut ran.stderr).await.unwrap();
        ran
    }

    async fn used_by(self, side: &Side, user: i64, room: i64) -> Ran {
        side.command(user, room, &format!("/link {}", self.code)).await;
        self.end().await
    }
}

async fn code_for(bridge: &Bridge, side: &Side) -> String {
    let issued = bridge.admin().post("/v1/links", json!({"team": "shop", "platform": side.name()})).await.ok();
    issued["code"].as_str().unwrap().into()
}

async fn linked(bridge: &Bridge) -> Vec<Value> {
    bridge.events("linked").await.iter().map(|event| event["text"].clone()).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_linked_chat_gets_the_next_card_and_the_file_is_otherwise_as_it_was() {
    let bridge = Bridge::start().await;
    bridge.write("crewline.toml", &format!("\u{feff}# Ours\n{}", bridge.read("crewline.toml")).replace('\n', "\r\n"));
    for side in bridge.sides() {
        let (before, room) = (bridge.read("crewline.toml"), side.add_chat(ChatKind::Group));
        let linking = Linking::start(&bridge, side.name()).await;
        let told = side.command(STRANGER, room, &format!("/link {}", linking.code.to_uppercase())).await;
        assert!(told.text.contains("Code accepted"), "{told:?}");
        assert!(linking.end().await.exits(0).starts_with("Linked a chat for team shop"));
        assert_eq!(
            bridge.read("crewline.toml"),
            before.replace("}]", &format!("}}, {{ {} = {} }}]", side.name(), side.written_room(room)))
        );

        bridge.agent("coder").plan(&format!("Ship to {room}"), "Now").await;
        side.wait_for(|seen| seen.room == room && seen.text.contains("Ship to")).await;
        side.wait_for(|seen| seen.room == side.room && seen.text.contains(&format!("{room} now gets"))).await;
    }
    for kind in ["link_offered", "link_used", "linked"] {
        assert_eq!(bridge.events(kind).await.len(), 3, "{kind}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_telegram_topic_is_linked_as_such_and_a_discord_post_stands_for_its_forum() {
    let bridge = Bridge::start().await;
    for side in bridge.sides() {
        let room = side.add_chat(ChatKind::Forum);
        let thread = side.start_thread(room, "Agents");
        let linking = Linking::start(&bridge, side.name()).await;
        side.command(ANA, &thread, &format!("/link {}", linking.code)).await;
        linking.end().await.exits(0);
        let expected = match side.platform() {
            Platform::Telegram => format!("{{ telegram = {room}, topic = {} }}", thread.id),
            _ => format!("{{ {} = {} }}", side.name(), side.written_room(room)),
        };
        assert!(bridge.read("crewline.toml").contains(&expected), "{}", bridge.read("crewline.toml"));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_new_person_is_a_member_until_made_an_approver() {
    let bridge = Bridge::start().await;
    let plan = bridge.agent("coder").plan("Add checkout", "Soon").await;
    for (side, flag) in bridge.sides().into_iter().zip(["", "", "--approver"]) {
        let linking = Linking::start(&bridge, &format!("{} --person 'Dee Dee' {flag}", side.name())).await;
        linking.used_by(&side, STRANGER, side.room).await.exits(0);
        assert!(side.command(STRANGER, side.room, "/whoami").await.text.contains("You are Dee Dee"));
        side.tap(STRANGER, &side.wait_for_text("Add checkout").await, "Approve").await;
        assert_eq!(bridge.agent("coder").read(&plan).await["state"], if flag.is_empty() { "open" } else { "approved" });
    }
    let expected = [
        "Telegram account 777 now answers as Dee Dee.",
        "Discord account 777 now answers as Dee Dee.",
        "Slack account U777 now answers as Dee Dee.",
        "Dee Dee may now approve.",
    ];
    assert_eq!(linked(&bridge).await, expected);
}

#[tokio::test(flavor = "multi_thread")]
async fn replacing_an_account_takes_a_flag_and_rings_the_old_one_at_night() {
    let bridge = Setup::new().team("quiet_hours = '00:00-23:59'").start().await;
    for side in bridge.sides() {
        let direct = side.add_chat(ChatKind::Direct(ANA));
        let arguments = format!("{} --person ana", side.name());
        let refused = bridge.run(&format!("link {arguments}")).await;
        assert!(refused.exits(2).is_empty() && refused.stderr.contains("--replace"), "{refused:?}");

        let linking = Linking::start(&bridge, &format!("{arguments} --replace")).await;
        linking.used_by(&side, STRANGER, side.room).await.exits(0);
        let alert = format!(
            "{:?} account {} now answers as ana, in place of {}",
            side.platform(),
            side.written_user(STRANGER),
            side.written_user(ANA)
        )
        .replace('"', "");
        for room in [direct, side.room] {
            assert!(side.wait_for(|seen| seen.room == room && seen.text.contains(&alert)).await.sound);
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_edit_by_hand_can_not_hide_behind_a_restart_two_steps_or_a_new_chat() {
    let mut bridge = Bridge::start().await;
    let telegram = bridge.telegram.clone();
    let (direct, elsewhere) = (telegram.add_chat(ChatKind::Direct(ANA)), telegram.add_chat(ChatKind::Group));
    bridge.edit_config("telegram = 501\n", "# gone\n");
    bridge.run("reload").await.exits(0);
    telegram.wait_for(|seen| seen.room == direct && seen.text.contains("501 no longer answers as ana")).await;
    bridge.settle().await;
    bridge.stop().await;
    bridge.edit_config("# gone\n", "telegram = 777\n");
    bridge.edit_config(&telegram.room.to_string(), &elsewhere.to_string());
    bridge.resume().await;
    for room in [direct, telegram.room] {
        telegram.wait_for(|seen| seen.room == room && seen.text.contains("in place of 501")).await;
    }
    bridge.restart().await;
    assert_eq!(linked(&bridge).await.len(), 3, "an unchanged config announces nothing");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_code_works_once_on_its_own_platform_for_ten_minutes_and_is_not_stored() {
    let mut bridge = Setup::new().sqlite().start().await;
    let [telegram, discord, _] = bridge.sides();
    let code = code_for(&bridge, &telegram).await;
    let try_on = async |side: &Side, code: &str| side.command(CY, side.room, &format!("/link {code}")).await.text;
    assert!(try_on(&discord, &code).await.contains("wrong, used or out of date"));
    bridge.restart().await;
    assert!(try_on(&telegram, &code).await.contains("Code accepted"));
    assert!(try_on(&telegram, &code).await.contains("wrong, used or out of date"));

    let linking = Linking::start(&bridge, "telegram").await;
    let late = linking.code.clone();
    bridge.pass(10 * MINUTE).await;
    linking.end().await.exits(3);
    assert!(try_on(&telegram, &late).await.contains("wrong, used or out of date"));

    for file in std::fs::read_dir(bridge.path("state")).unwrap() {
        let content = String::from_utf8_lossy(&std::fs::read(file.unwrap().path()).unwrap()).into_owned();
        assert!(!content.contains(&code) && !content.contains(&code.replace('-', "")));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn five_wrong_codes_shut_out_that_account_alone() {
    let bridge = Bridge::start().await;
    for side in bridge.sides() {
        let right = format!("/link {}", code_for(&bridge, &side).await);
        for _ in 0..5 {
            assert!(
                side.command(STRANGER, side.room, "/link 2222-2222-2222").await.text.contains("That code is wrong")
            );
        }
        assert!(side.command(STRANGER, side.room, &right).await.text.contains("too many"));
        assert!(side.command(ANA, side.room, &right).await.text.contains("Code accepted"));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn only_the_admin_token_makes_or_watches_a_code() {
    let bridge = Bridge::start().await;
    let (agent, wanted) = (bridge.agent("coder").caller, json!({"team": "shop", "platform": "discord"}));
    agent.post("/v1/links", wanted.clone()).await.refused(403);
    let issued = bridge.admin().post("/v1/links", wanted).await.ok();
    agent.get(&format!("/v1/links/{}", issued["link"]["id"].as_str().unwrap())).await.refused(403);
    assert!(bridge.run("link").await.stderr.contains("`crewline link telegram` or"));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_anonymous_sender_or_someone_else_spends_the_code_and_links_nothing() {
    let bridge = Bridge::start().await;
    let (telegram, before) = (&bridge.telegram, bridge.read("crewline.toml"));
    for (author, reason) in [(Author::Anonymous, "anonymously"), (BEN.into(), "but ben sent it")] {
        let linking = Linking::start(&bridge, "telegram --person dee").await;
        let command = format!("/link {}", linking.code);
        telegram.say(author, telegram.room, &command);
        let ran = linking.end().await;
        assert!(ran.exits(1).is_empty() && ran.stderr.contains(reason), "{ran:?}");
        assert!(telegram.command(STRANGER, telegram.room, &command).await.text.contains("used"));
    }
    assert_eq!(bridge.read("crewline.toml"), before);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_ids_are_printed_when_asked_for_and_when_the_file_can_not_take_them() {
    let bridge = Bridge::start().await;
    let (discord, before) = (&bridge.discord, bridge.read("crewline.toml"));
    let room = discord.add_chat(ChatKind::Group);
    let expected =
        format!("[people.dee]\ndiscord = 777\n\n[teams.shop]\nmembers = [\"dee\"]\nchats = [{{ discord = {room} }}]");

    let linking = Linking::start(&bridge, "discord --chat --person dee --print").await;
    assert_eq!(linking.used_by(discord, STRANGER, room).await.exits(0), expected);
    assert_eq!(bridge.read("crewline.toml"), before);

    // The link would make a person of an agent that was declared while it waited.
    let linking = Linking::start(&bridge, "discord --chat --person dee").await;
    let edited = format!("{before}[teams.shop.agents.dee]\n");
    bridge.write("crewline.toml", &edited);
    let ran = linking.used_by(discord, STRANGER, room).await;
    assert_eq!(ran.exits(1), expected);
    assert!(ran.stderr.contains("would spoil the config"), "{ran:?}");
    assert_eq!(bridge.read("crewline.toml"), edited);
    assert!(linked(&bridge).await.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_config_behind_a_symbolic_link_keeps_the_link_and_its_mode() {
    use std::os::unix::fs::PermissionsExt;
    let bridge = Bridge::start().await;
    let (link, file) = (bridge.path("crewline.toml"), bridge.path("dotfiles.toml"));
    std::fs::rename(&link, &file).unwrap();
    std::os::unix::fs::symlink(&file, &link).unwrap();
    std::fs::set_permissions(&file, PermissionsExt::from_mode(0o640)).unwrap();
    let room = bridge.discord.add_chat(ChatKind::Group);
    Linking::start(&bridge, "discord").await.used_by(&bridge.discord, ANA, room).await.exits(0);
    assert!(link.is_symlink() && bridge.read("dotfiles.toml").contains(&room.to_string()));
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_lowered_quorum_is_announced() {
    let bridge = Setup::new().team("quorum = 2").start().await;
    bridge.edit_config("quorum = 2", "quorum = 1");
    bridge.reload().await.ok();
    for side in bridge.sides() {
        side.wait_for_text("A plan now needs only 1 approval.").await;
    }
}
