//! Every card in every state, as the markup that each platform is sent. Review changes with `cargo insta review`.

use serde_json::{Value, json};

use crate::bridge::{ANA, BEN, Bridge, CY, HOUR, MINUTE, SECOND, Setup, id};
use crate::fakes::{Call, Fault, Seen};
use crate::formats::long_plan;
use crate::handoffs::{GOOD, ROSTER};

/// Collects what is new or changed in both chats, scene by scene.
#[derive(Default)]
struct Album {
    pages: [String; 3],
    shown: [Vec<String>; 3],
}

fn picture(message: &Seen) -> String {
    // Slack's blocks are too long to read, so its pictures have the words that they show.
    let shown = if message.markup.starts_with("[{") { &message.text } else { &message.markup };
    let lines: Vec<_> = shown.lines().map(str::trim_end).collect();
    let mut picture =
        if lines.len() > 30 { [&lines[..3], &["⋮"], &lines[lines.len() - 2..]].concat() } else { lines }.join("\n");
    for file in message.attachment.iter() {
        picture += &format!("\n<file {}>", file.name);
    }
    for row in &message.buttons {
        picture += &row.iter().fold("\n".to_owned(), |row, button| format!("{row}[{}]", button.label));
    }
    picture
}

impl Album {
    async fn take(&mut self, bridge: &Bridge, scene: &str) {
        bridge.settle().await;
        for (at, side) in bridge.sides().iter().enumerate() {
            let (page, shown) = (&mut self.pages[at], &mut self.shown[at]);
            *page += &format!("\n═══ {scene}\n");
            let pictures: Vec<_> = side.messages().iter().map(|message| (message.sound, picture(message))).collect();
            for (nth, (sound, picture)) in pictures.iter().enumerate() {
                match shown.get(nth) {
                    None => *page += &format!("── {}\n{picture}\n", if *sound { "rings" } else { "silent" }),
                    Some(before) if before != picture => *page += &format!("── edited\n{picture}\n"),
                    Some(_) => {}
                }
            }
            *shown = pictures.into_iter().map(|(_, picture)| picture).collect();
        }
    }

    /// Leaves what has been posted so far out of the next scene, unless it changes.
    async fn skip(&mut self, bridge: &Bridge) {
        let pages = self.pages.clone();
        self.take(bridge, "").await;
        self.pages = pages;
    }

    async fn compare(self, bridge: &Bridge, name: &str) {
        let requests = bridge.events("submitted").await;
        for (side, page) in bridge.sides().iter().zip(self.pages) {
            let page =
                requests.iter().fold(page, |page, it| page.replace(it["request"].as_str().unwrap(), "k7m2q9xd4f"));
            insta::assert_snapshot!(format!("{name}_on_{}", side.name()), page.trim());
        }
    }
}

