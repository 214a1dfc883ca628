//! Metrics, backup and restore.

mod restoring;

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::bridge::{ANA, Bridge, MINUTE, SECOND, Setup, eventually};

async fn scrape(bridge: &Bridge) -> String {
    bridge.anyone().get("/metrics").await.ok().as_str().unwrap().to_owned()
}

#[track_caller]
fn value(page: &str, series: &str) -> f64 {
    let found = page.lines().find_map(|line| line.strip_prefix("crewline_")?.strip_prefix(series)?.strip_prefix(' '));
    found.unwrap_or_else(|| panic!("no {series} in\n{page}")).parse().unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn metrics_count_what_waits_and_how_long_people_took_and_name_nobody() {
    let mut bridge = Bridge::start().await;
    let coder = bridge.agent("coder");
    coder.plan("Add checkout", "Secret sauce").await;
    let withdrawn = coder.plan("Never mind", "Oops").await;
    coder.ask("Which cache?", &["Redis"]).await;
    coder.act(&withdrawn, "withdraw", json!({})).await.ok();
    bridge.pass(45 * SECOND).await;
    let page = scrape(&bridge).await;
    assert_eq!(value(&page, r#"open_requests{kind="plan",waits_for="people"}"#), 1.);
    assert_eq!(value(&page, r#"oldest_open_request_seconds{kind="escalation",waits_for="people"}"#), 45.);
    for word in ["ana", "coder", "shop", "checkout", "sauce", "CANARY"] {
        assert!(!page.contains(word), "{word} in\n{page}");
    }

    bridge.discord.tap(ANA, &bridge.discord.wait_for_text("Add checkout").await, "Approve").await;
    bridge.restart().await;
    let page = scrape(&bridge).await;
    assert_eq!(value(&page, r#"open_requests{kind="plan",waits_for="people"}"#), 0.);
    assert_eq!(value(&page, r#"decision_seconds_sum{kind="plan"}"#), 45.);
    let within = |bound: &str| value(&page, &format!(r#"decision_seconds_bucket{{le="{bound}",kind="plan"}}"#));
    assert_eq!([within("30.0"), within("60.0"), within("+Inf")], [0., 1., 1.]);
    assert_eq!(
        value(&page, r#"last_poll_timestamp_seconds{platform="telegram"}"#),
        bridge.clock.now().timestamp() as f64
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn metrics_count_how_check_ins_end() {
    let checkins = r#"
        [teams.shop.agents]
        calm = { command = ["echo", "STATUS: nothing"] }
        broken = { command = ["false"] }
        [checkins]
        all = {}
        some = { agents = ["calm"] }
    "#;
    let bridge = Setup::new().toml(checkins).start().await;
    bridge.run("checkin run all").await.exits(1);
    bridge.run("checkin run some").await.exits(0);
    let page = scrape(&bridge).await;
    let runs = |result: &str| value(&page, &format!(r#"checkin_runs_total{{result="{result}"}}"#));
    assert_eq!([runs("reported"), runs("all_clear"), runs("missed")], [1., 1., 0.]);
    assert_eq!(value(&page, "checkin_failures_total"), 1.);
}

#[tokio::test(flavor = "multi_thread")]
async fn metrics_show_an_outage() {
    let bridge = Bridge::start().await;
    for side in bridge.sides() {
        side.down().await;
    }
    bridge.agent("coder").post("notices", serde_json::json!({"text": "Done", "priority": "low"})).await.ok();
    bridge.clock.advance(3 * MINUTE);
    for platform in ["telegram", "discord"] {
        let failed = async || {
            let page = scrape(&bridge).await;
            (value(&page, &format!(r#"send_errors_total{{platform="{platform}"}}"#)) > 0.).then_some(page)
        };
        let page = eventually("a failed send", failed).await;
        assert_eq!(value(&page, &format!(r#"outbox_messages{{platform="{platform}",state="pending"}}"#)), 1.);
        assert_eq!(value(&page, &format!(r#"outbox_oldest_seconds{{platform="{platform}"}}"#)), 180.);
        assert_eq!(value(&page, &format!(r#"platform_up{{platform="{platform}"}}"#)), 0.);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backup_taken_under_load_restores_after_a_crash_with_its_buttons_working() {
    let mut bridge = Setup::new().sqlite().binary().start().await;
    let coder = bridge.agent("coder");
    let kept = coder.plan("Before the backup", "One").await;
    let card = bridge.telegram.wait_for_text("Before the backup").await;
    bridge.settle().await;
    let load = async {
        for number in 0..30 {
            coder.notify(&format!("Step {number}")).await;
        }
    };
    tokio::join!(bridge.run("backup 'it is 100%?.db'"), load).0.exits(0);
    assert_eq!(bridge.path("it is 100%?.db").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let lost = coder.plan("After the backup", "Two").await;

    let early = bridge.run("restore 'it is 100%?.db'").await;
    assert!(early.exits(1).is_empty() && early.stderr.contains("Stop it first"), "{early:?}");
    bridge.kill().await;
    assert!(bridge.path("state/crewline.db-wal").exists(), "a crash leaves a log that must not be replayed");
    let restored = bridge.run("restore 'it is 100%?.db'").await;
    assert!(restored.exits(0).is_empty() && restored.stderr.contains("before-restore-"), "{restored:?}");

    bridge.restart().await;
    coder.caller.get(&format!("/v1/requests/{}", lost["id"].as_str().unwrap())).await.refused(404);
    bridge.telegram.tap(ANA, &card, "Approve").await;
    assert_eq!(coder.outcome(&kept).await["state"], "approved");
    // A notice that was queued at the moment of the backup goes out again.
    bridge.expects_violations = true;
}

#[tokio::test(flavor = "multi_thread")]
async fn neither_verb_destroys_anything_when_given_the_wrong_file() {
    let mut bridge = Setup::new().sqlite().start().await;
    let plan = bridge.agent("coder").plan("Keep me", "Please").await;
    bridge.stop().await;
    bridge.run("backup good.db").await.exits(0);
    let good = std::fs::read(bridge.path("good.db")).unwrap();
    std::fs::write(bridge.path("cut.db"), &good[..good.len() / 2]).unwrap();
    bridge.write("empty.db", "");
    for file in ["cut.db", "empty.db", "crewline.toml", "missing.db"] {
        let ran = bridge.run(&format!("restore {file}")).await;
        assert!(ran.exits(1).is_empty() && ran.stderr.contains("nothing was changed"), "{ran:?}");
    }
    assert!(bridge.run("backup empty.db").await.stderr.contains("exists") && bridge.read("empty.db").is_empty());
    bridge.resume().await;
    assert_eq!(bridge.agent("coder").read(&plan).await["title"], "Keep me");

    bridge.edit_config("[server]", "[server]\ndatabase = 'postgres://127.0.0.1/crew'");
    assert!(bridge.run("backup other.db").await.stderr.contains("pg_dump"));
}
