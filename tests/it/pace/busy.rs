//! More is asked of a Telegram chat than its limits would let through, one call at a time.

use std::collections::{BTreeMap, HashMap};

use chrono::{DateTime, TimeDelta, Utc};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::{STRIDE, alone, permission, run_for};
use crate::bridge::{ANA, Bridge, MINUTE, SECOND, Setup, id};
use crate::fakes::{Call, ChatKind, Platform};

fn group() -> Setup {
    Setup::new().only(Platform::Telegram).chats(ChatKind::Group, ChatKind::Group).rate_limited().sqlite()
}

/// The 50th and 95th percentiles and the longest, in seconds.
fn spread(mut waits: Vec<TimeDelta>) -> [f64; 3] {
    waits.sort();
    [50, 95, 100].map(|percent| waits[(waits.len() * percent).div_ceil(100) - 1].as_seconds_f64())
}

/// Each permission is allowed one to five seconds after it appears. The fake counts a 429 as a violation.
#[tokio::test]
async fn twenty_permissions_and_25_notices_a_minute_get_through_one_group_for_ten_minutes() {
    let (bridge, mut random) = (group().start().await, StdRng::seed_from_u64(1));
    let (side, start) = (&bridge.telegram, bridge.clock.now());
    let mut moments =
        |count| Vec::from_iter((0..count).map(|_| TimeDelta::milliseconds(random.random_range(0..600_000))));
    let permissions = moments(200).into_iter().map(|at| (start + at, true));
    let mut script = Vec::from_iter(permissions.chain(moments(250).into_iter().map(|at| (start + at, false))));
    script.sort_by(|a, b| b.cmp(a));

    let (mut asked, mut told) = (HashMap::<String, DateTime<Utc>>::new(), Vec::new());
    let (mut waits, mut taps, mut read) = (Vec::new(), BTreeMap::new(), 0);
    while bridge.clock.now() < start + 12 * MINUTE {
        let now = bridge.clock.now();
        while let Some((_, is_permission)) = script.pop_if(|(at, _)| *at <= now) {
            let (agent, number) = (format!("agent{}", script.len() % 10), script.len());
            if is_permission {
                asked.insert(id(&permission(&bridge, &agent, &format!("cargo test part_{number}")).await).into(), now);
            } else {
                bridge.agent(&agent).notify(&format!("Step {number} is done.")).await;
                told.push((format!("Step {number} is done."), now));
            }
        }
        run_for(&bridge, STRIDE).await;
        for message in side.everything_after(read) {
            read += 1;
            for button in message.buttons.iter().flatten().filter(|button| button.label.ends_with("Allow")) {
                let Some(since) = asked.remove(button.data.split(':').nth(1).unwrap()) else { continue };
                waits.push(message.at - since);
                let at = message.at + TimeDelta::milliseconds(random.random_range(1000..5000));
                taps.insert((at, waits.len()), (message.clone(), button.data.clone()));
            }
        }
        while let Some(tap) = taps.first_entry().filter(|tap| tap.key().0 <= bridge.clock.now()) {
            let (message, data) = tap.remove();
            assert!(side.tap_data(ANA, &message, &data).await.text.starts_with("Allowed."));
        }
    }

    let messages = side.messages();
    let delay = |(text, at): &(String, _)| messages.iter().find(|it| it.text.contains(text)).expect(text).at - *at;
    let (shown, permissions, notices) = (waits.len(), spread(waits), spread(told.iter().map(delay).collect()));
    let calls = [Call::Send, Call::Edit].map(|call| side.calls(call));
    println!("Waits in seconds, as p50, p95 and longest: {permissions:?} for cards, {notices:?} for notices.");
    println!("{} posts and {} edits.", calls[0], calls[1]);
    assert!(shown == 200 && permissions[1] <= 15.0 && notices[2] <= 120.0);
    assert!(messages.iter().all(|message| message.buttons.is_empty()));
}

async fn plans(bridge: &Bridge, numbers: std::ops::Range<usize>) {
    for number in numbers {
        bridge.agent("coder").plan(&format!("Plan {number}"), "Now").await;
    }
}

#[tokio::test]
async fn behind_a_backlog_of_cards_tapped_ones_are_edited_first_and_a_notice_gets_its_turn() {
    let bridge = group().start().await;
    let side = &bridge.telegram;
    plans(&bridge, 0..60).await;
    bridge.agent("tester").notify("All green").await;
    run_for(&bridge, 30 * SECOND).await;
    assert_eq!(side.saying("All green").len(), 1);

    let tapped = &side.saying("Plan")[..3];
    for card in tapped {
        side.tap(ANA, card, "Approve").await;
    }
    let sent = side.sent();
    while tapped.iter().any(|card| !side.current(card).buttons.is_empty()) {
        assert_eq!(side.sent(), sent);
        run_for(&bridge, STRIDE).await;
    }
    assert!(sent < 20, "{sent}");
}

#[tokio::test]
async fn a_direct_chat_takes_a_call_each_second_for_as_long_as_that_lasts() {
    let bridge = alone().rate_limited().sqlite().start().await;
    let (side, start) = (&bridge.telegram, bridge.clock.now());
    for number in 0..30 {
        plans(&bridge, number..number + 1).await;
        run_for(&bridge, SECOND).await;
        let card = side.saying(&format!("Plan {number}")).remove(0);
        assert_eq!(card.at - start, TimeDelta::seconds(2 * number as i64));
        side.tap(ANA, &card, "Approve").await;
        run_for(&bridge, SECOND).await;
    }
}
