//! Answering on the web follows the rules of chat.

use serde_json::json;

use super::person::{Person, path_of};
use super::setup;
use crate::bridge::{ANA, MINUTE};

#[tokio::test(flavor = "multi_thread")]
async fn approving_in_the_inbox_releases_the_agent_and_settles_the_cards_in_chat() {
    let bridge = setup().start().await;
    let (coder, dee) = (bridge.agent("coder"), Person::named(&bridge, "dee").await);
    let plan = coder.plan("Add checkout", "1. Add the **cart** page").await;
    let inbox = dee.open("/").await;
    assert!(inbox.says("(1) Inbox").says("coder wants approval").html.contains("<strong>cart</strong>"));

    dee.send(inbox.form("Approve")).await.says("Approved. coder can go ahead.").says("Nothing waits for you");
    let outcome = &coder.outcome(&plan).await["outcome"];
    assert_eq!((&outcome["by"], &outcome["via"]), (&json!(["dee"]), &json!("web")));
    for side in bridge.sides() {
        side.wait_for(|card| card.text.contains("Approved by dee on the web") && card.buttons.is_empty()).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn notes_feedback_and_reasons_reach_the_agent() {
    let bridge = setup().team("reasons = [\"Add tests\"]").start().await;
    let (coder, dee) = (bridge.agent("coder"), Person::named(&bridge, "dee").await);
    for (button, fields, state, text) in [
        ("Approve with this note", &[("text", "Go\r\nslowly")][..], "approved", "Go\nslowly"),
        ("Send feedback", &[("reason", "Add tests"), ("text", "And docs")], "changes_requested", "Add tests\nAnd docs"),
        ("Reject", &[("text", "Too risky")], "rejected", "Too risky"),
    ] {
        let plan = coder.plan(button, "Text").await;
        dee.read(&plan).await.says("Add tests");
        dee.press(&plan, button, fields).await.is(200).omits("Request changes");
        let plan = coder.outcome(&plan).await;
        assert_eq!((&plan["state"], &plan["outcome"]["text"]), (&json!(state), &json!(text)));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_permission_is_allowed_or_denied() {
    let bridge = setup().start().await;
    let (coder, dee) = (bridge.agent("coder"), Person::named(&bridge, "dee").await);
    for (button, state) in [("Allow", "approved"), ("Deny", "rejected")] {
        let asked = coder.post("permissions", json!({"title": "Bash", "body": "`ls`", "expires_in": "5m"})).await.ok();
        dee.read(&asked).await.says("expires in 5m").omits("Request changes");
        dee.press(&asked, button, &[]).await;
        assert_eq!(coder.outcome(&asked).await["state"], state);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn only_a_plan_marked_editable_can_be_edited() {
    let bridge = setup().start().await;
    let (coder, dee) = (bridge.agent("coder"), Person::named(&bridge, "dee").await);
    let editable = async |title| {
        coder.post("plans", json!({"title": title, "body": "Drop a\r\nDrop b\r\n", "editable": true})).await.ok()
    };
    let (edited, untouched, fixed) =
        (editable("One").await, editable("Two").await, coder.plan("Three", "Drop a").await);

    dee.read(&fixed).await.omits("Edit and approve");
    let mut borrowed = dee.read(&edited).await.form("Approve my version").with("body", "Keep a");
    borrowed.path = path_of(&fixed);
    dee.send(borrowed).await.is(409).says("would not read an edited plan").says("Keep a");
    assert_eq!(coder.read(&fixed).await["state"], "open");

    dee.press(&edited, "Approve my version", &[("body", "Drop a\r\nKeep b")]).await.says("Approved by dee");
    let plan = coder.outcome(&edited).await;
    assert_eq!((&plan["body"], &plan["outcome"]["edited"]), (&json!("Drop a\nKeep b"), &json!(true)));

    dee.press(&untouched, "Approve my version", &[("body", "Drop a\r\nDrop b")]).await;
    let plan = coder.outcome(&untouched).await;
    assert!(plan["revision"] == 1 && plan["outcome"]["edited"].is_null(), "{plan}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_form_decides_only_the_revision_that_it_was_shown_with() {
    let bridge = setup().start().await;
    let (coder, dee) = (bridge.agent("coder"), Person::named(&bridge, "dee").await);
    let plan = coder.plan("Clean up", "List the backups\nDrop staging").await;
    let first = dee.read(&plan).await;
    coder.act(&plan, "revise", json!({"body": "List the backups\nDrop production"})).await.ok();

    let refused = dee.send(first.form("Approve with this note").with("text", "My careful note")).await;
    refused.is(409).says("old version").says("My careful note").says("From revision 1");
    assert!(refused.html.contains("<del><bdi>Drop staging</bdi></del><ins><bdi>Drop production</bdi></ins>"));
    assert_eq!(coder.read(&plan).await["state"], "open");
    dee.send(refused.form("Approve")).await;
    assert_eq!(coder.outcome(&plan).await["revision"], 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_late_answer_is_told_what_happened() {
    let bridge = setup().start().await;
    let (coder, dee) = (bridge.agent("coder"), Person::named(&bridge, "dee").await);
    let taken = coder.plan("Taken", "Text").await;
    let expiring = coder.post("plans", json!({"title": "Expiring", "body": "Text", "expires_in": "1m"})).await.ok();
    let (taken_page, expiring_page) = (dee.read(&taken).await, dee.read(&expiring).await);

    let card = bridge.telegram.wait_for_text("Taken").await;
    bridge.telegram.tap(ANA, &card, "Reject").await;
    dee.send(taken_page.form("Approve")).await.is(409).says("already rejected by ana");
    bridge.clock.advance(MINUTE);
    dee.send(expiring_page.form("Approve")).await.is(409).says("has expired");
    assert_eq!(coder.read(&expiring).await["state"], "expired");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_member_comments_and_answers_but_does_not_approve() {
    let bridge = setup().start().await;
    let (coder, flo) = (bridge.agent("coder"), Person::named(&bridge, "flo").await);
    let plan = coder.plan("Add checkout", "Text").await;
    flo.open("/").await.says("Nothing waits for you").says("Waiting for others");
    let page = flo.read(&plan).await;
    page.omits("Approve").says("Waiting for ana, dee and eve");
    flo.send(page.form("Send comment").without("action").with("action", "approve")).await.is(403);
    assert_eq!(bridge.events("refused").await[0]["by"], "flo");

    flo.press(&plan, "Send comment", &[("text", "Mind the tax")]).await.says("flo commented on the web");
    assert_eq!(coder.take_mail().await[0]["text"], "Mind the tax");
    bridge.telegram.wait_for_text("Mind the tax").await;
    assert_eq!(coder.read(&plan).await["state"], "open");

    let question = coder.ask("Which cache?", &[]).await;
    flo.press(&question, "Send answer", &[("text", "None")]).await;
    assert_eq!(coder.outcome(&question).await["outcome"]["text"], "None");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_quorum_counts_each_person_once() {
    let bridge = setup().team("quorum = 2").start().await;
    let (dee, eve) = (Person::named(&bridge, "dee").await, Person::named(&bridge, "eve").await);
    let coder = bridge.agent("coder");
    let plan = coder.plan("Add checkout", "Text").await;
    let inbox = dee.open("/").await;
    dee.send(inbox.form("Approve")).await.says("It needs 1 more approval").says("Nothing waits for you");
    dee.send(inbox.form("Approve")).await.says("You have already approved");

    eve.open("/").await.says("Approved so far by dee (1 of 2)");
    eve.press(&plan, "Approve", &[]).await;
    assert_eq!(coder.outcome(&plan).await["outcome"]["by"], json!(["dee", "eve"]));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_question_is_acknowledged_and_answered_with_an_option() {
    let bridge = setup().start().await;
    let (coder, dee) = (bridge.agent("coder"), Person::named(&bridge, "dee").await);
    let asked = json!({"title": "Which cache?", "options": ["Redis", "In memory"], "priority": "urgent"});
    let question = coder.post("escalations", asked).await.ok();
    dee.press(&question, "Acknowledge", &[]).await.says("Acknowledged by dee, not answered yet");
    dee.press(&question, "Redis", &[("option", "7")]).await.is(409);
    dee.press(&question, "In memory", &[("option", "1")]).await;
    assert_eq!(coder.outcome(&question).await["outcome"]["option"], "In memory");
}

#[tokio::test(flavor = "multi_thread")]
async fn several_options_are_exactly_those_ticked_in_the_form() {
    let bridge = setup().start().await;
    let (coder, dee) = (bridge.agent("coder"), Person::named(&bridge, "dee").await);
    let asked = json!({"title": "Where to?", "options": ["EU", "US", "Asia"], "multiple": true});
    let question = coder.post("escalations", asked).await.ok();
    let page = dee.read(&question).await;
    let card = bridge.telegram.wait_for(|card| card.button("US").is_some()).await;
    bridge.telegram.tap(ANA, &card, "US").await;
    bridge.telegram.tap(ANA, &card, "EU").await;

    dee.send(page.form("Done")).await.is(409).says("Tick at least one");
    dee.send(page.form("Done").with("option", "7")).await.says("no such option");
    bridge.settle().await;
    assert_eq!(bridge.telegram.current(&card).labels()[..2], ["☑ EU", "☑ US"], "a refused form changes nothing");
    dee.send(page.form("Done").with("option", "0").with("option", "2")).await;
    assert_eq!(coder.outcome(&question).await["outcome"]["option"], "EU, Asia");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_long_plan_has_its_buttons_only_below_all_of_its_text() {
    let bridge = setup().start().await;
    let dee = Person::named(&bridge, "dee").await;
    let body = format!("{}then empty the archive bucket", "Do a harmless thing.\n".repeat(300));
    let plan = bridge.agent("coder").plan("Tidy up", &body).await;
    dee.open("/").await.says("Read all 1205 words").omits("Approve");
    dee.read(&plan).await.says("then empty the archive bucket Approve");
}
