//! Faults that come back on every try cost a bounded number of calls, and hold up nothing else.

use std::time::Duration;

use serde_json::json;

use crate::bridge::{ANA, Bridge, MINUTE, SECOND, Setup, Side, eventually, id};
use crate::fakes::{ChatKind, Fault, LastingFault, Platform};

fn server_errors_for(containing: &'static str) -> LastingFault {
    LastingFault { room: None, containing, fault: Fault::ServerError }
}

#[tokio::test(flavor = "multi_thread")]
async fn one_item_that_always_gets_a_server_error_is_set_aside_while_the_others_arrive() {
    for (at, platform) in Platform::ALL.into_iter().enumerate() {
        let bridge = Setup::new().only(platform).start().await;
        let (coder, side, fault) = (bridge.agent("coder"), &bridge.sides()[at], server_errors_for("UNSPEAKABLE"));
        side.keep_failing(fault.clone());
        let tell = async |text| coder.post("notices", json!({"text": text, "priority": "low"})).await.ok();
        tell("Before").await;
        side.wait_for_text("Before").await;
        tell("The report\nUNSPEAKABLE").await;
        tell("After").await;
        bridge.drain().await;
        assert_eq!([side.saying("Before").len(), side.saying("After").len()], [1, 1]);
        assert!(
            side.attempts().iter().filter(|attempt| attempt.fault.is_some()).count() <= 15,
            "{:#?}",
            side.attempts()
        );
        let undelivered = bridge.status().await["undelivered"].clone();
        assert!(
            undelivered[0]["about"].to_string().contains("The report") && undelivered[1].is_null(),
            "{undelivered}"
        );
        assert!(coder.take_mail().await[0]["text"].to_string().contains("while other messages went through"));

        side.lift(&fault);
        bridge.run("retry").await.exits(0);
        side.wait_for_text("UNSPEAKABLE").await;
    }
}

/// Moves the clock on until the platform has been tried that many more times.
async fn tries(bridge: &Bridge, side: &Side, count: usize, stride: Duration) {
    let before = side.attempts().len();
    let tried = async || {
        bridge.clock.advance(stride);
        (side.attempts().len() >= before + count).then_some(())
    };
    eventually("more tries", tried).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn server_errors_for_everything_are_an_outage_after_which_all_arrives() {
    let bridge = Setup::new().only(Platform::Discord).start().await;
    let (side, fault) = (&bridge.discord, server_errors_for(""));
    side.keep_failing(fault.clone());
    for number in 0..4 {
        bridge
            .agent("coder")
            .post("notices", json!({"text": format!("Notice {number}"), "priority": "low"}))
            .await
            .ok();
    }
    tries(&bridge, side, 100, 30 * SECOND).await;
    side.lift(&fault);
    bridge.drain().await;
    assert!((0..4).all(|number| side.saying(&format!("Notice {number}")).len() == 1));
    assert_eq!(bridge.status().await["undelivered"], json!([]));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_card_or_a_board_that_is_deleted_each_time_is_given_up_and_reported() {
    let bridge = Setup::new().only(Platform::Discord).rate_limited().start().await;
    let (coder, side) = (bridge.agent("coder"), &bridge.discord);
    let own = side.add_chat(ChatKind::Direct(ANA));
    let plan = coder.plan("Add an index", "Do it").await;
    coder.post("tasks", json!({"title": "Add checkout"})).await.ok();
    bridge.drain().await;
    bridge.clock.advance(30 * MINUTE);
    let moderated = async || {
        side.messages_in(side.room).iter().for_each(|message| side.delete_message(message));
        bridge.clock.advance(SECOND);
        (bridge.status().await["undelivered"].as_array().unwrap().len() == 2).then_some(())
    };
    side.messages_in(side.room).iter().for_each(|message| side.delete_message(message));
    coder.post("tasks", json!({"title": "Add tax"})).await.ok();
    eventually("the bridge to give up", moderated).await;
    bridge.drain().await;

    let posted =
        |text: &str| side.everything().iter().filter(|it| it.room == side.room && it.text.contains(text)).count();
    assert!(posted(id(&plan)) <= 4 && posted("Tasks of") <= 5, "{}", side.transcript());
    assert!(bridge.run("status").await.exits(0).contains("deleted each time"));
    side.tap(ANA, &side.messages_in(own)[0], "Approve").await;
    assert_eq!(coder.outcome(&plan).await["state"], "approved");
}
