//! Usage limits and lost sign-ins.

use super::*;
use crate::bridge::{ANA, MINUTE};

const AGENTS: [&str; 4] = ["a", "b", "c", "d"];

fn limited_for(bridge: &Bridge, time: std::time::Duration) {
    let limit = json!({"status": "rejected", "resetsAt": (bridge.clock.now() + time).timestamp()});
    let failure = result("You've hit your limit", json!({"is_error": true, "api_error": "usage_limit_reached"}));
    bridge
        .write("claude.says", &format!("{}\n{failure}", json!({"type": "rate_limit_event", "rate_limit_info": limit})));
}

fn rings(bridge: &Bridge) -> Vec<String> {
    bridge.telegram.messages().into_iter().filter(|it| it.sound).map(|it| it.text).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_usage_limit_is_one_message_and_nobody_is_launched_until_its_reset() {
    let setup = claudes(HOURLY, &AGENTS).toml("[teams.shop.agents.disk]\ncommand = ['echo', 'All clear.']");
    let mut bridge = setup.start().await;
    limited_for(&bridge, 3 * HOUR + 30 * MINUTE);
    next_hour(&bridge).await;
    let tried = launches(&bridge);
    bridge.restart().await;
    next_hour(&bridge).await;
    let last = next_hour(&bridge).await;
    assert_eq!((launches(&bridge), states(&bridge).await), (tried, vec!["held".to_owned(); 3]));
    assert_eq!(last["agents"][4]["result"], "quiet", "another account goes on");
    let [ring] = rings(&bridge).try_into().unwrap();
    assert!(ring.contains("claude has reached its usage limit") && ring.contains("12:30"), "{ring}");

    bridge.write("claude.says", &result("All clear.", json!({})));
    bridge.fire_deadlines_after(30 * MINUTE).await;
    assert_eq!((states(&bridge).await.pop().unwrap().as_str(), launches(&bridge)), ("all_clear", tried + 4));
    assert_eq!(rings(&bridge).len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_lost_sign_in_names_the_fix_and_is_probed_by_one_launch_at_a_time() {
    let bridge = claudes("", &AGENTS).start().await;
    bridge.write("claude.says", &result("Not logged in", json!({"is_error": true, "api_error": "no_credential"})));
    assert_eq!(run(&bridge).await["state"], "held");
    let tried = launches(&bridge);
    for probes in 1..=3 {
        next_hour(&bridge).await;
        assert_eq!(launches(&bridge), tried + probes);
    }
    let [ring] = rings(&bridge).try_into().unwrap();
    assert!(ring.contains("signed out") && ring.contains("claude /login"), "{ring}");

    bridge.write("claude.says", &result("All clear.", json!({})));
    next_hour(&bridge).await;
    bridge.telegram.wait_for_text("can be used again").await;
    eventually("all to go on", async || (launches(&bridge) == tried + 3 + AGENTS.len()).then_some(())).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_turn_that_met_the_limit_goes_on_by_itself() {
    let mut bridge = claudes("", &["coder"]).start().await;
    limited_for(&bridge, 5 * HOUR);
    bridge.discord.command(ANA, bridge.discord.room, "/ask coder Fix the build").await;
    bridge.discord.wait_for_text("Held: claude has reached its usage limit").await;
    bridge.restart().await;
    bridge.pass(4 * HOUR).await;
    bridge.write("claude.says", &result("It is green", json!({})));
    bridge.fire_deadlines_after(HOUR).await;
    bridge.discord.wait_for_text("It is green").await;
    let prompt = bridge.read("coder.prompt");
    assert!(prompt.contains("Fix the build") && prompt.contains("was cut off") && launches(&bridge) == 2, "{prompt}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_script_that_meets_some_services_rate_limit_has_only_failed() {
    let bridge = rounds("", &[("feed", "echo 'GitHub: rate limit exceeded' >&2; exit 1")]).start().await;
    assert_eq!(run(&bridge).await["agents"][0]["result"], "failed");
}

#[tokio::test(flavor = "multi_thread")]
async fn probes_neither_ring_a_briefing_nor_put_off_other_agents() {
    let signed_out = result("Not logged in", json!({"is_error": true, "api_error": "no_credential"}));
    let bridge = claudes("always = true", &AGENTS).file("claude.says", &signed_out).start().await;
    run(&bridge).await;
    for _ in 0..3 {
        next_hour(&bridge).await;
    }
    assert_eq!(digests(&bridge).await.len(), 1);

    let bridge = claudes("every = '1h'", &["a"])
        .toml("[teams.shop.agents.disk]\ncommand = ['echo', 'All clear.']")
        .start()
        .await;
    for _ in 0..3 {
        next_hour(&bridge).await;
    }
    bridge.write("claude.says", &signed_out);
    for _ in 0..6 * 3 {
        bridge.fire_deadlines_after(20 * MINUTE).await;
        states(&bridge).await;
    }
    let has_disk = |run: &&Value| run["agents"][1]["name"] == "disk";
    assert_eq!(history(&bridge).await.iter().filter(has_disk).count(), 3 + 3);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reset_at_night_is_caught_up_in_the_morning() {
    let bridge = claudes("", &["a"]).team("quiet_hours = '10:00-12:00'").start().await;
    limited_for(&bridge, 2 * HOUR);
    run(&bridge).await;
    bridge.write("claude.says", &result("All clear.", json!({})));
    for expected in [1, 1, 2] {
        next_hour(&bridge).await;
        assert_eq!(launches(&bridge), expected);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_message_behind_a_held_turn_tries_the_sign_in_again() {
    let signed_out = result("Not logged in", json!({"is_error": true, "api_error": "no_credential"}));
    let bridge = claudes("", &["coder"]).file("claude.says", &signed_out).start().await;
    let side = &bridge.telegram;
    side.command(ANA, side.room, "/ask coder Fix the build").await;
    let card = side.wait_for_text("Held: claude is signed out").await;
    bridge.write("claude.says", &result("It is green", json!({})));
    side.reply(ANA, &card, "I have signed in");
    side.wait_for_text("It is green").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn an_agent_whose_time_runs_out_while_it_retries_a_429_has_met_a_limit() {
    let retry = json!({"type": "system", "subtype": "api_retry", "error_status": 429});
    // The answer to this question shows that the bridge has read the line before it.
    let question = json!({"type": "control_request", "request_id": "1", "request": {"subtype": "unknown"}});
    let program = format!("#!/bin/sh\nhead -n 1\necho '{retry}'\necho '{question}'\nhead -n 1 > answer\n");
    let bridge = claudes("", &["a"]).file("claude", &(program + "touch read\nhead -n 1\n")).start().await;
    let running = start(&bridge, false).await;
    eventually("the retry", async || bridge.path("read").exists().then_some(())).await;
    bridge.clock.advance(3 * MINUTE);
    assert_eq!(ended(&bridge, &running).await["state"], "held");
    bridge.telegram.wait_for_text("kept answering HTTP 429").await;
}
