//! An app written with Bolt, Slack's own SDK, holds a conversation with the fake.

use std::collections::BTreeSet;

use serde_json::json;
use tokio::process::Command;

use super::{ANA, client};
use crate::fakes::{ChatKind, Composed, Fake, Platform, SLACK_APP_TOKEN};

#[tokio::test]
#[ignore = "needs a Python with slack_bolt, named in CREWLINE_TEST_PYTHON"]
async fn bolt_understands_it() {
    let fake = Fake::start(Platform::Slack, crewline::Clock::system());
    let room = fake.add_chat(ChatKind::Group);
    fake.lift_limits();
    fake.lift_deadlines();
    let mut command = Command::new(std::env::var("CREWLINE_TEST_PYTHON").unwrap());
    command
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/fakes_check/bolt_app.py"))
        .env_clear()
        .kill_on_drop(true);
    let _app = command.args([&fake.url(), fake.token(), SLACK_APP_TOKEN, &format!("C{room}")]).spawn().unwrap();

    let card = fake.wait_for_text("Ship it?").await;
    assert_eq!((card.pinged_users(), card.labels()), (vec![ANA], vec!["Reply"]));
    let asked = fake.tap(ANA, &card, "Reply").await;
    assert_eq!(fake.submit(&asked, "no").await.text, "Say more");
    fake.submit(&asked, "On Friday").await;
    fake.wait_for_edit(&card, |card| card.text == "U501 said On Friday" && card.buttons.is_empty()).await;

    let said = fake.reply_with(ANA, &card, Composed::file("notes.txt", b"a list").saying("a < b"));
    fake.reacted_to(&said).await;
    let copy = fake.wait_for(|seen| seen.attachment.is_some()).await;
    assert_eq!((copy.thread, copy.attachment.unwrap().content), (Some(card.id), b"a &lt; b notes.txt".to_vec()));

    fake.retire_sockets();
    fake.wait_until("a new socket", || fake.calls(crate::fakes::Call::Listen) > 1 && fake.slack_sockets() == 1).await;
    let act = fake.start_command(ANA, room, "history");
    // Bolt sends the two from different threads, in either order.
    let told = fake.told_when(act, |told| told.messages.len() == 2).await.text;
    assert_eq!(told.lines().collect::<BTreeSet<_>>(), ["Looking", "nonce n1, 3 in its thread"].into());
    assert_eq!(fake.violations(), [""; 0]);
}

#[tokio::test]
async fn it_refuses_what_slack_would() {
    let (fake, _) = super::start(Platform::Slack);
    let channel = format!("C{}", fake.add_chat(ChatKind::Group));
    fake.lift_limits();
    let section = |text: String| json!({"type": "section", "text": {"type": "plain_text", "text": text}});
    let words =
        |element| json!([{"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": [element]}]}]);
    for (blocks, error) in [
        (json!([]), "no_text"),
        (json!([section("x".repeat(3001))]), "invalid_blocks"),
        (json!(vec![section("x".into()); 51]), "invalid_blocks"),
        (json!(vec![section("x".repeat(3000)); 5]), "msg_blocks_too_long"),
        (words(json!({"type": "text", "text": ""})), "invalid_blocks"),
        (words(json!({"type": "text", "text": "x", "style": null})), "invalid_blocks"),
    ] {
        let request = client().post(format!("{}/api/chat.postMessage", fake.url())).bearer_auth(fake.token());
        let response = request.form(&[("channel", &channel), ("blocks", &blocks.to_string())]).send().await.unwrap();
        assert_eq!(response.status(), 200);
        assert_eq!(response.json::<serde_json::Value>().await.unwrap(), json!({"ok": false, "error": error}));
    }
    assert_eq!((fake.sent(), fake.violations().len()), (0, 6));
}
