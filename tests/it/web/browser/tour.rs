//! Every page of a busy team, at both widths and in both colour schemes. With `CREWLINE_SCREENSHOTS=FOLDER` it also
//! takes their pictures.

use serde_json::{Value, json};

use super::chromium::{Chromium, DESKTOP, PHONE};
use super::signed_in;
use crate::bridge::{ANA, Bridge, HOUR, MINUTE, Setup, id};
use crate::web::deciding::permission;
use crate::web::person::{link_for, link_path, path_of};

const TEAM: &str = r#"
approvers = ["ana", "dee"]
lead = "manager"
talk = "anyone"
quiet_hours = "22:00-06:00"
reasons = ["Add a rollback step", "Split it up"]
"#;

const AGENTS: &str = r#"
[people.dee]
[teams.shop.agents]
manager = { role = "Plans the week and shares out the work" }
coder = { role = "Builds the storefront", peers = ["tester"] }
tester = { role = "Guards the release", supervisor = "coder", peers = ["coder"] }
ops = { role = "Keeps production running", command = ["cat", "ops.says"] }
writer = { command = ["echo", "All clear."] }
[checkins.rounds]
team = "shop"
agents = ["ops", "writer"]
"#;

const AXE_FINDINGS: &str = "axe.run().then(found => found.violations.map(rule => [rule.id, rule.nodes[0].html, rule.nodes[0].failureSummary]))";

const PLAN: &str = "\
1. Copy `orders_2024` to cold storage
2. Check that the row counts match
3. Drop the table, which frees **41 GB**";

