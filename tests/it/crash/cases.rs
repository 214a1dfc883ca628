//! Single cases that a crash or a lost answer brings about, each as a conversation.

use serde_json::json;

use crate::bridge::{ANA, BEN, Bridge, HOUR, SECOND, STRANGER, Setup, id};
use crate::fakes::{Call, Fault, Platform};

#[tokio::test(flavor = "multi_thread")]
async fn a_board_that_returns_to_its_last_recorded_text_undoes_an_edit_in_doubt() {
    let bridge = Bridge::start().await;
    let (coder, telegram) = (bridge.agent("coder"), &bridge.telegram);
    let task = coder.post("tasks", json!({"title": "Add checkout"})).await.ok();
    let board = telegram.wait_for_text("0 in progress").await;
    bridge.settle().await;

    telegram.fail_next(Call::Edit, 1, Fault::LostReply);
    coder.post(&format!("/v1/tasks/{}/claim", id(&task)), json!({})).await.ok();
    telegram.wait_for_text("1 in progress").await;
    coder.post(&format!("/v1/tasks/{}/release", id(&task)), json!({})).await.ok();
    bridge.drain().await;
    assert_eq!(telegram.current(&board).text, board.text);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_telegram_twin_looks_open_until_it_is_tapped_and_then_tells_the_truth() {
    let bridge = Bridge::start().await;
    let (coder, telegram) = (bridge.agent("coder"), &bridge.telegram);
    telegram.fail_next(Call::Send, 1, Fault::LostReply);
    let plan = coder.plan("Add checkout", "1. Ship it").await;
    bridge.drain().await;
    let [twin, card] = &telegram.messages()[..] else { panic!("the card is sent twice") };

    telegram.tap(ANA, card, "Reject").await;
    bridge.drain().await;
    assert!(telegram.current(twin).text.contains("Waiting for"));

    assert!(telegram.tap(BEN, twin, "Approve").await.text.to_lowercase().contains("rejected"));
    telegram.wait_for_edit(twin, |twin| twin.text.contains("Rejected by ana") && twin.buttons.is_empty()).await;
    assert_eq!(coder.read(&plan).await["state"], "rejected");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backlog_of_taps_is_confirmed_a_few_at_a_time() {
    let mut bridge = Bridge::start().await;
    let (coder, telegram) = (bridge.agent("coder"), bridge.telegram.clone());
    let plan = coder.plan("Add checkout", "1. Ship it").await;
    let card = telegram.wait_for_text("Add checkout").await;
    bridge.stop().await;
    for user in [STRANGER; 30].into_iter().chain([ANA]) {
        telegram.start_tap(user, &card, "Approve");
    }

    let polls = telegram.calls(Call::Listen);
    bridge.resume().await;
    assert_eq!(coder.outcome(&plan).await["state"], "approved");
    assert!(telegram.calls(Call::Listen) > polls + 5);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_card_that_overtook_many_on_slack_is_looked_for_after_a_kill() {
    let mut bridge = Setup::new().binary().only(Platform::Slack).start().await;
    let (coder, slack) = (bridge.agent("coder"), bridge.slack.clone());
    slack.fail_next(Call::Send, 1, Fault::Stall);
    for nth in 0..17 {
        coder.plan(&format!("Early {nth}"), "1. Ship it").await;
    }
    slack.wait_until("the first send", || slack.calls(Call::Send) > 0).await;
    bridge.kill().await;
    slack.stop_faults();

    // Each of those is first looked for in the history, so they wait while that is limited.
    slack.fail_next(Call::History, 1000, Fault::RateLimit(SECOND));
    // A new process can't know of that limit.
    bridge.expects_violations = true;
    slack.fail_next(Call::Send, 1, Fault::SlowReply(HOUR));
    bridge.resume().await;
    bridge.ready().await;
    coder.plan("Late", "1. Ship it").await;
    slack.wait_for_text("Late").await;
    bridge.kill().await;
    slack.stop_faults();

    bridge.resume().await;
    bridge.settle().await;
    assert_eq!(slack.saying("wants approval: Late").len(), 1);
}
