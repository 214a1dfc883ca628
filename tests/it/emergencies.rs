//! Whatever its kind, an urgent item rings a person, or says that it reached nobody.

use serde_json::{Value, json};

use crate::bridge::{ANA, Agent, BEN, Bridge, CY, HOUR, MINUTE, SECOND, Setup, Side, eventually, id};
use crate::fakes::{ChatKind, Fault, LastingFault, Platform, Seen};

/// Each kind's route, and a body that holds `title`.
fn every_kind(title: &str) -> [(&'static str, Value); 6] {
    [
        ("notices", json!({"text": title})),
        ("plans", json!({"title": title, "body": "Roll back"})),
        ("permissions", json!({"title": title, "body": "reboot", "expires_in": "1h"})),
        ("reviews", json!({"title": title, "body": "The fix", "reviewers": ["people"]})),
        ("escalations", json!({"title": title})),
        ("handoffs", json!({"to": "tester", "task": title, "context": "c", "inputs": "i", "expected_output": "o"})),
    ]
}

async fn urgently(agent: &Agent, route: &str, mut body: Value) -> Value {
    body["priority"] = json!("urgent");
    agent.post(route, body).await.ok()
}

async fn alert(agent: &Agent, text: &str) -> Value {
    urgently(agent, "notices", json!({"text": text})).await
}

fn rings_in(side: &Side, room: i64) -> Vec<Seen> {
    side.messages_in(room).into_iter().filter(|message| message.sound).collect()
}

async fn unreached(bridge: &Bridge) -> Vec<Value> {
    bridge.status().await["unreached"].as_array().unwrap().clone()
}

async fn until_it_rings(bridge: &Bridge, side: &Side, room: i64) {
    let has_rung = async || {
        bridge.fire_deadlines_after(SECOND).await;
        rings_in(side, room).pop()
    };
    eventually("a ring", has_rung).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn every_kind_rings_by_direct_message_when_the_group_refuses_it_or_does_not_take_it() {
    for (at, platform) in Platform::ALL.into_iter().enumerate() {
        for is_kicked in [true, false] {
            let name = format!("{platform:?}");
            let chats =
                format!("chats = [{{ {} = ${}, kinds = ['digest'] }}]", name.to_lowercase(), name.to_uppercase());
            let bridge = Setup::new().only(platform).team(if is_kicked { "" } else { &chats }).start().await;
            let side = &bridge.sides()[at];
            let own = side.add_chat(ChatKind::Direct(ANA));
            if is_kicked {
                side.kick(side.room);
            }
            for (route, body) in every_kind("The site is down") {
                urgently(&bridge.agent("monitor"), route, body).await;
            }
            bridge.pass(MINUTE).await;
            let rings = rings_in(side, own);
            assert!(rings.len() == 6 && rings.iter().all(|ring| ring.text.contains("The site is down")), "{rings:#?}");
            assert_eq!((unreached(&bridge).await, side.messages_in(side.room).len()), (Vec::new(), 0));
            side.tap(ANA, &rings[1], "Approve").await;
            side.shows(&rings[1], "Approved by ana").await;
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_ordinary_request_that_no_chat_takes_comes_by_direct_message_with_its_buttons() {
    let setup = Setup::new().only(Platform::Slack).team("chats = [{ slack = $SLACK, kinds = ['notice'] }]");
    let bridge = setup.start().await;
    let (coder, side, own) = (bridge.agent("coder"), &bridge.slack, bridge.slack.add_chat(ChatKind::Direct(BEN)));
    coder.plan("Add an index", "Do it").await;
    let bundled = coder.plan("Drop a table", "Do it").await;
    bridge.pass(3 * MINUTE).await;
    let [first, list, second] = &side.messages_in(own)[..] else { panic!("{:#?}", side.messages_in(own)) };
    assert!(first.text.contains("Add an index") && list.text.starts_with("📬 1 more"), "{first:#?}{list:#?}");
    side.tap(BEN, second, "Approve").await;
    assert_eq!(coder.outcome(&bundled).await["state"], "approved");
}

#[tokio::test(flavor = "multi_thread")]
async fn when_the_person_on_call_has_no_route_the_others_are_rung_and_last_those_who_are_away() {
    let bridge = Setup::new().only(Platform::Telegram).team("escalation = [{ notify = ['ana'] }]").start().await;
    let (monitor, side) = (bridge.agent("monitor"), &bridge.telegram);
    let [bens, cys] = [BEN, CY].map(|user| side.add_chat(ChatKind::Direct(user)));
    side.command(CY, cys, "/away 3d").await;
    side.kick(side.room);
    alert(&monitor, "First").await;
    bridge.pass(MINUTE).await;
    assert_eq!([bens, cys].map(|room| rings_in(side, room).len()), [1, 0]);

    side.kick(bens);
    alert(&monitor, "Second").await;
    assert!(side.wait_for(|message| message.room == cys && message.sound).await.text.contains("Second"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_chat_that_does_not_take_it_rings_as_a_last_resort_and_learns_nothing_of_it() {
    let chats = "chats = [{ telegram = $TELEGRAM }, { discord = $DISCORD, kinds = ['digest'] }]";
    let bridge = Setup::new().team(chats).start().await;
    bridge.telegram.kick(bridge.telegram.room);
    alert(&bridge.agent("monitor"), "The vault is open").await;
    let ring = bridge.discord.wait_for_text("Something urgent has reached nobody").await;
    assert!(ring.sound && ring.pings(ANA), "{ring:#?}");
    bridge.pass(MINUTE).await;
    assert_eq!((bridge.discord.saying("vault").len(), unreached(&bridge).await.len()), (0, 0));
}

#[tokio::test(flavor = "multi_thread")]
async fn what_reaches_nobody_is_told_to_its_sender_and_in_the_status_until_it_rings() {
    let bridge = Setup::new().only(Platform::Discord).start().await;
    let (monitor, side) = (bridge.agent("monitor"), &bridge.discord);
    side.kick(side.room);
    let sent = bridge.run("notify --as monitor --priority urgent 'The site is down'").await;
    sent.exits(1);
    assert!(sent.stderr.contains("has reached nobody"), "{sent:#?}");
    let plan = urgently(&monitor, "plans", json!({"title": "Roll back", "body": "Now"})).await;
    bridge.pass(MINUTE).await;
    assert_eq!(monitor.read(&plan).await["reached_nobody"], true);
    let told =
        monitor.take_mail().await.iter().filter(|mail| mail["text"].to_string().contains("reached nobody")).count();
    let status = bridge.run("status").await;
    assert!(told == 2 && status.exits(1).contains("plan from monitor: Roll back"), "{told} {status:#?}");

    side.readmit(side.room);
    bridge.run("retry").await.exits(0);
    bridge.pass(MINUTE).await;
    assert_eq!(rings_in(side, side.room).len(), 2);
    assert!(monitor.take_mail().await.iter().all(|mail| mail["text"].to_string().contains("has now rung someone")));
    bridge.run("status").await.exits(0);
    bridge.run("notify --as monitor --priority urgent 'It is down again'").await.exits(0);
    assert_eq!(rings_in(side, side.room).len(), 3, "the command returns once it has rung");
}

#[tokio::test(flavor = "multi_thread")]
async fn after_a_long_outage_only_those_on_call_are_rung_and_only_once_for_the_repeats() {
    let ladder = "escalation = [{ notify = ['ana'] }]\nlimits = { urgent_repeats = 9 }";
    let bridge = Setup::new().only(Platform::Telegram).team(ladder).start().await;
    let (monitor, side) = (bridge.agent("monitor"), &bridge.telegram);
    // If ana's own chat refused the bot, that would rightly widen the call while the group is still being retried.
    let [_, bens] = [ANA, BEN].map(|user| side.add_chat(ChatKind::Direct(user)));
    side.down().await;
    urgently(&monitor, "escalations", json!({"title": "The site is down"})).await;
    for _ in 0..3 {
        for _ in 0..4 {
            bridge.fire_deadlines_after(3 * SECOND).await;
        }
        assert_eq!(unreached(&bridge).await.len(), 1);
        bridge.fire_deadlines_after(5 * MINUTE).await;
    }
    for _ in 0..4 {
        bridge.fire_deadlines_after(3 * SECOND).await;
    }
    side.up();
    bridge.drain().await;
    assert_eq!([side.room, bens].map(|room| rings_in(side, room).len()), [2, 0]);
    assert_eq!((unreached(&bridge).await.len(), monitor.inbox().await.len()), (0, 2));
}

#[tokio::test(flavor = "multi_thread")]
async fn past_the_hourly_limit_urgent_items_share_one_ring_for_each_repeat_time_even_at_night() {
    let mut bridge = Setup::new().team("quiet_hours = '08:00-20:00'").start().await;
    let monitor = bridge.agent("monitor");
    let own = bridge.sides().map(|side| side.add_chat(ChatKind::Direct(ANA)));
    for number in 1..=6 {
        assert!(alert(&monitor, &format!("Alert {number}")).await["rings_at"].is_null());
    }
    bridge.pass(2 * MINUTE).await;
    let seventh = bridge.run("notify --as monitor --priority urgent 'Alert 7'").await;
    assert!(seventh.stderr.contains("rings together with others"), "{seventh:#?}");
    let question = urgently(&monitor, "escalations", json!({"title": "Alert 8"})).await;
    assert_eq!(question["priority"], "urgent");
    alert(&bridge.agent("backup"), "Not gathered").await;
    bridge.restart().await;
    bridge.pass(2 * MINUTE).await;
    assert!(bridge.sides().iter().all(|side| rings_in(side, side.room).len() == 7));

    bridge.pass(MINUTE).await;
    for (side, own) in bridge.sides().iter().zip(own) {
        for ring in [side.room, own].map(|room| rings_in(side, room)[7].clone()) {
            assert!(ring.text.starts_with("🚨 2 more urgent items.") && ring.text.contains("Alert 7"), "{ring:#?}");
        }
        assert_eq!(side.saying("past its limit of 6 urgent items").len(), 1);
    }
    for number in 9..40 {
        alert(&monitor, &format!("Alert {number}")).await;
        bridge.pass(20 * SECOND).await;
    }
    let gathered = &rings_in(&bridge.discord, bridge.discord.room)[7..];
    assert_eq!(Vec::from_iter(gathered.iter().map(|ring| (ring.at - gathered[0].at).num_minutes())), [0, 5, 10]);
    assert!(gathered[1].text.contains("Alert 8"), "its repeats are gathered too: {gathered:#?}");
    bridge.pass(HOUR).await;
    assert!(alert(&monitor, "Alert 40").await["rings_at"].is_null());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_gathered_ring_is_for_everyone_with_something_in_it_and_for_nobody_else() {
    let keys = "escalation = [{ notify = ['ana'] }]\nlimits = { urgent_per_hour = 1 }";
    let bridge = Setup::new().only(Platform::Telegram).team(keys).start().await;
    let (monitor, side) = (bridge.agent("monitor"), &bridge.telegram);
    alert(&monitor, "First").await;
    let question = urgently(&monitor, "escalations", json!({"title": "Soon withdrawn", "to": "cy"})).await;
    alert(&monitor, "Second").await;
    monitor.act(&question, "withdraw", json!({})).await.ok();
    bridge.pass(5 * MINUTE).await;
    for number in 0..55 {
        alert(&monitor, &format!("Flood {number}")).await;
    }
    urgently(&monitor, "notices", json!({"text": "For ben", "to": "ben"})).await;
    bridge.pass(5 * MINUTE).await;
    let rings = rings_in(side, side.room);
    assert_eq!(Vec::from_iter(rings.iter().map(Seen::pinged_users)), [vec![ANA], vec![ANA], vec![BEN, ANA]]);
    assert!(rings[2].text.contains("56 more urgent items") && rings[2].text.contains("For ben"), "{rings:#?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_gathered_notice_that_no_chat_takes_comes_whole_by_direct_message() {
    let keys = "chats = [{ telegram = $TELEGRAM, kinds = ['plan'] }]\nlimits = { urgent_per_hour = 1 }";
    let bridge = Setup::new().only(Platform::Telegram).team(keys).start().await;
    let own = bridge.telegram.add_chat(ChatKind::Direct(ANA));
    alert(&bridge.agent("monitor"), "First").await;
    alert(&bridge.agent("monitor"), &format!("Alert\n{}The disk is full", "detail ".repeat(50))).await;
    let copy = bridge.telegram.wait_for_text("The disk is full").await;
    assert_eq!((copy.room, copy.sound), (own, false));
}

#[tokio::test(flavor = "multi_thread")]
async fn no_emergency_and_no_other_request_waits_for_the_backlog_of_a_thread() {
    let bridge =
        Setup::new().only(Platform::Telegram).chats(ChatKind::Group, ChatKind::Group).rate_limited().start().await;
    let (coder, side) = (bridge.agent("coder"), &bridge.telegram);
    let root = coder.ask("Which cache?", &[]).await;
    for _ in 0..60 {
        coder.act(&root, "comment", json!({"text": "A long remark. ".repeat(150)})).await.ok();
    }
    coder.post("plans", json!({"title": "In line", "body": "b", "thread": id(&root)})).await.ok();
    urgently(&coder, "escalations", json!({"title": "In the thread", "thread": id(&root)})).await;
    alert(&bridge.agent("monitor"), "Elsewhere").await;
    coder.plan("Unrelated", "b").await;
    let one_more = async || {
        let sent = side.sent();
        eventually("the next message", async || {
            bridge.clock.advance(SECOND / 4);
            (side.sent() > sent).then_some(())
        })
        .await
    };
    while side.saying("Unrelated").is_empty() {
        one_more().await;
    }
    let order: Vec<_> = side.messages().iter().map(|message| message.text.lines().next().unwrap().to_owned()).collect();
    assert!(order.len() <= 5 && order[1].contains("In the thread") && order[2].contains("(urgent)"), "{order:#?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_sound_in_a_group_mentions_those_whom_it_is_for_even_if_its_message_is_full() {
    let bridge = Setup::new().only(Platform::Discord).team("patience = { bundle = 'off' }").start().await;
    let (coder, side) = (bridge.agent("coder"), &bridge.discord);
    coder.notify("The suite is green").await;
    bridge.settle().await;
    coder.post("messages", json!({"type": "broadcast", "content": "The API has changed", "summary": "API"})).await.ok();
    bridge.settle().await;
    let (route, mut handoff) = every_kind("Check the cart")[5].clone();
    handoff["priority"] = json!("normal");
    coder.post(route, handoff).await.ok();
    bridge.settle().await;
    for length in (1400..2000).step_by(50) {
        coder.notify(&"x".repeat(length)).await;
        bridge.settle().await;
    }
    let rings = rings_in(side, side.room);
    assert!(rings.len() == 15 && rings.iter().all(|ring| ring.pinged_users() == [ANA, BEN, CY]), "{rings:#?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_text_that_the_platform_fails_on_still_rings_the_only_person_within_reach() {
    let bridge = Setup::new().only(Platform::Telegram).start().await;
    let side = &bridge.telegram;
    let own = side.add_chat(ChatKind::Direct(CY));
    side.kick(side.room);
    side.keep_failing(LastingFault { room: None, containing: "UNSPEAKABLE", fault: Fault::ServerError });
    alert(&bridge.agent("monitor"), "The site is down\nThe log says UNSPEAKABLE").await;
    bridge.drain().await;
    let rings = rings_in(side, own);
    assert!(rings.len() == 1 && rings[0].text.contains("monitor: The site is down"), "{rings:#?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_text_that_the_platform_fails_on_after_an_outage_still_rings() {
    for is_group_lost in [false, true] {
        let bridge = Setup::new().only(Platform::Telegram).start().await;
        let side = &bridge.telegram;
        let room = if is_group_lost { side.add_chat(ChatKind::Direct(CY)) } else { side.room };
        if is_group_lost {
            side.kick(side.room);
        }
        let outage = || LastingFault { room: Some(room), containing: "", fault: Fault::Disconnect };
        side.keep_failing(outage());
        alert(&bridge.agent("monitor"), "The site is down\nThe log says UNSPEAKABLE").await;
        let only_one_is_left = async || {
            let telegram = side.entry(&bridge.status().await["platforms"]);
            ((telegram["failed"] != 0) == is_group_lost && telegram["pending"] == 1).then_some(())
        };
        eventually("all but one chat to refuse it", only_one_is_left).await;
        let is_reported = async || bridge.status().await["unreached"].as_array().is_some_and(|all| !all.is_empty());
        while !is_reported().await {
            bridge.fire_deadlines_after(SECOND).await;
        }

        side.keep_failing(LastingFault { room: None, containing: "UNSPEAKABLE", fault: Fault::ServerError });
        side.lift(&outage());
        // The text may have been set aside by now, which leaves the outbox empty until the call is tried again.
        until_it_rings(&bridge, side, room).await;
        eventually("the report to be taken back", async || (!is_reported().await).then_some(())).await;
        // The outbox need not empty: with nothing else to send, the text's errors look like an outage.
        for _ in 0..60 {
            bridge.fire_deadlines_after(SECOND).await;
        }
        let rings = rings_in(side, room);
        assert!(rings.len() == 1 && rings[0].text.contains("monitor: The site is down"), "{rings:#?}");
        assert!(!is_reported().await);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_emergency_whose_list_overtakes_it_rings_once_and_still_arrives() {
    let bridge = Setup::new().only(Platform::Telegram).start().await;
    let side = &bridge.telegram;
    let failing = |containing| LastingFault { room: Some(side.room), containing, fault: Fault::ServerError };
    side.keep_failing(failing(""));
    side.keep_failing(failing("The log"));
    alert(&bridge.agent("monitor"), "The site is down\nThe log is full").await;
    for _ in 0..60 {
        bridge.fire_deadlines_after(SECOND).await;
    }
    side.lift(&failing(""));
    until_it_rings(&bridge, side, side.room).await;
    side.lift(&failing("The log"));
    bridge.drain().await;
    assert_eq!((rings_in(side, side.room).len(), side.saying("The log is full").len()), (1, 1));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_morning_list_rings_others_when_the_first_step_has_no_account() {
    let keys = "quiet_hours = '08:00-10:00'\nescalation = [{ notify = ['dee'] }, { after = '3h', notify = ['cy'] }]";
    let bridge = Setup::new().only(Platform::Telegram).team(keys).toml("[people.dee]").start().await;
    let side = &bridge.telegram;
    bridge.agent("coder").ask("Which cache?", &[]).await;
    bridge.pass(59 * MINUTE).await;
    assert_eq!(rings_in(side, side.room).len(), 0);
    bridge.pass(MINUTE).await;
    let rings = rings_in(side, side.room);
    assert!(rings.len() == 1 && rings[0].text.contains("Which cache?"), "{rings:#?}");
    assert_eq!(rings[0].pinged_users(), [ANA, BEN, CY]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_call_that_could_ring_only_someone_quiet_comes_back_when_they_wake() {
    let keys = "chats = [{ telegram = $TELEGRAM, kinds = ['digest'] }]\nmembers = ['dee']";
    let dee = "[people.dee]\ntelegram = 504\nquiet_hours = '08:00-09:10'";
    let bridge = Setup::new().only(Platform::Telegram).team(keys).toml(dee).start().await;
    let own = bridge.telegram.add_chat(ChatKind::Direct(crate::bridge::DEE));
    bridge.agent("coder").ask("Which cache?", &[]).await;
    bridge.pass(9 * MINUTE).await;
    assert_eq!(rings_in(&bridge.telegram, own).len(), 0);
    bridge.pass(MINUTE).await;
    let rings = rings_in(&bridge.telegram, own);
    assert!(rings.len() == 1 && rings[0].text.contains("Which cache?"), "{rings:#?}");
    assert_eq!(unreached(&bridge).await, Vec::<Value>::new());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_morning_list_that_rings_one_person_passes_on_what_was_only_for_another_who_cannot_be_rung() {
    let keys = "chats = [{ telegram = $TELEGRAM, kinds = ['plan'] }]\nquiet_hours = '08:00-10:00'\n\
                escalation = [{ notify = ['cy'] }]";
    let bridge = Setup::new().only(Platform::Telegram).team(keys).start().await;
    let own = bridge.telegram.add_chat(ChatKind::Direct(ANA));
    bridge.agent("coder").plan("Add a cache", "1. Ship it").await;
    bridge.agent("coder").ask("Which cache?", &[]).await;
    bridge.pass(HOUR + MINUTE).await;
    let rings = rings_in(&bridge.telegram, own);
    assert!(rings.iter().any(|ring| ring.text.contains("Which cache?")), "{rings:#?}");
}