const REVIEW: &str = "\
## What changes
Card payments move to the new provider, one region at a time. The [runbook](https://wiki.example.com/payments) has each step.

| Region | Starts | Orders a day |
|---|---|--:|
| Canada | Monday | 1,200 |
| Europe | Wednesday | 18,400 |

## Rollback
```sh
shopctl flags set payments.provider=legacy --region all --reason 'rolling back the migration'
```
- [x] Refunds work on both providers
- [ ] Finance has signed off

> Saved cards carry over, so nobody has to enter theirs again.";

/// It ends at the time of day that it began.
async fn week_of_check_ins(bridge: &Bridge) {
    for round in 1..=21 {
        bridge.clock.advance(8 * HOUR);
        let has_news = [4, 9, 10, 16, 21].contains(&round);
        bridge.write("ops.says", if has_news { "The backup disk is **91%** full." } else { "All clear." });
        let run = bridge.admin().post("/v1/checkins/rounds/runs", json!({})).await.ok();
        bridge.admin().get(&format!("/v1/runs/{}?wait=60", id(&run))).await.ok();
    }
}

/// Returns the requests whose own pages are worth a look.
async fn busy_day(bridge: &Bridge) -> [(&'static str, Value); 3] {
    let [manager, coder, tester, ops] = ["manager", "coder", "tester", "ops"].map(|name| bridge.agent(name));
    let add = async |task| manager.post("tasks", task).await.ok();
    let schema = add(json!({"title": "Design the cart tables", "body": "One row for each line item."})).await;
    let api = add(json!({"title": "Build the cart API", "depends_on": [id(&schema)]})).await;
    let load = add(json!({"title": "Load-test the checkout"})).await;
    add(json!({"title": "Write the help page for saved carts", "owner": "writer", "depends_on": [id(&api)]})).await;
    add(json!({"title": "Remove the old coupon code"})).await;
    for (agent, task, action) in
        [(&coder, &schema, "claim"), (&coder, &schema, "complete"), (&coder, &api, "claim"), (&tester, &load, "claim")]
    {
        agent.post(&format!("/v1/tasks/{}/{action}", id(task)), json!({})).await.ok();
        bridge.pass(4 * MINUTE).await;
    }

    let handoff = coder.hand_off("tester", "Test the cart on small screens").await.ok();
    tester.act(&handoff, "accept", json!({"text": "Starting with Safari."})).await.ok();
    bridge.pass(12 * MINUTE).await;
    tester
        .act(&handoff, "complete", json!({"text": "23 of 24 pass. The **coupon field** is cut off at 320 px."}))
        .await
        .ok();
    let shipped = coder.plan("Ship the new cart page", "Deploy it behind a flag.").await;
    let card = bridge.telegram.wait_for_text("Ship the new cart page").await;
    bridge.telegram.tap(ANA, &card, "Approve").await;
    coder.act(&shipped, "report", json!({"ok": true})).await.ok();
    bridge.pass(HOUR).await;

    ops.post("plans", json!({"title": "Archive last year's orders", "body": PLAN, "editable": true})).await.ok();
    bridge.pass(3 * MINUTE).await;
    let asked =
        json!({"title": "How long should a saved cart last?", "options": ["7 days", "30 days"], "expires_in": "2h"});
    coder.post("escalations", asked).await.ok();
    bridge.pass(MINUTE).await;
    let first = REVIEW.replace("| Canada | Monday | 1,200 |\n", "").replace("Wednesday", "Monday");
    let revised = coder.plan("Move to the new payment provider", &first).await;
    coder
        .act(&revised, "comment", json!({"text": "Europe alone is too big a first step. I will revise this."}))
        .await
        .ok();
    coder.act(&revised, "revise", json!({"body": REVIEW})).await.ok();
    for command in ["cargo test --workspace", "git push origin cart", "rm -r target"] {
        permission(&tester, command).await;
    }
    let patch =
        ops.upload("retention.patch", b"@@ -1,2 +1,2 @@\n [orders]\n-keep = \"forever\"\n+keep = \"2y\"\n").await.ok();
    let table = "|Table|Rows|Size on disk|Last read|Owner|\n|-|-|-|-|-|\n|orders_2023|4,100,000|38 GB|March|payments|\n|carts_old|900,000|2 GB|never|shop|";
    let patched = ops
        .post("plans", json!({"title": "Keep orders for two years", "body": table, "files": [id(&patch)]}))
        .await
        .ok();
    tester.act(&patched, "comment", json!({"text": "STOP: last night's backup failed."})).await.ok();
    manager.hand_off("tester", "Check the release notes").await.ok();
    bridge.pass(2 * MINUTE).await;
    [("plan", revised), ("handoff", handoff), ("patch", patched)]
}

/// Returns what is wrong with the page.
async fn inspect(browser: &Chromium, name: &str, path: &str) -> Vec<String> {
    let mut complaints = Vec::new();
    browser.open(path).await;
    browser.eval("document.getAnimations().forEach(animation => animation.finish())").await;
    let axe = std::env::var("CREWLINE_TEST_AXE").expect("CREWLINE_TEST_AXE must name axe-core's axe.min.js");
    browser.devtools("Runtime.evaluate", json!({"expression": std::fs::read_to_string(axe).unwrap()})).await;
    for (device, size) in [("phone", PHONE), ("desktop", DESKTOP)] {
        for scheme in ["light", "dark"] {
            browser.look(size, scheme).await;
            let sticks_out = format!(
                "[...document.querySelectorAll('main *:not(.about *, .scrolls *)')]
                    .filter(part => part.getBoundingClientRect().right > {}).map(part => part.outerHTML)",
                size.0
            );
            for check in [&sticks_out, AXE_FINDINGS] {
                let found = browser.eval(check).await;
                complaints.extend((found != json!([])).then(|| format!("{name} on a {device}, {scheme}: {found}")));
            }
            if let Some(folder) = std::env::var_os("CREWLINE_SCREENSHOTS") {
                let file = |suffix| std::path::Path::new(&folder).join(format!("{name}-{device}-{scheme}{suffix}.png"));
                std::fs::write(file(""), browser.screenshot().await).unwrap();
                let height = browser.eval("document.documentElement.scrollHeight").await.as_u64().unwrap();
                browser.look((size.0, height.min(4500) as u32), scheme).await;
                std::fs::write(file("-whole"), browser.screenshot().await).unwrap();
            }
        }
    }
    complaints
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium"]
async fn every_page_fits_the_screen_and_raises_no_complaint() {
    let bridge = Setup::new().team(TEAM).toml(AGENTS).start().await;
    let browser = signed_in(&bridge, "dee").await;
    let mut found = Vec::new();
    found.extend(inspect(&browser, "link", &link_path(&link_for(&bridge, "dee").await)).await);
    found.extend(inspect(&browser, "empty", "/").await);
    week_of_check_ins(&bridge).await;
    let runs = bridge.admin().get("/v1/checkins/rounds/runs").await.items();
    found.extend(inspect(&browser, "run", &format!("/runs/{}", id(&runs[0]))).await);
    for (name, request) in busy_day(&bridge).await {
        found.extend(inspect(&browser, name, &path_of(&request)).await);
    }
    found.extend(inspect(&browser, "inbox", "/").await);

    bridge.discord.kick(bridge.discord.room);
    let awkward =
        format!("{0}\n\n`{0}`\n\n|{1}\n|{2}\n|{1}", "x".repeat(200), "wide cell|".repeat(30), "-|".repeat(30));
    let awkward = bridge.agent("ops").plan(&"y".repeat(100), &awkward).await;
    found.extend(inspect(&browser, "awkward", &path_of(&awkward)).await);
    bridge.agent("ops").act(&awkward, "withdraw", json!({})).await.ok();
    bridge.settle().await;
    for name in ["threads", "tasks", "agents", "checkins", "log", "delivery", "account"] {
        found.extend(inspect(&browser, name, &format!("/{name}")).await);
    }
    assert!(found.is_empty(), "{found:#?}");
    assert_eq!(browser.complaints().await, json!([]));
}
