//! Staying connected, catching up, and saying why not.

mod gaps;

use std::time::Duration;

use crate::bridge::{ANA, Bridge, MINUTE, SECOND, Setup, Side, eventually};
use crate::fakes::{Call, Fault, Platform};

/// Waits until `/readyz` fails for this reason.
async fn unready(bridge: &Bridge, reason: &str) {
    let look = async || {
        let answer = bridge.anyone().get("/readyz").await;
        (answer.status == 503 && answer.body.to_string().contains(reason)).then_some(())
    };
    eventually(reason, look).await;
}

/// Moves the clock on until `done`, for what waits out a back-off.
async fn in_time(bridge: &Bridge, what: &str, mut done: impl AsyncFnMut() -> bool) {
    let step = async || {
        let done = done().await;
        bridge.clock.advance(if done { Duration::ZERO } else { SECOND });
        done.then_some(())
    };
    eventually(what, step).await;
}

async fn recovers(bridge: &Bridge) {
    in_time(bridge, "recovery", async || bridge.anyone().get("/readyz").await.status == 200).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stalled_poll_or_gateway_is_replaced() {
    let mut bridge = Setup::new().prepare();
    bridge.discord.set_heartbeat_interval(Duration::from_millis(300));
    bridge.resume().await;
    bridge.ready().await;
    let coder = bridge.agent("coder");
    for side in bridge.sides().iter().rev() {
        let question = coder.ask("Which cache?", &[]).await;
        let (card, listens) = (side.card(&question).await, side.calls(Call::Listen));
        side.stall_listener();
        if side.is_telegram() {
            side.wait_until("the stall", || side.calls(Call::Listen) > listens).await;
        }
        let said = side.reply(ANA, &card, "Redis");
        in_time(&bridge, "the answer", async || !side.current(&said).reactions.is_empty()).await;
        assert!(side.calls(Call::Listen) > listens);
    }
}

async fn sends_but_is_unready_until_it_hears(bridge: &Bridge, stalled: &Side, platform: &str) {
    bridge.clock.advance(3 * MINUTE);
    bridge.agent("coder").notify("Sending works").await;
    stalled.wait_for_text("Sending works").await;
    unready(bridge, platform).await;
    stalled.stop_faults();
    recovers(bridge).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn readiness_rests_on_hearing_and_not_on_sending() {
    let bridge = Setup::new().only(Platform::Telegram).start().await;
    bridge.telegram.fail_next(Call::Listen, 1000, Fault::Stall);
    bridge.telegram.wait_until("the stall", || bridge.telegram.faults_injected() > 0).await;
    sends_but_is_unready_until_it_hears(&bridge, &bridge.telegram, "Telegram").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn readiness_rests_on_discords_heartbeats_and_not_on_sending() {
    let mut bridge = Setup::new().only(Platform::Discord).prepare();
    bridge.discord.set_heartbeat_interval(Duration::from_millis(300));
    bridge.launch().await;
    bridge.discord.fail_next(Call::Listen, 1000, Fault::Stall);
    bridge.discord.stall_listener();
    in_time(&bridge, "a missed heartbeat", async || bridge.discord.faults_injected() > 0).await;
    sends_but_is_unready_until_it_hears(&bridge, &bridge.discord, "Discord").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn replies_written_while_the_bridge_was_away_arrive_once_and_in_order() {
    let mut bridge = Bridge::start().await;
    let tester = bridge.agent("tester");
    let handoff = bridge.agent("coder").hand_off("tester", "Test the cart").await.ok();
    tester.take_mail().await;
    for side in bridge.sides() {
        let thread = side.thread(&side.card(&handoff).await).await;
        bridge.settle().await;
        side.say(ANA, thread, "Before");
        side.repeat_last_event();
        side.heard_all().await;
        bridge.stop().await;
        side.say(ANA, thread, "First");
        side.say(ANA, thread, "Second");
        bridge.restart().await;
        eventually("the replies", async || (tester.inbox().await.len() >= 3).then_some(())).await;
        bridge.restart().await;
        side.say(ANA, thread, "After");
        eventually("the last reply", async || (tester.inbox().await.len() >= 4).then_some(())).await;
        let mail = tester.take_mail().await;
        assert_eq!(mail.iter().map(|it| &it["text"]).collect::<Vec<_>>(), ["Before", "First", "Second", "After"]);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_tap_that_is_delivered_twice_counts_once() {
    let bridge = Bridge::start().await;
    let coder = bridge.agent("coder");
    for side in bridge.sides() {
        let body = serde_json::json!({"title": "Which?", "options": ["Red", "Blue"], "multiple": true});
        let question = coder.post("escalations", body).await.ok();
        let card = side.card(&question).await;
        side.tap(ANA, &card, "Red").await;
        side.repeat_last_event();
        side.tap(ANA, &card, "Done").await;
        assert_eq!(coder.read(&question).await["outcome"]["option"], "Red");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn telegram_keeps_a_tap_through_a_short_restart() {
    let mut bridge = Bridge::start().await;
    let coder = bridge.agent("coder");
    let (tapped, _waiting) = (coder.plan("P7", "x").await, coder.plan("P8", "x").await);
    bridge.settle().await;
    bridge.stop().await;
    bridge.telegram.start_tap(ANA, &bridge.telegram.card(&tapped).await, "Approve");
    bridge.clock.advance(2 * MINUTE);
    bridge.restart().await;
    assert_eq!(coder.outcome(&tapped).await["state"], "approved");
    bridge.settle().await;
    assert!(bridge.telegram.saying("may have missed").is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn after_a_gap_that_loses_taps_one_quiet_list_says_what_still_waits() {
    let mut bridge = Bridge::start().await;
    let coder = bridge.agent("coder");
    let plan = coder.plan("Deploy", "x").await;
    bridge.settle().await;
    bridge.stop().await;
    for side in bridge.sides() {
        side.start_tap(ANA, &side.card(&plan).await, "Approve");
    }
    bridge.clock.advance(3 * MINUTE);
    bridge.restart().await;
    for side in bridge.sides() {
        let list = side.wait_for_text("may have missed a tap").await;
        assert!(list.text.contains("Deploy") && !list.sound && list.pinged.is_empty());
    }
    bridge.pass(5 * MINUTE).await;
    assert_eq!(bridge.sides().map(|side| side.sent()), [2; 3]);
    assert_eq!(coder.read(&plan).await["state"], "open");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_resumed_discord_session_is_no_gap() {
    let bridge = Bridge::start().await;
    let (coder, side) = (bridge.agent("coder"), &bridge.discord);
    let (question, _waiting) = (coder.ask("Which cache?", &[]).await, coder.plan("Deploy", "x").await);
    bridge.settle().await;
    side.drop_listener(true);
    side.reply(ANA, &side.card(&question).await, "Redis");
    coder.outcome(&question).await;
    bridge.settle().await;
    assert!(side.saying("may have missed").is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_second_poller_is_explained_and_outwaited() {
    let bridge = Setup::new().only(Platform::Telegram).start().await;
    let start = bridge.clock.now();
    bridge.telegram.fail_next(Call::Listen, 5, Fault::SecondPoller);
    unready(&bridge, "another program is polling").await;
    recovers(&bridge).await;
    assert!(bridge.telegram.faults_injected() == 5 && bridge.clock.now() > start + 5 * SECOND);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_webhook_is_explained_and_left_alone() {
    let mut bridge = Setup::new().only(Platform::Telegram).prepare();
    bridge.telegram.set_webhook(Some("https://other.example/hook"));
    bridge.resume().await;
    unready(&bridge, "a webhook is set").await;
    bridge.telegram.set_webhook(None);
    recovers(&bridge).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_wrong_token_is_explained_and_what_waited_goes_out_once_it_is_mended() {
    for at in 0..Platform::ALL.len() {
        let mut bridge = Setup::new().prepare();
        let (wrong, right) = (bridge.sides()[at].clone(), bridge.sides()[usize::from(at == 0)].clone());
        let file = format!("{}.token", wrong.name());
        bridge.write(&file, "42:WRONG-TOKEN");
        bridge.resume().await;
        unready(&bridge, "refused the bot token").await;
        let plan = bridge.agent("coder").plan("P7", "x").await;
        right.card(&plan).await;

        bridge.write(&file, wrong.token());
        bridge.reload().await.ok();
        bridge.drain().await;
        wrong.connected().await;
        assert!(wrong.tap(ANA, &wrong.card(&plan).await, "Approve").await.text.starts_with("Approved"));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn without_the_message_content_intent_buttons_and_forms_carry_on() {
    let mut bridge = Setup::new().prepare();
    bridge.discord.let_bot_read_everything(false);
    bridge.resume().await;
    let began = bridge.clock.now();
    in_time(&bridge, "a second Identify", async || bridge.discord.is_connected()).await;
    assert!((bridge.clock.now() - began).num_seconds() >= 5);
    bridge.ready().await;
    let (coder, side) = (bridge.agent("coder"), &bridge.discord);
    let question = coder.ask("Which cache?", &[]).await;
    side.tap_and_type(ANA, &side.card(&question).await, "Reply", "Redis").await;
    assert_eq!(coder.outcome(&question).await["outcome"]["text"], "Redis");
    bridge.telegram.card(&question).await;
    assert!(bridge.run("status").await.stdout.contains("Message Content Intent"));
    assert_eq!(side.calls(Call::Listen), 2);
}
