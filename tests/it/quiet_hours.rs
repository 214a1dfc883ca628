//! At night only urgent things ring.

use serde_json::json;

use crate::bridge::{ANA, BEN, HOUR, MINUTE, STRANGER, Setup};
use crate::fakes::{ChatKind, Platform};

const LADDER: &str = r#"escalation = [{ notify = ["ana"] }, { after = "10m", notify = ["ben"] }]"#;

/// At 02:10 in Tokyo.
fn at_night() -> Setup {
    Setup::new().at("2027-01-05T17:10:00Z").team("timezone = \"Asia/Tokyo\"\nquiet_hours = \"21:30-06:45\"")
}

#[tokio::test(flavor = "multi_thread")]
async fn only_what_is_urgent_rings_or_mentions() {
    let bridge = at_night().start().await;
    let coder = bridge.agent("coder");
    for side in bridge.sides() {
        side.add_chat(ChatKind::Direct(ANA));
    }
    coder.hand_off("tester", "Test the cart").await.ok();
    coder.plan("Deploy", "x").await;
    coder.ask("Which cache?", &[]).await;
    coder.notify("Halfway").await;
    bridge.settle().await;
    for side in bridge.sides() {
        assert_eq!(side.sent(), 4);
        assert!(side.messages().iter().all(|message| !message.sound && message.pinged.is_empty()));
    }

    let alarm = coder.post("escalations", json!({"title": "The site is down", "priority": "urgent"})).await.ok();
    bridge.pass(6 * MINUTE).await;
    for side in bridge.sides() {
        for message in [side.card(&alarm).await, side.wait_for_text("still needs an answer").await] {
            assert!(message.sound && message.pings(ANA));
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn calls_pause_until_one_message_lists_what_still_waits() {
    let mut bridge = at_night().team(LADDER).start().await;
    let coder = bridge.agent("coder");
    coder.plan("Deploy", "x").await;
    coder.ask("Which cache?", &[]).await;
    let settled = coder.plan("Never mind", "x").await;
    coder.act(&settled, "withdraw", json!({})).await.ok();
    bridge.settle().await;
    bridge.restart().await;
    bridge.discord.wait_for_text("may have missed").await;
    bridge.settle().await;
    let before = bridge.sides().map(|side| side.sent());

    bridge.pass(4 * HOUR + 34 * MINUTE).await;
    assert_eq!(bridge.sides().map(|side| side.sent()), before);
    bridge.pass(2 * MINUTE).await;
    assert_eq!(bridge.sides().map(|side| side.sent() - 1), before);
    for side in bridge.sides() {
        let list = side.wait_for_text("Quiet hours are over").await;
        assert_eq!(list.sound && list.pings(ANA), side.is_first());
        assert!(
            list.text.contains("Deploy") && list.text.contains("Which cache?") && !list.text.contains("Never mind")
        );
    }
    bridge.pass(10 * MINUTE).await;
    for side in bridge.sides() {
        assert_eq!(side.saying("still needs an answer").iter().any(|ring| ring.pings(BEN)), side.is_first());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_request_from_the_day_before_is_listed_though_no_reminder_fell_in_the_night() {
    let keys = "quiet_hours = \"22:00-06:00\"\npatience = { reminder = \"3d\" }";
    let bridge = Setup::new().team(keys).start().await;
    let plan = bridge.agent("coder").plan("Deploy", "x").await;
    bridge.pass(46 * HOUR).await;
    bridge.agent("coder").act(&plan, "withdraw", json!({})).await.ok();
    bridge.pass(24 * HOUR).await;
    for side in bridge.sides() {
        assert_eq!(side.ever_saying("🌅").len(), 2);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_quiet_command_hushes_the_team_and_the_ladder_goes_on_when_it_is_lifted() {
    for at in 0..Platform::ALL.len() {
        let bridge = Setup::new().team(LADDER).start().await;
        let side = &bridge.sides()[at];
        assert!(side.command(STRANGER, side.room, "/quiet 8h").await.text.contains("Not done"));
        assert!(side.command(ANA, side.room, "/quiet soon").await.text.contains("Say how long"));
        assert!(side.command(ANA, side.room, "/quiet 8h").await.text.contains("quiet until Tue 5 Jan 17:00"));
        assert!(!side.card(&bridge.agent("coder").ask("Which cache?", &[]).await).await.sound);
        bridge.pass(HOUR).await;
        assert!(side.command(ANA, side.room, "/pending").await.text.contains("Which cache?"));
        assert!(side.saying("still needs").is_empty());

        side.command(ANA, side.room, "/quiet off").await;
        bridge.pass(10 * MINUTE).await;
        assert!(bridge.telegram.saying("still needs").iter().any(|call| call.pings(BEN)));
    }
}
