//! The audit log, and retention.

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::bridge::{ANA, Bridge, CY, HOUR, MINUTE, Setup, id};

#[tokio::test(flavor = "multi_thread")]
async fn events_say_who_when_and_where_and_the_log_filters_them() {
    let bridge = Bridge::start().await;
    let coder = bridge.agent("coder");
    let plan = coder.plan("Deploy", "x").await;
    bridge.pass(MINUTE).await;
    bridge.telegram.tap(CY, &bridge.telegram.card(&plan).await, "Approve").await;
    bridge.discord.tap(ANA, &bridge.discord.card(&plan).await, "Approve").await;
    coder.notify("Deployed").await;

    let events = bridge.admin().get("/v1/teams/shop/events").await.items();
    let told: Vec<Value> =
        events.iter().map(|it| json!([it["seq"], it["kind"], it["by"], it["via"], it["at"]])).collect();
    let expected = json!([
        [1, "submitted", "coder", "api", "2027-01-05T15:00:00Z"],
        [2, "refused", "cy", "telegram", "2027-01-05T15:01:00Z"],
        [3, "approved", "ana", "discord", "2027-01-05T15:01:00Z"],
        [4, "notice", "coder", "api", "2027-01-05T15:01:00Z"],
    ]);
    assert_eq!(json!(told), expected);
    assert_eq!(bridge.admin().get("/v1/teams/shop/events?after=1&limit=2").await.items(), events[1..3]);

    let request = format!("--request {}", id(&plan));
    for (filter, numbers) in
        [("--kind approved,notice", &[3, 4][..]), ("--actor Cy", &[2]), (&request, &[1, 2, 3]), ("-n 1", &[4])]
    {
        let ran = bridge.run(&format!("log --json {filter}")).await;
        let printed = ran.exits(0).lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["seq"].clone());
        assert_eq!(json!(printed.collect::<Vec<_>>()), json!(numbers), "{filter}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_tap_that_is_refused_to_someone_entitled_is_on_record_too() {
    let bridge = Setup::new().team(r#"reasons = ["Too risky"]"#).start().await;
    let coder = bridge.agent("coder");
    let body = json!({"title": "Which?", "options": ["Red", "Blue"], "multiple": true});
    let (question, plan) = (coder.post("escalations", body).await.ok(), coder.plan("Deploy", "x").await);
    let mut told = Vec::new();
    for side in bridge.sides() {
        let card = side.card(&question).await;
        told.push(side.tap(ANA, &card, "Done").await.text);
        told.push(side.tap_data(ANA, &card, &format!("o:{}:1:7", id(&question))).await.text);
        told.push(side.tap_data(ANA, &side.card(&plan).await, &format!("p:{}:1:0ld", id(&plan))).await.text);
    }
    let refused = bridge.events("refused").await;
    assert_eq!(refused.iter().map(|event| event["text"].as_str().unwrap()).collect::<Vec<_>>(), told);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_log_is_followed_through_a_restart_and_as_a_stream() {
    let mut bridge = Bridge::start().await;
    let coder = bridge.agent("coder");
    coder.notify("First").await;
    let mut following = bridge.spawn("log --follow");
    let mut lines = BufReader::new(following.stdout.take().unwrap()).lines();
    assert!(lines.next_line().await.unwrap().unwrap().contains("First"));
    bridge.restart().await;

    let listener = bridge.admin().with_header("Accept", "text/event-stream").with_header("Last-Event-ID", "1");
    let mut stream = listener.request(reqwest::Method::GET, "/v1/teams/shop/events").send().await.unwrap();
    coder.notify("Second").await;
    assert!(lines.next_line().await.unwrap().unwrap().contains("Second"));
    let event = String::from_utf8(stream.chunk().await.unwrap().unwrap().into()).unwrap();
    assert!(event.starts_with("id: 2\n") && event.contains("Second"), "{event}");
}

#[tokio::test(flavor = "multi_thread")]
async fn retention_prunes_finished_work_and_never_open_work() {
    for (keys, status, submissions) in [("retention = \"2h\"", 404, 1), ("", 200, 2)] {
        let bridge = Setup::new().server(keys).start().await;
        let coder = bridge.agent("coder");
        let (open, finished) = (coder.plan("Open", "x").await, coder.plan("Finished", "x").await);
        coder.act(&finished, "withdraw", json!({})).await.ok();
        bridge.pass(4 * HOUR).await;
        assert_eq!(bridge.admin().get(&format!("/v1/requests/{}", id(&finished))).await.status, status);
        assert_eq!(bridge.events("submitted").await.len(), submissions);
        let card = bridge.telegram.card(&open).await;
        bridge.telegram.tap(ANA, &card, "Approve").await;
        bridge.discord.shows(&bridge.discord.card(&open).await, "Approved by ana").await;
    }
}
