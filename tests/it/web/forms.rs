//! What was typed on a card is sent with the button that was pressed, or given back.

use reqwest::Method;
use reqwest::multipart::{Form, Part};
use serde_json::{Value, json};

use super::person::{Page, Person};
use super::setup;
use crate::bridge::{Bridge, PNG};

async fn editable(bridge: &Bridge, body: &str) -> Value {
    bridge.agent("coder").post("plans", json!({"title": "Tidy", "body": body, "editable": true})).await.ok()
}

#[tokio::test(flavor = "multi_thread")]
async fn every_approve_button_takes_the_edit_and_no_other_button_drops_it() {
    let bridge = setup().start().await;
    let (coder, dee) = (bridge.agent("coder"), Person::named(&bridge, "dee").await);
    let typed = [("body", "Drop nothing"), ("text", "Careful")];
    for button in ["Approve", "Approve with this note", "Approve my version"] {
        let plan = editable(&bridge, "Drop all").await;
        dee.press(&plan, button, &typed).await.is(200);
        let plan = coder.read(&plan).await;
        assert_eq!(
            (&plan["body"], &plan["outcome"]["text"], &plan["outcome"]["edited_by"]),
            (&json!("Drop nothing"), &json!("Careful"), &json!("dee"))
        );
    }
    let plan = editable(&bridge, "Drop <all> & \"more\"\n").await;
    for button in ["Reject", "Send feedback", "Send comment"] {
        let page = dee.press(&plan, button, &typed).await;
        page.is(422).says("Drop nothing You edited the plan, and only Approve sends an edit").says("Careful");
        assert!(page.omits("What you wrote").form("Approve").fields.contains(&("body".into(), "Drop nothing".into())));
    }
    dee.press(&plan, "Approve", &[]).await;
    assert_eq!(coder.read(&plan).await["revision"], 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn words_go_with_an_option_or_an_acknowledgement() {
    let bridge = setup().start().await;
    let (coder, dee) = (bridge.agent("coder"), Person::named(&bridge, "dee").await);
    let asked = json!({"title": "Which cache?", "options": ["Redis", "None"], "priority": "urgent"});
    let question = coder.post("escalations", asked).await.ok();
    dee.press(&question, "Acknowledge", &[("text", "Looking")]).await;
    dee.press(&question, "Redis", &[("text", "Version 7")]).await;
    let question = coder.read(&question).await;
    let said: Vec<_> = question["comments"].as_array().unwrap().iter().map(|comment| &comment["text"]).collect();
    assert_eq!((&question["outcome"]["option"], said), (&json!("Redis"), vec![&json!("Looking"), &json!("Version 7")]));
}

#[tokio::test(flavor = "multi_thread")]
async fn words_are_given_back_with_the_true_cause() {
    let bridge = setup().team("quorum = 2").start().await;
    let (dee, eve) = (Person::named(&bridge, "dee").await, Person::named(&bridge, "eve").await);
    let plan = editable(&bridge, "Drop all").await;
    let page = dee.read(&plan).await;
    assert!(page.html.contains(r#"name="body" rows="12" autocomplete="off""#));
    let form = || page.form("Approve").with("body", "Drop half").with("text", "Slowly");

    eve.press(&plan, "Approve", &[("body", "Drop some")]).await;
    dee.send(form()).await.is(409).says("eve has edited it").says("What you wrote Drop half").says("Slowly");
    bridge.agent("coder").act(&plan, "revise", json!({"body": "Drop one"})).await.ok();
    dee.send(form()).await.is(409).says("coder has revised it").says("Drop half");
    Person::signed_out(&bridge)
        .send(form())
        .await
        .is(401)
        .says("Your session has ended")
        .says("Drop half")
        .says("Slowly");
    Person::named(&bridge, "dee").await.send(form()).await.is(403).says("earlier sign-in").says("Drop half");
    assert_eq!(bridge.agent("coder").read(&plan).await["body"], "Drop one");
}

#[tokio::test(flavor = "multi_thread")]
async fn what_an_edit_leaves_alone_is_stored_as_it_was_and_not_as_it_was_shown() {
    let bridge = setup().start().await;
    let (coder, dee) = (bridge.agent("coder"), Person::named(&bridge, "dee").await);
    let token = &coder.caller.token;
    let plan = editable(&bridge, &format!("Use {token}\nrm a\u{200b}b\nRest")).await;
    dee.press(&plan, "Approve", &[("body", "Use [redacted]\r\nrm -i a⟨U+200B⟩b\r\nRest well")]).await;
    assert_eq!(coder.read(&plan).await["body"], format!("Use {token}\nrm -i a\u{200b}b\nRest well"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_person_sends_files_and_one_that_is_refused_costs_no_words() {
    let bridge = setup().start().await;
    let (coder, dee) = (bridge.agent("coder"), Person::named(&bridge, "dee").await);
    let question = coder.ask("Which layout?", &[]).await;
    let form = dee.read(&question).await.form("Send answer");
    let send = async |name: &'static str, content: &'static [u8]| {
        let fields = form.fields.iter().cloned().fold(Form::new(), |parts, (name, value)| parts.text(name, value));
        let unchosen = Part::bytes(&[][..]).file_name("");
        let parts =
            fields.part("files", Part::bytes(content).file_name(name)).part("files", unchosen).text("text", "This one");
        Page::of(dee.request(Method::POST, &form.path).multipart(parts)).await
    };
    send("empty.png", b"").await.is(422).says("empty.png is empty. Choose your files again.").says("This one");
    send("shot.png", PNG).await.is(303);
    let outcome = &coder.read(&question).await["outcome"];
    assert_eq!(
        (outcome["text"].as_str(), coder.download(&outcome["files"][0]).await),
        (Some("This one"), PNG.to_vec())
    );
    bridge.telegram.wait_for(|message| message.attachment.as_ref().is_some_and(|file| file.picture)).await;
}
