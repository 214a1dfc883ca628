use serde_json::{Value, json};

use super::{kinds, team, text};
use crate::bridge::{Agent, Answer, HOUR, MINUTE, id};

async fn say(agent: &Agent, recipient: &str, content: &str) -> Answer {
    agent
        .post("messages", json!({"type": "message", "recipient": recipient, "content": content, "summary": "In short"}))
        .await
}

async fn respond(agent: &Agent, kind: &str, request: &Value, approve: bool, content: Option<&str>) -> Answer {
    agent
        .post("messages", json!({"type": kind, "request_id": id(request), "approve": approve, "content": content}))
        .await
}

#[tokio::test(flavor = "multi_thread")]
async fn mail_is_ordered_survives_a_restart_and_stays_until_acknowledged() {
    let mut bridge = team().start().await;
    let (coder, tester) = (bridge.agent("coder"), bridge.agent("tester"));
    let (woken, _) =
        tokio::join!(tester.caller.get("/v1/teams/shop/agents/tester/inbox?wait=60"), say(&coder, "tester", "one"));
    assert_eq!(woken.items()[0]["summary"], "In short");
    say(&coder, "Tester", "two").await.ok();

    bridge.restart().await;
    assert_eq!(tester.take_mail().await.iter().map(text).collect::<Vec<_>>(), ["one", "two"]);
    assert!(tester.inbox().await.is_empty());
    bridge.settle().await;
    assert_eq!(bridge.sides().map(|side| side.sent()), [0; 3], "a chat takes no messages unless it asks to");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_chat_that_asks_for_messages_sees_them_without_sound() {
    let bridge = team()
        .team(
            &r#"chats = [{ telegram = $TELEGRAM, KINDS }, { discord = $DISCORD, KINDS }, { slack = $SLACK, KINDS }]"#
                .replace("KINDS", "kinds = ['message']"),
        )
        .start()
        .await;
    say(&bridge.agent("coder"), "tester", "The schema is ready").await.ok();
    for side in bridge.sides() {
        let shown = side.wait_for_text("The schema is ready").await;
        assert!(shown.text.contains("coder → tester") && !shown.sound);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_agent_reaches_only_its_supervisor_sub_agents_and_mutual_peers() {
    let bridge = team().start().await;
    let reach = bridge.admin().get("/v1/teams/shop/agents?for=technical-lead").await.items();
    assert_eq!(
        reach.iter().map(|agent| agent["name"].as_str().unwrap()).collect::<Vec<_>>(),
        ["junior", "manager", "tester"]
    );

    let junior = bridge.agent("junior");
    say(&junior, "Technical Lead", "Done").await.ok();
    assert!(say(&junior, "tester", "Hello").await.refused(403).contains("It may reach coder"));
    junior.hand_off("manager", "Do it for me").await.refused(403);
    assert!(say(&junior, "codr", "Hello").await.refused(422).contains("Did you mean `coder`?"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_message_that_opens_like_a_request_becomes_one_with_its_thread() {
    let bridge = team().start().await;
    let coder = bridge.agent("coder");
    let handoff = "Handoff: The sign-up form is written.\n\nFiles changed:\n- /src/signup.ts (new)\n- /src/user.ts\n\n\
                   Remaining: Test it with bad addresses.\n\nAcceptance: Every test passes.";
    let escalation = "Escalation: I need a choice of queue.\n\nContext: There are two:\n1. Redis\n2. A table";
    let review =
        "Review request: The index in /migrations/3.sql.\n\nContext: Orders are slow.\n\nPlease check: Locking.";
    for (recipient, content, kind, title) in [
        ("tester", handoff, "handoff", "The sign-up form is written."),
        ("manager", escalation, "escalation", "I need a choice of queue."),
        ("tester", review, "review", "The index in /migrations/3.sql."),
    ] {
        let request = say(&coder, recipient, content).await.ok()["request"].clone();
        assert_eq!(
            (&request["kind"], &request["to"], &request["title"]),
            (&json!(kind), &json!(recipient), &json!(title))
        );
        let mail = bridge.agent(recipient).take_mail().await;
        assert_eq!((kinds(&mail), &mail[0]["request_id"]), (vec![kind], &request["id"]));
        assert!(text(&mail[0]).contains(content.rsplit(' ').next().unwrap()), "the end of the text arrives");
        bridge.settle().await;
        for side in bridge.sides() {
            let card = side.wait_for_text(title).await;
            assert!(
                (side.is_slack() || side.thread_of(&card).unwrap().name.contains(title))
                    && card.pinged.is_empty()
                    && !card.sound
            );
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_thin_handoff_goes_as_mail_and_the_sender_hears_what_it_lacked() {
    let bridge = team().start().await;
    let sent = say(&bridge.agent("coder"), "tester", "Handoff: do the thing").await.ok();
    assert!(sent["request"].is_null());
    assert!(sent["warning"].as_str().unwrap().contains("lacks `context`, `inputs` and `expected_output`"), "{sent}");
    assert_eq!(kinds(&bridge.agent("tester").inbox().await), ["message"]);

    let two = "Handoff: one\nRemaining: a\n\nHandoff: two\nRemaining: b";
    assert!(say(&bridge.agent("coder"), "tester", two).await.refused(422).contains("more than one handoff"));
}

#[tokio::test(flavor = "multi_thread")]
async fn broadcasts_reach_everyone_until_the_budget_is_spent() {
    let bridge = team().start().await;
    let junior = bridge.agent("junior");
    let broadcast = async || {
        junior.post("messages", json!({"type": "broadcast", "content": "main is broken", "summary": "Broken"})).await
    };
    for _ in 0..3 {
        assert_eq!(broadcast().await.ok()["recipients"], json!(["coder", "manager", "tester"]));
    }
    assert!(broadcast().await.refused(429).contains("Send a direct message"));
    assert_eq!(kinds(&bridge.agent("tester").inbox().await), ["broadcast"; 3]);
    for side in bridge.sides() {
        side.wait_for_text("main is broken").await;
    }
    bridge.pass(HOUR).await;
    broadcast().await.ok();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_storm_is_refused_until_there_is_an_answer_or_time_has_passed() {
    let bridge = team().toml("[teams.shop.limits]\nunanswered_messages = 2").start().await;
    let (coder, tester) = (bridge.agent("coder"), bridge.agent("tester"));
    let storm = async || {
        say(&coder, "tester", "Well?").await.ok();
        say(&coder, "tester", "Well?").await.ok();
        assert!(say(&coder, "tester", "Well?").await.refused(429).contains("in one message"));
    };
    storm().await;
    say(&coder, "manager", "Others are not affected").await.ok();
    say(&tester, "coder", "Soon").await.ok();
    storm().await;
    bridge.pass(10 * MINUTE).await;
    storm().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn an_agent_that_shut_down_gets_no_work_until_it_returns() {
    let bridge = team().start().await;
    let (manager, tester) = (bridge.agent("manager"), bridge.agent("tester"));
    let ask = async || {
        manager
            .post("messages", json!({"type": "shutdown_request", "recipient": "tester", "content": "All done."}))
            .await
            .ok()
    };

    let first = ask().await;
    assert_eq!(tester.take_mail().await[0]["request_id"], first["id"]);
    respond(&manager, "shutdown_response", &first, true, None).await.refused(403);
    assert!(respond(&tester, "shutdown_response", &first, false, None).await.refused(422).contains("Say why"));
    respond(&tester, "shutdown_response", &first, false, Some("Three more minutes")).await.ok();
    assert_eq!(manager.outcome(&first).await["outcome"]["text"], "Three more minutes");

    let second = ask().await;
    respond(&tester, "shutdown_response", &second, true, None).await.ok();
    assert!(manager.hand_off("tester", "One more").await.refused(409).contains("has shut down"));
    manager.post("calls", json!({"to": "tester", "text": "Hello"})).await.refused(409);
    manager.post("tasks", json!({"title": "One more", "owner": "tester"})).await.refused(409);
    assert!(say(&manager, "tester", "For later").await.ok()["warning"].is_string());

    tester.take_mail().await;
    manager.hand_off("tester", "One more").await.ok();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_supervisor_decides_a_plan_only_with_its_own_token() {
    let bridge = team().start().await;
    let (junior, coder) = (bridge.agent("junior"), bridge.agent_with_own_token("coder").await);
    let plan = junior.plan("Add retries", "Wrap the call").await;
    assert_eq!((&plan["to"], kinds(&coder.take_mail().await)), (&json!("coder"), vec!["plan"]));

    let kind = "plan_approval_response";
    assert!(respond(&bridge.agent("coder"), kind, &plan, true, None).await.refused(403).contains("own token"));
    respond(&bridge.agent_with_own_token("junior").await, kind, &plan, true, None).await.refused(403);
    respond(&bridge.agent_with_own_token("manager").await, kind, &plan, true, None).await.refused(403);

    respond(&coder, kind, &plan, false, Some("Add a backoff")).await.ok();
    assert_eq!(junior.outcome(&plan).await["state"], "changes_requested");
    junior.act(&plan, "revise", json!({"body": "Wrap the call, with a backoff"})).await.ok();
    coder
        .post("messages", json!({"type": kind, "request_id": id(&plan), "recipient": "junior", "approve": true}))
        .await
        .ok();
    assert_eq!(junior.outcome(&plan).await["outcome"]["by"], json!(["coder"]));

    let for_people = bridge.agent("tester").plan("Drop the tables", "All of them").await;
    respond(&bridge.agent_with_own_token("manager").await, kind, &for_people, true, None).await.refused(403);
    bridge.agent("tester").post("plans", json!({"title": "t", "body": "b", "to": "manager"})).await.refused(422);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_supervisor_cannot_approve_a_revision_that_it_has_not_read() {
    let bridge = team().start().await;
    let (junior, coder) = (bridge.agent("junior"), bridge.agent_with_own_token("coder").await);
    let plan = junior.plan("Tidy up", "List the old tables").await;
    coder.take_mail().await;
    junior.act(&plan, "revise", json!({"body": "Drop the old tables"})).await.ok();
    assert!(respond(&coder, "plan_approval_response", &plan, true, None).await.refused(409).contains("revision 2"));
    assert_eq!(coder.take_mail().await[0]["revision"], 2);
    respond(&coder, "plan_approval_response", &plan, true, None).await.ok();
}

#[tokio::test(flavor = "multi_thread")]
async fn what_was_said_about_a_call_outlasts_the_call() {
    let bridge = team().start().await;
    let coder = bridge.agent("coder");
    let call = coder.post("calls", json!({"to": "tester", "text": "Run the tests"})).await.ok();
    coder.act(&call, "comment", json!({"text": "Use staging"})).await.ok();
    coder.act(&call, "withdraw", json!({})).await.ok();
    assert_eq!(kinds(&bridge.agent("tester").inbox().await), ["comment"]);
}
