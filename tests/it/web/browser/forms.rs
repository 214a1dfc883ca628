//! Forms keep what was typed, chosen and attached while the team's events arrive, and send nothing that is out of sight.

use serde_json::{Value, json};

use super::chromium::Chromium;
use super::signed_in;
use crate::bridge::{Bridge, PNG, eventually, id};
use crate::web::person::{Person, link_for, link_path, path_of};
use crate::web::setup;

const AGENTS: &str = "[teams.shop.agents.coder]\n[teams.shop.agents.tester]";

/// Has something happen in the team, and waits until the page shows the version with it.
pub async fn an_event_arrives(bridge: &Bridge, browser: &Chromium) {
    bridge.agent("coder").notify("Something happened").await;
    let last = bridge.admin().get("/v1/teams/shop/events").await.ok()["last"].clone();
    let before = browser.eval("Number(content.dataset.version)").await;
    bridge.agent("coder").notify("And more").await;
    browser.wait_until(&format!("Number(content.dataset.version) > Math.max({before}, {last})")).await;
}

async fn the_event(bridge: &Bridge, kind: &str) -> Value {
    eventually(kind, async || bridge.events(kind).await.pop()).await
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn ask_goes_once_to_the_chosen_agent_with_its_file_through_events_and_a_refusal() {
    let bridge = setup().toml(AGENTS).file("notes.txt", "From the meeting").start().await;
    let browser = signed_in(&bridge, "dee").await;
    browser.open("/agents").await;
    browser.attach("//form", &bridge.path("notes.txt")).await;
    browser.fill("What should it do?", "Read").await;
    browser.tap("Ask").await;
    browser.sees("Choose an agent.").await;
    browser.choose("tester").await;
    an_event_arrives(&bridge, &browser).await;
    browser.fill("What should it do?", " this").await;
    an_event_arrives(&bridge, &browser).await;
    assert_eq!(browser.eval("document.activeElement.value").await, "Read this");

    let slow = json!({"offline": false, "latency": 1000, "downloadThroughput": -1, "uploadThroughput": -1});
    browser.devtools("Network.enable", json!({})).await;
    browser.devtools("Network.emulateNetworkConditions", slow).await;
    browser.eval("(ask => [ask.click(), ask.click()])(document.querySelector('form button'))").await;
    browser.sees("Write to tester").await;
    let [asked] = bridge.events("asked").await.try_into().unwrap();
    assert_eq!((&asked["text"], &asked["files"][0]["name"]), (&json!("Read this"), &json!("notes.txt")));
    browser.open("/agents").await;
    assert_eq!(browser.eval("document.querySelector('form textarea').value").await, "");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn a_tasks_owner_and_the_filters_outlast_events() {
    let bridge = setup().start().await;
    let browser = signed_in(&bridge, "dee").await;
    browser.open("/tasks").await;
    browser.tap("Add a task").await;
    browser.choose("eve").await;
    an_event_arrives(&bridge, &browser).await;
    browser.fill("What is to be done", "Order toner").await;
    browser.fill("Due", "next Friday").await;
    browser.tap("Add").await;
    browser.sees("This is no time").await;
    an_event_arrives(&bridge, &browser).await;
    browser.sees("This is no time").await;
    browser.fill("Due", &format!("{}Friday", "\u{e003}".repeat(11))).await;
    browser.tap("Add").await;
    browser.sees("Due Fri 8 Jan 23:59").await;
    let task = bridge.admin().get("/v1/teams/shop/tasks").await.items().remove(0);
    assert_eq!((&task["title"], &task["owner"]), (&json!("Order toner"), &json!("eve")));
    let left = "[...document.querySelectorAll('#new-task :is(input[id], select, .cause)')].map(field => field.value)";
    assert_eq!(browser.eval(left).await, json!(["", "", ""]));

    browser.open("/threads").await;
    browser.choose("Handoff").await;
    an_event_arrives(&bridge, &browser).await;
    browser.tap("Search").await;
    browser.wait_until("location.search.includes('kind=handoff')").await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn a_file_stays_chosen_through_show_and_an_answer_on_another_card() {
    let bridge = setup().file("notes.txt", "From the meeting").start().await;
    let coder = bridge.agent("coder");
    let (question, plan) = (coder.ask("Which layout?", &[]).await, coder.plan("Clean up", "Drop staging").await);
    let browser = signed_in(&bridge, "dee").await;
    browser.attach(&format!("//*[@id='card-{}']", id(&question)), &bridge.path("notes.txt")).await;
    browser.fill("Your answer", "This one").await;
    coder.act(&plan, "revise", json!({"body": "Drop nothing"})).await.ok();
    browser.tap("Something changed · Show").await;
    browser.sees("Drop nothing").await;
    browser.tap("Approve").await;
    browser.sees("coder can go ahead").await;
    browser.tap("Send answer").await;
    let outcome = &coder.outcome(&question).await["outcome"];
    assert_eq!((&outcome["text"], &outcome["files"][0]["name"]), (&json!("This one"), &json!("notes.txt")));
    assert_eq!(browser.complaints().await, json!([]));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn an_edit_outlasts_back_a_wrong_button_and_a_closed_editor() {
    let bridge = setup().start().await;
    let coder = bridge.agent("coder");
    let shot = coder.upload("shot.png", PNG).await.ok();
    let plan = json!({"title": "Tidy", "body": "Drop all", "editable": true, "files": [id(&shot)]});
    let plan = coder.post("plans", plan).await.ok();
    let browser = signed_in(&bridge, "dee").await;
    browser.open(&path_of(&plan)).await;
    browser.tap("Edit and approve").await;
    browser.fill("The plan.", " but the orders").await;
    browser.open(&format!("/files/{}", id(&shot))).await;
    browser.back().await;
    browser
        .wait_until("document.querySelector('details[open] > * > [name=body]').value === 'Drop all but the orders'")
        .await;

    browser.fill("A comment", "See my edit").await;
    browser.tap("Send comment").await;
    browser.sees("only Approve sends an edit").await;
    an_event_arrives(&bridge, &browser).await;
    browser.tap("Edit and approve").await;
    browser.tap("Approve").await;
    browser.sees("You edited the plan. Approve your version").await;
    assert_eq!(coder.read(&plan).await["state"], "open");
    browser.tap("Approve").await;
    assert_eq!(coder.outcome(&plan).await["body"], "Drop all but the orders");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn what_was_discarded_or_folded_away_is_not_sent() {
    let bridge = setup().start().await;
    let coder = bridge.agent("coder");
    let plan = coder.post("plans", json!({"title": "Tidy", "body": "Drop all", "editable": true})).await.ok();
    let browser = signed_in(&bridge, "dee").await;
    browser.tap("Edit and approve").await;
    browser.fill("The plan.", " twice").await;
    browser.tap("Discard my edit").await;
    browser.tap("Reject").await;
    browser.fill("Reason", "Too risky").await;
    browser.tap("Approve with a note").await;
    browser.fill("Note for", "Go slowly").await;
    browser.tap("Approve with this note").await;
    let plan = coder.outcome(&plan).await;
    assert_eq!((&plan["body"], &plan["outcome"]["text"]), (&json!("Drop all"), &json!("Go slowly")));

    let plan = coder.plan("Second", "x").await;
    browser.sees("Second").await;
    browser.tap("Approve with a note").await;
    browser.fill("Note for", "Never mind").await;
    browser.tap("Approve with a note").await;
    browser.tap("Approve").await;
    assert_eq!(coder.outcome(&plan).await["outcome"]["text"], Value::Null);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn a_form_outlasts_its_session() {
    let bridge = setup().toml(AGENTS).start().await;
    let browser = signed_in(&bridge, "dee").await;
    browser.open("/agents").await;
    browser.choose("tester").await;
    browser.fill("What should it do?", "My long words").await;
    let elsewhere = Person::named(&bridge, "dee").await;
    elsewhere.send(elsewhere.open("/account").await.form("Sign out everywhere")).await;
    browser.tap("Ask").await;
    browser.sees("Your session has ended, so nothing was done").await;

    let old_tab = browser.new_tab().await;
    browser.open(&link_path(&link_for(&bridge, "dee").await)).await;
    browser.tap("Sign in as dee").await;
    browser.sees("Threads").await;
    let home = browser.eval("localStorage['crewline-home']").await;
    browser.switch_to(&old_tab).await;
    browser.wait_until(&format!("location.pathname.startsWith({home}) && document.readyState === 'complete'")).await;
    browser.tap("Ask").await;
    browser.sees("Write to tester").await;
    assert_eq!(the_event(&bridge, "asked").await["text"], "My long words");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn a_question_before_dropping_a_task_outlasts_events() {
    let bridge = setup().start().await;
    let coder = bridge.agent("coder");
    let task = coder.post("tasks", json!({"title": "Schema"})).await.ok();
    coder.post(&format!("/v1/tasks/{}/claim", id(&task)), json!({})).await.ok();
    let browser = signed_in(&bridge, "dee").await;
    browser.open("/tasks").await;
    browser.click("//summary[strong='Schema']").await;
    browser.fill("A note", "No longer needed").await;
    browser.tap("Drop").await;
    browser.sees("coder is working on it").await;
    an_event_arrives(&bridge, &browser).await;
    browser.tap("Yes, do it").await;
    browser.sees("Dropped: Schema").await;
    assert_eq!(coder.caller.get(&format!("/v1/tasks/{}", id(&task))).await.ok()["result"], "No longer needed");
}
