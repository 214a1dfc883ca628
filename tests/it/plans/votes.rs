//! Each of several votes keeps its own note and place.

use serde_json::{Value, json};

use crate::bridge::{BEN, Bridge, MINUTE, Setup};
use crate::web::person::Person;

const NOTE: &str = "Only after five";

/// A plan that dee has approved on the web, with a note.
async fn with_dees_vote(note: &str) -> (Bridge, Value) {
    let setup = Setup::new().team("approvers = ['ben', 'dee', 'eve']\nquorum = 2").toml("[people.dee]\n[people.eve]");
    let bridge = setup.start().await;
    let plan = json!({"title": "Deploy", "body": "Version 1", "editable": true});
    let plan = bridge.agent("coder").post("plans", plan).await.ok();
    Person::named(&bridge, "dee").await.press(&plan, "Approve with this note", &[("text", note)]).await;
    (bridge, plan)
}

#[tokio::test(flavor = "multi_thread")]
async fn the_next_approver_sees_the_note_and_it_stays_under_its_authors_name() {
    let (bridge, plan) = with_dees_vote(NOTE).await;
    let (eve, signed) = (Person::named(&bridge, "eve").await, format!("💬 dee on the web:\n{NOTE}"));
    for side in bridge.sides() {
        assert!(side.shows(&side.card(&plan).await, &signed).await.button("Approve").is_some());
    }
    let inbox = eve.open("/").await;
    assert!(inbox.says("Note from dee on the web").html.find(NOTE).unwrap() < inbox.html.find(">Approve<").unwrap());

    bridge.telegram.tap(BEN, &bridge.telegram.card(&plan).await, "Approve").await;
    let verdict = "Approved by dee on the web and ben on Telegram";
    for side in bridge.sides() {
        let text = side.shows(&side.card(&plan).await, verdict).await.text;
        assert!(text.contains(&signed) && text.matches(NOTE).count() == 1, "{text}");
    }
    eve.read(&plan).await.says(verdict).says("Note from dee on the web");
    assert_eq!(bridge.agent("coder").outcome(&plan).await["outcome"]["text"], format!("dee: {NOTE}"));
    let (voted, approved) = (&bridge.events("voted").await[0], &bridge.events("approved").await[0]);
    assert_eq!((&voted["by"], &voted["text"]), (&json!("dee"), &json!(NOTE)));
    assert_eq!((&approved["by"], &approved["text"]), (&json!("ben"), &Value::Null));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_note_outlasts_another_approvers_edit_and_reaches_the_agent() {
    let (bridge, plan) = with_dees_vote(NOTE).await;
    let (coder, eve) = (bridge.agent("coder"), Person::named(&bridge, "eve").await);
    let page = eve.press(&plan, "Approve my version", &[("body", "Version 2"), ("text", "I fixed it")]).await;
    page.says("Note from dee on the web, before the edit").says("Approved so far by eve (1 of 2)");
    let plan = coder.read(&plan).await;
    let card = bridge.discord.card(&plan).await;
    let notes = format!("💬 dee on the web, before the edit:\n{NOTE}\n💬 eve on the web:\nI fixed it");
    assert!(card.text.contains(&notes), "{}", card.text);

    bridge.discord.tap(BEN, &card, "Approve").await;
    let outcome = &coder.outcome(&plan).await["outcome"];
    assert_eq!(outcome["by"], json!(["eve", "ben"]));
    assert_eq!(outcome["text"], format!("dee, before the edit: {NOTE}\n\neve: I fixed it"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_note_stays_with_the_revision_that_its_author_replaces() {
    let (bridge, plan) = with_dees_vote(NOTE).await;
    let first = bridge.slack.card(&plan).await;
    let plan = bridge.agent("coder").act(&plan, "revise", json!({"body": "Version 2"})).await.ok();
    bridge.pass(MINUTE).await;
    assert!(bridge.slack.shows(&first, "Replaced by revision 2").await.text.contains(NOTE));
    assert!(!bridge.slack.card(&plan).await.text.contains(NOTE));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_long_note_is_posted_whole_once_and_before_the_next_vote() {
    let note = format!("{}and never on Friday", "Mind the cache, ".repeat(30));
    let (bridge, plan) = with_dees_vote(&note).await;
    for side in bridge.sides() {
        side.wait_for_text(&format!("dee approved, and wrote\n{note}")).await;
    }
    Person::named(&bridge, "eve").await.press(&plan, "Approve with this note", &[("text", "Agreed")]).await;
    bridge.pass(MINUTE).await;
    for side in bridge.sides() {
        side.wait_for_text("eve approved, and wrote\nAgreed").await;
        side.shows(&side.card(&plan).await, "Approved by dee and eve on the web").await;
        assert_eq!(side.messages().iter().filter(|message| message.text.contains("never on Friday")).count(), 1);
    }
}
