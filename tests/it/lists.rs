//! Lists and searches of requests, and the bounds of a page.

use serde_json::{Value, json};

use crate::bridge::{ANA, Bridge, HOUR, SECOND, Setup, id};

async fn titles(bridge: &Bridge, query: &str) -> Vec<String> {
    let items = bridge.admin().get(&format!("/v1/teams/shop/requests?{query}")).await.items();
    items.iter().map(|item| item["title"].as_str().unwrap().into()).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn filters_and_words_narrow_a_list() {
    let bridge = Bridge::start().await;
    let (coder, tester) = (bridge.agent("coder"), bridge.agent("tester"));
    let mut plans = Vec::new();
    for (title, body) in
        [("Überprüfung", "Проверить БАЗУ"), ("Discount", "100% off a_b \"now\" in C:\\tmp"), ("Other", "1000 off axb")]
    {
        plans.push(coder.plan(title, body).await);
        bridge.clock.advance(SECOND);
    }
    tester.hand_off("coder", "Fix it").await.ok();
    bridge.telegram.tap(ANA, &bridge.telegram.card(&plans[2]).await, "Approve").await;
    for (query, expected) in [
        ("", &["Überprüfung", "Discount", "Fix it"][..]),
        ("state=approved", &["Other"]),
        ("state=all&kind=plan&limit=2", &["Überprüfung", "Discount"]),
        ("from=Tester", &["Fix it"]),
        ("state=all&person=ANA", &["Other"]),
        ("q=ÜBERPRÜF базу", &["Überprüfung"]),
        ("state=all&q=100%25", &["Discount"]),
        ("state=all&q=a_b", &["Discount"]),
        ("q=\"NOW\" c:\\tmp", &["Discount"]),
        ("state=all&q=revision", &[]),
    ] {
        assert_eq!(titles(&bridge, query).await, expected, "{query}");
    }
    for query in ["state=done", "limit=0", "after=k7m2q9xd4f", &format!("q={}", "x".repeat(201))] {
        bridge.admin().get(&format!("/v1/teams/shop/requests?{query}")).await.refused(422);
    }
    let found = bridge.run("request list OFF --person ana").await;
    assert!(found.exits(0).contains("Other") && !found.stdout.contains("Discount"), "{found:?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn pages_hold_each_request_once_and_without_a_limit_all_come() {
    let bridge = Setup::new().team("chats = []").start().await;
    let coder = bridge.agent("coder");
    futures::future::join_all((0..23).map(async |ten| {
        for one in 0..10 {
            coder.plan(&format!("Plan {ten}{one}"), "x").await;
        }
    }))
    .await;
    let (mut paged, mut after) = (Vec::new(), String::new());
    loop {
        let page = bridge.admin().get(&format!("/v1/teams/shop/requests?limit=100{after}")).await.ok();
        paged.extend(page["items"].as_array().unwrap().iter().map(|item| item["title"].as_str().unwrap().to_owned()));
        let Some(next) = page["next"].as_str() else { break };
        after = format!("&after={next}");
    }
    assert_eq!((paged.len(), &paged), (230, &titles(&bridge, "").await));
    assert_eq!(bridge.status().await["teams"][0]["waiting_for_people"], 230);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_page_of_mail_is_bounded_in_bytes_and_the_rest_follows() {
    let bridge = Setup::new().team("chats = []").start().await;
    let (coder, tester) = (bridge.agent("coder"), bridge.agent("tester"));
    for _ in 0..12 {
        coder.post("calls", json!({"to": "tester", "text": "word ".repeat(50_000)})).await.ok();
    }
    let pages = [tester.take_mail().await.len(), tester.take_mail().await.len()];
    assert!(pages[0] < 12 && pages[0] + pages[1] == 12, "{pages:?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn short_mail_comes_in_one_page_and_in_order() {
    let bridge = Setup::new().team("chats = []").start().await;
    let coder = bridge.agent("coder");
    let texts = Vec::from_iter((0..130).map(|nth| format!("Question {nth}")));
    for text in &texts {
        coder.post("calls", json!({"to": "tester", "text": text})).await.ok();
    }
    let mail = bridge.agent("tester").take_mail().await;
    assert_eq!(Vec::from_iter(mail.iter().map(|mail| mail["text"].as_str().unwrap())), texts);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_sweep_takes_all_that_is_old_in_steps_and_leaves_what_waits() {
    let bridge = Setup::new().team("chats = []").server("retention = '30m'").start().await;
    let coder = bridge.agent("coder");
    let open = coder.plan("Open", "x").await;
    for nth in 0..70 {
        let plan: Value = coder.plan(&format!("Plan {nth}"), "x").await;
        coder.act(&plan, "withdraw", json!({})).await.ok();
        bridge.clock.advance(SECOND);
    }
    bridge.pass(HOUR).await;
    assert_eq!(titles(&bridge, "state=all").await, ["Open"]);
    assert!(matches!(&bridge.events("submitted").await[..], [only] if only["request"] == id(&open)));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_counts_follow_every_change_to_what_waits() {
    let bridge = Bridge::start().await;
    let (coder, tester) = (bridge.agent("coder"), bridge.agent("tester"));
    let counts = async || {
        let team = &bridge.status().await["teams"][0];
        ["waiting_for_people", "waiting_for_agents"].map(|name| team[name].as_u64().unwrap())
    };
    let (plan, other) = (coder.plan("One", "x").await, coder.plan("Two", "x").await);
    let handoff = coder.hand_off("tester", "Test it").await.ok();
    assert_eq!(counts().await, [2, 1]);

    tester.act(&handoff, "accept", json!({})).await.ok();
    coder.act(&other, "revise", json!({"body": "y"})).await.ok();
    assert_eq!(counts().await, [2, 1]);

    let card = bridge.telegram.card(&plan).await;
    bridge.telegram.tap(ANA, &card, "Approve").await;
    tester.act(&handoff, "complete", json!({"text": "Done"})).await.ok();
    assert_eq!(counts().await, [1, 0]);

    coder.act(&plan, "withdraw", json!({})).await.refused(409);
    coder.act(&other, "withdraw", json!({})).await.ok();
    assert_eq!(counts().await, [0, 0]);
}
