//! The hook and a call that names the bridge's own files or commands.

use serde_json::{Value, json};

use crate::bridge::{ANA, Bridge};
use crate::hooks::{changed, open_card, pass, reply, start, start_with};

fn before(bridge: &Bridge, tool: &str, input: Value) -> Value {
    let fields = json!({"cwd": bridge.path(""), "permission_mode": "auto", "tool_name": tool, "tool_input": input});
    changed("pre-tool-use.bash", fields)
}

#[tokio::test(flavor = "multi_thread")]
async fn at_the_desk_it_is_always_asked_about_and_no_rule_is_offered() {
    let bridge = Bridge::start().await;
    for (tool, input) in [
        ("Bash", json!({"command": "python3 -c \"print(open('state/address').read())\""})),
        ("Bash", json!({"command": "sh -c 'crewline --config x login'"})),
        ("Grep", json!({"pattern": "crew_", "path": bridge.path("state")})),
        ("Write", json!({"file_path": bridge.path("crewline.toml"), "content": ""})),
    ] {
        let mut event = before(&bridge, tool, input);
        assert_eq!(reply(start(&bridge, &event).await).await["hookSpecificOutput"]["permissionDecision"], "ask");
        event["hook_event_name"] = json!("PermissionRequest");
        event["permission_suggestions"] =
            json!([{"type": "addRules", "behavior": "allow", "rules": [{"toolName": tool}]}]);
        let hook = start(&bridge, &event).await;
        let card = open_card(&bridge.telegram, "the bridge's own files").await;
        assert_eq!(card.labels(), ["Allow", "Deny"]);
        bridge.telegram.tap(ANA, &card, "Deny").await;
        bridge.telegram.shows(&card, "Denied").await;
        assert_eq!(reply(hook).await["hookSpecificOutput"]["decision"]["behavior"], "deny");
    }
    pass(&bridge, &before(&bridge, "Bash", json!({"command": "crewline notify 'The login page is done'"}))).await;
    pass(&bridge, &before(&bridge, "mcp__crewline__notify", json!({"text": "Please edit crewline.toml"}))).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn where_no_prompt_would_follow_the_hook_asks_people_itself_and_denies_without_them() {
    let mut bridge = Bridge::start().await;
    let headless = before(&bridge, "Bash", json!({"command": "crewline token create"}));
    let mut of_codex = before(&bridge, "Bash", json!({"command": "cat state/admin.token"}));
    of_codex["turn_id"] = json!("1");
    let env = [("CLAUDE_CODE_ENTRYPOINT", "sdk-cli")];

    let hook = start_with(&bridge, &headless, &[], &env).await;
    bridge.telegram.tap(ANA, &open_card(&bridge.telegram, "token create").await, "Allow").await;
    assert_eq!(reply(hook).await["hookSpecificOutput"]["permissionDecision"], "allow");
    let hook = start(&bridge, &of_codex).await;
    bridge.telegram.tap(ANA, &open_card(&bridge.telegram, "admin.token").await, "Deny").await;
    assert_eq!(reply(hook).await["hookSpecificOutput"]["permissionDecision"], "deny");

    bridge.stop().await;
    for event in [&headless, &of_codex] {
        let hook = start_with(&bridge, event, &[], &env).await;
        assert_eq!(reply(hook).await["hookSpecificOutput"]["permissionDecision"], "deny");
    }
}
