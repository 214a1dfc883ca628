//! Quiet hours, recovery mode and pauses.

use serde_json::json;

use super::{QUIET, digests, ended, launches, rounds, run, start, states};
use crate::bridge::{ANA, HOUR, MINUTE, Setup};

/// 01:30 in Tokyo, where the team's quiet hours end at 06:45.
fn at_night(keys: &str, says: &str) -> Setup {
    let team = "timezone = 'Asia/Tokyo'\nquiet_hours = '21:30-06:45'";
    rounds(&format!("data_dir = 'data'\n{keys}"), &[("a", says)]).team(team).at("2027-01-05T16:30:00Z")
}

#[tokio::test(flavor = "multi_thread")]
async fn quiet_hours_launch_nothing() {
    let notes = "## Urgent\n- [x] Fix the 🚨 leak\n\nNo urgent items.\n";
    let bridge = at_night("schedule = '0 2 * * *'", "echo News").file("data/a/working.md", notes).start().await;
    bridge.pass(HOUR).await;
    assert_eq!(states(&bridge).await, ["quiet_hours"]);
    assert_eq!(bridge.run("checkin run rounds").await.exits(0), "No activity — quiet hours");
    assert!(bridge.run("checkin run --dry-run").await.exits(0).ends_with("No activity — quiet hours"));
    assert_eq!((launches(&bridge), digests(&bridge).await.len()), (0, 0));
    assert_eq!(bridge.admin().get("/v1/checkins").await.items()[0]["saved_launches"], 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_urgent_flag_lifts_the_guard_once_and_its_digest_rings() {
    let mut bridge =
        at_night("", "echo 'Water is rising'").file("data/house/working.md", "- URGENT: leak\n").start().await;
    bridge.run("checkin run --dry-run").await.exits(0);
    assert_eq!(run(&bridge).await["lifted_by"], json!(["house/working.md: URGENT: leak"]));
    assert!(digests(&bridge).await[0].sound);

    bridge.restart().await;
    bridge.write("data/house/working.md", "# Notes\r\n* URGENT:  leak\r\n");
    assert_eq!(run(&bridge).await["state"], "quiet_hours");
    bridge.write("data/house/working.md", "- URGENT: leak\n\n## Urgent\n- The power is out\n");
    assert_eq!(run(&bridge).await["lifted_by"], json!(["house/working.md: The power is out"]));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_open_urgent_request_lifts_the_guard_once() {
    let bridge = at_night("", QUIET).start().await;
    bridge.agent("a").ask("Which colour?", &[]).await;
    assert_eq!(run(&bridge).await["state"], "quiet_hours");
    bridge.agent("a").post("escalations", json!({"title": "The site is down", "priority": "urgent"})).await.ok();
    bridge.pass(crate::bridge::SECOND).await;
    assert_eq!(run(&bridge).await["state"], "all_clear");
    assert_eq!(run(&bridge).await["state"], "quiet_hours");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_urgent_pattern_can_be_replaced() {
    let bridge = at_night("urgent_pattern = 'P0'", QUIET).file("data/a/working.md", "URGENT: no").start().await;
    assert_eq!(run(&bridge).await["state"], "quiet_hours");
    bridge.write("data/a/working.md", "P0 outage");
    assert_eq!(run(&bridge).await["state"], "all_clear");
}

#[tokio::test(flavor = "multi_thread")]
async fn digests_of_the_night_are_held_and_arrive_as_one_in_the_morning() {
    let mut bridge = at_night("", "echo 'First news'").start().await;
    let first = ended(&bridge, &start(&bridge, true).await).await;
    assert_eq!(first["held"], true);
    bridge.write("a.says", "echo 'Second news'");
    bridge.pass(HOUR).await;
    assert!(bridge.run("checkin run --force").await.stderr.contains("held until quiet hours end"));
    bridge.restart().await;
    bridge.pass(4 * HOUR + 14 * MINUTE).await;
    assert_eq!(digests(&bridge).await.len(), 0);

    bridge.pass(MINUTE).await;
    let [digest] = &digests(&bridge).await[..] else { panic!("not one digest") };
    assert!(digest.sound);
    insta::assert_snapshot!("held digests", digest.text);
    assert_eq!(ended(&bridge, &first).await["delivery"][0]["state"], "sent");
}

#[tokio::test(flavor = "multi_thread")]
async fn an_urgent_report_and_one_that_a_person_asked_for_are_not_held() {
    let bridge = at_night("", "echo 'CRITICAL: the disk is full'").start().await;
    ended(&bridge, &start(&bridge, true).await).await;
    bridge.write("a.says", "echo 'Dull news'");
    let side = &bridge.telegram;
    side.command(ANA, side.room, "/checkin rounds").await;
    side.wait_for_text("To run it anyway: /checkin rounds force").await;
    side.command(ANA, side.room, "/checkin rounds force").await;
    side.wait_for_text("Dull news").await;
    assert_eq!(digests(&bridge).await.iter().map(|digest| digest.sound).collect::<Vec<_>>(), [true, false]);
}

#[tokio::test(flavor = "multi_thread")]
async fn recovery_slows_an_hourly_schedule_through_restarts_and_never_stops_it() {
    let mut bridge = rounds("schedule = '@hourly'", &[("a", QUIET)]).start().await;
    for hour in 1..=9 {
        if hour == 7 {
            bridge.write("a.says", "echo News");
        }
        bridge.clock.advance(HOUR);
        states(&bridge).await;
        if hour == 3 {
            bridge.restart().await;
        }
    }
    let [clear, skipped, news] = ["all_clear", "recovery", "reported"];
    assert_eq!(states(&bridge).await, [clear, clear, clear, skipped, clear, skipped, news, clear, clear]);
    assert_eq!(launches(&bridge), 7);
}

#[tokio::test(flavor = "multi_thread")]
async fn force_and_a_flag_override_recovery_and_its_numbers_can_be_set() {
    let bridge = rounds("recovery = { after = 1, within = '10m' }\ndata_dir = 'data'", &[("a", QUIET)]).start().await;
    run(&bridge).await;
    assert_eq!(bridge.run("checkin run").await.exits(0), "Recovery complete.");
    assert_eq!(bridge.run("checkin run --force").await.exits(0), "No activity");
    bridge.write("data/a/working.md", "🔴 The backup failed");
    run(&bridge).await;
    run(&bridge).await;
    bridge.clock.advance(10 * MINUTE);
    run(&bridge).await;
    assert_eq!(states(&bridge).await, ["all_clear", "recovery", "all_clear", "all_clear", "recovery", "all_clear"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_paused_team_runs_no_check_in_even_by_force() {
    let bridge = rounds("", &[("a", QUIET)]).start().await;
    bridge.discord.command(ANA, bridge.discord.room, "/pause").await;
    assert_eq!(bridge.run("checkin run --force").await.exits(0), "Skipped — the team is paused");
    assert_eq!(launches(&bridge), 0);
}
