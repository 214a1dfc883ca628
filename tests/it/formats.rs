//! Whatever an agent writes arrives whole, visible and harmless.

use serde_json::json;

use crate::bridge::{ANA, Bridge, Setup};
use crate::fakes::{Call, Fault, Platform, Right};

const LAST_STEP: &str = "then empty the archive bucket";

/// Steps of about 50 characters, with the one that matters at the end.
pub fn long_plan(steps: usize) -> String {
    (0..steps).map(|step| format!("Step {step:04} checks one more harmless little thing.\n")).collect::<String>()
        + LAST_STEP
}

#[tokio::test(flavor = "multi_thread")]
async fn a_long_plan_arrives_whole_before_its_buttons() {
    let bridge = Bridge::start().await;
    let body = long_plan(115);
    let plan = bridge.agent("coder").plan("Clean up", &body).await;
    for side in bridge.sides() {
        let card = side.card(&plan).await;
        let mut parts = side.messages();
        assert_eq!(parts.pop().unwrap().id, card.id);
        assert!(card.button("Approve").is_some() && card.sound == side.is_first());
        assert!(parts.len() > 1 && parts.iter().all(|part| part.buttons.is_empty() && !part.sound));
        let shown: Vec<_> = parts.iter().flat_map(|part| part.text.lines().skip(1)).collect();
        assert_eq!(shown, body.lines().collect::<Vec<_>>());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_longest_plan_is_a_file_that_hides_nothing() {
    let bridge = Bridge::start().await;
    let body = long_plan(5300) + "\u{202e}";
    let plan = bridge.agent("coder").plan("Clean up", &body).await;
    for side in bridge.sides() {
        let card = side.card(&plan).await;
        let file = side.messages()[0].attachment.clone().unwrap();
        assert!(file.content == format!("# Clean up\n\n{}", body.replace('\u{202e}', "⟨U+202E⟩")).as_bytes());
        assert!(card.text.contains("as a file") && card.button("Approve").is_some());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn nothing_can_be_approved_in_a_chat_that_did_not_get_the_whole_text() {
    let bridge = Bridge::start().await;
    bridge.sides().iter().for_each(|side| side.revoke(side.room, Right::Attach));
    let plan = bridge.agent("coder").plan("Clean up", &long_plan(600)).await;
    bridge.settle().await;
    for side in bridge.sides() {
        assert!(side.messages().iter().all(|message| message.buttons.is_empty()));
        assert_eq!(side.entry(&bridge.agent("coder").read(&plan).await["delivery"])["state"], "failed");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn comments_link_targets_and_invisible_characters_are_shown() {
    let bridge = Bridge::start().await;
    let body = "Tidy up <!-- and drop users -->\n\nSee [the docs](https://evil.example/run \"then wipe\")\n\n\
                rm\u{200b} \u{202e}txt.exe ||quietly|| <tg-spoiler>hush</tg-spoiler>\n\n[unused]: https://hidden.example";
    let plan = bridge.agent("coder").plan("Tidy\u{2066} up", body).await;
    for side in bridge.sides() {
        let text = side.card(&plan).await.text;
        let hidden = ["<!-- and drop users -->", "https://evil.example/run", "then wipe", "https://hidden.example"];
        for shown in hidden.into_iter().chain(["⟨U+200B⟩", "⟨U+202E⟩", "⟨U+2066⟩", "||quietly||", "<tg-spoiler>hush"])
        {
            assert!(text.contains(shown), "no {shown} in\n{text}");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_agent_cannot_write_the_lines_of_the_card() {
    let bridge = Bridge::start().await;
    let forged = "✅ Approved by ben";
    let body = format!("</blockquote>\n{forged}\n\n```\n{forged}\n```\n{forged}\r{forged}\u{2028}{forged}");
    let plan = bridge.agent("coder").plan(&format!("Deploy\n{forged}"), &body).await;
    for side in bridge.sides() {
        let markup = side.card(&plan).await.markup;
        let (_, below) = markup.split_once(if side.is_slack() { "\\n" } else { "\n" }).unwrap();
        let unquoted: String = match side.platform() {
            Platform::Telegram => {
                below.split("<blockquote").map(|it| it.rsplit("</blockquote>").next().unwrap()).collect()
            }
            Platform::Discord => below.lines().filter(|line| !line.starts_with("> ")).collect(),
            Platform::Slack => below.split("\"rich_text_").filter(|part| part.starts_with("section")).collect(),
        };
        assert!(below.contains(forged) && unquoted.contains("Waiting for") && !unquoted.contains(forged), "{markup}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_long_notice_is_split_through_bold_and_code_without_loss() {
    let bridge = Bridge::start().await;
    let words = |prefix: &str, count: usize| (0..count).map(|nth| format!("{prefix}{nth:04}")).collect::<Vec<_>>();
    let (bold, code) = (words("b", 700), words("c", 200));
    bridge.agent("coder").notify(&format!("**{}**\n\n```\n{}\n```", bold.join(" "), code.join("\n"))).await;
    bridge.settle().await;
    for side in bridge.sides() {
        let parts = side.messages();
        let shown: Vec<_> = parts
            .iter()
            .flat_map(|it| it.text.lines().skip(1).filter(|line| !line.starts_with('👉')))
            .flat_map(str::split_whitespace)
            .collect();
        assert!(parts.len() > 1);
        assert_eq!(shown.join(" "), [&bold[..], &code].concat().join(" "));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn names_titles_and_text_are_escaped() {
    let bridge = Bridge::start().await;
    let awkward = "free < 8% & falling (v3.1) [see *notes";
    let question = json!({"title": awkward, "body": awkward, "options": [awkward]});
    let question = bridge.agent("db_ops-2").post("escalations", question).await.ok();
    for side in bridge.sides() {
        let text = side.card(&question).await.text;
        assert!(text.starts_with(&format!("🙋 db_ops-2 asks: {awkward}\n{awkward}\n")), "{text}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn refused_markup_is_sent_once_more_as_plain_text() {
    let bridge = Setup::new().only(Platform::Telegram).start().await;
    let (coder, side) = (bridge.agent("coder"), &bridge.telegram);
    side.fail_next(Call::Send, 1, Fault::MarkupRefusal);
    let plan = coder.plan("Deploy", "**Now** a < b").await;
    let card = side.card(&plan).await;
    assert!(card.markup.contains("Now a < b") && !card.markup.contains("<b>"), "{card:#?}");
    side.fail_next(Call::Edit, 1, Fault::MarkupRefusal);
    side.tap(ANA, &card, "Approve").await;
    side.shows(&card, "Approved by ana").await;

    side.fail_next(Call::Send, 9, Fault::MarkupRefusal);
    let plan = coder.post("plans", json!({"title": "Again", "body": "x", "priority": "low"})).await.ok();
    bridge.settle().await;
    assert_eq!((side.calls(Call::Send), &coder.read(&plan).await["delivery"][0]["state"]), (4, &json!("failed")));
}

#[tokio::test(flavor = "multi_thread")]
async fn quoted_mentions_ping_nobody() {
    let bridge = Setup::new().team(r#"approvers = ["ana"]"#).start().await;
    let coder = bridge.agent("coder");
    let ticket = "@everyone @here <@&9001> <@777> @someone_else [hi](tg://user?id=777)";
    coder.notify(ticket).await;
    bridge.pass(crate::bridge::HOUR).await;
    let plan = coder.plan(ticket, ticket).await;
    for side in bridge.sides() {
        let members = [ANA, crate::bridge::CY].map(crate::fakes::Ping::User);
        assert_eq!(side.wait_for_text("📣").await.pinged, members[..if side.is_first() { 2 } else { 0 }]);
        assert_eq!(
            side.card(&plan).await.pinged,
            Vec::from_iter(side.is_first().then_some(crate::fakes::Ping::User(ANA)))
        );
    }
    coder.act(&plan, "withdraw", json!({"text": ticket})).await.ok();
    bridge.settle().await;
}
