//! The commands that wait, their output and their exit status.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::bridge::{ANA, Bridge, MINUTE, Ran, Setup, id};

const PLAN: &str = "plan --as coder --body 'Drop them' --title";

#[tokio::test(flavor = "multi_thread")]
async fn a_plan_passes_only_when_it_is_approved() {
    let bridge = Bridge::start().await;
    let side = &bridge.discord;
    for (label, code, printed) in [("Approve", 0, ""), ("Reject", 1, ""), ("Request changes", 1, "Back up first")] {
        let waiting = bridge.spawn(&format!("{PLAN} 'To {label}'"));
        let card = side.wait_for_text(&format!("To {label}")).await;
        match printed {
            "" => drop(side.tap(ANA, &card, label).await),
            feedback => side.tap_and_type(ANA, &card, label, feedback).await,
        }
        let ran = Ran::of(waiting).await;
        assert_eq!(ran.exits(code), printed);
        assert!(ran.stderr.contains("ana and ben"), "it says for whom it waits: {ran:#?}");
    }

    let waiting = bridge.spawn(&format!("{PLAN} Expiring --expires-in 5m"));
    side.wait_for_text("Expiring").await;
    bridge.pass(5 * MINUTE).await;
    Ran::of(waiting).await.exits(3);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_timeout_or_ctrl_c_withdraws_unless_told_to_keep() {
    let bridge = Bridge::start().await;
    let side = &bridge.telegram;
    for (flag, state) in [("", "withdrawn"), ("--keep", "open")] {
        let interrupted = bridge.spawn(&format!("{PLAN} 'Stopped {state}' --json {flag}"));
        side.wait_for_text(&format!("Stopped {state}")).await;
        kill(Pid::from_raw(interrupted.id().unwrap() as i32), Signal::SIGINT).unwrap();
        for ran in [Ran::of(interrupted).await, bridge.run(&format!("{PLAN} Late --json --timeout 50ms {flag}")).await]
        {
            let plan: Value = serde_json::from_str(ran.exits(3)).unwrap();
            assert_eq!(bridge.agent("coder").read(&plan).await["state"], state);
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn ask_prints_the_answer_alone_and_rides_out_a_restart() {
    let mut bridge = Bridge::start().await;
    let waiting = bridge.spawn("ask --as coder 'Which cache?' --option Redis --option 'In memory'");
    let card = bridge.telegram.wait_for_text("Which cache?").await;
    bridge.restart().await;
    bridge.telegram.tap(ANA, &card, "In memory").await;
    assert_eq!(Ran::of(waiting).await.exits(0), "In memory");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_handoff_goes_through_the_inbox_and_back() {
    let bridge = Bridge::start().await;
    bridge.write("handoff.md", "Handoff: Test the cart\nFiles: cart.rs\nDone: All\nAcceptance: Green");
    for (action, code) in [("complete", 0), ("decline", 1), ("fail", 1)] {
        let waiting = bridge.spawn("handoff --as coder --to tester --file handoff.md --wait");
        let mail = bridge.run("inbox --as tester --wait --ack").await;
        let open = bridge.admin().get("/v1/teams/shop/requests").await.items();
        let handoff = open.iter().find(|request| request["kind"] == "handoff").unwrap();
        assert!(mail.exits(0).contains("Test the cart") && mail.stdout.contains(id(handoff)), "{mail:#?}");
        bridge.run(&format!("request {action} {} --as tester 'In a word'", id(handoff))).await.exits(0);
        assert_eq!(Ran::of(waiting).await.exits(code), "In a word");
    }
    bridge.run_with_input("notify --as coder", "Version **2.1** is live").await.exits(0);
    bridge.discord.wait_for_text("Version 2.1 is live").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn bad_input_is_2_and_no_bridge_or_a_refused_token_is_4() {
    let mut bridge = Setup::new().start().await;
    for line in ["plan --as coder --file missing.md", "handoff --as coder --to tester --task x"] {
        assert_eq!(bridge.run(line).await.exits(2), "");
    }
    bridge.environment.push(("CREWLINE_TOKEN", "crew_wrong".into()));
    bridge.run(&format!("{PLAN} T")).await.exits(4);
    bridge.environment.clear();
    bridge.stop().await;
    bridge.run(&format!("{PLAN} T")).await.exits(4);
}

/// Stands between commands and the bridge. The first call that starts with `watched` waits for `before`, and its
/// answer is dropped.
async fn intercept(bridge: &mut Bridge, watched: &'static str, before: impl Future<Output = ()> + Send + 'static) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    bridge.environment.push(("CREWLINE_URL", format!("http://{}", listener.local_addr().unwrap())));
    bridge.environment.push(("CREWLINE_TOKEN", bridge.agent("coder").caller.token));
    let upstream = bridge.url.trim_start_matches("http://").to_owned();
    let before = Arc::new(tokio::sync::Mutex::new(Some(Box::pin(before))));
    tokio::spawn(async move {
        loop {
            let (mut asks, mut answers) = listener.accept().await.unwrap().0.into_split();
            let (mut replies, mut calls) = TcpStream::connect(&upstream).await.unwrap().into_split();
            let (before, cut) = (before.clone(), AtomicBool::new(false));
            tokio::spawn(async move {
                let (mut up, mut down) = ([0; 8192], [0; 8192]);
                let forth = async {
                    while let Ok(count @ 1..) = asks.read(&mut up).await {
                        let first = if up.starts_with(watched.as_bytes()) { before.lock().await.take() } else { None };
                        if let Some(before) = first {
                            before.await;
                            cut.store(true, Ordering::Relaxed);
                        }
                        drop(calls.write_all(&up[..count]).await);
                    }
                };
                let back = async {
                    while let (Ok(count @ 1..), false) = (replies.read(&mut down).await, cut.load(Ordering::Relaxed)) {
                        drop(answers.write_all(&down[..count]).await);
                    }
                };
                tokio::select! { () = forth => {} () = back => {} }
            });
        }
    });
}

#[tokio::test(flavor = "multi_thread")]
async fn a_submission_whose_answer_is_lost_is_repeated_without_a_second_plan() {
    let mut bridge = Bridge::start().await;
    let (lost, mut was_lost) = tokio::sync::oneshot::channel();
    intercept(&mut bridge, "POST /v1/teams/shop/plans", async { lost.send(()).unwrap() }).await;
    let ran = bridge.run("plan submit --as coder --body 'Drop them'").await;
    was_lost.try_recv().unwrap();
    let submitted: Vec<_> = bridge.events("submitted").await.iter().map(|event| event["request"].clone()).collect();
    assert_eq!(submitted, [json!(ran.exits(0))]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_withdrawal_that_loses_the_race_reports_the_decision() {
    let mut bridge = Bridge::start().await;
    intercept(&mut bridge, "GET /v1/requests/", std::future::pending()).await;
    let waiting = bridge.spawn(&format!("{PLAN} 'Close call'"));
    bridge.telegram.tap(ANA, &bridge.telegram.wait_for_text("Close call").await, "Approve").await;
    kill(Pid::from_raw(waiting.id().unwrap() as i32), Signal::SIGINT).unwrap();
    let ran = Ran::of(waiting).await;
    ran.exits(0);
    assert!(ran.stderr.contains("by ana"), "{ran:#?}");
}
