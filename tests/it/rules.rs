//! Stricter rules for one plan or permission.

use serde_json::{Value, json};

use crate::bridge::{ANA, Answer, BEN, Bridge, CY, Setup};

async fn three_approvers(more: &str) -> Bridge {
    Setup::new()
        .team("approvers = [\"ana\", \"ben\", \"cy\"]\nmembers = [\"dee\"]")
        .team(more)
        .toml("[people.dee]")
        .start()
        .await
}

async fn submit(bridge: &Bridge, route: &str, mut rules: Value) -> Answer {
    (rules["title"], rules["body"], rules["expires_in"]) = (json!("Deploy"), json!("Version 2"), json!("1h"));
    bridge.agent("ci").post(route, rules).await
}

#[tokio::test(flavor = "multi_thread")]
async fn the_requester_can_not_approve_and_a_raised_quorum_counts_each_person_once() {
    let bridge = three_approvers("").await;
    for (side, (route, yes)) in bridge.sides().iter().zip([("plans", "Approve"), ("permissions", "Allow")]) {
        let request = submit(&bridge, route, json!({"requested_by": "Ana", "quorum": 2})).await.ok();
        assert_eq!((&request["requested_by"], &request["waiting_for"]), (&json!("ana"), &json!(["ben", "cy"])));
        let card = side.card(&request).await;
        assert!(
            card.text.contains("Requested by ana, who may not approve it") && card.text.contains("Needs 2 approvals")
        );
        assert!(side.tap(ANA, &card, yes).await.text.contains("someone else must approve"));
        side.tap(BEN, &card, yes).await;
        assert!(side.tap(BEN, &card, yes).await.text.contains("already approved"));
        side.tap(CY, &card, yes).await;
        assert_eq!(bridge.agent("ci").outcome(&request).await["outcome"]["by"], json!(["ben", "cy"]));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_approver_who_is_left_out_may_still_reject() {
    let bridge = three_approvers("").await;
    let id = bridge
        .run("plan submit --as ci --body Deploy --approver ben --metadata '{\"run\":7}'")
        .await
        .exits(0)
        .to_owned();
    let (request, side) = (json!({"id": id}), &bridge.discord);
    let card = side.card(&request).await;
    assert!(card.text.contains("Only ben may approve") && !card.text.contains("run"), "{}", card.text);
    assert!(side.tap(CY, &card, "Approve").await.text.contains("for ben to approve"));
    side.tap(CY, &card, "Reject").await;
    let settled = bridge.agent("ci").outcome(&request).await;
    assert_eq!((&settled["state"], &settled["metadata"]), (&json!("rejected"), &json!({"run": 7})));
    assert_eq!(bridge.agent("ci").take_mail().await[0]["metadata"], json!({"run": 7}));
}

#[tokio::test(flavor = "multi_thread")]
async fn rules_that_loosen_or_can_not_be_met_are_refused() {
    let bridge = three_approvers("quorum = 2").await;
    for (rules, cause) in [
        (json!({"quorum": 1}), "can only be raised"),
        (json!({"quorum": 4}), "can't be met"),
        (json!({"approvers": []}), "can't be met"),
        (json!({"approvers": ["ana", "ANA"]}), "can't be met"),
        (json!({"approvers": ["ana", "ben"], "requested_by": "ben"}), "can't be met"),
        (json!({"approvers": ["ana", "dee"]}), "not one of this team's approvers"),
        (json!({"requested_by": "anna"}), "Did you mean `ana`"),
        (json!({"metadata": {"log": "x".repeat(4096)}}), "4 KiB"),
        (json!({"metadata": [1]}), "metadata"),
    ] {
        let refusal = submit(&bridge, "plans", rules.clone()).await.refused(422);
        assert!(refusal.contains(cause), "{rules}: {refusal}");
    }
    submit(&bridge, "permissions", json!({"quorum": 0})).await.refused(422);
    submit(&bridge, "permissions", json!({"quorum": 1, "requested_by": "dee"})).await.ok();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_repeat_joins_only_with_the_same_rules_and_metadata() {
    let bridge = three_approvers("").await;
    let id_of = async |mut fields: Value| {
        fields["join"] = json!(true);
        submit(&bridge, "plans", fields).await.ok()["id"].to_string()
    };
    let first = id_of(json!({"approvers": ["ana", "ben"], "metadata": {"a": 1, "b": 2}})).await;
    assert_eq!(id_of(json!({"approvers": ["Ben", "ana"], "metadata": {"b": 2, "a": 1}})).await, first);
    for other in
        [json!({}), json!({"approvers": ["ana", "ben"]}), json!({"approvers": ["ana"], "metadata": {"a": 1, "b": 2}})]
    {
        assert_ne!(id_of(other).await, first);
    }
}
