//! Pacing, merging, retries, and what can't be delivered.

use futures::StreamExt;
use reqwest::Method;
use serde_json::json;

use crate::bridge::{ANA, Bridge, Caller, HOUR, MINUTE, SECOND, Setup, eventually, id};
use crate::fakes::{Call, ChatKind, Fault, Platform, Right, Seen};
use crate::formats::long_plan;

fn lines_starting(messages: &[Seen], start: &str) -> Vec<String> {
    messages.iter().flat_map(|it| it.text.lines()).filter(|line| line.starts_with(start)).map(Into::into).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backlog_merges_in_order_within_the_limits_and_what_is_awaited_passes_it() {
    let bridge = Setup::new().rate_limited().start().await;
    let coder = bridge.agent("coder");
    let notices: Vec<_> = (0..120).map(|nth| format!("Notice {nth:03} {}", "x".repeat(69))).collect();
    for notice in &notices {
        coder.notify(notice).await;
    }
    let plan = coder.plan("Deploy", "x").await;
    let alarm = coder.post("escalations", json!({"title": "Fire", "priority": "urgent"})).await.ok();
    bridge.drain().await;
    for side in bridge.sides() {
        let messages = side.messages();
        assert_eq!([messages[1].id, messages[2].id], [side.card(&alarm).await.id, side.card(&plan).await.id]);
        assert_eq!(lines_starting(&messages, "Notice"), notices);
        // The list of what came in silently is rung for once the clock has gone far enough.
        let count = messages.iter().filter(|message| !message.text.starts_with("📬")).count();
        assert!(count <= 10, "{count} messages");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn routine_posts_leave_room_in_the_minute_for_an_urgent_one() {
    let bridge = Setup::new().only(Platform::Telegram).rate_limited().server("merge_notices = false").start().await;
    let (coder, side) = (bridge.agent("coder"), &bridge.telegram);
    for _ in 0..15 {
        coder.notify("Routine").await;
        bridge.drain().await;
    }
    coder.notify("One too many").await;
    bridge.clock.advance(SECOND);
    coder.post("notices", json!({"text": "Fire", "priority": "urgent"})).await.ok();
    side.wait_for_text("Fire").await;
    bridge.drain().await;
    assert!(side.saying("One too many")[0].at >= side.messages()[0].at + MINUTE);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_full_queue_refuses_routine_items_and_nothing_else() {
    let bridge = Setup::new().only(Platform::Telegram).start().await;
    let coder = bridge.agent("coder");
    bridge.telegram.fail_next(Call::Send, 1, Fault::RateLimit(HOUR));
    // Clones share their connections. So many new ones could take the port of another test's stopped bridge.
    let notice =
        coder.caller.request(Method::POST, "/v1/teams/shop/notices").json(&json!({"from": "coder", "text": "x"}));
    let post = async |_| drop(Caller::send(notice.try_clone().unwrap()).await.ok());
    futures::stream::iter(0..10_000).for_each_concurrent(8, post).await;

    assert!(coder.post("notices", json!({"text": "One too many"})).await.refused(429).contains("10,000"));
    coder.hand_off("tester", "Test the cart").await.refused(429);
    coder.plan("Deploy", "x").await;
    coder.ask("Which cache?", &[]).await;
    coder.post("notices", json!({"text": "Fire", "priority": "urgent"})).await.ok();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_thread_keeps_its_order_for_all_but_what_is_urgent() {
    let bridge = Setup::new().rate_limited().start().await;
    let coder = bridge.agent("coder");
    let handoff = coder.hand_off("tester", "Test the cart").await.ok();
    for (text, priority) in [("Update 1", "low"), ("Update 2", "normal"), ("Update 3", "urgent")] {
        coder.post("notices", json!({"text": text, "priority": priority, "thread": id(&handoff)})).await.ok();
    }
    bridge.drain().await;
    for side in bridge.sides() {
        assert!(side.card(&handoff).await.id < side.saying("Update 1")[0].id);
        assert_eq!(lines_starting(&side.messages(), "Update"), ["Update 3", "Update 1", "Update 2"]);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_429_pauses_its_chat_alone_and_sending_resumes_at_the_same_part() {
    for at in 0..Platform::ALL.len() {
        let bridge = Setup::new().rate_limited().toml("[teams.lab]").start().await;
        let side = &bridge.sides()[at];
        let lab = side.add_chat(ChatKind::Group);
        bridge.edit_config(
            "[teams.lab]",
            &format!("[teams.lab]\nchats = [{{ {} = {} }}]", side.name(), side.written_room(lab)),
        );
        bridge.reload().await.ok();
        bridge.drain().await;
        bridge.clock.advance(MINUTE);

        let (coder, body) = (bridge.agent("coder"), long_plan(115));
        coder.notify(&body).await;
        side.wait_for_text("part 1 of").await;
        side.fail_next(Call::Send, 1, Fault::RateLimit(45 * SECOND));
        let hit = async || {
            bridge.clock.advance(SECOND / 10);
            (side.faults_injected() == 1).then(|| bridge.clock.now())
        };
        let limited_at = eventually("the 429", hit).await;
        bridge.send_failed(side).await;
        coder.post("/v1/teams/lab/notices", json!({"text": "Elsewhere"})).await.ok();
        // Slack's limit holds for the whole workspace.
        if !side.is_slack() {
            side.wait_for_text("Elsewhere").await;
        }

        bridge.drain().await;
        let parts = side.messages_in(side.room);
        assert!(parts[1].at >= limited_at + 40 * SECOND);
        assert_eq!(lines_starting(&parts, "Step").len(), 115);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_global_429_holds_every_discord_channel() {
    let bridge = Setup::new().only(Platform::Discord).start().await;
    let (side, start) = (&bridge.discord, bridge.clock.now());
    let direct = side.add_chat(ChatKind::Direct(ANA));
    side.fail_next(Call::Send, 1, Fault::GlobalRateLimit(30 * SECOND));
    bridge.agent("coder").notify("First").await;
    bridge.send_failed(side).await;
    bridge.agent("coder").ask("Which cache?", &[]).await;
    bridge.drain().await;
    assert!(side.messages_in(direct)[0].at >= start + 30 * SECOND);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_send_that_may_have_arrived_is_uncertain_and_every_copy_settles_the_one_request() {
    for fault in [Fault::LostReply, Fault::ErrorAfterAccepting] {
        let bridge = Bridge::start().await;
        let mut coder = bridge.agent("coder");
        coder.caller = coder.caller.with_header("Idempotency-Key", "k-31");
        bridge.sides().iter().for_each(|side| side.fail_next(Call::Send, 1, fault));
        let plan = coder.plan("P7", "x").await;
        assert_eq!(coder.plan("P7", "x").await["id"], plan["id"]);
        bridge.drain().await;

        let delivery = bridge.telegram.entry(&coder.read(&plan).await["delivery"]);
        assert_eq!((&delivery["state"], &delivery["uncertain"]), (&json!("sent"), &json!(true)), "{fault:?}");
        assert_eq!((bridge.telegram.sent(), bridge.discord.sent()), (2, 1));
        bridge.telegram.tap(ANA, &bridge.telegram.messages()[0], "Approve").await;
        bridge.settle().await;
        for copy in bridge.sides().iter().flat_map(|side| side.messages()) {
            assert!(copy.text.contains("Approved by ana") && copy.buttons.is_empty());
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn sends_that_are_never_confirmed_are_bounded() {
    let bridge = Setup::new().only(Platform::Telegram).start().await;
    bridge.telegram.fail_next(Call::Send, 50, Fault::LostReply);
    let plan = bridge.agent("coder").plan("P7", "x").await;
    bridge.drain().await;
    assert_eq!(bridge.telegram.saying("wants approval: P7").len(), 5);
    assert_eq!(bridge.telegram.sent(), 10, "the ring in its place is bounded too");
    assert_eq!(bridge.agent("coder").read(&plan).await["delivery"][0]["state"], "failed");
}

#[tokio::test(flavor = "multi_thread")]
async fn server_errors_are_retried_without_end_and_ever_more_slowly() {
    let bridge = Bridge::start().await;
    let start = bridge.clock.now();
    for side in bridge.sides() {
        side.fail_next(Call::Send, 1, Fault::ServerError);
        side.fail_next(Call::Send, 5, Fault::ErrorPage(504));
    }
    bridge.agent("coder").notify("Worth the wait").await;
    bridge.drain().await;
    for side in bridge.sides() {
        assert!(matches!(&side.saying("coder\nWorth the wait")[..], [notice] if notice.at > start + 25 * SECOND));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_outage_with_a_restart_in_it_loses_nothing_and_stops_nothing_else() {
    for at in 0..Platform::ALL.len() {
        let mut bridge = Bridge::start().await;
        let (coder, down, up) =
            (bridge.agent("coder"), bridge.sides()[at].clone(), bridge.sides()[usize::from(at == 0)].clone());
        down.down().await;
        let plan = coder.plan("P7", "x").await;
        up.card(&plan).await;
        bridge.send_failed(&down).await;
        assert_eq!(down.entry(&coder.read(&plan).await["delivery"])["state"], "pending");
        // While the card waits out its back-off. After the restart, a try could be under way.
        up.tap(ANA, &up.card(&plan).await, "Approve").await;

        bridge.stop().await;
        bridge.resume().await;
        up.connected().await;
        assert!(up.tap_data(ANA, &up.card(&plan).await, &format!("r:{}:1", id(&plan))).await.text.contains("already"));
        assert_eq!(bridge.anyone().get("/readyz").await.status, 503);
        down.up();
        bridge.drain().await;
        let [card] = &down.messages()[..] else { panic!("one card is due") };
        assert!(card.text.contains("Approved by ana") && card.buttons.is_empty() && !card.sound);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn what_cannot_be_delivered_is_kept_told_once_and_retried() {
    for at in 0..Platform::ALL.len() {
        let bridge = Setup::new().server("merge_notices = false").start().await;
        let (coder, dead, alive) = (bridge.agent("coder"), &bridge.sides()[at], &bridge.sides()[usize::from(at == 0)]);
        dead.kick(dead.room);
        let plan = coder.plan("P7", "x").await;
        bridge.settle().await;
        coder.notify("Also this").await;
        coder.notify("And this").await;
        bridge.agent("tester").notify("Mine too").await;
        bridge.settle().await;

        let delivery = dead.entry(&coder.read(&plan).await["delivery"]);
        assert!(delivery["state"] == "failed" && delivery["error"].as_str().unwrap().contains("the bot"));
        assert_eq!(alive.saying("Messages can't reach").len(), 1);
        let mail = coder.take_mail().await;
        assert_eq!((mail.len(), &mail[0]["request_id"]), (2, &plan["id"]), "the plan, and the first notice");
        assert_eq!(bridge.agent("tester").take_mail().await.len(), 1);
        assert_eq!(bridge.events("delivery_failed").await[0]["via"], dead.name());
        assert!(bridge.run("status").await.stdout.contains(&dead.room.to_string()));

        dead.readmit(dead.room);
        assert!(bridge.run("retry").await.exits(0).contains("4 messages"));
        bridge.settle().await;
        assert_eq!((dead.sent(), &bridge.status().await["undelivered"]), (4, &json!([])));
        assert_eq!(dead.entry(&coder.read(&plan).await["delivery"])["state"], "sent");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_sender_hears_again_of_another_cause_an_urgent_notice_and_on_another_day() {
    let bridge = Setup::new().only(Platform::Telegram).start().await;
    let (coder, side) = (bridge.agent("coder"), &bridge.telegram);
    let told_after = async |priority| {
        coder.post("notices", json!({"text": "Hello", "priority": priority})).await.ok();
        bridge.drain().await;
        coder.inbox().await.len()
    };
    side.fail_next(Call::Send, 5, Fault::LostReply);
    assert_eq!(told_after("normal").await, 1);
    side.kick(side.room);
    assert_eq!([told_after("normal").await, told_after("normal").await, told_after("urgent").await], [2, 2, 4]);
    bridge.clock.advance(24 * HOUR);
    assert_eq!(told_after("normal").await, 5);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_retry_after_the_chat_id_is_corrected_goes_to_the_right_chat() {
    let bridge = Setup::new().team("chats = [{ telegram = -1009999 }, { discord = $DISCORD }]").start().await;
    bridge.agent("coder").plan("P7", "x").await;
    bridge.settle().await;
    bridge.edit_config("-1009999", &bridge.telegram.room.to_string());
    bridge.reload().await.ok();
    bridge.admin().post("/v1/retry", json!({})).await.ok();
    bridge.settle().await;
    assert_eq!(bridge.sides_but_slack().map(|side| side.saying("wants approval: P7").len()), [1; 2]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_failure_never_takes_content_to_a_chat_that_does_not_take_its_kind() {
    let chats = r#"chats = [{ telegram = $TELEGRAM }, { discord = $DISCORD, kinds = ["notice"] }]"#;
    let bridge = Setup::new().team(chats).start().await;
    bridge.telegram.revoke(bridge.telegram.room, Right::Send);
    bridge.agent("coder").plan("Secret merger", "Secret terms").await;
    bridge.discord.wait_for_text("Messages can't reach").await;
    bridge.pass(31 * MINUTE).await;
    assert!(!bridge.discord.command(ANA, bridge.discord.room, "/pending").await.text.contains("Secret"));
    assert!(bridge.discord.saying("Secret").is_empty());
}
