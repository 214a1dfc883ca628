//! `crewline hook` on events that Claude Code 2.1.358 wrote: permissions, plans and questions.

use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::process::Child;

use crate::bridge::{ANA, Bridge, CY, MINUTE, Ran, SECOND, Setup, Side, eventually};
use crate::fakes::Seen;

const HEADLESS: &[(&str, &str)] = &[("CLAUDE_CODE_ENTRYPOINT", "sdk-cli")];
const PLAN: &str = "# Add checkout\n\n1. Add the orders table.\n2. Add the checkout page.\n";

pub fn recorded(name: &str) -> Value {
    let path = format!("{}/tests/fixtures/hooks/{name}.json", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

/// A recorded event with some fields replaced.
pub fn changed(name: &str, fields: Value) -> Value {
    let mut event = recorded(name);
    event.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    event
}

pub async fn start_with(bridge: &Bridge, event: &Value, options: &[&str], env: &[(&str, &str)]) -> Child {
    let mut command = bridge.command(&[&["hook"], options].concat());
    command.env("CREWLINE_CONFIG", bridge.path("crewline.toml")).envs(env.iter().copied());
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(event.to_string().as_bytes()).await.unwrap();
    child
}

pub async fn start(bridge: &Bridge, event: &Value) -> Child {
    start_with(bridge, event, &[], &[]).await
}

/// Runs an event that must pass without a word.
pub async fn pass(bridge: &Bridge, event: &Value) {
    let ran = Ran::of(start(bridge, event).await).await;
    assert_eq!((ran.exits(0), ran.stderr.as_str()), ("", ""));
}

pub async fn reply(hook: Child) -> Value {
    serde_json::from_str(Ran::of(hook).await.exits(0)).unwrap()
}

pub async fn decision(hook: Child) -> Value {
    reply(hook).await["hookSpecificOutput"]["decision"].clone()
}

/// Checks that nothing was decided, and returns what the person at the terminal is told.
async fn left_to_the_terminal(hook: Child) -> String {
    let reply = reply(hook).await;
    assert_eq!(reply.as_object().unwrap().len(), 1, "{reply}");
    reply["systemMessage"].as_str().unwrap().into()
}

pub async fn open_card(side: &Side, text: &str) -> Seen {
    side.wait_for(|card| card.text.contains(text) && card.labels().iter().any(|label| *label != "Show all")).await
}

pub async fn waiting(bridge: &Bridge) -> Vec<Value> {
    bridge.admin().get("/v1/teams/shop/requests").await.items()
}

pub async fn send_back(bridge: &Bridge, card_text: &str, feedback: &str) {
    let form = bridge.discord.tap(ANA, &open_card(&bridge.discord, card_text).await, "Request changes").await;
    bridge.discord.submit(&form, feedback).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_permission_is_silent_for_half_a_minute_and_an_approver_allows_it() {
    let bridge = Bridge::start().await;
    let hook = start(&bridge, &recorded("permission-request.bash")).await;
    let card = open_card(&bridge.telegram, "touch made.txt").await;
    assert_eq!(
        (card.labels(), card.sound),
        (vec!["Allow", "Deny", "Allow for this session", "Allow and switch to auto mode"], false)
    );

    bridge.pass(29 * SECOND).await;
    assert!(bridge.telegram.messages().iter().all(|message| !message.sound));
    bridge.pass(SECOND).await;
    let card = open_card(&bridge.telegram, "needs permission").await;
    assert!(card.sound);

    bridge.telegram.tap(CY, &card, "Allow").await;
    assert_eq!(waiting(&bridge).await.len(), 1);
    bridge.telegram.tap(ANA, &card, "Allow").await;
    let allow = json!({"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}});
    assert_eq!(reply(hook).await, json!({"hookSpecificOutput": allow}));

    let again = start(&bridge, &recorded("permission-request.bash")).await;
    bridge.discord.wait_for_text("Allowed by ana").await;
    bridge.discord.tap(ANA, &open_card(&bridge.discord, "touch made.txt").await, "Deny").await;
    assert_eq!(decision(again).await, json!({"behavior": "deny", "message": "Denied by ana."}));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_card_has_all_of_the_call_and_one_too_long_to_show_comes_as_a_file() {
    let bridge = Bridge::start().await;
    let command = "echo '```'\n<b>rm</b> -rf *a* [x](y)";
    let input = json!({"command": command, "dangerouslyDisableSandbox": true});
    let _hook = start(&bridge, &changed("permission-request.bash", json!({"tool_input": input}))).await;
    let card = open_card(&bridge.telegram, command).await;
    assert!(card.text.contains("dangerouslyDisableSandbox: true"), "{}", card.text);

    let long = changed("permission-request.bash", json!({"tool_input": {"command": "x".repeat(300_000)}}));
    let hook = start(&bridge, &long).await;
    let card = open_card(&bridge.telegram, "All of it is in call.txt").await;
    assert!(card.text.contains("With the 1 file above"), "{}", card.text);
    bridge.telegram.tap(ANA, &card, "Allow").await;
    assert_eq!(decision(hook).await["behavior"], "allow");
}

#[tokio::test(flavor = "multi_thread")]
async fn people_hear_of_a_call_that_is_denied_because_it_could_not_be_shown() {
    let bridge = Bridge::start().await;
    let token = bridge.read("state/agent.token");
    let command = format!("echo {} {token}", "x".repeat(300_000));
    let event = changed("permission-request.bash", json!({"tool_input": {"command": command}}));
    left_to_the_terminal(start(&bridge, &event).await).await;
    assert_eq!(decision(start_with(&bridge, &event, &[], HEADLESS).await).await["behavior"], "deny");
    assert!(bridge.telegram.wait_for_text("no person decided").await.text.contains("holds one of the bridge's tokens"));
    assert_eq!(bridge.events("notice").await.len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_edit_shows_the_lines_around_it_unless_they_may_be_secret() {
    let text = "fn total() {\n    let fee = 5;\n    CANARY\n}\n";
    let bridge = Setup::new().file("shop/cart.rs", text).file("shop/.env", text).file("shop/prod.tfvars", text);
    let bridge = bridge.start().await;
    for name in ["cart.rs", ".env", "prod.tfvars"] {
        let path = bridge.path(&format!("shop/{name}"));
        let input = json!({"file_path": path, "old_string": "= 5", "new_string": "= 0", "replace_all": false});
        let edit = json!({"cwd": bridge.path("shop"), "tool_name": "Edit", "tool_input": input});
        let _hook = start(&bridge, &changed("permission-request.bash", edit)).await;
        let card = open_card(&bridge.telegram, &format!("Edits {}", path.display())).await.text;
        let placed = "@@ line 1 @@\n fn total() {\n-    let fee = 5;\n+    let fee = 0;\n     CANARY\n }";
        assert!(card.contains(if name == "cart.rs" { placed } else { "-= 5\n+= 0" }), "{card}");
        assert_eq!((card.contains("CANARY"), card.contains("replace_all")), (name == "cart.rs", false));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn codex_is_answered_with_only_the_keys_that_it_accepts() {
    let bridge = Bridge::start().await;
    let patch = json!({"command": "*** Begin Patch\n+new line\n*** End Patch"});
    let event = json!({"hook_event_name": "PermissionRequest", "session_id": "s", "turn_id": "t", "cwd": "/srv/shop",
        "transcript_path": null, "tool_name": "apply_patch", "tool_input": patch});
    let hook = start(&bridge, &event).await;
    let told = bridge.telegram.tap(ANA, &open_card(&bridge.telegram, "+new line").await, "Allow").await;
    assert_eq!(told.text, "Allowed. codex can go ahead.");
    assert_eq!(decision(hook).await, json!({"behavior": "allow"}));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_plan_goes_back_with_feedback_and_its_approved_revision_is_pinned() {
    let bridge = Bridge::start().await;
    pass(&bridge, &recorded("pre-tool-use.exit-plan-mode")).await;
    let hook = start(&bridge, &recorded("permission-request.exit-plan-mode")).await;
    send_back(&bridge, "shop: Add checkout", "Add a rollback step").await;
    let denial = decision(hook).await;
    assert_eq!(denial["behavior"], "deny");
    assert!(denial["message"].as_str().unwrap().ends_with("Add a rollback step"));

    let (mut event, revised) = (recorded("permission-request.exit-plan-mode"), format!("{PLAN}3. Roll back.\n"));
    event["tool_input"]["plan"] = json!(revised);
    let hook = start(&bridge, &event).await;
    bridge.telegram.tap(ANA, &open_card(&bridge.telegram, "Changed since revision 1").await, "Approve").await;
    let pinned = json!({"plan": format!("{revised}\n"), "planFilePath": event["tool_input"]["planFilePath"]});
    assert_eq!(decision(hook).await, json!({"behavior": "allow", "updatedInput": pinned}));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_teammates_plan_is_gated_also_where_the_team_does_not_know_its_name() {
    let bridge = Setup::new().toml("[teams.shop.agents.claude]").start().await;
    for (label, expected) in [("Reject", "deny"), ("Approve", "allow")] {
        let mut event = recorded("pre-tool-use.exit-plan-mode.teammate");
        event["tool_input"]["plan"] = json!(format!("To {label}"));
        let hook = start(&bridge, &event).await;
        bridge.telegram.tap(ANA, &open_card(&bridge.telegram, &format!("To {label}")).await, label).await;
        let output = &reply(hook).await["hookSpecificOutput"];
        assert_eq!((&output["hookEventName"], &output["permissionDecision"]), (&json!("PreToolUse"), &json!(expected)));
        assert_eq!(output["updatedInput"]["plan"].as_str(), (label == "Approve").then_some("To Approve\n"));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn questions_take_an_option_several_options_or_words() {
    let bridge = Bridge::start().await;
    let (event, side) = (recorded("permission-request.ask-user-question"), &bridge.telegram);
    let hook = start(&bridge, &event).await;
    let first = open_card(side, "Which DB?").await;
    assert!(first.text.contains("SQLite: One file") && first.button("Postgres").is_some());
    side.reply(ANA, &first, "DuckDB, please");
    let second = open_card(side, "Which extras?").await;
    for label in ["☐ Search", "☐ Cache", "Done"] {
        side.tap(ANA, &second, label).await;
    }
    let answers = json!({"Which DB?": "DuckDB, please", "Which extras?": "Cache, Search"});
    let input = json!({"questions": event["tool_input"]["questions"], "answers": answers});
    assert_eq!(decision(hook).await, json!({"behavior": "allow", "updatedInput": input}));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_answer_in_the_terminal_withdraws_the_card() {
    let bridge = Bridge::start().await;
    let edit = changed("post-tool-use.bash", json!({"tool_name": "Edit"}));
    for (asked, next) in [
        ("permission-request.bash", Some(recorded("post-tool-use.bash"))),
        ("permission-request.bash", None),
        ("permission-request.exit-plan-mode", Some(recorded("post-tool-use.exit-plan-mode"))),
        ("permission-request.exit-plan-mode", Some(edit)),
        ("permission-request.ask-user-question", Some(recorded("stop"))),
        ("permission-request.bash.teammate", Some(changed("stop", json!({"hook_event_name": "SessionEnd"})))),
    ] {
        let hook = start(&bridge, &recorded(asked)).await;
        let card = open_card(&bridge.telegram, "").await;
        match next {
            Some(event) => pass(&bridge, &event).await,
            None => kill(Pid::from_raw(hook.id().unwrap() as i32), Signal::SIGTERM).unwrap(),
        }
        assert_eq!(Ran::of(hook).await.exits(0), "", "{asked}");
        bridge
            .telegram
            .wait_for_edit(&card, |card| {
                card.text.contains("Withdrawn") && card.labels().iter().all(|it| *it == "Show all")
            })
            .await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn other_calls_agents_and_sessions_leave_a_card_alone() {
    let bridge = Bridge::start().await;
    let hook = start(&bridge, &recorded("permission-request.bash.teammate")).await;
    let card = open_card(&bridge.telegram, "reviewer wants to run").await;
    let teammate = json!({"agent_id": "areviewer-0123456789abcdef", "agent_type": "reviewer"});
    let (mut other_call, mut other_session) = (teammate.clone(), teammate);
    other_call["tool_input"] = json!({"command": "ls"});
    other_session["session_id"] = json!("another");
    for fields in [json!({}), other_call, other_session] {
        pass(&bridge, &changed("post-tool-use.bash", fields)).await;
    }
    pass(&bridge, &recorded("stop")).await;
    bridge.telegram.tap(ANA, &card, "Allow").await;
    assert_eq!(decision(hook).await["behavior"], "allow");
}

#[tokio::test(flavor = "multi_thread")]
async fn without_a_decision_the_prompt_stays_or_the_call_is_denied() {
    let mut bridge = Bridge::start().await;
    let (bash, teammate) = (recorded("permission-request.bash"), recorded("pre-tool-use.exit-plan-mode.teammate"));
    let three = async |bridge: &Bridge, options: &[&str], env: &[(&str, &str)]| {
        [
            start_with(bridge, &bash, options, env).await,
            start_with(bridge, &bash, options, &[env, HEADLESS].concat()).await,
            start_with(bridge, &teammate, options, env).await,
        ]
    };
    let none_allows = async |[at_the_desk, headless, teammate]: [Child; 3], why: &str| {
        assert!(left_to_the_terminal(at_the_desk).await.contains(why));
        let (headless, teammate) = (decision(headless).await, &reply(teammate).await["hookSpecificOutput"]);
        assert_eq!((&headless["behavior"], &teammate["permissionDecision"]), (&json!("deny"), &json!("deny")));
        assert!(headless["message"].as_str().unwrap().contains(why), "{headless}");
    };
    let all_open =
        async || eventually("cards", async || Some(waiting(&bridge).await).filter(|all| all.len() == 3)).await;

    let hooks = three(&bridge, &[], &[]).await;
    all_open().await;
    bridge.pass(10 * MINUTE).await;
    none_allows(hooks, "No answer came within 9m").await;

    let hooks = three(&bridge, &[], &[]).await;
    for request in all_open().await {
        bridge.agent(request["from"].as_str().unwrap()).act(&request, "withdraw", json!({})).await.ok();
    }
    none_allows(hooks, "without a person's decision").await;

    none_allows(three(&bridge, &["--timeout", "1s"], &[]).await, "No answer came within 1s").await;
    none_allows(three(&bridge, &[], &[("CREWLINE_TOKEN", "wrong")]).await, "refused the token").await;
    none_allows(three(&bridge, &[], &[("CREWLINE_TEAM", "-")]).await, "not a usable name").await;
    none_allows(three(&bridge, &["--config", "missing.toml"], &[]).await, "can't be read").await;
    bridge.stop().await;
    none_allows(three(&bridge, &[], &[]).await, "can't be reached").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_plan_that_is_missing_or_would_go_to_an_agent_is_not_approved() {
    let agents = "[teams.shop.agents.boss]\n[teams.shop.agents.claude]\nplan_approval = \"supervisor\"";
    let bridge = Setup::new().team("lead = \"boss\"").toml(agents).start().await;
    for (event, why) in
        [("permission-request.exit-plan-mode.no-plan", "no plan"), ("permission-request.exit-plan-mode", "a person")]
    {
        assert!(left_to_the_terminal(start(&bridge, &recorded(event)).await).await.contains(why));
    }
    assert!(waiting(&bridge).await.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_wait_outlasts_a_restart_of_the_bridge() {
    let mut bridge = Bridge::start().await;
    let hook = start(&bridge, &recorded("permission-request.bash")).await;
    let card = open_card(&bridge.telegram, "touch made.txt").await;
    bridge.restart().await;
    bridge.telegram.tap(ANA, &card, "Allow").await;
    assert_eq!(decision(hook).await["behavior"], "allow");
}

#[tokio::test(flavor = "multi_thread")]
async fn other_events_need_no_bridge_and_bad_input_is_never_an_order() {
    let bridge = Setup::new().prepare();
    bridge.write("crewline.toml", "not a config");
    for name in ["pre-tool-use.bash", "post-tool-use.bash", "stop", "stop-failure", "notification.permission-prompt"] {
        pass(&bridge, &recorded(name)).await;
    }
    for input in ["", "[]", "{\"hook_event_name\": \"PermissionRequest\", \"tool_na"] {
        assert_eq!(bridge.run_with_input("hook", input).await.exits(1), "");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn people_hear_of_long_runs_and_of_failed_ones() {
    let bridge = Bridge::start().await;
    let prompt = changed("stop", json!({"hook_event_name": "UserPromptSubmit"}));
    for (end, long) in [("stop", "1h"), ("stop", "1ms"), ("stop-failure", "1h")] {
        for event in [&prompt, &recorded(end)] {
            Ran::of(start_with(&bridge, event, &["--notify-after", long], &[]).await).await.exits(0);
        }
    }
    let notices = bridge.events("notice").await;
    assert_eq!(notices.len(), 2);
    assert!(notices[0].to_string().contains("shop: the run finished after"));
    assert!(bridge.telegram.wait_for_text("shop: the run failed").await.text.contains("API Error: 500"));
}
