//! Plans, from submission to verdict.

use crate::bridge::{ANA, Bridge};

#[tokio::test]
async fn an_approver_approves_and_every_copy_shows_it() {
    let bridge = Bridge::start().await;
    let coder = bridge.agent("coder");
    for side in bridge.sides() {
        let title = format!("Add checkout on {:?}", side.platform());
        let plan = coder.plan(&title, "1. Add the **cart** page\n2. Run `cargo test`").await;
        let card = side.wait_for_text(&title).await;
        assert_eq!(card.labels(), ["Approve", "Request changes", "Reject"]);
        assert!(card.pings(ANA) && card.sound);

        assert_eq!(side.tap(ANA, &card, "Approve").await.text, "Approved. coder can go ahead.");
        assert_eq!(coder.outcome(&plan).await["outcome"]["by"][0], "ana");
        for side in bridge.sides() {
            side.wait_for(|card| {
                card.text.contains(&title) && card.text.contains("Approved by ana") && card.buttons.is_empty()
            })
            .await;
        }
    }
}
