use serde_json::json;

use super::{kinds, team};
use crate::bridge::{ANA, BEN};

#[tokio::test(flavor = "multi_thread")]
async fn a_review_passes_through_agents_and_people_in_order() {
    let bridge = team().start().await;
    let (coder, tester, manager) = (bridge.agent("coder"), bridge.agent("tester"), bridge.agent("manager"));
    for side in bridge.sides() {
        bridge.pass(3 * crate::bridge::MINUTE).await;
        let title = format!("The index, on {:?}", side.platform());
        let review = coder
            .post("reviews", json!({"title": title, "body": "b", "reviewers": ["tester", "ben", "manager", "people"]}))
            .await
            .ok();
        manager.act(&review, "approve", json!({})).await.refused(403);
        assert_eq!(kinds(&tester.take_mail().await), ["review"]);
        tester.act(&review, "approve", json!({})).await.ok();

        let card = side.wait_for(|message| message.text.contains(&title) && message.button("Approve").is_some()).await;
        assert!(bridge.telegram.wait_for_text(&format!("needs a review: {title}")).await.pings(BEN));
        assert_eq!(side.tap(ANA, &card, "Approve").await.text, "This review is for ben to answer.");
        assert!(manager.inbox().await.is_empty());
        side.tap(BEN, &card, "Approve").await;

        assert_eq!(kinds(&manager.take_mail().await), ["review"]);
        manager.act(&review, "approve", json!({})).await.ok();
        side.tap(ANA, &card, "Approve").await;
        assert_eq!(coder.outcome(&review).await["outcome"]["by"], json!(["tester", "ben", "manager", "ana"]));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn reviewers_who_could_never_decide_are_refused() {
    let bridge = team().start().await;
    for (reviewers, cause) in [
        (json!([]), "Name from 1 to 10"),
        (json!(["coder"]), "can't address itself"),
        (json!(["cy"]), "not one of this team's approvers"),
        (json!(["tester", "Tester"]), "twice"),
    ] {
        let refusal = bridge
            .agent("coder")
            .post("reviews", json!({"title": "t", "body": "b", "reviewers": reviewers}))
            .await
            .refused(422);
        assert!(refusal.contains(cause), "{refusal}");
    }
}
