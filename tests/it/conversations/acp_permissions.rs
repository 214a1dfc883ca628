//! An ACP agent's requests for permission, in all their shapes.

use serde_json::{Value, json};

use super::acp::launched;
use super::acp_agent::Process;
use crate::bridge::{ANA, Bridge, CY, Setup, Side, eventually};
use crate::fakes::Seen;
use crate::hooks::waiting;
use crate::web::person::Person;

const USUAL: &[(&str, &str)] = &[("Allow", "allow_once"), ("Reject", "reject_once")];
const GRANT: &str = "Allow for this session";

async fn at_work() -> (Bridge, Process) {
    let (bridge, agent) = launched("").await;
    bridge.telegram.command(ANA, bridge.telegram.room, "/ask gem Work").await;
    let (process, _) = agent.fresh("s1", false).await;
    (bridge, process)
}

/// The turn's own message shows a call's title too.
async fn open_card(side: &Side, text: &str) -> Seen {
    side.wait_for(|card| card.text.starts_with('🔐') && card.text.contains(text)).await
}

fn text(words: &str) -> Value {
    json!([{"type": "content", "content": {"type": "text", "text": words}}])
}

#[tokio::test(flavor = "multi_thread")]
async fn the_agents_own_options_are_the_buttons_and_only_an_approver_picks_one() {
    let (bridge, mut process) = at_work().await;
    let options = ["Production", "Staging", "Laptop"].map(|name| (name, "allow_once"));
    for (index, side) in bridge.sides().iter().enumerate() {
        let title = format!("Which database shall I wipe, {index}?");
        process.ask_with(json!({"title": title}), json!({}), &options).await;
        let card = open_card(side, &title).await;
        assert_eq!(card.labels(), ["Production", "Staging", "Laptop", "Deny"]);
        assert!(side.tap(CY, &card, "Production").await.text.contains("Only an approver"));
        side.tap(ANA, &card, "Staging").await;
        assert_eq!(process.verdict().await, "Staging");
        side.shows(&card, "Allowed by ana").await;
    }

    let side = &bridge.telegram;
    let ways_out = [("Allow", "allow_once"), ("Keep them", "reject_once"), ("Roll back", "reject_once")];
    process.ask_with(json!({"title": "Drop the rows"}), json!({}), &ways_out).await;
    let card = open_card(side, "Drop the rows").await;
    assert_eq!(card.labels(), ["Keep them", "Roll back", "Allow"]);
    side.tap(ANA, &card, "Roll back").await;
    assert_eq!(process.verdict().await, "Roll back");
    side.shows(&card, "Denied by ana").await;

    process.ask_with(json!({"title": "Trust it"}), json!({}), &[("Always", "allow_always")]).await;
    let card = open_card(side, "may remember a yes").await;
    let plain_yes = card.button("Deny").unwrap().data.replacen('r', "a", 1);
    assert!(side.tap_data(ANA, &card, &plain_yes).await.text.contains("Choose one of its options"));
    side.tap(ANA, &card, "Deny").await;
    assert_eq!(process.verdict().await, "cancelled");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_card_has_all_that_any_message_told_of_the_call() {
    let (bridge, mut process) = at_work().await;
    std::fs::write(bridge.path("cart.rs"), "one\ntwo\nthree\n").unwrap();
    let run = |input: Value| json!({"kind": "execute", "title": "Run", "rawInput": input});
    let diff = json!([{"type": "diff", "path": bridge.path("cart.rs"), "oldText": "two", "newText": "2"}]);
    for (call, again, shown) in [
        (run(json!({"command": "make clean"})), json!({"rawInput": {}}), "make clean"),
        (run(json!({"command": ["kill", -9, 4242]})), json!({}), "kill -9 4242"),
        (json!({"content": text("rm -rf cache")}), json!({"title": "Run", "content": text("May I?")}), "rm -rf cache"),
        (json!({"title": "Run", "content": [{"type": "script", "source": "drop table"}]}), json!({}), "drop table"),
        (json!({"kind": "edit", "title": "Edit", "content": diff}), json!({}), "@@ line 1 @@\n one\n-two\n+2\n three"),
    ] {
        process.ask_with(call, again, USUAL).await;
        bridge.telegram.tap(ANA, &open_card(&bridge.telegram, shown).await, "Deny").await;
        assert_eq!(process.verdict().await, "Reject");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_rule_covers_no_other_command_no_move_and_none_of_the_bridges_files() {
    let (bridge, mut process) = at_work().await;
    let side = &bridge.telegram;
    let shell = |command: &str| json!({"kind": "execute", "title": "Run shell command", "content": text(command)});
    let edit = |input: Value| json!({"kind": "edit", "title": "Edit", "rawInput": input});
    for (call, shown) in
        [(shell("npm test"), "npm test"), (edit(json!({"path": "a.rs", "content": "x"})), "Edits under")]
    {
        process.ask(call.clone()).await;
        side.tap(ANA, &open_card(side, shown).await, GRANT).await;
        assert_eq!(process.verdict().await, "allow_once");
        process.ask(call).await;
        assert_eq!(process.verdict().await, "allow_once");
    }
    let moved = json!([{"type": "diff", "path": "a.rs", "newText": "", "_meta": {"movePath": "/srv/three"}}]);
    for (call, shown, is_exact) in [
        (shell("rm -rf data"), "rm -rf data", true),
        (json!({"kind": "execute", "title": "Run something"}), "Run something", false),
        (edit(json!({"path": "a.rs", "destination": "/srv/one"})), "/srv/one", false),
        (json!({"kind": "move", "title": "Move", "locations": [{"path": "/srv/two"}]}), "/srv/two", true),
        (json!({"kind": "edit", "title": "Edit", "content": moved}), "/srv/three", true),
        (edit(json!({"path": "crewline.toml", "content": "x"})), "crewline.toml", false),
        (edit(json!({"path": "state/address", "content": "x"})), "state/address", false),
        (shell("crewline login"), "crewline login", false),
        (json!({"kind": "edit", "title": "Move to /srv/four", "locations": [{"path": "a.rs"}]}), "/srv/four", false),
        (json!({"kind": "edit", "title": "Edit it all", "locations": [{"path": "."}]}), "Edit it all", false),
        (edit(json!({"path": "opencode.json", "content": "x"})), "opencode.json", true),
    ] {
        process.ask(call).await;
        let card = open_card(side, shown).await;
        assert_eq!((card.button(GRANT).is_some(), card.text.contains("Edits under")), (is_exact, false), "{shown}");
        side.tap(ANA, &card, "Deny").await;
        assert_eq!(process.verdict().await, "reject_once");
    }
    process.ask_with(json!({"kind": "execute", "title": "Terminal"}), json!({"title": "Run it"}), USUAL).await;
    assert_eq!(open_card(side, "Terminal").await.labels(), ["Allow", "Deny"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_seventeenth_request_waits_its_turn() {
    let (bridge, mut process) = at_work().await;
    for number in 1..=17 {
        process.ask_to_run(&format!("make part{number}.")).await;
    }
    let first = open_card(&bridge.telegram, "make part1.").await;
    eventually("16 cards and the turn", async || (waiting(&bridge).await.len() == 17).then_some(())).await;
    bridge.telegram.tap(ANA, &first, "Allow").await;
    assert_eq!(process.receive().await.unwrap()["id"], 0);
    bridge.telegram.tap(ANA, &open_card(&bridge.telegram, "make part17.").await, "Allow").await;
    assert_eq!(process.verdict().await, "allow_once");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_long_call_comes_as_a_file_and_a_denial_that_nobody_made_is_told() {
    let (bridge, agent) = launched("[teams.shop.agents.remote]").await;
    let _worker = bridge.spawn("worker --as remote --acp -- ./acp.sh");
    for (side, name) in bridge.sides().iter().zip(["gem", "remote"]) {
        side.command(ANA, side.room, &format!("/ask {name} Work")).await;
        let (mut process, _) = agent.fresh(name, false).await;
        let command = format!("echo {} by {name}", "x".repeat(300_000));
        process.ask(json!({"kind": "execute", "title": "Long one", "rawInput": {"command": command}})).await;
        let card = open_card(side, "All of it is in call.txt").await;
        let file = side.messages().into_iter().filter_map(|message| message.attachment).next_back().unwrap();
        assert!(String::from_utf8_lossy(&file.content).contains(&command));
        side.tap(ANA, &card, "Allow").await;
        assert_eq!(process.verdict().await, "allow_once");

        let names: Vec<_> = (0..11).map(|number| format!("Server {number}")).collect();
        let too_many: Vec<_> = names.iter().map(|name| (name.as_str(), "allow_once")).collect();
        for (options, why) in [(&too_many[..], "over the limit of 10"), (&[], "no way to allow it")] {
            process.ask_with(json!({"title": "Restart one"}), json!({}), options).await;
            assert_eq!(process.verdict().await, "cancelled");
            let told = side.wait_for_text(why).await.text;
            assert!(told.contains("no person decided") && told.contains("Restart one"), "{told}");
        }
        process.request_permission(json!({"sessionId": name, "toolCall": 7})).await;
        assert_eq!(process.verdict().await, "cancelled");
        side.wait_for_text("can't be read").await;
    }
    assert_eq!(bridge.events("notice").await.len(), 6);
}

#[tokio::test(flavor = "multi_thread")]
async fn what_a_runtime_denied_during_a_call_is_told_in_its_thread() {
    let result: Value = include_str!("../../fixtures/claude/result.tool-denied.json").parse().unwrap();
    let setup = Setup::new().team("open = true").file("result.json", &format!("{result}\n"));
    let setup = setup.toml("[teams.shop.agents.coder]\nruntime = 'claude'\nprogram = './cli'");
    let bridge = setup.file("cli", "#!/bin/sh\nhead -n 1\ncat result.json\n").start().await;
    bridge.run("talk --as lead coder Build").await.exits(0);
    assert!(bridge.events("notice").await[0]["text"].as_str().unwrap().contains("Bash"));
}

#[tokio::test(flavor = "multi_thread")]
async fn in_a_conversation_claude_codes_own_denials_are_told_and_a_persons_are_not() {
    let asks =
        json!({"subtype": "can_use_tool", "tool_name": "Bash", "input": {"command": "make a"}, "tool_use_id": "1"});
    let denial =
        |id: &str, command: &str| json!({"tool_name": "Bash", "tool_use_id": id, "tool_input": {"command": command}});
    let denials = [denial("1", "make a"), denial("2", "make b")];
    let (asks, result) = (
        json!({"type": "control_request", "request_id": "r", "request": asks}),
        json!({"type": "result", "subtype": "success", "result": "I gave up", "permission_denials": denials}),
    );
    let cli = format!("#!/bin/sh\nhead -n 1\necho '{asks}'\nread -r verdict\necho '{result}'\ncat\n");
    let setup = Setup::new().toml("[teams.shop.agents.coder]\nruntime = 'claude'\nprogram = './cli'");
    let bridge = setup.file("cli", &cli).start().await;
    bridge.telegram.command(ANA, bridge.telegram.room, "/ask coder Build").await;
    bridge.telegram.tap(ANA, &open_card(&bridge.telegram, "make a").await, "Deny").await;
    bridge.telegram.wait_for_text("I gave up").await;
    let answer = bridge.telegram.wait_for_text("no person decided").await.text;
    assert!(answer.contains("make b") && !answer.contains("make a"), "{answer}");
}

#[tokio::test(flavor = "multi_thread")]
async fn on_the_web_an_option_is_held_to_the_requests_rules_like_any_approval() {
    let bridge = Setup::new().team("approvers = ['dee', 'eve']").toml("[people.dee]\n[people.eve]").start().await;
    let coder = bridge.agent("coder");
    let options = json!([{"label": "Staging", "allows": true}, {"label": "Neither", "allows": false}]);
    let mut asked = json!({"title": "Wipe", "body": "Which?", "expires_in": "1h", "options": options, "quorum": 2});
    assert!(coder.post("permissions", asked.clone()).await.refused(422).contains("one person decides"));
    (asked["quorum"], asked["requested_by"]) = (json!(1), json!("eve"));
    let permission = coder.post("permissions", asked).await.ok();

    let (dee, eve) = (Person::named(&bridge, "dee").await, Person::named(&bridge, "eve").await);
    eve.read(&permission).await.omits("Staging");
    eve.press(&permission, "Neither", &[("option", "0")]).await.says("someone else must approve");
    dee.press(&permission, "Staging", &[("option", "0")]).await;
    let settled = coder.outcome(&permission).await;
    assert_eq!((&settled["state"], &settled["outcome"]["option"]), (&json!("approved"), &json!("Staging")));
}
