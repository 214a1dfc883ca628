//! Tasks that people add, own and finish.

use serde_json::{Value, json};

use crate::bridge::{ANA, BEN, Bridge, CY, HOUR, MINUTE, STRANGER, id};
use crate::fakes::Platform;

async fn read(bridge: &Bridge, task: &Value) -> Value {
    bridge.admin().get(&format!("/v1/tasks/{}", id(task))).await.ok()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_person_finishes_an_agents_task_which_frees_the_next() {
    for at in 0..Platform::ALL.len() {
        let bridge = Bridge::start().await;
        let (lead, coder, side) = (bridge.agent("lead"), bridge.agent("coder"), &bridge.sides()[at]);
        let sign =
            lead.post("tasks", json!({"title": "Sign the contract", "owner": "Ana", "due": "Friday 17:00"})).await.ok();
        assert_eq!((&sign["owner"], &sign["due"]), (&json!("ana"), &json!("2027-01-08T23:00:00Z")));
        lead.post("tasks", json!({"title": "Ship", "owner": "coder", "depends_on": [id(&sign)]})).await.ok();
        coder.post(&format!("/v1/tasks/{}/claim", id(&sign)), json!({})).await.refused(409);
        assert!(lead.post("tasks", json!({"title": "X", "due": "whenever"})).await.refused(422).contains("`due`"));

        let note = side.wait_for_text("has a task for ana").await;
        assert!(!note.sound && note.labels() == ["Done", "Take", "Drop"], "{note:#?}");
        assert!(side.tap(STRANGER, &note, "Done").await.text.contains("not one of them"));
        side.command(ANA, side.room, &format!("/done {} It is in the drive", id(&sign))).await;
        assert!(
            lead.take_mail().await[0]["text"]
                .as_str()
                .unwrap()
                .contains("completed: Sign the contract\n\nIt is in the drive")
        );
        assert!(coder.take_mail().await[0]["text"].as_str().unwrap().contains("ready to claim: Ship"));
        assert!(side.tap(ANA, &note, "Drop").await.text.contains("completed already"));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn people_add_take_and_drop_tasks_in_chat() {
    for at in 0..Platform::ALL.len() {
        let bridge = Bridge::start().await;
        let (coder, side) = (bridge.agent("coder"), &bridge.sides()[at]);
        let held = coder.post("tasks", json!({"title": "Refactor", "owner": "coder"})).await.ok();
        let added = side.command(CY, side.room, "/task Renew *the* domain due tomorrow 10:00").await;
        assert!(added.text.contains("Renew *the* domain · due Wed 6 Jan 10:00"), "{}", added.text);

        let list = side.command(BEN, side.room, "/tasks").await.messages.pop().unwrap();
        assert_eq!(list.labels(), ["Done 1", "Take 1", "Drop 1"]);
        assert!(side.tap(BEN, &list, "Take 1").await.text.contains("It is yours"));
        assert!(side.tap(ANA, &list, "Take 1").await.text.contains("ben has taken"));
        assert!(side.command(ANA, side.room, &format!("/done {}", id(&held))).await.text.contains("coder's"));
        side.tap(BEN, &list, "Drop 1").await;
        side.wait_for_text("is dropped: Renew").await;
        assert_eq!(bridge.events("task_dropped").await[0]["by"], "ben");
        assert!(side.command(BEN, side.room, "/tasks").await.text.contains("1 open task"));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_due_task_rings_its_owner_once_and_then_goes_along_with_reminders() {
    let bridge = Bridge::start().await;
    let (coder, side) = (bridge.agent("coder"), &bridge.telegram);
    let task = coder.post("tasks", json!({"title": "Pay the bill", "owner": "ana", "due": "1h"})).await.ok();
    bridge.pass(8 * HOUR).await;
    assert_eq!(side.saying("has a task that is due").len(), 1);
    let rings = Vec::from_iter(bridge.sides().iter().flat_map(|side| side.messages()).filter(|message| message.sound));
    assert!(matches!(&rings[..], [ring] if ring.pinged_users() == [ANA]), "{rings:#?}");
    assert_eq!(bridge.events("nudged").await.len(), 0, "the watchdog leaves people alone");

    coder.plan("Add an index", "On orders").await;
    bridge.pass(31 * MINUTE).await;
    let reminder = bridge.discord.wait_for_text("1 request still waiting, and 1 task due").await;
    assert!(reminder.sound && reminder.text.contains("Pay the bill") && reminder.pings(ANA));
    assert_eq!(read(&bridge, &task).await["state"], "pending");
}
