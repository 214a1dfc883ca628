//! A watcher hears from the bridge only while people can be reached.

use std::time::Duration;

use crate::bridge::{ANA, Bridge, HOUR, MINUTE, SECOND, Setup, eventually};
use crate::fakes::{Fault, LastingFault, Paged, Pager, Platform};

/// Moves the clock on in strides until the status gives this reason, or with `None` until a ping has come.
async fn until(bridge: &Bridge, reason: Option<&str>, stride: Duration) {
    let pings = bridge.pagers.pings();
    let look = async || {
        bridge.clock.advance(stride);
        let problem = bridge.status().await["heartbeat_problem"].as_str().map(str::to_owned);
        match reason {
            Some(reason) => problem.is_some_and(|problem| problem.contains(reason)),
            None => problem.is_none() && bridge.pagers.pings() > pings,
        }
        .then_some(())
    };
    eventually(reason.unwrap_or("a ping"), look).await;
}

async fn stays_silent(bridge: &Bridge) {
    let pings = bridge.pagers.pings();
    for _ in 0..5 {
        bridge.fire_deadlines_after(MINUTE).await;
    }
    assert_eq!(bridge.pagers.pings(), pings);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_pings_stop_while_a_platform_is_down_or_the_outbox_is_stuck() {
    let bridge =
        Setup::new().only(Platform::Telegram).server("heartbeat = { url = '$PAGERS/ping/c0ffee' }").start().await;
    let side = &bridge.telegram;
    until(&bridge, None, SECOND).await;

    side.down().await;
    let has_noticed = async || {
        bridge.clock.advance(SECOND);
        bridge.status().await["platforms"][0]["problem"]
            .as_str()
            .filter(|it| it.contains("reach") || it.contains("answer"))
            .map(drop)
    };
    eventually("the outage to be noticed", has_noticed).await;
    until(&bridge, Some("not ready"), SECOND).await;
    stays_silent(&bridge).await;
    side.up();
    until(&bridge, None, SECOND).await;

    let fault = LastingFault { room: None, containing: "", fault: Fault::ServerError };
    side.keep_failing(fault.clone());
    bridge.agent("coder").notify("The suite is green").await;
    until(&bridge, Some("messages to Telegram are stuck"), 5 * SECOND).await;
    stays_silent(&bridge).await;
    side.lift(&fault);
    until(&bridge, None, SECOND).await;

    side.kick(side.room);
    bridge.agent("coder").notify("The suite is red").await;
    until(&bridge, Some("chats refuse messages"), SECOND).await;
    stays_silent(&bridge).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn the_page_that_says_it_is_down_is_put_off_within_the_daily_allowance_and_called_off_with_its_key() {
    let heartbeat = format!("heartbeat = {{ ntfy = '{}' }}", Pager::Ntfy.address(ANA));
    let mut bridge = Setup::new().team("chats = []").pager(ANA, Pager::Ntfy).server(&heartbeat).prepare();
    // Without platforms it is ready at once, and stays so however the clock jumps.
    let config = bridge.read("crewline.toml");
    bridge
        .write("crewline.toml", &(config[..config.find("[telegram]").unwrap()].to_owned() + &bridge.pagers.sections()));
    bridge.launch().await;
    for step in 0..24 * 12 {
        let is_recent = |page: &Paged| bridge.clock.now() - page.at < chrono::TimeDelta::minutes(20);
        let page = eventually("a beat", async || bridge.pagers.sounding().pop().filter(is_recent)).await;
        assert!(page.delay.as_deref() == Some("1800s") && page.text.contains("bridge is down"), "{page:#?}");
        // Neither puts the next beat off.
        if step % 96 == 3 {
            bridge.restart().await;
            bridge.reload().await.ok();
        }
        bridge.pass(5 * MINUTE).await;
    }
    assert!((72..=80).contains(&bridge.pagers.pages().len()) && bridge.pagers.sounding().len() == 1);
    bridge.edit_config(&heartbeat, "");
    bridge.reload().await.ok();
    bridge.sounding(0).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn after_downtime_the_chat_hears_how_long_it_lasted_and_what_was_missed() {
    let checkin = "[teams.shop.agents.coder]\ncommand = ['true']\n[checkins.hourly]\nschedule = '0 * * * *'";
    let mut bridge = Setup::new().toml(checkin).start().await;
    let plan = serde_json::json!({"title": "Add checkout", "body": "1. Ship it", "expires_in": "1h"});
    bridge.agent("coder").post("plans", plan).await.ok();
    bridge.settle().await;
    bridge.restart().await;
    bridge.stop().await;
    bridge.clock.advance(2 * HOUR + 5 * MINUTE);
    bridge.resume().await;
    for side in bridge.sides() {
        let note = side.wait_for_text("The bridge was down for 2h 5m, since Tue 5 Jan 09:00.").await;
        let missed = ["Check-ins that did not run on time: hourly.", "1 request expired unanswered."];
        assert!(!note.sound && missed.iter().all(|line| note.text.contains(line)), "{note:#?}");
        assert_eq!(side.saying("was down for").len(), 1);
    }
}
