//! An escalation with a key is one card for as long as its incident lasts.

use serde_json::json;

use super::{on_call, rings};
use crate::bridge::{Bridge, MINUTE, id};
use crate::fakes::Platform;

#[tokio::test(flavor = "multi_thread")]
async fn a_key_updates_the_card_rings_only_when_it_gets_worse_and_resolves() {
    let bridge = on_call().start().await;
    let (monitor, side) = (bridge.agent("monitor"), &bridge.telegram);
    let disk = async |title: &str, priority: &str| {
        let raised =
            monitor.post("escalations", json!({"title": title, "key": "disk", "priority": priority})).await.ok();
        bridge.pass(3 * MINUTE).await;
        raised
    };
    let first = disk("Disk 97%", "normal").await;
    assert_eq!((id(&disk("Disk 98%", "normal").await), rings(side).len()), (id(&first), 1));
    for side in bridge.sides() {
        assert!(side.card(&first).await.text.contains("Disk 98%") && side.saying("Disk 97%").is_empty());
    }
    side.tap(crate::bridge::CY, &side.card(&first).await, "Acknowledge").await;
    disk("Disk 99%", "urgent").await;
    assert!(bridge.sounding(2).await.iter().all(|page| page.text.ends_with("Disk 99%")));
    assert_eq!((disk("Disk 95%", "low").await["priority"].as_str(), rings(side).len()), (Some("urgent"), 2));

    let other = bridge.agent("backup");
    assert_ne!(id(&other.post("escalations", json!({"title": "Disk 99%", "key": "disk"})).await.ok()), id(&first));
    assert!(other.act(&first, "resolve", json!({})).await.refused(403).contains("Only monitor"));
    assert_eq!(monitor.act(&first, "resolve", json!({"text": "It is at 60%"})).await.ok()["state"], "resolved");
    bridge.sounding(0).await;
    for side in bridge.sides() {
        assert!(side.shows(&side.card(&first).await, "Resolved: it cleared by itself").await.buttons.is_empty());
        side.wait_for_text("It is at 60%").await;
    }
    assert_ne!(id(&disk("Disk 97%", "normal").await), id(&first));
    let plan = monitor.plan("Grow the disk", "1. Grow it").await;
    monitor.act(&plan, "resolve", json!({})).await.refused(409);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_script_raises_updates_and_resolves_one() {
    let bridge = Bridge::start().await;
    let submit = async |title: &str| bridge.run(&format!("ask submit --as monitor --key disk '{title}'")).await;
    let first = submit("Disk 97%").await.exits(0).to_owned();
    assert_eq!(submit("Disk 98%").await.exits(0), first);
    bridge.run(&format!("request resolve {first} --as monitor")).await.exits(0);
    bridge.run(&format!("request wait {first}")).await.exits(3);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_update_too_long_for_the_card_is_posted_whole_and_silently() {
    let bridge = on_call().only(Platform::Discord).start().await;
    for body in ["Short".to_owned(), format!("The first line\n{}", "A line of the log\n".repeat(200))] {
        bridge.agent("monitor").post("escalations", json!({"title": "Disk", "key": "disk", "body": body})).await.ok();
        bridge.settle().await;
    }
    assert!(bridge.discord.saying("The first line").iter().any(|message| !message.sound));
    assert_eq!(bridge.discord.messages().iter().filter(|message| message.sound).count(), 1);
}
