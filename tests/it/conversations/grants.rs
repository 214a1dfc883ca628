//! What a Claude Code session is allowed beside one call.

use serde_json::{Value, json};

use crate::bridge::{ANA, BEN, Bridge, Setup};
use crate::hooks::{changed, decision, open_card, recorded, start};

fn session_rule(tool: &str, content: &str) -> Value {
    json!([{"type": "addRules", "rules": [{"toolName": tool, "ruleContent": content}], "behavior": "allow", "destination": "session"}])
}

#[tokio::test(flavor = "multi_thread")]
async fn it_is_granted_the_rule_on_the_card_for_the_session_and_nothing_else_that_it_suggests() {
    let bridge = Bridge::start().await;
    let mode = json!({"type": "setMode", "mode": "acceptEdits", "destination": "session"});
    let saved = json!({"type": "addRules", "rules": [{"toolName": "Bash", "ruleContent": "git init *"}], "behavior": "allow", "destination": "localSettings"});
    let edit = json!({"tool_name": "Write", "tool_input": {"file_path": "/home/ana/shop/a.txt", "content": "x"}});
    for (fields, tool, content) in [
        (
            json!({"permission_suggestions": [{"type": "addDirectories", "directories": ["/srv"]}, mode]}),
            "Bash",
            "touch made.txt",
        ),
        (
            json!({"tool_input": {"command": "git init ."}, "permission_suggestions": [saved, mode]}),
            "Bash",
            "git init *",
        ),
        (edit, "Edit", "//home/ana/shop/**"),
    ] {
        let hook = start(&bridge, &changed("permission-request.bash", fields)).await;
        let shown = format!("{tool}({content})");
        bridge.telegram.tap(ANA, &open_card(&bridge.telegram, content).await, "Allow for this session").await;
        assert_eq!(
            decision(hook).await,
            json!({"behavior": "allow", "updatedPermissions": session_rule(tool, content)})
        );
        assert_eq!(bridge.events("granted").await.pop().unwrap()["text"], shown);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn it_is_not_offered_where_it_could_not_be_honoured_or_would_cover_more() {
    let bridge = Bridge::start().await;
    for (marker, fields) in [
        ("by codex", json!({"turn_id": "1", "tool_input": {"command": "echo by codex"}})),
        ("always asked", json!({"permission_suggestions": [], "tool_input": {"command": "echo always asked"}})),
        ("rm *.log", json!({"tool_input": {"command": "rm *.log"}, "permission_suggestions": [{"type": "other"}]})),
        ("/etc/hosts", json!({"tool_name": "Write", "tool_input": {"file_path": "/etc/hosts", "content": "x"}})),
    ] {
        let hook = start(&bridge, &changed("permission-request.bash", fields)).await;
        let card = open_card(&bridge.telegram, marker).await;
        assert!(card.button("for this session").is_none(), "{marker}");
        let forged = card.button("Allow").unwrap().data.replacen('a', "f", 1);
        assert!(bridge.telegram.tap_data(ANA, &card, &forged).await.text.contains("doesn't apply"));
        bridge.telegram.tap(ANA, &card, "Allow").await;
        assert_eq!(decision(hook).await, json!({"behavior": "allow"}));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn under_a_quorum_edits_are_accepted_only_if_every_vote_chose_that() {
    for (second, is_granted) in [("Approve", false), ("Approve and accept edits", true)] {
        let bridge = Setup::new().team("quorum = 2").start().await;
        let hook = start(&bridge, &recorded("permission-request.exit-plan-mode")).await;
        let card = open_card(&bridge.discord, "acceptEdits").await;
        bridge.discord.tap(ANA, &card, second).await;
        bridge.discord.tap(BEN, &card, "Approve and accept edits").await;
        let mode = is_granted.then(|| json!([{"type": "setMode", "mode": "acceptEdits", "destination": "session"}]));
        let decision = decision(hook).await;
        assert_eq!((&decision["behavior"], decision.get("updatedPermissions")), (&json!("allow"), mode.as_ref()));
    }
}
