//! Plans, from submission to verdict.

mod votes;

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::bridge::{ANA, BEN, Bridge, CY, HOUR, MINUTE, STRANGER, Setup, id};
use crate::fakes::{Call, Fault};
use crate::formats::long_plan;
use crate::web::person::Person;

#[tokio::test(flavor = "multi_thread")]
async fn an_approver_approves_and_every_copy_shows_it() {
    let bridge = Bridge::start().await;
    let coder = bridge.agent("coder");
    for side in bridge.sides() {
        let body = "1. Add the **cart** page\n2. Run `cargo test`";
        let plan = coder.plan("Add checkout", body).await;
        let card = side.card(&plan).await;
        assert_eq!(card.labels(), ["Approve", "Request changes", "Reject"]);
        assert_eq!(card.pinged_users(), if side.is_first() { vec![ANA, BEN] } else { vec![] });
        assert!(card.sound == side.is_first() && !card.link_previews);

        let (told, plan) = tokio::join!(side.tap(ANA, &card, "Approve"), coder.outcome(&plan));
        assert_eq!(told.text, "Approved. coder can go ahead.");
        assert_eq!(plan["state"], "approved");
        assert_eq!((&plan["outcome"]["by"], &plan["outcome"]["via"]), (&json!(["ana"]), &json!(side.name())));
        assert_eq!(plan["outcome"]["sha256"], hex::encode(Sha256::digest(body)));
        for side in bridge.sides() {
            assert!(side.shows(&side.card(&plan).await, "Approved by ana").await.buttons.is_empty());
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn anyone_but_an_approver_is_refused_in_private_and_on_record() {
    let bridge = Bridge::start().await;
    let coder = bridge.agent("coder");
    let plan = coder.plan("Drop the tables", "All of them").await;
    for side in bridge.sides() {
        let card = side.card(&plan).await;
        for label in ["Approve", "Request changes", "Reject"] {
            assert_eq!(side.tap(CY, &card, label).await.text, "Only an approver can decide this: ana and ben.");
            assert!(side.tap(STRANGER, &card, label).await.text.contains("you are not one of them"));
        }
        bridge.settle().await;
        assert_eq!(side.sent(), 1, "the chat saw a refusal");
    }
    assert_eq!(coder.read(&plan).await["state"], "open");
    let refused = bridge.events("refused").await;
    assert_eq!(refused.len(), 18);
    assert_eq!((&refused[0]["by"], &refused[0]["via"]), (&json!("cy"), &json!("telegram")));
    assert_eq!((&refused[11]["by"], &refused[11]["request"]), (&json!("discord:777"), &plan["id"]));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_empty_list_of_approvers_means_nobody() {
    let bridge = Setup::new().team("approvers = []").start().await;
    let coder = bridge.agent("coder");
    let plan = coder.plan("Drop the tables", "All of them").await;
    for side in bridge.sides() {
        let card = side.card(&plan).await;
        assert!(side.tap(CY, &card, "Approve").await.text.contains("no approvers"));
        assert!(side.tap(STRANGER, &card, "Approve").await.text.contains("not one of them"));
    }
    assert_eq!(coder.read(&plan).await["state"], "open");
}

#[tokio::test(flavor = "multi_thread")]
async fn of_taps_that_race_one_decides_and_the_rest_are_told_its_verdict() {
    let bridge = Bridge::start().await;
    let (coder, [telegram, discord, _]) = (bridge.agent("coder"), bridge.sides());
    let plan = coder.plan("Rotate the keys", "Tonight").await;
    let (here, there) = (telegram.card(&plan).await, discord.card(&plan).await);
    let told = tokio::join!(
        telegram.tap(ANA, &here, "Reject"),
        telegram.tap(ANA, &here, "Approve"),
        discord.tap(BEN, &there, "Approve")
    );
    let plan = coder.outcome(&plan).await;
    let verdict = if plan["state"] == "rejected" { "rejected by ana" } else { "approved by ben" };
    let late =
        [told.0, told.1, told.2].into_iter().filter(|told| told.text == format!("This plan was already {verdict}."));
    assert_eq!(late.count(), 2);
    assert_eq!(coder.inbox().await.len(), 1);
    bridge.settle().await;
    assert!(telegram.current(&here).buttons.is_empty() && discord.current(&there).buttons.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn expiry_and_withdrawal_update_the_cards_and_a_late_tap_is_told() {
    let bridge = Bridge::start().await;
    let coder = bridge.agent("coder");
    let expiring = coder.post("plans", json!({"title": "Soon", "body": "x", "expires_in": "10m"})).await.ok();
    let withdrawn = coder.plan("Never mind", "x").await;
    let mut cards = Vec::new();
    for side in bridge.sides() {
        cards.push((side.card(&expiring).await, "Expired", "This plan has expired.", side.clone()));
        cards.push((side.card(&withdrawn).await, "Withdrawn", "This plan was already withdrawn by coder.", side));
    }
    coder.act(&withdrawn, "withdraw", json!({})).await.ok();
    bridge.pass(12 * MINUTE).await;
    for (card, label, answer, side) in cards {
        assert!(side.current(&card).text.contains(label) && side.current(&card).buttons.is_empty());
        assert_eq!(side.tap(ANA, &card, "Approve").await.text, answer);
    }
    assert_eq!(coder.read(&expiring).await["state"], "expired");
    assert_eq!(coder.read(&withdrawn).await["state"], "withdrawn");
}

#[tokio::test(flavor = "multi_thread")]
async fn buttons_and_the_deadline_outlast_a_restart() {
    let mut bridge = Bridge::start().await;
    let coder = bridge.agent("coder");
    let submit = async || coder.post("plans", json!({"title": "P7", "body": "x", "expires_in": "10m"})).await.ok();
    let plans = [submit().await, submit().await, submit().await, submit().await];
    bridge.pass(MINUTE).await;
    bridge.restart().await;
    for (side, plan) in bridge.sides().iter().zip(&plans) {
        side.tap(ANA, &side.card(plan).await, "Approve").await;
        assert_eq!(coder.outcome(plan).await["state"], "approved");
    }
    bridge.pass(9 * MINUTE).await;
    assert_eq!(coder.read(&plans[3]).await["outcome"]["at"], plans[3]["expires_at"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_button_names_one_request_and_one_revision() {
    let bridge = Bridge::start().await;
    let coder = bridge.agent("coder");
    for side in bridge.sides() {
        let (drop, list) = (coder.plan("Drop staging tables", "a").await, coder.plan("List backups", "b").await);
        let first = side.card(&drop).await;
        side.tap(ANA, &side.card(&list).await, "Approve").await;
        assert_eq!(coder.read(&list).await["state"], "approved");

        coder.act(&drop, "revise", json!({"body": "And production"})).await.ok();
        assert!(side.tap(ANA, &first, "Approve").await.text.contains("use the card for revision 2"));
        for data in ["a:nosuchplan:1".into(), format!("a:{}:3", id(&drop)), format!("o:{}:2:0", id(&drop)), "?".into()]
        {
            side.tap_data(ANA, &first, &data).await;
        }
        assert_eq!(coder.read(&drop).await["state"], "open");
        assert!(side.shows(&first, "Replaced by revision 2").await.buttons.is_empty());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn feedback_reaches_the_agent_once_and_its_revision_shows_what_changed() {
    let bridge = Bridge::start().await;
    let coder = bridge.agent("coder");
    for side in bridge.sides() {
        let plan = coder.plan("Migrate", "Back up\nDrop the column").await;
        let card = side.card(&plan).await;
        let asked = side.ask_to_type(ANA, &card, "Request changes").await;
        assert_eq!(coder.read(&plan).await["state"], "open");
        side.type_in(ANA, &asked, "Add a rollback step").await;
        let sent_back = coder.outcome(&plan).await;
        assert_eq!(sent_back["state"], "changes_requested");
        assert_eq!(sent_back["outcome"]["text"], "Add a rollback step");
        let mail = coder.take_mail().await;
        assert_eq!((mail.len(), &mail[0]["text"]), (1, &json!("Add a rollback step")));
        assert!(side.shows(&card, "Add a rollback step").await.buttons.is_empty());

        let revised = coder.act(&plan, "revise", json!({"body": "Back up\nRehearse the rollback"})).await.ok();
        assert!(revised["outcome"].is_null());
        let card = side.card(&revised).await;
        assert!(card.text.contains("- Drop the column\n+ Rehearse the rollback"), "{card:#?}");
        side.tap(BEN, &card, "Approve").await;
        let hash = hex::encode(Sha256::digest("Back up\nRehearse the rollback"));
        assert_eq!(coder.outcome(&plan).await["outcome"]["sha256"], hash);
        coder.take_mail().await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_revision_says_which_files_changed() {
    let bridge = Setup::new().team("members = ['dee']").toml("[people.dee]").start().await;
    let (coder, dee) = (bridge.agent("coder"), Person::named(&bridge, "dee").await);
    let with_files = async |body: &str, files: &[(&str, &str)]| {
        let mut ids = Vec::new();
        for (name, content) in files {
            ids.push(coder.upload(name, content.as_bytes()).await.ok()["id"].clone());
        }
        json!({"title": "Patch", "body": body, "files": ids})
    };
    let first = with_files("Apply it", &[("cart.patch", "+ fee"), ("same.txt", "a"), ("old.txt", "b")]).await;
    let plan = coder.post("plans", first).await.ok();
    let files = [("same.txt", "a"), ("cart.patch", "- fee"), ("new.txt", "b")];
    for (body, files, said) in [
        (
            "Apply it",
            &files[..],
            &["with other files", "Changed: cart.patch", "Added: new.txt", "Removed: old.txt"][..],
        ),
        ("Apply it", &files, &["Unchanged since revision 2"]),
        ("Apply it now", &files[..2], &["Apply it now", "Removed: new.txt"]),
    ] {
        bridge.pass(MINUTE).await;
        let plan = coder.act(&plan, "revise", with_files(body, files).await).await.ok();
        let mut shown = vec![dee.read(&plan).await.text()];
        for side in bridge.sides() {
            shown.push(side.card(&plan).await.text);
        }
        for text in shown {
            assert!(said.iter().all(|words| text.contains(words)) && !text.contains(": same.txt"), "{text}");
            assert_eq!(text.contains("Unchanged"), plan["revision"] == 3, "{text}");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_plan_that_goes_as_a_file_still_shows_what_changed_before_its_buttons() {
    let bridge = Bridge::start().await;
    let (coder, body) = (bridge.agent("coder"), long_plan(2100).replace(" one more harmless little thing", ""));
    let plan = coder.plan("Clean up", &body).await;
    let long_line = format!("Step 0300 {}", "WIPES ".repeat(900));
    let rewritten = body.replace("checks", "tries");
    bridge.settle().await;
    for (revised, shown, is_file) in [
        (body.replace("Step 0300 checks", "Step 0300 WIPES"), "+ Step 0300 WIPES.", false),
        (body.replace("Step 0300", &long_line), "+ Step 0300 WIPES WIPES", true),
        (rewritten, "4200 lines changed since revision 3", false),
    ] {
        let plan = coder.act(&plan, "revise", json!({"body": revised})).await.ok();
        for side in bridge.sides() {
            let card = side.card(&plan).await;
            let before = side.messages().into_iter().rfind(|message| message.id < card.id).unwrap();
            // Slack shows a file, and then its caption.
            let carrier =
                side.messages().into_iter().rfind(|message| message.id < before.id).filter(|_| side.is_slack());
            let file = carrier
                .unwrap_or(before.clone())
                .attachment
                .filter(|_| is_file || !side.is_slack())
                .map(|file| String::from_utf8_lossy(&file.content).into_owned());
            assert!(before.text.contains("what changed") && file.is_some() == is_file, "{}", before.text);
            assert!(file.unwrap_or(before.text).contains(shown));
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn feedback_typed_for_an_old_revision_or_by_someone_else_settles_nothing() {
    let bridge = Bridge::start().await;
    let coder = bridge.agent("coder");
    for side in bridge.sides() {
        let plan = coder.plan("Migrate", "One").await;
        let asked = side.ask_to_type(ANA, &side.card(&plan).await, "Request changes").await;
        if side.is_telegram() {
            side.type_in(CY, &asked, "Do it my way").await;
            side.wait_for_text("Only an approver").await;
        }
        coder.act(&plan, "revise", json!({"body": "Two"})).await.ok();
        side.type_in(ANA, &asked, "About the first").await;
        side.heard_all().await;
        assert_eq!(coder.read(&plan).await["state"], "open");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn preset_reasons_stand_beside_free_text() {
    let bridge = Setup::new().team(r#"reasons = ["Add tests", "Too risky"]"#).start().await;
    let coder = bridge.agent("coder");
    for side in bridge.sides() {
        for (label, feedback) in [("Too risky", "Too risky"), ("Write my own", "Wait for Monday")] {
            let plan = coder.plan("Migrate", "Now").await;
            let card = side.card(&plan).await;
            let reasons = match side.tap(ANA, &card, "Request changes").await.messages.pop() {
                Some(private) => private,
                None => side.wait_for(|it| it.id > card.id && it.button("Add tests").is_some()).await,
            };
            assert_eq!(reasons.labels(), ["Add tests", "Too risky", "Write my own…"]);
            match label == feedback {
                true => drop(side.tap(ANA, &reasons, label).await),
                false => side.tap_and_type(ANA, &reasons, label, feedback).await,
            }
            assert_eq!(coder.outcome(&plan).await["outcome"]["text"], feedback);
        }
        bridge.settle().await;
        assert!(side.messages().iter().all(|message| message.buttons.is_empty()));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_quorum_counts_people_and_starts_again_with_each_revision() {
    let bridge = Setup::new().team("quorum = 2").start().await;
    let (coder, [telegram, discord, _]) = (bridge.agent("coder"), bridge.sides());
    let plan = coder.plan("Deploy", "Version 1").await;
    let (here, there) = (telegram.card(&plan).await, discord.card(&plan).await);
    assert_eq!(telegram.tap(ANA, &here, "Approve").await.text, "Your approval is in. It needs 1 more approval.");
    assert!(discord.tap(ANA, &there, "Approve").await.text.contains("already approved"));
    assert!(!discord.shows(&there, "Approved so far by ana (1 of 2)").await.buttons.is_empty());
    assert_eq!(coder.read(&plan).await["waiting_for"], json!(["ben"]));

    let plan = coder.act(&plan, "revise", json!({"body": "Version 2"})).await.ok();
    discord.tap(BEN, &discord.card(&plan).await, "Approve").await;
    assert_eq!(coder.read(&plan).await["state"], "open");
    telegram.tap(ANA, &telegram.card(&plan).await, "Approve").await;
    assert_eq!(coder.outcome(&plan).await["outcome"]["by"], json!(["ben", "ana"]));
    assert_eq!(bridge.events("voted").await.len(), 2);

    let (rejected, sent_back) = (coder.plan("Again", "x").await, coder.plan("Once more", "x").await);
    telegram.tap(ANA, &telegram.card(&rejected).await, "Approve").await;
    discord.tap(BEN, &discord.card(&rejected).await, "Reject").await;
    discord.tap_and_type(BEN, &discord.card(&sent_back).await, "Request changes", "No").await;
    assert_eq!(coder.read(&rejected).await["state"], "rejected");
    assert_eq!(coder.read(&sent_back).await["state"], "changes_requested");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_vote_of_someone_who_is_no_longer_an_approver_is_void() {
    let bridge = Setup::new().team("quorum = 2").start().await;
    let (coder, side) = (bridge.agent("coder"), &bridge.telegram);
    let plan = coder.plan("Deploy", "x").await;
    let card = side.card(&plan).await;
    side.tap(ANA, &card, "Approve").await;
    bridge.edit_config(r#"["ana", "ben"]"#, r#"["cy", "ben"]"#);
    bridge.reload().await.ok();
    side.tap(BEN, &card, "Approve").await;
    assert_eq!(coder.read(&plan).await["state"], "open");
}

#[tokio::test(flavor = "multi_thread")]
async fn neither_silence_nor_a_token_nor_a_fetched_link_nor_a_typed_yes_approves() {
    let bridge = Bridge::start().await;
    let junior = bridge.agent("junior");
    let plan = junior.plan("P4", "Ship it").await;
    for agent in [junior.clone(), bridge.agent("senior"), bridge.agent_with_own_token("senior").await] {
        agent.act(&plan, "approve", json!({})).await.refused(403);
    }
    let approve = format!("/v1/requests/{}/approve", id(&plan));
    bridge.admin().post(&approve, json!({"from": "senior"})).await.refused(403);
    assert_ne!(bridge.admin().post(&approve, json!({"from": "ana"})).await.status, 200);
    for side in bridge.sides() {
        side.reply(ANA, &side.card(&plan).await, "yes, approved");
        side.heard_all().await;
    }
    for path in [approve, format!("/v1/requests/{}", id(&plan)), format!("/requests/{}", id(&plan))] {
        for method in [reqwest::Method::GET, reqwest::Method::HEAD] {
            bridge.admin().request(method, &path).send().await.unwrap();
        }
    }
    bridge.pass(2 * HOUR).await;
    assert_eq!(junior.read(&plan).await["state"], "open");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_verdict_stands_when_its_tap_cannot_be_acknowledged() {
    let bridge = Bridge::start().await;
    let coder = bridge.agent("coder");
    for side in bridge.sides() {
        let plan = coder.plan("P9", "x").await;
        let card = side.card(&plan).await;
        side.fail_next(Call::Answer, 5, Fault::Disconnect);
        side.start_tap(ANA, &card, "Approve");
        assert_eq!(coder.outcome(&plan).await["state"], "approved");
        side.shows(&card, "Approved by ana").await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_tap_is_answered_while_the_same_chat_is_stuck_on_a_send() {
    let bridge = Bridge::start().await;
    let coder = bridge.agent("coder");
    for side in bridge.sides() {
        let plan = coder.plan("P9", "x").await;
        let card = side.card(&plan).await;
        bridge.drain().await;
        let sends = side.calls(Call::Send);
        side.fail_next(Call::Send, 1, Fault::Stall);
        coder.notify("Still here").await;
        side.wait_until("the send to stall", || side.calls(Call::Send) > sends).await;
        assert_eq!(side.tap(ANA, &card, "Approve").await.text, "Approved. coder can go ahead.");
        side.stop_faults();
        bridge.drain().await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn reminders_come_at_growing_intervals_to_those_who_have_not_voted() {
    let bridge = Setup::new().team("quorum = 2").start().await;
    let (coder, start) = (bridge.agent("coder"), bridge.clock.now());
    let plan = coder.plan("Deploy", "x").await;
    let card = bridge.telegram.card(&plan).await;
    bridge.telegram.tap(ANA, &card, "Approve").await;
    bridge.pass(4 * HOUR).await;
    bridge.telegram.tap(BEN, &card, "Approve").await;
    bridge.pass(8 * HOUR).await;
    for (side, minutes) in bridge.sides().iter().zip([210, 30, 90]) {
        let [reminder] = side.ever_saying("has waited").try_into().unwrap();
        assert_eq!((reminder.at - start).num_minutes(), minutes, "each reminder tries the next route");
        assert!(reminder.sound && reminder.pinged_users() == [BEN]);
        assert_eq!(side.sent(), 2, "time that passes while all is well is no gap in hearing");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_card_shows_whether_the_approved_work_was_done() {
    let bridge = Bridge::start().await;
    let coder = bridge.agent("coder");
    for (ok, shown) in [(true, "Done, says coder"), (false, "Not done, says coder")] {
        let plan = coder.plan("Deploy", "x").await;
        coder.act(&plan, "report", json!({"ok": ok})).await.refused(409);
        bridge.discord.tap(ANA, &bridge.discord.card(&plan).await, "Approve").await;
        bridge.agent("tester").act(&plan, "report", json!({"ok": ok})).await.refused(403);
        let plan = coder.act(&plan, "report", json!({"ok": ok, "text": "3 of 3 hosts"})).await.ok();
        assert_eq!((&plan["state"], &plan["execution"]["ok"]), (&json!("approved"), &json!(ok)));
        bridge.settle().await;
        for side in bridge.sides() {
            assert!(side.current(&side.card(&plan).await).text.contains(shown));
            assert_eq!(side.saying("could not finish").len(), usize::from(!ok));
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_permission_needs_a_deadline_and_one_approver_whatever_the_quorum() {
    let bridge = Setup::new().team("quorum = 2").start().await;
    let coder = bridge.agent("coder");
    let mut asked = json!({"title": "Run rm -r build", "body": "`rm -r build`"});
    assert!(coder.post("permissions", asked.clone()).await.refused(422).contains("expires_in"));
    asked["expires_in"] = json!("5m");
    for (side, (label, state)) in bridge.sides().iter().zip([("Allow", "approved"), ("Deny", "rejected")]) {
        let permission = coder.post("permissions", asked.clone()).await.ok();
        let card = side.card(&permission).await;
        assert_eq!(card.labels(), ["Allow", "Deny"]);
        side.tap(BEN, &card, label).await;
        assert_eq!(coder.outcome(&permission).await["state"], state);
    }
}
