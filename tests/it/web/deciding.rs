//! All that a decision takes is on the page.

use reqwest::Method;
use serde_json::{Value, json};

use super::person::{Page, Person, captures, link_for, link_path, path_of};
use super::setup;
use crate::bridge::{ANA, Agent, SECOND, eventually, id};
use crate::fakes::ChatKind;

pub async fn permission(agent: &Agent, command: &str) -> Value {
    agent
        .post("permissions", json!({"title": format!("Run {command}"), "body": command, "expires_in": "1h"}))
        .await
        .ok()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_sessions_permissions_are_ticked_together_behind_any_backlog() {
    let bridge = setup().team("chats = []").start().await;
    let (coder, dee) = (bridge.agent("coder"), Person::named(&bridge, "dee").await);
    for number in 0..45 {
        coder.plan(&format!("Plan {number}"), "Wait").await;
    }
    bridge.clock.advance(SECOND);
    let mut asked = Vec::new();
    for command in ["ls", "pwd", "make", "date", "rm -r data"] {
        asked.push(permission(&coder, command).await);
    }
    let long = json!({"title": "Run a script", "body": "echo hello\n".repeat(200), "expires_in": "1h"});
    coder.post("permissions", long).await.ok();
    let other = permission(&bridge.agent("tester"), "whoami").await;
    let elsewhere = json!({"title": "In another session", "body": "id", "expires_in": "1h", "thread": id(&other)});
    coder.post("permissions", elsewhere).await.ok();

    let page = dee.open("/").await;
    let ticks = captures::<1>(r#"name="tick" value="(\w+)""#, &page.says("coder asks for 5 permissions").html).concat();
    assert!(ticks.len() == 5 && !ticks.contains(&id(&other).into()), "{ticks:?}");
    page.says("Read all 400 words").says("5 more wait");
    dee.send(page.form("Allow the ticked")).await.is(422).says("Tick at least one.");

    bridge.agent("tester").act(&asked[4], "comment", json!({"text": "STOP: no backup"})).await.ok();
    let form = [0, 1, 4].iter().fold(page.form("Allow the ticked"), |form, at| form.with("tick", id(&asked[*at])));
    dee.send(form).await.says("Allowed 2 of 3. One has a new comment").says("STOP: no backup");
    dee.send(page.form("Deny the ticked").with("tick", id(&asked[2]))).await.says("Denied 1.");
    for (request, state) in asked.iter().zip(["approved", "approved", "rejected", "open", "open"]) {
        assert_eq!(coder.read(request).await["state"], state);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn ticks_decide_only_permissions_that_the_person_may_decide() {
    let bridge = setup().start().await;
    let coder = bridge.agent("coder");
    let (plan, asked) = (coder.plan("Deploy", "x").await, permission(&coder, "ls").await);
    for (name, request, status) in [("dee", &plan, 404), ("gus", &asked, 404), ("flo", &asked, 403)] {
        let person = Person::named(&bridge, name).await;
        let mut form =
            person.open("/account").await.form("Sign out").with("action", "approve").with("tick", id(request));
        form.path = "/permissions".into();
        person.send(form).await.is(status);
        assert_eq!(coder.read(request).await["state"], "open");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn others_comments_stand_above_the_buttons() {
    let bridge = setup().start().await;
    let dee = Person::named(&bridge, "dee").await;
    let plan = bridge.agent("coder").plan("Drop the table", "Now").await;
    bridge.telegram.answer(ANA, &bridge.telegram.card(&plan).await, "STOP: the backup failed").await;
    eventually("the comment", async || bridge.events("comment").await.pop()).await;
    bridge.agent("ops").act(&plan, "comment", json!({"text": "It is still failing"})).await.ok();
    for page in [dee.open("/").await, dee.read(&plan).await] {
        page.says("ana commented on Telegram · 09:00 STOP: the backup failed ops commented · 09:00 It is still failing Approve");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_objection_is_seen_before_the_approval_however_late_it_comes_and_whatever_the_author_adds() {
    let bridge = setup().start().await;
    let (coder, dee) = (bridge.agent("coder"), Person::named(&bridge, "dee").await);
    let plan = coder.plan("Drop the table", "Now").await;
    let page = dee.read(&plan).await;
    bridge.agent("ops").act(&plan, "comment", json!({"text": "STOP: the backup failed"})).await.ok();
    for _ in 0..12 {
        coder.act(&plan, "comment", json!({"text": "All is well"})).await.ok();
    }
    let again = dee.send(page.form("Approve")).await;
    again.is(409).says("There is a new comment").says("There are more comments ops commented · 09:00 STOP");
    assert_eq!(coder.read(&plan).await["state"], "open");
    dee.send(again.form("Approve")).await;
    assert_eq!(coder.read(&plan).await["state"], "approved");
}

#[tokio::test(flavor = "multi_thread")]
async fn text_files_and_patches_are_read_as_text() {
    let bridge = setup().start().await;
    let (coder, dee) = (bridge.agent("coder"), Person::named(&bridge, "dee").await);
    let patch = coder.upload("fix.patch", "\u{feff}-old\r\n+<script>\u{202e}new\r\n".as_bytes()).await.ok();
    let log = coder.upload("build.log", "a line of the log\n".repeat(20_000).as_bytes()).await.ok();
    let binary = coder.upload("data.txt", b"\0\x01").await.ok();
    let files = [&patch, &log, &binary].map(id);
    let plan = coder.post("plans", json!({"title": "Fix", "body": "As attached", "files": files})).await.ok();
    let text_of = |file| format!("/files/{}/text", id(file));
    for page in [dee.open("/").await, dee.read(&plan).await, dee.open(&text_of(&patch)).await] {
        assert!(page.html.contains("<del>-old\n</del><ins>+&lt;script&gt;⟨U+202E⟩new\n</ins>"), "{}", page.html);
    }
    assert!(dee.read(&plan).await.omits("a line of the log").html.contains(&text_of(&log)));
    dee.open(&text_of(&log)).await.says("Only its first 256 KiB are shown. a line of the log");
    dee.open(&text_of(&binary)).await.says("This file is not text.");
    Person::named(&bridge, "gus").await.open(&text_of(&patch)).await.is(404);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_long_revision_links_to_its_changes() {
    let bridge = setup().start().await;
    let (coder, dee) = (bridge.agent("coder"), Person::named(&bridge, "dee").await);
    let body = |last| format!("{}{last}", "A step\n".repeat(300));
    let plan = coder.plan("Steps", &body("Drop staging")).await;
    dee.open("/").await.omits("See what changed");
    coder.act(&plan, "revise", json!({"body": body("Drop production")})).await.ok();
    for page in [dee.open("/").await, dee.read(&plan).await] {
        let changes = dee.open(&page.link("See what changed since revision 1")).await;
        changes.says("From revision 1 to 2 … A step A step Drop staging Drop production");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_running_handoff_is_stopped_and_says_that_a_comment_would_come_too_late() {
    let agents =
        "[teams.shop.agents.coder]\n[teams.shop.agents.slow]\ncommand = ['sh', '-c', 'echo $$ > pid; exec sleep 100']";
    let bridge = setup().toml(agents).start().await;
    let (coder, flo) = (bridge.agent("coder"), Person::named(&bridge, "flo").await);
    let handoff = coder.hand_off("slow", "Rebuild the index").await.ok();
    let pid = async || std::fs::read_to_string(bridge.path("pid")).ok()?.trim().parse().ok();
    let pid = nix::unistd::Pid::from_raw(eventually("the launch", pid).await);
    flo.read(&handoff).await.says("slow reads no comments while it runs");
    flo.press(&handoff, "Stop", &[("text", "Wrong index")])
        .await
        .says("Stopped.")
        .says("This has ended")
        .says("Wrong index");
    assert_eq!(coder.outcome(&handoff).await["state"], "withdrawn");
    eventually("its end", async || nix::sys::signal::kill(pid, None).err()).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_decided_requests_page_leads_to_the_next() {
    let bridge = setup().start().await;
    let (coder, dee) = (bridge.agent("coder"), Person::named(&bridge, "dee").await);
    let (first, second) = (coder.plan("First", "x").await, coder.plan("Second", "x").await);
    dee.read(&first).await.omits("Next:");
    assert_eq!(dee.press(&first, "Approve", &[]).await.link("<span>Next: "), path_of(&second));
}

#[tokio::test(flavor = "multi_thread")]
async fn drop_asks_first_and_drops_one_chat_of_one_team() {
    let bridge = setup().toml("members = ['dee']").start().await;
    let lab = bridge.telegram.add_chat(ChatKind::Group);
    bridge
        .edit_config("approvers = [\"gus\"]", &format!("approvers = ['gus', 'dee']\nchats = [{{ telegram = {lab} }}]"));
    bridge.reload().await.ok();
    let dee = Person::named(&bridge, "dee").await;
    bridge.settle().await;
    bridge.sides_but_slack().iter().for_each(|side| side.kick(side.room));
    bridge.telegram.kick(lab);
    bridge.agent("coder").notify("For the shop").await;
    bridge.agent("coder").post("/v1/teams/lab/notices", json!({"text": "For the lab"})).await.ok();
    bridge.settle().await;
    let failing = async || bridge.status().await["failing_chats"].as_array().unwrap().clone();
    let before = failing().await;
    assert_eq!(before.len(), 3);

    let asked = dee.send(dee.open("/delivery").await.form("Drop them")).await;
    assert_eq!(failing().await, before);
    dee.send(asked.says("They can't be sent again").form("Yes, do it")).await.says("Dropped");
    assert_eq!(failing().await, before[1..]);

    let flo = Person::named(&bridge, "flo").await;
    let forged = flo.open("/delivery").await.omits("Drop them").form("Retry");
    flo.send(forged.with("sure", &format!("discord/{}", bridge.discord.room))).await.is(403);
}

#[tokio::test(flavor = "multi_thread")]
async fn signing_in_leads_to_the_page_that_was_asked_for_and_never_out_of_the_inbox() {
    use base64::prelude::*;
    let bridge = setup().server("public_url = 'https://crew.example.com'").start().await;
    let lands_on = async |cookie: &str| {
        let mut browser = Person::signed_out(&bridge);
        browser.cookie = cookie.into();
        let link = browser.request(Method::POST, &link_path(&link_for(&bridge, "dee").await));
        Page::of(link.header("origin", "https://crew.example.com")).await.is(303).header("location").to_owned()
    };
    let asked = Person::signed_out(&bridge).open("/threads?q=cart").await;
    assert_eq!(lands_on(asked.is(401).header("set-cookie").split(';').next().unwrap()).await, "/threads?q=cart");
    let text = Person::signed_out(&bridge).open("/files/k7m2q9xd4f/text").await;
    assert_eq!(lands_on(text.header("set-cookie").split(';').next().unwrap()).await, "/files/k7m2q9xd4f/text");
    for no_page in ["/files/k7m2q9xd4f", "/log.csv", "/changes"] {
        assert_eq!(Person::signed_out(&bridge).open(no_page).await.is(401).header("set-cookie"), "");
    }
    for elsewhere in ["//example.com", "/\\example.com", "https://example.com", "/../x", "/log?\r\nx: y"] {
        assert_eq!(lands_on(&format!("crewline_wanted={}", BASE64_URL_SAFE_NO_PAD.encode(elsewhere))).await, "/");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_question_is_passed_on_to_the_person_who_is_chosen() {
    let bridge = setup().start().await;
    let (coder, dee) = (bridge.agent("coder"), Person::named(&bridge, "dee").await);
    let question = coder.ask("Which cache?", &[]).await;
    dee.press(&question, "Pass it on", &[]).await.is(422).says("Choose someone.");
    dee.press(&question, "Pass it on", &[("person", "eve"), ("text", "You know this part")]).await.is(200);
    let question = coder.read(&question).await;
    assert_eq!(
        (&question["waiting_for"], &question["comments"][0]["text"]),
        (&json!(["eve"]), &json!("You know this part"))
    );
}
