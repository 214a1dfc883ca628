//! Calling people until one of them responds.

use chrono::{DateTime, Utc};
use serde_json::{Value, json};

use crate::bridge::{ANA, Agent, BEN, Bridge, CY, HOUR, MINUTE, Setup, Side};
use crate::fakes::{ChatKind, Platform};

const LADDER: &str =
    r#"escalation = [{ notify = ["ana"] }, { after = "10m", notify = ["ben"] }, { after = "5m", notify = ["cy"] }]"#;

async fn urgent(agent: &Agent, title: &str) -> Value {
    agent.post("escalations", json!({"title": title, "priority": "urgent"})).await.ok()
}

/// Each message that rang in the team's chat: its minute, and whom it mentioned.
fn rings(side: &Side, start: DateTime<Utc>) -> Vec<(i64, Vec<i64>)> {
    let rang = side.messages_in(side.room).into_iter().filter(|message| message.sound);
    rang.map(|it| ((it.at - start).num_minutes(), [ANA, BEN, CY].into_iter().filter(|user| it.pings(*user)).collect()))
        .collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn each_step_calls_its_people_anew_and_directly_across_a_restart() {
    let mut bridge = Setup::new().team(LADDER).start().await;
    let (coder, start) = (bridge.agent("coder"), bridge.clock.now());
    let direct = bridge.sides().map(|side| side.add_chat(ChatKind::Direct(BEN)));
    let question = coder.ask("Which cache?", &["Redis"]).await;
    bridge.pass(MINUTE).await;
    bridge.restart().await;
    bridge.pass(20 * MINUTE).await;
    assert_eq!(
        bridge.sides().map(|side| rings(&side, start)),
        [vec![(0, vec![ANA]), (10, vec![BEN]), (15, vec![CY])], vec![], vec![]]
    );
    assert!(bridge.slack.messages_in(direct[2]).is_empty(), "a direct message on Slack would ring");
    for (side, direct) in bridge.sides_but_slack().iter().zip(direct) {
        let written = side.messages_in(direct);
        assert!(matches!(&written[..], [card] if !card.sound && (card.at - start).num_minutes() == 10), "{written:#?}");
        assert_eq!(side.entry(&coder.read(&question).await["delivery"])["state"], "sent");
    }
    assert_eq!(
        bridge.status().await["undelivered"],
        json!([]),
        "ana and cy take no direct messages, which is no fault"
    );

    bridge.discord.tap(BEN, &bridge.discord.messages_in(direct[1])[0], "Redis").await;
    bridge.settle().await;
    assert!(bridge.telegram.messages_in(direct[0])[0].text.contains("Answered by ben"));
}

#[tokio::test(flavor = "multi_thread")]
async fn acknowledging_on_either_platform_stops_both_and_leaves_it_to_be_answered() {
    for at in 0..Platform::ALL.len() {
        let bridge = Setup::new().team(LADDER).start().await;
        let (coder, start, side) = (bridge.agent("coder"), bridge.clock.now(), &bridge.sides()[at]);
        let question = urgent(&coder, "The site is down").await;
        bridge.pass(11 * MINUTE).await;
        side.tap(BEN, &side.card(&question).await, "Acknowledge").await;
        bridge.pass(29 * MINUTE).await;
        for side in bridge.sides() {
            assert_eq!(rings(&side, start).len(), 2);
            assert_eq!(
                side.shows(&side.card(&question).await, "Acknowledged by ben").await.labels(),
                ["Reply", "Pass on"]
            );
        }
        assert_eq!(coder.read(&question).await["state"], "acknowledged");
        side.answer(ANA, &side.card(&question).await, "Roll back").await;
        assert_eq!(coder.outcome(&question).await["outcome"]["text"], "Roll back");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_urgent_one_repeats_no_more_than_the_config_says() {
    let bridge = Setup::new().team(LADDER).team("limits = { urgent_repeats = 5 }").start().await;
    let start = bridge.clock.now();
    urgent(&bridge.agent("coder"), "The site is down").await;
    bridge.pass(3 * HOUR).await;
    for side in bridge.sides() {
        let repeats = [20, 25, 30, 35, 40].map(|minute| (minute, vec![ANA, BEN, CY]));
        assert_eq!(rings(&side, start)[3..], repeats);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_urgent_one_goes_on_all_night_for_the_whole_team_until_it_is_acknowledged() {
    let ladder = "escalation = [{ notify = ['ana'] }]\nquiet_hours = '08:00-20:00'";
    let bridge = Setup::new().team(ladder).start().await;
    let (start, question) = (bridge.clock.now(), urgent(&bridge.agent("coder"), "The site is down").await);
    bridge.pass(5 * HOUR).await;
    let widened = [15, 35, 75, 135, 195, 255].map(|minute| (minute, vec![ANA, BEN, CY]));
    for side in bridge.sides() {
        assert_eq!(rings(&side, start), [&[(0, vec![ANA]), (5, vec![ANA])][..], &widened].concat());
    }
    bridge.slack.tap(CY, &bridge.slack.card(&question).await, "Acknowledge").await;
    bridge.pass(29 * MINUTE).await;
    assert_eq!(rings(&bridge.telegram, start).len(), 8);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_repeat_that_has_become_urgent_rings_again() {
    let bridge = Bridge::start().await;
    let (coder, start) = (bridge.agent("coder"), bridge.clock.now());
    let question = coder.ask("The disk is full", &[]).await;
    bridge.pass(MINUTE).await;
    assert_eq!(urgent(&coder, "The disk is full").await["id"], question["id"]);
    bridge.settle().await;
    assert_eq!(rings(&bridge.telegram, start), [(0, vec![ANA, BEN]), (1, vec![ANA, BEN])]);
    assert_eq!(rings(&bridge.discord, start), [(1, vec![ANA, BEN])]);
}
