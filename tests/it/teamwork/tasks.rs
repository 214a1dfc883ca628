use futures::future::join_all;
use serde_json::{Value, json};

use super::{text, waiting_for_people};
use crate::bridge::{Agent, Answer, Bridge, Setup, id};
use crate::fakes::ChatKind;

pub async fn add(agent: &Agent, title: &str, mut more: Value) -> Value {
    more["title"] = json!(title);
    agent.post("tasks", more).await.ok()
}

pub async fn act(agent: &Agent, task: &Value, action: &str, body: Value) -> Answer {
    agent.post(&format!("/v1/tasks/{}/{action}", id(task)), body).await
}

async fn finish(agent: &Agent, task: &Value, result: &str) {
    act(agent, task, "claim", json!({})).await.ok();
    act(agent, task, "complete", json!({"text": result})).await.ok();
}

#[tokio::test(flavor = "multi_thread")]
async fn of_racing_claims_one_wins() {
    let bridge = Bridge::start().await;
    let agents: Vec<_> = (0..24).map(|number| bridge.agent(&format!("worker{number}"))).collect();
    let task = add(&agents[0], "The only one", json!({})).await;
    let claims = join_all(agents.iter().map(|agent| act(agent, &task, "claim", json!({})))).await;
    assert_eq!([200, 409].map(|status| claims.iter().filter(|claim| claim.status == status).count()), [1, 23]);

    for number in 0..10 {
        add(&agents[0], &format!("Piece {number}"), json!({})).await;
    }
    let claims = join_all(agents.iter().map(|agent| agent.post("tasks/next", json!({})))).await;
    let won: Vec<_> = claims.iter().filter(|claim| claim.status == 200).map(|claim| id(&claim.body)).collect();
    assert_eq!((won.len(), won.iter().collect::<std::collections::HashSet<_>>().len()), (10, 10));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_blocked_task_waits_and_its_owner_then_gets_every_result() {
    let bridge = Bridge::start().await;
    let (lead, coder, tester) = (bridge.agent("lead"), bridge.agent("coder"), bridge.agent("tester"));
    let (schema, seed) = (add(&lead, "Schema", json!({})).await, add(&lead, "Sample data", json!({})).await);
    let test = add(&lead, "Test", json!({"owner": "tester", "depends_on": [id(&schema), id(&seed)]})).await;
    assert_eq!(test["state"], "pending");

    finish(&coder, &schema, "It is in schema.sql").await;
    assert!(act(&tester, &test, "claim", json!({})).await.refused(409).contains(&format!("blocked by {}", id(&seed))));
    assert!(tester.inbox().await.is_empty());
    finish(&coder, &seed, "200 rows").await;
    let told = tester.take_mail().await;
    assert!(text(&told[0]).contains("It is in schema.sql") && text(&told[0]).contains("200 rows"));

    assert!(act(&coder, &test, "claim", json!({})).await.refused(409).contains("assigned to tester"));
    act(&tester, &test, "complete", json!({})).await.refused(409);
    assert_eq!(act(&tester, &test, "claim", json!({})).await.ok()["state"], "in_progress");
    for action in ["complete", "fail", "release"] {
        act(&coder, &test, action, json!({})).await.refused(403);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_cycle_or_an_unknown_dependency_is_refused() {
    let bridge = Bridge::start().await;
    let lead = bridge.agent("lead");
    let a = add(&lead, "a", json!({})).await;
    let b = add(&lead, "b", json!({"depends_on": [id(&a)]})).await;
    let c = add(&lead, "c", json!({"depends_on": [id(&b)]})).await;
    for other in [&a, &c] {
        assert!(act(&lead, &a, "depend", json!({"depends_on": [id(other)]})).await.refused(422).contains("cycle"));
    }
    finish(&lead, &a, "Done").await;
    finish(&lead, &b, "Done").await;
    let d = add(&lead, "d", json!({"depends_on": [id(&a)]})).await;
    act(&lead, &d, "claim", json!({})).await.ok();
    act(&lead, &d, "fail", json!({"reopen": true})).await.ok();
    assert!(act(&lead, &a, "depend", json!({"depends_on": [id(&b)]})).await.refused(422).contains("cycle"));
    lead.post("tasks", json!({"title": "d", "depends_on": ["nosuchtask"]})).await.refused(422);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_task_is_reopened_twice_and_then_people_are_asked_once() {
    let bridge = Bridge::start().await;
    let (lead, writer, checker) = (bridge.agent("lead"), bridge.agent("writer"), bridge.agent("checker"));
    let draft = add(&lead, "Draft", json!({})).await;
    let check = add(&lead, "Check", json!({"depends_on": [id(&draft)]})).await;
    let fail = async || {
        act(&checker, &check, "claim", json!({})).await.ok();
        act(&checker, &check, "fail", json!({"text": "The dates are wrong", "reopen": true})).await.ok()
    };
    for _ in 0..2 {
        finish(&writer, &draft, "Here").await;
        assert_eq!(fail().await["blocked_by"], json!([id(&draft)]));
        assert!(text(&writer.take_mail().await[0]).ends_with("The dates are wrong"));
        assert!(waiting_for_people(&bridge).await.is_empty());
    }
    finish(&writer, &draft, "Here").await;
    for _ in 0..2 {
        assert_eq!(fail().await["blocked_by"], json!([]));
        assert_eq!(waiting_for_people(&bridge).await.len(), 1);
    }
    finish(&checker, &check, "Good enough").await;
    assert!(waiting_for_people(&bridge).await.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn each_chat_has_one_board_which_is_edited_in_place_and_replaced_if_deleted() {
    for discord in [ChatKind::Group, ChatKind::Forum] {
        let mut bridge = Setup::new().chats(ChatKind::Forum, discord).start().await;
        let (lead, coder) = (bridge.agent("lead"), bridge.agent("coder"));
        let schema = add(&lead, "Write the <schema>", json!({})).await;
        let test = add(&lead, "Test it", json!({"depends_on": [id(&schema)]})).await;
        bridge.settle().await;
        bridge.restart().await;
        act(&coder, &schema, "claim", json!({})).await.ok();
        bridge.settle().await;
        for side in bridge.sides() {
            let [board] = side.messages().try_into().unwrap();
            assert_eq!(board.text, "🗂 Tasks · 1 in progress, 1 to do\n🔧 Write the <schema> · coder\n🔒 Test it");
            assert!(!board.sound);
            side.delete_message(&board);
        }
        act(&coder, &schema, "complete", json!({})).await.ok();
        finish(&coder, &test, "Green").await;
        bridge.settle().await;
        for side in bridge.sides() {
            let [board] = side.messages().try_into().unwrap();
            assert!(board.text.contains("all done"), "{}", board.text);
        }
    }
}
