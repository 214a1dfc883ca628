//! Each slot fires once, whatever the clocks and the bridge do.

use serde_json::json;

use super::{QUIET, digests, ended, history, launches, rounds, start, states};
use crate::bridge::{Bridge, HOUR, MINUTE};
use crate::calls::{SLOW, gone, started};

/// The slots that run as the days go by.
async fn slots_over(bridge: &Bridge, days: u32) -> Vec<String> {
    let end = bridge.clock.now() + days * 24 * HOUR;
    loop {
        let next = bridge.admin().get("/v1/checkins").await.items()[0]["next_runs"][0].clone();
        let next: chrono::DateTime<chrono::Utc> = serde_json::from_value(next).unwrap();
        bridge.clock.advance((next.min(end) - bridge.clock.now()).to_std().unwrap());
        assert!(states(bridge).await.iter().all(|state| state == "all_clear"));
        if next >= end {
            return history(bridge).await.iter().map(|run| run["slot"].as_str().unwrap()[5..16].into()).collect();
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_daily_slot_runs_once_on_the_days_that_clocks_change() {
    let seasons = [
        ("2027-03-27T00:00:00Z", ["03-27T01:20", "03-28T01:00", "03-29T00:20"]),
        ("2027-10-30T00:00:00Z", ["10-30T00:20", "10-31T00:20", "11-01T01:20"]),
    ];
    for (from, slots) in seasons {
        let setup = rounds("schedule = '20 1 * * *'", &[("a", QUIET)]).team("timezone = 'Europe/Lisbon'");
        assert_eq!(slots_over(&setup.at(from).start().await, 3).await, slots);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_weekday_schedule_leaves_out_the_weekend() {
    let bridge = rounds("schedule = '15 8 * * 1-5'", &[("a", QUIET)]).at("2027-01-03T06:00:00Z").start().await;
    assert_eq!(slots_over(&bridge, 7).await, [4, 5, 6, 7, 8].map(|day| format!("01-0{day}T14:15")));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_missed_slot_catches_up_once_and_is_marked_late() {
    let mut bridge = rounds("schedule = '30 9 * * *'", &[("a", "echo News")]).start().await;
    bridge.stop().await;
    bridge.clock.advance(65 * MINUTE);
    bridge.resume().await;
    assert_eq!(states(&bridge).await, ["reported"]);
    assert!(digests(&bridge).await[0].text.contains("10:05 (late: due Tue 5 Jan 09:30)"));

    bridge.restart().await;
    assert_eq!((states(&bridge).await.len(), launches(&bridge)), (1, 1));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backlog_is_never_replayed() {
    for (schedule, expected) in [("@hourly", &["missed", "all_clear"][..]), ("0 4 * * *", &["missed"])] {
        let mut bridge = rounds(&format!("schedule = '{schedule}'"), &[("a", QUIET)]).start().await;
        bridge.stop().await;
        bridge.clock.advance(72 * HOUR + 10 * MINUTE);
        bridge.resume().await;
        assert_eq!(states(&bridge).await, expected);
        assert_eq!(launches(&bridge), expected.len() - 1);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_slot_does_not_run_again_when_the_clock_is_set_back() {
    let mut bridge = rounds("schedule = '30 9 * * *'", &[("a", QUIET)]).start().await;
    let before = bridge.clock.now();
    bridge.clock.advance(30 * MINUTE);
    assert_eq!(states(&bridge).await.len(), 1);
    bridge.stop().await;
    bridge.clock = crewline::Clock::manual(before);
    bridge.resume().await;
    bridge.clock.advance(30 * MINUTE);
    assert_eq!((states(&bridge).await.len(), launches(&bridge)), (1, 1));
}

#[tokio::test(flavor = "multi_thread")]
async fn runs_never_overlap() {
    let bridge = rounds("every = '1m'", &[("a", SLOW)]).start().await;
    bridge.clock.advance(MINUTE);
    started(&bridge, 1).await;
    bridge.clock.advance(MINUTE);
    bridge.settle().await;
    assert!(bridge.admin().post("/v1/checkins/rounds/runs", json!({})).await.refused(409).contains("already running"));
    bridge.write("go", "");
    assert_eq!(states(&bridge).await, ["reported", "overlap"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reload_moves_and_removes_a_schedule() {
    let bridge = rounds("schedule = '0 12 * * *'", &[("a", QUIET)]).start().await;
    bridge.edit_config("0 12 * * *", "0 10,11 * * *");
    bridge.reload().await.ok();
    bridge.clock.advance(HOUR);
    assert_eq!(states(&bridge).await.len(), 1);
    bridge.edit_config("schedule = ", "# ");
    bridge.reload().await.ok();
    bridge.pass(3 * HOUR).await;
    assert_eq!(states(&bridge).await.len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_shutdown_ends_the_agents_and_the_digest_says_so() {
    let mut bridge = rounds("concurrency = 1", &[("a", SLOW), ("b", SLOW)]).start().await;
    let run = start(&bridge, false).await;
    let child = started(&bridge, 1).await[0];
    bridge.restart().await;
    gone(child).await;
    assert_eq!(ended(&bridge, &run).await["agents"][1]["cause"], "stopped by a shutdown");
    assert_eq!((digests(&bridge).await.len(), launches(&bridge)), (1, 1));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_run_that_a_crash_interrupted_is_reported_and_not_run_again() {
    let mut bridge = rounds("", &[("a", "echo 'Finished first'"), ("b", SLOW)]).binary().start().await;
    let run = start(&bridge, false).await;
    let child = started(&bridge, 1).await[0];
    bridge.admin().get(&format!("/v1/runs/{}?wait=60&seen=0", run["id"].as_str().unwrap())).await.ok();
    bridge.kill().await;
    gone(child).await;

    bridge.resume().await;
    for side in bridge.sides() {
        let digest = side.wait_for_text("b: check-in failed (interrupted").await;
        assert!(digest.text.contains("Finished first"));
    }
    assert_eq!(launches(&bridge), 2);
}
