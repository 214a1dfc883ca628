//! Tasks, absences and stricter rules on the web.

use serde_json::json;

use super::person::Person;
use crate::bridge::{Bridge, Setup};

async fn bridge() -> Bridge {
    Setup::new().team("approvers = [\"ana\", \"dee\"]").toml("[people.dee]").start().await
}

#[tokio::test(flavor = "multi_thread")]
async fn a_person_adds_takes_and_finishes_a_task() {
    let bridge = bridge().await;
    let dee = Person::named(&bridge, "dee").await;
    let add = async |due| {
        dee.send(dee.open("/tasks").await.form("Add").with("title", "Order <b>toner</b>").with("due", due)).await
    };
    assert!(add("someday").await.is(422).html.contains("Order &lt;b&gt;toner"));
    let page = add("2d").await;
    page.says("Due Thu 7 Jan 09:00").omits("<b>toner");
    let page = dee.send(page.form("Take")).await;
    dee.send(page.says("In progress · 1").form("Done").with("text", "Two boxes"))
        .await
        .says("Done lately · 1")
        .says("Two boxes");
    assert_eq!(bridge.events("task_completed").await[0]["via"], "web");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_person_goes_away_and_comes_back() {
    let bridge = bridge().await;
    let (dee, coder) = (Person::named(&bridge, "dee").await, bridge.agent("coder"));
    let page = dee.send(dee.open("/account").await.form("Set away").with("for", "3d")).await;
    assert_eq!(coder.ask("One?", &[]).await["waiting_for"], json!(["ana"]));
    dee.open("/agents").await.says("Away until 8 Jan 09:00");
    dee.send(page.form("I am back")).await.says("called as usual");
    assert_eq!(coder.ask("Two?", &[]).await["waiting_for"], json!(["ana", "dee"]));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_requester_gets_no_approve_button_and_can_not_forge_one() {
    let bridge = bridge().await;
    let dee = Person::named(&bridge, "dee").await;
    let plan =
        bridge.agent("ci").post("plans", json!({"title": "Deploy", "body": "v2", "requested_by": "dee"})).await.ok();
    let page = dee.read(&plan).await;
    page.says("Requested by dee").omits("value=\"approve\"");
    dee.send(page.form("Reject").without("action").with("action", "approve")).await.is(403);
    assert_eq!(bridge.agent("ci").read(&plan).await["state"], "open");
}
