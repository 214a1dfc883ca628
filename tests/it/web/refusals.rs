//! A refused form comes back as it was sent, with the cause beside the field. One that is sent twice is done once.

use serde_json::json;

use super::person::{Page, Person, captures};
use super::setup;
use crate::bridge::id;

const AGENTS: &str = "[teams.shop.agents.coder]\n[teams.shop.agents.tester]";

/// The cause, if it stands right after the field with this name.
fn cause_beside(page: &Page, field: &str) -> String {
    let pattern = format!(r#" name="{field}"[^>]*>(?:[^<]*</textarea>)?<div class="cause"[^>]*><p><bdi>([^<]*)"#);
    captures::<1>(&pattern, &page.is(422).html).concat().concat()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_task_with_an_unclear_due_date_keeps_its_title_and_its_owner() {
    let bridge = setup().start().await;
    let dee = Person::named(&bridge, "dee").await;
    let form = dee.open("/tasks").await.form("Add").with("title", "Order toner").with("owner", "eve");
    let page = dee.send(form.with("due", "next Friday")).await;
    assert!(cause_beside(&page, "due").starts_with("This is no time that the bridge can read."));
    assert!(page.omits("`").html.contains(r#"id="new-task" open"#));

    let page = dee.send(page.form("Add").without("due").with("due", "Friday 17:00")).await;
    page.says("Order toner E eve").says("Due Fri 8 Jan 17:00");
    assert_eq!(cause_beside(&dee.send(page.form("Add")).await, "title"), "Write something first.");
}

#[tokio::test(flavor = "multi_thread")]
async fn an_ask_without_words_or_an_agent_starts_nothing_and_keeps_the_rest() {
    let bridge = setup().toml(AGENTS).start().await;
    let dee = Person::named(&bridge, "dee").await;
    let page = dee.open("/agents").await;
    dee.send(page.form("Ask").with("text", "Run it")).await.is(422).says("Choose an agent. What should it do? Run it");
    let page = dee.send(page.form("Ask").with("agent", "tester")).await;
    assert_eq!(cause_beside(&page, "text"), "Write something first.");
    assert!(bridge.events("asked").await.is_empty());
    dee.send(page.form("Ask").with("text", "Run it")).await.says("Write to tester");
}

#[tokio::test(flavor = "multi_thread")]
async fn away_asks_for_a_length_with_its_unit() {
    let bridge = setup().start().await;
    let dee = Person::named(&bridge, "dee").await;
    for (typed, cause) in [("3", "3 of what?"), ("Monday", "Say when")] {
        let page = dee.send(dee.open("/account").await.form("Set away").with("for", typed)).await;
        assert!(cause_beside(&page, "for").starts_with(cause), "{}", page.text());
        assert!(page.form("Set away").fields.contains(&("for".into(), typed.into())));
    }
    assert!(bridge.events("away").await.is_empty());
    let page = dee.send(dee.open("/account").await.form("Set away").with("for", "18 Jan to 25 Jan")).await;
    page.says("You will be away from Mon 18 Jan 00:00 until Mon 25 Jan 23:59");
    dee.send(page.form("Drop these plans")).await.says("called as usual").omits("You will be away");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_card_that_is_refused_in_the_inbox_comes_back_there_with_its_fold_open() {
    let bridge = setup().start().await;
    let (coder, dee) = (bridge.agent("coder"), Person::named(&bridge, "dee").await);
    let plan = coder.plan("Deploy", "x").await;
    let page = dee.send(dee.open("/").await.form("Send feedback")).await;
    assert_eq!(cause_beside(page.says("Waiting for you"), "text-request_changes"), "Write something first.");
    let open = captures::<1>(r#"<details id="(\w+)-[^>]* open"#, &page.html).concat();
    assert_eq!(open, ["request_changes"]);

    let form = page.form("Reject").with("text-reject", "Too late in the day");
    coder.act(&plan, "withdraw", json!({})).await.ok();
    dee.send(form).await.is(409).says("already withdrawn").says("What you wrote Too late in the day");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_button_takes_only_the_words_that_were_written_for_it() {
    let bridge = setup().team("reasons = ['Add tests']").start().await;
    let (coder, dee) = (bridge.agent("coder"), Person::named(&bridge, "dee").await);
    let typed =
        [("reason", "Add tests"), ("text-request_changes", "Less"), ("text-reject", "No"), ("text-approve", "Go")];
    for (button, words) in [("Approve with this note", "Go"), ("Reject", "No"), ("Send feedback", "Add tests\nLess")] {
        let plan = coder.plan(button, "x").await;
        dee.press(&plan, button, &typed).await.says("What you wrote for another button was not sent.");
        assert_eq!(coder.outcome(&plan).await["outcome"]["text"], words);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_form_that_is_sent_twice_is_done_once() {
    let bridge = setup().toml(AGENTS).start().await;
    let (plan, dee) = (bridge.agent("coder").plan("Deploy", "x").await, Person::named(&bridge, "dee").await);
    for (path, button, field, kind) in [
        ("/agents", "Ask", "text", "asked"),
        ("/tasks", "Add", "title", "task_added"),
        (&format!("/requests/{}", id(&plan)), "Send comment", "text", "comment"),
    ] {
        let form = |page: &Page, words| page.form(button).with("agent", "tester").with(field, words);
        let page = dee.open(path).await;
        let (first, second) = tokio::join!(dee.send(form(&page, "Run it")), dee.send(form(&page, "Run it")));
        assert_eq!((first.status, second.status, bridge.events(kind).await.len()), (200, 200, 1), "{button}");
        // Other words from the same page, and the same words from a new one, are meant.
        dee.send(form(&page, "Run more")).await;
        dee.send(form(&dee.open(path).await, "Run it")).await;
        assert_eq!(bridge.events(kind).await.len(), 3, "{button}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn every_form_gives_its_words_back_after_the_session_has_ended() {
    let bridge = setup().toml(AGENTS).start().await;
    let dee = Person::named(&bridge, "dee").await;
    let forms = [
        dee.open("/agents").await.form("Ask").with("text", "My long words"),
        dee.open("/tasks").await.form("Add").with("title", "My long words"),
    ];
    dee.send(dee.open("/account").await.form("Sign out")).await;
    for form in forms {
        dee.send(form).await.is(401).says("Your session has ended").says("What you wrote My long words");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_note_goes_with_take() {
    let bridge = setup().start().await;
    let (coder, dee) = (bridge.agent("coder"), Person::named(&bridge, "dee").await);
    coder.post("tasks", json!({"title": "Renew the domain"})).await.ok();
    dee.send(dee.open("/tasks").await.form("Take").with("text", "After lunch"))
        .await
        .says("dee, on taking it: After lunch");
    assert!(coder.take_mail().await[0]["text"].as_str().unwrap().ends_with("After lunch"));
}

#[tokio::test(flavor = "multi_thread")]
async fn finishing_a_blocked_task_or_dropping_a_running_one_asks_first() {
    let bridge = setup().start().await;
    let (coder, dee) = (bridge.agent("coder"), Person::named(&bridge, "dee").await);
    let schema = coder.post("tasks", json!({"title": "Schema"})).await.ok();
    coder.post("tasks", json!({"title": "Screens", "depends_on": [id(&schema)]})).await.ok();
    coder.post(&format!("/v1/tasks/{}/claim", id(&schema)), json!({})).await.ok();
    for (button, question, kind) in [
        ("Done", "It still waits for 1 other task.", "task_completed"),
        ("Drop", "coder is working on it.", "task_dropped"),
    ] {
        let asked = dee.send(dee.open("/tasks").await.form(button).with("text", "My reason")).await;
        assert!(bridge.events(kind).await.is_empty());
        dee.send(asked.says(question).form("Yes, do it")).await.is(200).says("Result My reason");
        assert_eq!(bridge.events(kind).await.len(), 1);
    }
}
