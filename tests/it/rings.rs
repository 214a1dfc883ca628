//! Who is rung, where and when.

use serde_json::{Value, json};

use crate::bridge::{ANA, BEN, Bridge, CY, HOUR, MINUTE, SECOND, Setup};
use crate::fakes::{ChatKind, Seen};

/// The messages that made a sound, on either platform.
fn rings(bridge: &Bridge) -> Vec<Seen> {
    let mut rings: Vec<_> = bridge.sides().iter().flat_map(|side| side.messages()).filter(|it| it.sound).collect();
    rings.sort_by_key(|ring| ring.at);
    rings
}

/// With more keys for ana.
async fn with_ana(setup: Setup, keys: &str) -> Bridge {
    let mut bridge = setup.prepare();
    bridge.edit_config("[people.ana]\n", &format!("[people.ana]\n{keys}\n"));
    bridge.launch().await;
    bridge
}

async fn plans(bridge: &Bridge, count: usize) -> Vec<Value> {
    let mut plans = Vec::new();
    for number in 0..count {
        plans.push(bridge.agent("coder").plan(&format!("Plan {number}"), "Do it").await);
        bridge.pass(5 * SECOND).await;
    }
    plans
}

#[tokio::test(flavor = "multi_thread")]
async fn a_question_is_in_every_chat_and_rings_each_person_once_where_they_prefer() {
    let bridge = with_ana(Setup::new(), "prefer = 'Discord'").await;
    for side in bridge.sides() {
        side.add_chat(ChatKind::Direct(ANA));
        side.add_chat(ChatKind::Direct(BEN));
    }
    let question = bridge.agent("coder").ask("Which cache?", &[]).await;
    bridge.pass(10 * MINUTE).await;
    assert_eq!(bridge.telegram.card(&question).await.pinged_users(), [BEN]);
    assert_eq!(bridge.discord.card(&question).await.pinged_users(), [ANA]);
    assert_eq!(rings(&bridge).len(), 2);
    assert_eq!(
        bridge.sides().map(|side| side.saying("Which cache?").len()),
        [3, 3, 1],
        "a direct message on Slack would ring"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_burst_rings_once_and_then_once_for_what_still_waits_even_across_a_restart() {
    let mut bridge = Bridge::start().await;
    let (side, plans) = (bridge.telegram.clone(), plans(&bridge, 10).await);
    bridge.agent("coder").act(&plans[3], "withdraw", json!({})).await.ok();
    bridge.agent("tester").notify("The suite is green").await;
    bridge.restart().await;
    bridge.pass(69 * SECOND).await;
    assert_eq!(rings(&bridge).len(), 1);
    bridge.pass(10 * MINUTE).await;

    let [first, list] = &rings(&bridge)[..] else { panic!("{:#?}", rings(&bridge)) };
    assert_eq!((list.at - first.at).num_seconds(), 120);
    assert!(list.text.starts_with("📬 9 more came in.") && list.text.contains("The suite is green"), "{}", list.text);
    assert!(list.text.contains("Plan 9") && !list.text.contains("Plan 3") && !list.text.contains("Plan 0"));
    assert!(list.text.contains(&format!("/{}\n", side.card(&plans[9]).await.id)), "{}", list.text);
    assert_eq!(bridge.discord.saying("📬").len(), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn nothing_rings_for_a_bundle_that_has_been_settled() {
    let bridge = Bridge::start().await;
    let (side, plans) = (&bridge.discord, plans(&bridge, 2).await);
    side.tap(BEN, &side.card(&plans[1]).await, "Reject").await;
    bridge.pass(10 * MINUTE).await;
    assert_eq!(rings(&bridge).len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn what_is_urgent_or_would_expire_is_not_bundled_and_nor_is_anything_with_bundling_off() {
    let bridge = Bridge::start().await;
    let coder = bridge.agent("coder");
    plans(&bridge, 1).await;
    let brief = coder.post("permissions", json!({"title": "Run it", "body": "make", "expires_in": "90s"})).await.ok();
    assert!(bridge.telegram.card(&brief).await.sound);
    let urgent = coder.post("escalations", json!({"title": "Fire", "priority": "urgent"})).await.ok();
    for side in bridge.sides() {
        assert!(side.card(&urgent).await.sound);
    }

    let bridge = Setup::new().team("patience = { bundle = 'off' }").start().await;
    plans(&bridge, 3).await;
    assert_eq!(rings(&bridge).len(), 3);
}

#[tokio::test(flavor = "multi_thread")]
async fn reminders_that_fall_due_together_are_one_list_that_takes_another_route_and_calls_who_can_act() {
    let bridge = Setup::new().team("quorum = 2").start().await;
    let (side, plans) = (&bridge.discord, plans(&bridge, 5).await);
    for plan in &plans {
        side.tap(ANA, &side.card(plan).await, "Approve").await;
    }
    bridge.pass(20 * MINUTE).await;
    let before = rings(&bridge).len();
    bridge.pass(20 * MINUTE).await;

    let [list] = &rings(&bridge)[before..] else { panic!("{:#?}", rings(&bridge)) };
    assert!(list.room == side.room && list.pinged_users() == [BEN], "{list:#?}");
    assert!(list.text.contains("5 requests still waiting"), "{}", list.text);
    for plan in &plans {
        assert!(list.text.contains(&format!("/{}/{}", side.room, side.card(plan).await.id)), "{}", list.text);
    }
    assert_eq!(bridge.telegram.saying("5 requests still waiting").len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn another_route_rings_when_the_first_is_stuck_and_the_late_copy_is_then_silent() {
    let bridge = Bridge::start().await;
    bridge.telegram.down().await;
    let plan = bridge.agent("coder").plan("Add an index", "Do it").await;
    assert!(!bridge.discord.card(&plan).await.sound);
    bridge.send_failed(&bridge.telegram).await;
    bridge.clock.advance(30 * SECOND);
    let call = bridge.discord.wait_for_text("could not be delivered on Telegram").await;
    assert!(call.sound && call.pings(ANA) && call.pings(BEN) && call.text.contains("Add an index"), "{call:#?}");
    let is_on_record =
        async || (bridge.discord.entry(&bridge.status().await["platforms"])["pending"] == 0).then_some(());
    crate::bridge::eventually("the ring to be on record", is_on_record).await;
    bridge.telegram.up();
    bridge.drain().await;
    bridge.telegram.card(&plan).await;
    assert_eq!(rings(&bridge).len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn someone_with_no_account_is_no_reason_for_silence() {
    let bridge = Setup::new().toml("[people.dee]").team("approvers = ['dee']").start().await;
    plans(&bridge, 1).await;
    assert_eq!(rings(&bridge).len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_ladder_step_reaches_its_persons_direct_chat_and_is_not_bundled() {
    let ladder = "escalation = [{ notify = ['ana'] }, { after = '1m', notify = ['ben'] }]";
    let bridge = Setup::new().team(ladder).start().await;
    let (side, own) = (&bridge.telegram, bridge.telegram.add_chat(ChatKind::Direct(BEN)));
    plans(&bridge, 1).await;
    bridge.agent("coder").ask("Which cache?", &[]).await;
    bridge.pass(MINUTE).await;
    assert!(side.messages_in(own)[0].text.contains("Which cache?"));
    assert_eq!(side.saying("still needs an answer")[0].pinged_users(), [BEN]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_person_has_their_own_zone_and_days_and_their_own_morning() {
    // It is Saturday 00:00 in Tokyo, and Friday 09:00 for the team.
    let setup = Setup::new().at("2027-01-08T15:00:00Z").team("patience = { reminder = '7d' }");
    let bridge = with_ana(setup, "timezone = 'Asia/Tokyo'\nquiet_hours = ['22:00-06:00', 'Sat-Sun']").await;
    let plan = plans(&bridge, 1).await.remove(0);
    assert_eq!(bridge.telegram.card(&plan).await.pinged_users(), [BEN]);
    bridge.pass(53 * HOUR).await;
    assert_eq!(rings(&bridge).len(), 1);
    bridge.pass(HOUR).await;
    let [_, morning] = &rings(&bridge)[..] else { panic!("{:#?}", rings(&bridge)) };
    assert!(morning.text.starts_with("🌅 coder is still waiting") && morning.pinged_users() == [ANA], "{morning:#?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn quiet_in_a_direct_chat_is_that_persons_and_in_a_group_the_other_chats_are_told() {
    let bridge = Bridge::start().await;
    let (side, own) = (&bridge.telegram, bridge.telegram.add_chat(ChatKind::Direct(ANA)));
    assert!(side.command(ANA, own, "/quiet 7d").await.text.contains("Your phone is quiet until Tue 12 Jan"));
    let plan = plans(&bridge, 1).await.remove(0);
    assert_eq!(side.card(&plan).await.pinged_users(), [BEN]);
    bridge.pass(5 * MINUTE).await;
    bridge.agent("tester").notify("The suite is green").await;
    assert_eq!(side.wait_for_text("The suite is green").await.pinged_users(), [BEN, CY]);
    side.command(ANA, own, "/quiet off").await;
    assert_eq!(side.wait_for_text("is still waiting").await.pinged_users(), [ANA]);

    side.command(CY, side.room, "/quiet 2h").await;
    assert!(!bridge.discord.wait_for_text("cy asked for that").await.sound);
    assert_eq!(bridge.discord.saying("is quiet until").len(), 1);
}
