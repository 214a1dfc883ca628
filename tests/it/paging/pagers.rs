//! Who is paged, with what, and until when.

use serde_json::json;

use super::{emergency, on_call, rings};
use crate::bridge::{ANA, BEN, Bridge, CY, MINUTE, SECOND, STRANGER, Setup, eventually, id};
use crate::fakes::{Paged, Pager, Platform};

impl Bridge {
    /// Returns once that many pages sound, and nothing is left to send to a pager.
    pub(crate) async fn sounding(&self, count: usize) -> Vec<Paged> {
        let look = async || {
            let is_idle = self.status().await["pagers"].as_array().unwrap().iter().all(|pager| pager["pending"] == 0);
            Some(self.pagers.sounding()).filter(|pages| is_idle && pages.len() == count)
        };
        eventually(&format!("{count} pages to sound"), look).await
    }

    /// Taps Acknowledge on the pager, and lets time pass until the bridge has heard and no page sounds.
    pub(crate) async fn acknowledge(&self, pager: Pager) {
        let heard = self.events("acknowledged").await.len();
        self.pagers.acknowledge(self.pagers.sounding().iter().find(|page| page.pager == pager).unwrap());
        let has_heard = async || {
            self.clock.advance(if pager == Pager::Pushover { SECOND } else { std::time::Duration::ZERO });
            (self.events("acknowledged").await.len() > heard).then_some(())
        };
        eventually("the acknowledgement", has_heard).await;
        self.sounding(0).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn with_every_chat_down_it_pages_on_all_pagers_and_an_acknowledgement_on_either_stops_both() {
    for pager in [Pager::Ntfy, Pager::Pushover] {
        let setup = on_call().person(ANA, "page = ['./page.sh', 'twilio://AC1:s3cret@15550100']");
        let bridge = setup.file("page.sh", "#!/bin/sh\n{ echo \"$1\"; cat; } >> paged\n").start().await;
        for side in bridge.sides() {
            side.down().await;
        }
        let monitor = bridge.agent("monitor");
        let raised = emergency(&monitor, "The site is down").await;
        let (text, link) = (
            "🚨 shop: urgent escalation from monitor\nThe site is down",
            format!("https://crew.example.com/requests/{}", id(&raised)),
        );
        for page in bridge.sounding(2).await {
            assert_eq!((page.user, &*page.text, &page.link), (ANA, text, &link));
        }
        assert_eq!(bridge.read("paged"), format!("twilio://AC1:s3cret@15550100\n{text}\n{link}\n"));
        bridge.fire_deadlines_after(MINUTE).await;
        assert_eq!((bridge.pagers.pages().len(), &bridge.status().await["unreached"]), (2, &json!([])));

        bridge.pagers.post_as(ANA, "a guess");
        bridge.acknowledge(pager).await;
        let read = monitor.read(&raised).await;
        assert_eq!((&read["state"], &read["acknowledged_by"]), (&json!("acknowledged"), &json!("ana")));
        assert_eq!(bridge.events("acknowledged").await[0]["via"], format!("{pager:?}").to_lowercase());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn nothing_but_an_emergency_pages_and_a_pager_never_approves() {
    let bridge = on_call().only(Platform::Telegram).start().await;
    let coder = bridge.agent("coder");
    coder.plan("Add checkout", "1. Ship it").await;
    coder.ask("Which cache?", &[]).await;
    coder.notify("The suite is green").await;
    bridge.pass(30 * MINUTE).await;
    assert_eq!(bridge.pagers.calls(), 0);

    let plan = coder.post("plans", json!({"title": "Roll back", "body": "1. Now", "priority": "urgent"})).await.ok();
    assert_eq!(bridge.sounding(3).await.iter().filter(|page| page.user == BEN).count(), 1);
    bridge.acknowledge(Pager::Pushover).await;
    assert_eq!(coder.read(&plan).await["state"], "open");
    bridge.telegram.wait_for_text("has acknowledged coder's plan, which still waits: Roll back").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn repeats_page_ntfy_again_and_add_nothing_to_pushovers_own() {
    let bridge = on_call().only(Platform::Telegram).start().await;
    let raised = emergency(&bridge.agent("monitor"), "The site is down").await;
    bridge.pass(30 * MINUTE).await;
    let count = |user, pager| bridge.pagers.pages().iter().filter(|it| (it.user, it.pager) == (user, pager)).count();
    assert_eq!([count(ANA, Pager::Pushover), count(ANA, Pager::Ntfy), count(BEN, Pager::Ntfy)], [1, 3, 3]);
    bridge.sounding(3).await;

    bridge.telegram.tap(CY, &bridge.telegram.card(&raised).await, "Acknowledge").await;
    bridge.sounding(0).await;
    // The acknowledgement lapses, and the ladder goes on.
    bridge.pass(36 * MINUTE).await;
    assert_eq!(count(ANA, Pager::Pushover), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_outcome_stops_the_sirens_even_if_the_bridge_is_killed_before_it_could() {
    let mut bridge = on_call().only(Platform::Telegram).binary().start().await;
    let monitor = bridge.agent("monitor");
    let raised = emergency(&monitor, "The site is down").await;
    bridge.sounding(2).await;
    bridge.pagers.set_down(true);
    monitor.act(&raised, "withdraw", json!({})).await.ok();
    bridge.kill().await;
    bridge.telegram.expect_repeats();
    bridge.pagers.set_down(false);
    assert_eq!(bridge.pagers.sounding().len(), 2);
    bridge.resume().await;
    bridge.sounding(0).await;
    let log = bridge.read("serve.log");
    assert!([Pager::Ntfy, Pager::Pushover].iter().all(|pager| !log.contains(&pager.address(ANA))), "{log}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_page_whose_answer_was_lost_leaves_one_siren_which_can_be_acknowledged() {
    let bridge = Setup::new().only(Platform::Telegram).pager(ANA, Pager::Pushover).start().await;
    bridge.pagers.lose_next_answer();
    emergency(&bridge.agent("monitor"), "The site is down").await;
    bridge.drain().await;
    assert_eq!((bridge.pagers.pages().len(), bridge.pagers.sounding().len()), (2, 1));
    bridge.acknowledge(Pager::Pushover).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn without_a_public_address_the_link_leads_to_the_card_in_chat() {
    let bridge = Setup::new().only(Platform::Discord).pager(ANA, Pager::Ntfy).start().await;
    let raised = emergency(&bridge.agent("monitor"), "The site is down").await;
    let (card, link) = (bridge.discord.card(&raised).await, bridge.sounding(1).await.remove(0).link);
    assert!(link.starts_with("https://discord.com/channels/") && link.ends_with(&card.id.to_string()), "{link}");
}

#[tokio::test(flavor = "multi_thread")]
async fn an_urgent_notice_is_acknowledged_in_any_chat_by_any_member_and_by_nobody_else() {
    let bridge = on_call().start().await;
    for side in bridge.sides() {
        let title = format!("The disk is full on {}", side.name());
        let notice = json!({"text": format!("{title}\nThe password is hunter2"), "priority": "urgent"});
        bridge.agent("monitor").post("notices", notice).await.ok();
        assert!(bridge.sounding(2).await.iter().all(|page| page.text.ends_with(&format!("monitor: {title}"))));
        let message = side.wait_for_text(&title).await;
        assert!(side.tap(STRANGER, &message, "Acknowledge").await.text.contains("not one of them"));
        assert_eq!(bridge.pagers.sounding().len(), 2);
        assert!(side.tap(CY, &message, "Acknowledge").await.text.starts_with("Acknowledged."));
        bridge.sounding(0).await;
        side.wait_for_text(&format!("cy has acknowledged monitor: {title}")).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_refused_page_is_told_and_the_call_goes_on_to_the_next_person() {
    let ladder = "escalation = [{ notify = ['ana'] }]";
    let setup = Setup::new().only(Platform::Telegram).team(ladder).person(ANA, "pushover = 'Mistyped0000'");
    let bridge = setup.pager(BEN, Pager::Ntfy).start().await;
    bridge.telegram.kick(bridge.telegram.room);
    emergency(&bridge.agent("monitor"), "The site is down").await;
    bridge.drain().await;
    assert_eq!(bridge.sounding(1).await[0].user, BEN);
    for command in ["status", "doctor"] {
        let ran = bridge.run(command).await;
        assert!(ran.exits(1).contains("Check the person's `pushover` key") && !ran.stdout.contains("Mistyped"));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn others_are_rung_when_the_person_called_has_only_a_pager_and_that_is_down() {
    let cases =
        Platform::ALL.into_iter().enumerate().flat_map(|(at, platform)| [0, 6, 20].map(|late| (at, platform, late)));
    for (at, platform, seconds_late) in cases {
        let dee = format!("[people.dee]\n{}$PAGER_SECTIONS", Pager::Ntfy.key(504));
        let setup = Setup::new().only(platform).toml(&dee).file("pushover.token", crate::fakes::PUSHOVER_TOKEN);
        let bridge = setup.team("members = ['dee']\nescalation = [{ notify = ['dee'] }]").start().await;
        bridge.pagers.set_down(true);
        bridge.sides()[at].fail_next(crate::fakes::Call::Send, 1, crate::fakes::Fault::SlowReply(SECOND / 2));
        bridge.agent("monitor").post("notices", json!({"text": "The site is down", "priority": "urgent"})).await.ok();
        for _ in 0..seconds_late {
            bridge.fire_deadlines_after(SECOND).await;
        }
        let rung = async || {
            bridge.clock.advance(SECOND);
            bridge.sides()[at].messages().into_iter().find(|message| message.sound && message.pings(ANA))
        };
        eventually("a ring for someone else", rung).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_test_page_says_when_it_was_acknowledged_or_that_it_was_not() {
    let bridge = on_call().start().await;
    for side in bridge.sides() {
        assert!(side.command(CY, side.room, "/testpage").await.text.contains("crewline link ntfy --person cy"));
        assert!(side.command(BEN, side.room, "/testpage").await.text.contains("on its way through ntfy"));
        let page = bridge.sounding(1).await.remove(0);
        bridge.pass(12 * SECOND).await;
        bridge.pagers.acknowledge(&page);
        side.wait_for_text("Your test page was acknowledged on ntfy after 12s.").await;
        bridge.settle().await;
    }
    let side = &bridge.telegram;
    side.command(BEN, side.room, "/testpage").await;
    bridge.sounding(1).await;
    bridge.pass(10 * MINUTE).await;
    side.wait_for_text("Your test page was not acknowledged on ntfy.").await;
    bridge.sounding(0).await;
    assert_eq!(rings(side).len(), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn link_makes_a_topic_that_the_running_bridge_takes_up_and_never_replaces_one_unasked() {
    let bridge = on_call().only(Platform::Telegram).start().await;
    assert!(bridge.run("link ntfy").await.stderr.contains("--person"));
    assert!(bridge.run("link ntfy --person ben").await.stderr.contains("--replace"));
    let ran = bridge.run("link NTFY --person Cy").await;
    assert!(ran.exits(0).starts_with("Linked cy's pager"));
    let config: toml::Table = bridge.read("crewline.toml").parse().unwrap();
    let topic = config["people"]["cy"]["ntfy"].as_str().unwrap();
    assert!(topic.len() > 30 && ran.stderr.contains(&format!("{}/ntfy/{topic}", bridge.pagers.url)), "{ran:#?}");
    assert!(bridge.status().await["pagers"].as_array().unwrap().iter().any(|pager| pager["person"] == "cy"));
    assert!(bridge.run("doctor").await.stdout.contains("ok    Paging cy through ntfy"));
}

#[tokio::test(flavor = "multi_thread")]
async fn mistakes_in_the_config_name_their_cause_and_no_secret() {
    let bridge = Setup::new().prepare();
    for (config, cause) in [
        ("[people.a]\nntfy = 'https://ntfy.sh/S3CRET'", "set `api_url` under [ntfy]"),
        ("[people.a]\nntfy = 'S3CRET'\n[people.b]\nntfy = ' S3CRET '", "A pager belongs to one person"),
        ("[people.a]\npage = 'apprise twilio://S3CRET'", "a program and its arguments"),
        ("[pushover]\ntoken = 'S3CRET'", "Use `token_file`"),
        ("[server]\nheartbeat = { ntfy = 'S3CRET', every = '1m' }", "250 messages a day"),
        ("[server]\nheartbeat = { url = 'hc-ping.com/S3CRET' }", "http:// or https://"),
        ("[teams.shop.alerts]\ninvestigate = 'sre'", "can't start `sre`"),
    ] {
        bridge.write("crewline.toml", config);
        let ran = bridge.run("check").await;
        assert!(ran.code != Some(0) && ran.stderr.contains(cause) && !ran.stderr.contains("S3CRET"), "{ran:#?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stop_that_fails_is_told_and_holds_up_no_page_and_a_removed_pager_is_stopped() {
    let setup = Setup::new().only(Platform::Telegram).server("public_url = 'https://crew.example.com'");
    let bridge = setup.pager(ANA, Pager::Pushover).start().await;
    let monitor = bridge.agent("monitor");
    let first = emergency(&monitor, "The site is down").await;
    bridge.sounding(1).await;
    bridge.pagers.set_failing_to_cancel(true);
    monitor.act(&first, "resolve", json!({})).await.ok();
    bridge.telegram.wait_for_text("ana may go on being paged").await;
    assert!(bridge.run("status").await.exits(1).contains("a page can't be stopped"));
    emergency(&monitor, "The disk is full").await;
    eventually("the next page", async || (bridge.pagers.sounding().len() == 2).then_some(())).await;
    bridge.pagers.set_failing_to_cancel(false);
    bridge.drain().await;
    assert!(bridge.sounding(1).await[0].text.ends_with("The disk is full"));
    bridge.run("status").await.exits(0);

    bridge.edit_config(&Pager::Pushover.key(ANA), "");
    bridge.reload().await.ok();
    bridge.sounding(0).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_notice_that_is_acknowledged_before_its_gathered_ring_pages_nobody() {
    let bridge = on_call().only(Platform::Telegram).team("limits = { urgent_per_hour = 1 }").start().await;
    for text in ["The disk is full", "The queue is long"] {
        bridge.agent("monitor").post("notices", json!({"text": text, "priority": "urgent"})).await.ok();
        bridge.settle().await;
        bridge.telegram.tap(ANA, &bridge.telegram.wait_for_text(text).await, "Acknowledge").await;
    }
    bridge.pass(10 * MINUTE).await;
    assert_eq!((bridge.pagers.pages().len(), rings(&bridge.telegram).len()), (2, 1));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_failing_page_command_is_run_five_times_and_told_once_without_its_words() {
    let setup = Setup::new().only(Platform::Telegram).person(ANA, "page = ['./page.sh', 'AC1:s3cr3tvalue']");
    let bridge =
        setup.file("page.sh", "#!/bin/sh\necho $$ >> tries\necho \"$$ refused $1\" >&2\nexit 1\n").start().await;
    let notice = json!({"text": "The site is down", "priority": "urgent"});
    bridge.agent("monitor").post("notices", notice).await.ok();
    bridge.drain().await;
    assert_eq!([bridge.read("tries").lines().count(), bridge.telegram.saying("ana could not be paged").len()], [5, 1]);
    assert!(!(bridge.telegram.transcript() + &bridge.run("status").await.stdout).contains("s3cr3t"));
}
