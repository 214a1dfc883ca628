//! What people say around a decision reaches the agent, and a card says what is so.

use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::bridge::{ANA, BEN, Bridge, Ran, SECOND, Setup};
use crate::fakes::ChatKind;
use crate::hooks::{changed, decision, open_card, pass, recorded, reply, start, waiting};
use crate::mcp::{Mcp, says};
use crate::web::person::Person;

fn with_dee() -> Setup {
    Setup::new().team("approvers = ['ana', 'ben', 'dee']").toml("[people.dee]")
}

async fn context_after(bridge: &Bridge, event: &serde_json::Value) -> String {
    let output = &reply(start(bridge, event).await).await["hookSpecificOutput"];
    assert_eq!(output["hookEventName"], event["hook_event_name"]);
    output["additionalContext"].as_str().unwrap().into()
}

/// An event of the session that `permission-request.bash` is from.
fn later(stage: &str) -> serde_json::Value {
    changed("permission-request.bash", json!({"hook_event_name": stage, "tool_use_id": "toolu_1"}))
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reply_before_deny_and_a_reason_after_it_reach_the_model() {
    let bridge = Bridge::start().await;
    let (side, event) = (&bridge.telegram, recorded("permission-request.bash"));
    let hook = start(&bridge, &event).await;
    let card = open_card(side, "touch made.txt").await;
    side.reply(ANA, &card, "use make clean");
    side.tap(ANA, &card, "Deny").await;
    assert_eq!(decision(hook).await["message"], "Denied by ana.\n\nana wrote: use make clean");
    side.shows(&card, "Denied").await;

    let hook = start(&bridge, &event).await;
    let card = open_card(side, "touch made.txt").await;
    side.tap(ANA, &card, "Deny").await;
    assert_eq!(decision(hook).await["message"], "Denied by ana.");
    pass(&bridge, &later("PostToolUse")).await;
    side.reacted_to(&side.reply(ANA, &card, "Not in this folder")).await;
    assert!(context_after(&bridge, &later("PostToolUse")).await.ends_with("ana wrote: Not in this folder"));
    pass(&bridge, &later("PostToolUse")).await;

    let mut mcp = Mcp::stdio(&bridge, "coder").await;
    let deny = async {
        let card = open_card(&bridge.discord, "rm -r out").await;
        bridge.discord.reply(ANA, &card, "use make clean");
        bridge.discord.tap(ANA, &card, "Deny").await
    };
    let prompt = mcp.call("permission_prompt", json!({"tool_name": "Bash", "input": {"command": "rm -r out"}}));
    says(&tokio::join!(prompt, deny).0, "use make clean");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_note_with_allow_reaches_the_model_after_the_call() {
    let bridge = with_dee().start().await;
    let dee = Person::named(&bridge, "dee").await;
    let allow = async |command| {
        open_card(&bridge.telegram, command).await;
        dee.press(&waiting(&bridge).await[0], "Allow with this note", &[("text", "Only this once")]).await
    };
    for stage in ["PostToolUse", "PostToolUseFailure", "PostToolBatch"] {
        let hook = start(&bridge, &recorded("permission-request.bash")).await;
        allow("touch made.txt").await;
        assert_eq!(decision(hook).await, json!({"behavior": "allow"}));
        let context = context_after(&bridge, &later(stage)).await;
        assert!(context.starts_with("dee allowed") && context.ends_with("Only this once"), "{context}");
        pass(&bridge, &later(stage)).await;
        bridge.settle().await;
    }

    let mut mcp = Mcp::stdio(&bridge, "coder").await;
    let prompt = json!({"tool_name": "Bash", "input": {"command": "make all"}, "tool_use_id": "toolu_1"});
    assert_eq!(tokio::join!(mcp.call("permission_prompt", prompt), allow("make all")).0["behavior"], "allow");
    assert_eq!(mcp.call("read_inbox", json!({})).await["items"][0]["text"], "Only this once");
    assert!(context_after(&bridge, &later("PostToolUse")).await.ends_with("Only this once"));
}

#[tokio::test(flavor = "multi_thread")]
async fn reject_settles_at_once_and_a_reason_may_follow() {
    let bridge = Bridge::start().await;
    let coder = bridge.agent("coder");
    for side in bridge.sides() {
        let plan = coder.plan("Drop it", side.name()).await;
        let card = side.card(&plan).await;
        assert!(side.tap(ANA, &card, "Reject").await.text.contains("To say why, reply"));
        assert_eq!(coder.take_mail().await[0]["state"], "rejected");
        side.reply(BEN, &side.shows(&card, "To say why").await, "Pity");
        side.reply(ANA, &card, "Not before the audit");
        assert!(!side.shows(&card, "Not before the audit").await.text.contains("To say why"));
        assert_eq!(coder.take_mail().await[1]["text"], "Not before the audit");
        assert_eq!(coder.read(&plan).await["outcome"]["text"], "Not before the audit");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn in_a_channel_feedback_is_asked_for_in_the_direct_chat() {
    let bridge = Setup::new().chats(ChatKind::Group, ChatKind::Group).start().await;
    let (coder, side) = (bridge.agent("coder"), &bridge.telegram);
    side.make_channel(side.room);
    let direct = side.add_chat(ChatKind::Direct(ANA));
    let plan = coder.plan("Ship", "Today").await;
    let told = side.tap(ANA, &side.card(&plan).await, "Request changes").await;
    assert!(told.alert && told.text.contains("direct chat"), "{told:?}");
    side.reply(ANA, &side.wait_for(|prompt| prompt.room == direct && prompt.force_reply).await, "Tomorrow");
    let ended = coder.outcome(&plan).await;
    assert_eq!((&ended["state"], &ended["outcome"]["text"]), (&json!("changes_requested"), &json!("Tomorrow")));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_card_says_so_when_its_hook_was_killed_and_not_when_it_lived() {
    let bridge = Bridge::start().await;
    let event = |command| changed("permission-request.bash", json!({"tool_input": {"command": command}}));
    let (mut killed, living) = (start(&bridge, &event("make one")).await, start(&bridge, &event("make two")).await);
    let cards = [open_card(&bridge.discord, "make one").await, open_card(&bridge.discord, "make two").await];
    killed.kill().await.unwrap();
    for card in &cards {
        bridge.discord.tap(ANA, card, "Allow").await;
    }
    assert_eq!(decision(living).await["behavior"], "allow");
    bridge.pass(30 * SECOND).await;
    for side in bridge.sides() {
        let warned = side.saying("claude is no longer waiting");
        assert!(warned.len() == 1 && warned[0].text.contains("make one"), "{warned:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_lowered_quorum_can_be_met_from_any_surface_and_a_removed_voter_is_not_counted() {
    let bridge = with_dee().team("quorum = 3").start().await;
    let (coder, dee) = (bridge.agent("coder"), Person::named(&bridge, "dee").await);
    let plans = [coder.plan("One", "1").await, coder.plan("Two", "2").await];
    for plan in &plans {
        bridge.telegram.tap(BEN, &bridge.telegram.card(plan).await, "Approve").await;
        bridge.telegram.tap(ANA, &bridge.telegram.card(plan).await, "Approve").await;
    }
    let card = bridge.discord.card(&plans[0]).await;
    bridge.discord.shows(&card, "ben and ana (2 of 3)").await;
    let third = coder.plan("Three", "3").await;
    dee.press(&third, "Approve", &[]).await;

    bridge.edit_config("['ana', 'ben', 'dee']\nquorum = 3", "['ana', 'dee']\nquorum = 2");
    bridge.reload().await.ok();
    bridge.discord.shows(&card, "by ana (1 of 2)").await;
    dee.read(&plans[0]).await.says("by ana (1 of 2)");
    assert_eq!(coder.read(&plans[0]).await["votes"].as_array().unwrap().len(), 1);

    bridge.edit_config("quorum = 2", "quorum = 1");
    bridge.reload().await.ok();
    bridge.discord.tap(ANA, &bridge.discord.shows(&card, "Approve settles it").await, "Approve").await;
    bridge.telegram.tap(ANA, &bridge.telegram.card(&plans[1]).await, "Approve").await;
    dee.open("/").await.says("Waiting for you");
    dee.press(&third, "Approve", &[]).await;
    for (plan, by) in [(&plans[0], "ana"), (&plans[1], "ana"), (&third, "dee")] {
        assert_eq!(coder.read(plan).await["outcome"]["by"], json!([by]));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_comment_is_printed_on_stderr_while_a_plan_waits() {
    let bridge = Bridge::start().await;
    let mut plan = bridge.spawn("plan --as coder --body 'Drop the tables'");
    let card = open_card(&bridge.discord, "Drop the tables").await;
    bridge.discord.reply(BEN, &card, "Is there a backup?");
    let mut stderr = BufReader::new(plan.stderr.take().unwrap()).lines();
    while stderr.next_line().await.unwrap().unwrap() != "ben wrote:" {}
    assert_eq!(stderr.next_line().await.unwrap().unwrap(), "    Is there a backup?");
    bridge.discord.tap(ANA, &card, "Approve").await;
    assert!(stderr.next_line().await.unwrap().unwrap().contains("was approved by ana"));
    assert_eq!(Ran::of(plan).await.exits(0), "");
}

#[tokio::test(flavor = "multi_thread")]
async fn every_way_of_waiting_tells_of_an_edit_and_gives_the_new_text() {
    let bridge = with_dee().start().await;
    let dee = Person::named(&bridge, "dee").await;
    let edit = async |title| {
        open_card(&bridge.telegram, title).await;
        let plan = waiting(&bridge).await.remove(0);
        dee.press(&plan, "Approve my version", &[("body", "Keep the tables")]).await;
        plan
    };
    let command = bridge.spawn("plan --as coder --editable --title ByCommand --body 'Drop the tables'");
    let plan = edit("ByCommand").await;
    for ran in [Ran::of(command).await, bridge.run(&format!("request wait {}", crate::bridge::id(&plan))).await] {
        assert!(ran.exits(0) == "Keep the tables" && ran.stderr.contains("dee edited it"), "{ran:?}");
    }
    let mail = bridge.agent("coder").take_mail().await[0]["text"].to_string();
    assert!(mail.contains("dee edited it") && mail.contains("Keep the tables"), "{mail}");
    dee.read(&plan).await.says("Revision 2, edited by dee");
    bridge.discord.wait_for_text("As edited by dee").await;

    let mut mcp = Mcp::stdio(&bridge, "coder").await;
    let submission = mcp.call("submit_plan", json!({"title": "ByTool", "body": "Drop the tables", "editable": true}));
    let result = tokio::join!(submission, edit("ByTool")).0;
    says(&result, "dee edited it");
    assert_eq!(result["body"], "Keep the tables");

    let hook = start(&bridge, &recorded("permission-request.exit-plan-mode")).await;
    edit("Add checkout").await;
    assert_eq!(decision(hook).await["updatedInput"]["plan"], "Keep the tables");
    let after = changed("permission-request.exit-plan-mode", json!({"hook_event_name": "PostToolUse"}));
    assert!(context_after(&bridge, &after).await.starts_with("dee edited the plan"));
}
