//! What launches cost, and a team's budget.

use super::*;
use crate::bridge::{ANA, CY, STRANGER};

const RAISE: &str = "Raise for today";

async fn usage(bridge: &Bridge) -> Value {
    bridge.admin().get("/v1/teams/shop/usage").await.ok()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_failed_run_has_its_cost_and_an_unknown_cost_is_never_zero() {
    let setup = claudes(HOURLY, &["coder"]).toml("[teams.shop.agents.disk]\ncommand = ['echo', 'All clear.']");
    let bridge = setup.at("2027-01-31T15:00:00Z").start().await;
    bridge.write("claude.says", &result("It broke", json!({"is_error": true, "total_cost_usd": 5.0})));
    let failed = run(&bridge).await;
    assert_eq!((&failed["agents"][0]["result"], &failed["cost_usd"]), (&json!("failed"), &json!(5.0)));

    told_everywhere(&bridge, CY, "/usage", "today: 2 launches, $5.00 + 1 unknown").await;
    told_everywhere(&bridge, CY, "/usage", "disk: 1×, cost unknown").await;
    assert!(!bridge.telegram.command(STRANGER, bridge.telegram.room, "/usage").await.text.contains('$'));
    let printed = bridge.run("usage").await.stdout;
    assert!(printed.contains("1 launch, cost unknown") && printed.contains("rounds"), "{printed}");
    signed_in(&bridge, CY).await.open("/usage").await.says("$5.00 + 1 unknown").says("known cost");
    let metrics = bridge.admin().request(reqwest::Method::GET, "/metrics").send().await.unwrap().text().await.unwrap();
    assert!(
        metrics.contains("crewline_launches_total 2\n") && metrics.contains("launch_cost_usd_total 5"),
        "{metrics}"
    );

    bridge.edit_config("every = '1h'", "");
    bridge.reload().await.ok();
    bridge.pass(15 * HOUR).await;
    assert_eq!(usage(&bridge).await["month"]["total"]["launches"], 0, "February begins at the team's midnight");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_conversation_costs_the_differences_of_its_running_total() {
    let bridge = claudes("", &["coder"]).start().await;
    let side = &bridge.telegram;
    bridge.write("claude.says", &result("First", json!({"total_cost_usd": 0.25})));
    side.command(ANA, side.room, "/ask coder Why?").await;
    let first = side.wait_for_text("First").await;
    bridge.write("claude.says", &result("Second", json!({"total_cost_usd": 0.75})));
    side.reply(ANA, &first, "And then?");
    side.wait_for_text("Second").await;
    assert_eq!(
        usage(&bridge).await["today"]["total"],
        json!({"launches": 2, "with_cost": 2, "cost_usd": 0.75, "saved": 0})
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_budget_holds_launches_raises_one_card_and_only_an_approver_raises_it() {
    let setup = rounds(HOURLY, &[("a", QUIET), ("b", QUIET), ("c", QUIET)]);
    let mut bridge = setup.team("budget = { launches_per_day = 4 }").start().await;
    next_hour(&bridge).await;
    next_hour(&bridge).await;
    bridge.restart().await;
    next_hour(&bridge).await;
    assert_eq!((states(&bridge).await, launches(&bridge)), (vec!["all_clear".into(), "held".into(), "held".into()], 4));
    told_everywhere(&bridge, CY, "/status", "the day's budget is used up").await;
    assert!(bridge.run("status").await.stdout.contains("the day's budget is used up"));

    let side = &bridge.discord;
    let [card] = side.saying("So far: 4 launches").try_into().unwrap();
    assert_eq!(card.labels(), [RAISE, "Leave it"]);
    side.tap(CY, &card, RAISE).await;
    assert_eq!(states(&bridge).await.len(), 3);
    side.tap(ANA, &card, RAISE).await;
    assert_eq!((states(&bridge).await.pop().unwrap().as_str(), launches(&bridge)), ("all_clear", 7));
    assert_eq!(usage(&bridge).await["budget"]["launches_per_day"], 8);
}

#[tokio::test(flavor = "multi_thread")]
async fn past_the_budget_a_person_and_an_urgent_flag_still_launch_and_a_handoff_waits_for_midnight() {
    let setup = claudes(&format!("{HOURLY}\ndata_dir = 'data'"), &["coder"]).toml("[teams.shop.agents.lead]");
    let bridge = setup.team("budget = { usd_per_day = 1 }").start().await;
    bridge.write("claude.says", &result("All clear.", json!({"total_cost_usd": 1.0})));
    next_hour(&bridge).await;
    assert_eq!(next_hour(&bridge).await["state"], "held");

    bridge.write("data/coder/working.md", "URGENT: the cellar is flooding");
    assert_eq!(next_hour(&bridge).await["state"], "all_clear");
    assert_eq!(next_hour(&bridge).await["state"], "held", "one flag lets one run past");
    bridge.slack.command(CY, bridge.slack.room, "/checkin rounds").await;
    assert_eq!((states(&bridge).await.pop().unwrap().as_str(), launches(&bridge)), ("all_clear", 3));

    bridge.edit_config("every = '1h'", "");
    bridge.reload().await.ok();
    let lead = bridge.agent("lead");
    let handoff = lead.hand_off("coder", "Tidy up").await.ok();
    bridge.telegram.wait_for_text("is held back").await;
    bridge.pass(10 * HOUR).await;
    assert_eq!(launches(&bridge), 3);
    assert_eq!(bridge.telegram.messages().iter().filter(|it| it.sound).count(), 1, "{}", bridge.telegram.transcript());
    bridge.fire_deadlines_after(HOUR).await;
    assert_eq!(lead.outcome(&handoff).await["state"], "completed");
}

#[tokio::test(flavor = "multi_thread")]
async fn an_alert_is_investigated_past_the_budget() {
    let setup =
        rounds("", &[("sre", "echo 'The old logs fill /var'")]).toml("[teams.shop.alerts]\ninvestigate = 'sre'");
    let bridge = setup.team("budget = { launches_per_day = 1 }").start().await;
    run(&bridge).await;
    assert_eq!(run(&bridge).await["state"], "held");
    bridge.write("sre.says", "echo 'A cron job did it'");
    let alerts = json!([{"status": "firing", "labels": {"alertname": "DiskFull", "severity": "critical"}}]);
    let group = json!({"receiver": "crew", "groupKey": "{}:{}", "alerts": alerts});
    bridge.admin().post(crate::paging::alerts::ROUTE, group).await.ok();
    bridge.telegram.wait_for_text("A cron job did it").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_workers_cost_counts_and_its_check_in_is_held_until_an_approver_raises_the_budget_on_the_web() {
    let setup = rounds("agents = ['far']", &[]).toml("[teams.shop.agents.far]");
    let bridge = setup.team("budget = { usd_per_day = 1 }").start().await;
    let (far, running) = (bridge.agent("far"), start(&bridge, false).await);
    let call = eventually("its call", async || Some(json!({"id": far.inbox().await.pop()?["request_id"]}))).await;
    far.act(&call, "accept", json!({"exclusive": true})).await.ok();
    far.act(&call, "complete", json!({"text": "All clear.", "cost_usd": -1})).await.refused(422);
    far.act(&call, "complete", json!({"text": "All clear.", "cost_usd": 1.5})).await.ok();
    assert_eq!(ended(&bridge, &running).await["cost_usd"], 1.5);
    assert_eq!(run(&bridge).await["state"], "held");

    let card = bridge.admin().get("/v1/teams/shop/requests?kind=escalation").await.items().remove(0);
    signed_in(&bridge, ANA).await.press(&card, RAISE, &[]).await;
    assert_eq!(usage(&bridge).await["budget"]["usd_per_day"], 2.5);
}