async fn tap(bridge: &Bridge, user: i64, request: &Value, label: &str) {
    bridge.telegram.tap(user, &bridge.telegram.card(request).await, label).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn plans() {
    let bridge = Setup::new().team("quorum = 2").start().await;
    let (coder, mut album) = (bridge.agent("coder"), Album::default());
    let body = "## Steps\n1. Add the **cart** page\n2. Run `cargo test`\n\nSee [the spec](https://example.com/cart).";
    let plan = coder.post("plans", json!({"title": "Add checkout", "body": body, "expires_in": "2h"})).await.ok();
    album.take(&bridge, "open").await;
    tap(&bridge, ANA, &plan, "Approve").await;
    album.take(&bridge, "one of two votes").await;
    bridge.pass(30 * MINUTE).await;
    album.take(&bridge, "reminder").await;
    let card = bridge.telegram.card(&plan).await;
    bridge.telegram.tap_and_type(BEN, &card, "Request changes", "Add a rollback step").await;
    coder.outcome(&plan).await;
    album.take(&bridge, "changes requested").await;
    let plan =
        coder.act(&plan, "revise", json!({"body": "1. Add the **cart** page\n2. Rehearse the rollback"})).await.ok();
    album.take(&bridge, "revised").await;
    tap(&bridge, ANA, &plan, "Approve").await;
    tap(&bridge, BEN, &plan, "Approve").await;
    album.take(&bridge, "approved").await;
    coder.act(&plan, "report", json!({"ok": true, "text": "Live on 3 hosts"})).await.ok();
    album.take(&bridge, "done").await;
    coder.act(&plan, "report", json!({"ok": false, "text": "One host rolled back"})).await.ok();
    album.take(&bridge, "not done").await;

    let (rejected, withdrawn) = (coder.plan("Drop the tables", "All").await, coder.plan("Rename", "Everything").await);
    // An urgent plan would overtake one that is still queued.
    bridge.settle().await;
    coder
        .post("plans", json!({"title": "Restart", "body": "Now", "expires_in": "1m", "priority": "urgent"}))
        .await
        .ok();
    album.take(&bridge, "three more").await;
    tap(&bridge, ANA, &rejected, "Reject").await;
    coder.act(&withdrawn, "withdraw", json!({"text": "No longer needed"})).await.ok();
    bridge.pass(MINUTE).await;
    album.take(&bridge, "rejected, withdrawn and expired").await;
    coder.plan("Clean up", &long_plan(90)).await;
    album.take(&bridge, "in parts").await;
    coder.plan("Clean up more", &long_plan(600)).await;
    album.take(&bridge, "as a file").await;
    album.compare(&bridge, "plans").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn permissions() {
    let bridge = Bridge::start().await;
    let mut album = Album::default();
    for label in ["Allow", "Deny"] {
        let asked = json!({"title": "Run a command", "body": "```sh\nrm -r build\n```", "expires_in": "10m"});
        let permission = bridge.agent("coder").post("permissions", asked).await.ok();
        album.take(&bridge, "open").await;
        tap(&bridge, ANA, &permission, label).await;
        album.take(&bridge, label).await;
    }
    album.compare(&bridge, "permissions").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn escalations() {
    let bridge = Bridge::start().await;
    let (coder, mut album) = (bridge.agent("coder"), Album::default());
    let asked = json!({"title": "Which cache?", "body": "Replies take *400 ms*.", "options": ["Redis", "In memory"]});
    let question = coder.post("escalations", asked.clone()).await.ok();
    album.take(&bridge, "open").await;
    coder.post("escalations", asked).await.ok();
    album.take(&bridge, "asked again").await;
    tap(&bridge, CY, &question, "Redis").await;
    album.take(&bridge, "answered with an option").await;

    let question = coder.post("escalations", json!({"title": "The site is down", "priority": "urgent"})).await.ok();
    bridge.pass(5 * MINUTE).await;
    album.take(&bridge, "urgent, and repeated").await;
    tap(&bridge, BEN, &question, "Acknowledge").await;
    album.take(&bridge, "acknowledged").await;
    bridge.telegram.tap_and_type(ANA, &bridge.telegram.card(&question).await, "Reply", "Roll back").await;
    coder.outcome(&question).await;
    album.take(&bridge, "answered in words").await;

    let options = ["Delete the logs that are older than thirty days", "Delete the build cache"];
    let asked = json!({"title": "What can go?", "options": options, "multiple": true, "expires_in": "1m"});
    tap(&bridge, ANA, &coder.post("escalations", asked).await.ok(), "build cache").await;
    album.take(&bridge, "long options, one ticked").await;
    let question = coder.ask("Which port?", &[]).await;
    album.skip(&bridge).await;
    coder.act(&question, "withdraw", json!({})).await.ok();
    bridge.pass(MINUTE).await;
    album.take(&bridge, "expired and withdrawn").await;
    album.compare(&bridge, "escalations").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn handoffs_and_reviews() {
    let bridge = Setup::new().toml(ROSTER).start().await;
    let (manager, lead, mut album) = (bridge.agent("manager"), bridge.agent("technical-lead"), Album::default());
    let handoff = manager.post("handoffs", json!({"text": GOOD})).await.ok();
    album.take(&bridge, "open").await;
    for (action, text) in [("accept", "Starting now"), ("comment", "Half way"), ("complete", "Three load cases")] {
        lead.act(&handoff, action, json!({"text": text})).await.ok();
        album.take(&bridge, action).await;
    }
    for (agent, action) in [(&lead, "decline"), (&lead, "fail"), (&manager, "withdraw")] {
        let handoff = manager.hand_off("technical-lead", "Test the cart").await.ok();
        album.skip(&bridge).await;
        agent.act(&handoff, action, json!({"text": "Staging is down"})).await.ok();
        album.take(&bridge, action).await;
    }
    let review = json!({"title": "The load cases", "body": "In loads.md", "reviewers": ["reviewer", "ana"]});
    let review = lead.post("reviews", review).await.ok();
    album.take(&bridge, "a review").await;
    bridge.agent("reviewer").act(&review, "approve", json!({"text": "The sums hold"})).await.ok();
    album.take(&bridge, "passed on to a person").await;
    tap(&bridge, ANA, &review, "Approve").await;
    album.take(&bridge, "approved").await;
    album.compare(&bridge, "handoffs").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn notes() {
    let mut bridge = Setup::new().team("quiet_hours = \"09:01-10:00\"\nlimits = { urgent_per_hour = 1 }").start().await;
    let (coder, mut album) = (bridge.agent("coder"), Album::default());
    coder.notify("Version **2.1** is live").await;
    album.take(&bridge, "a notice").await;
    for scene in ["an urgent one", "past the budget"] {
        coder.post("notices", json!({"text": "The disk is full", "priority": "urgent"})).await.ok();
        album.take(&bridge, scene).await;
    }
    for side in bridge.sides() {
        side.fail_next(Call::Send, 1, Fault::RateLimit(SECOND));
    }
    for (agent, text) in [("coder", "Built"), ("coder", "Pushed:\n- cart\n- checkout"), ("tester", "All green")] {
        bridge.agent(agent).notify(text).await;
    }
    for side in bridge.sides() {
        bridge.send_failed(&side).await;
    }
    bridge.clock.advance(SECOND);
    album.take(&bridge, "merged").await;

    let plan = coder.plan("Add checkout", "x").await;
    bridge.pass(SECOND).await;
    coder.post("escalations", json!({"title": "Which cache?", "thread": id(&plan)})).await.ok();
    album.skip(&bridge).await;
    bridge.stop().await;
    // Short enough that nothing else falls due, which would race the list.
    bridge.clock.advance(4 * MINUTE);
    bridge.restart().await;
    for side in bridge.sides() {
        side.wait_for_text("missed").await;
    }
    album.take(&bridge, "after a gap").await;
    bridge.pass(HOUR).await;
    album.take(&bridge, "after quiet hours").await;
    bridge.telegram.kick(bridge.telegram.room);
    coder.notify("Anyone?").await;
    bridge.settle().await;
    album.take(&bridge, "a chat is out of reach").await;
    album.compare(&bridge, "notes").await;
}
