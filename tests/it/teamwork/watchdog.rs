use std::time::Duration;

use chrono::{DateTime, Utc};
use serde_json::json;

use super::tasks::{act, add};
use super::{kinds, text, waiting_for_people};
use crate::bridge::{ANA, Agent, Bridge, HOUR, MINUTE};

async fn take_on_work(bridge: &Bridge) -> Agent {
    let tester = bridge.agent("tester");
    let handoff = bridge.agent("coder").hand_off("tester", "Import the rows").await.ok();
    tester.act(&handoff, "accept", json!({})).await.ok();
    tester.take_mail().await;
    tester
}

#[tokio::test(flavor = "multi_thread")]
async fn an_idle_agent_is_left_alone() {
    let bridge = Bridge::start().await;
    let coder = bridge.agent("coder");
    let task = add(&coder, "Quick one", json!({})).await;
    act(&coder, &task, "claim", json!({})).await.ok();
    act(&coder, &task, "complete", json!({})).await.ok();
    bridge.pass(6 * HOUR).await;
    assert!(coder.inbox().await.is_empty() && waiting_for_people(&bridge).await.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn last_seen_follows_an_agents_calls_to_within_a_second() {
    let bridge = Bridge::start().await;
    let (coder, start) = (bridge.agent("coder"), bridge.clock.now());
    for (pause, recorded) in [(0, 0), (999, 0), (1, 1000), (5000, 6000)] {
        bridge.clock.advance(Duration::from_millis(pause));
        coder.notify("Still here").await;
        let agents = bridge.admin().get("/v1/teams/shop/agents").await.items();
        let seen: DateTime<Utc> = serde_json::from_value(agents[0]["last_seen"].clone()).unwrap();
        assert_eq!((seen - start).num_milliseconds(), recorded);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_silent_agent_is_asked_twice_before_people_are_and_its_return_ends_that() {
    let bridge = Bridge::start().await;
    let tester = take_on_work(&bridge).await;
    for asked in [1, 2] {
        bridge.pass(29 * MINUTE).await;
        assert_eq!(tester.inbox().await.len(), asked - 1);
        bridge.pass(MINUTE).await;
        assert_eq!(kinds(&tester.inbox().await), vec!["status_request"; asked]);
        assert!(waiting_for_people(&bridge).await.is_empty());
    }
    bridge.pass(30 * MINUTE).await;
    for side in bridge.sides() {
        assert!(side.wait_for_text("tester has been silent for 1h 30m").await.pings(ANA) == side.is_first());
    }
    bridge.pass(3 * HOUR).await;
    assert_eq!((tester.inbox().await.len(), waiting_for_people(&bridge).await.len()), (2, 1));

    tester.notify("Sorry, I was busy").await;
    assert!(waiting_for_people(&bridge).await.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn an_agent_with_a_question_pending_either_way_is_not_asked() {
    let bridge = Bridge::start().await;
    let tester = take_on_work(&bridge).await;
    bridge.pass(20 * MINUTE).await;
    bridge.agent("coder").post("messages", json!({"recipient": "tester", "content": "How far are you?"})).await.ok();
    bridge.pass(29 * MINUTE).await;
    assert_eq!(kinds(&tester.take_mail().await), ["message"]);

    tester.ask("May I drop the duplicates?", &[]).await;
    bridge.pass(3 * HOUR).await;
    assert!(tester.inbox().await.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stalled_task_is_asked_about_even_while_its_owner_talks() {
    let bridge = Bridge::start().await;
    let coder = bridge.agent("coder");
    let task = add(&coder, "Port the page", json!({})).await;
    act(&coder, &task, "claim", json!({})).await.ok();
    for _ in 0..3 {
        coder.notify("Still here").await;
        bridge.pass(20 * MINUTE).await;
    }
    let [asked] = coder.inbox().await.try_into().unwrap();
    assert!(asked["task_id"] == task["id"] && text(&asked).contains("If it is done, complete it"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_call_or_an_assigned_task_that_nobody_picks_up_is_not_forgotten() {
    let bridge = Bridge::start().await;
    let lead = bridge.agent("lead");
    lead.post("calls", json!({"to": "tester", "text": "Are the tests green?"})).await.ok();
    add(&lead, "Draft the notes", json!({"owner": "writer"})).await;
    add(&lead, "A note to self", json!({"owner": "lead"})).await;
    bridge.pass(90 * MINUTE).await;
    let mut titles: Vec<_> = waiting_for_people(&bridge)
        .await
        .iter()
        .map(|question| question["title"].as_str().unwrap().to_owned())
        .collect();
    titles.sort();
    assert_eq!(titles, ["tester has never been heard from", "writer has never been heard from"]);
}
