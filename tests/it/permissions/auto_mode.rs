//! What Claude Code's auto mode refuses, and what happens when the terminal answers first.

use serde_json::{Value, json};

use super::the_waiting_permission;
use crate::bridge::{ANA, Bridge, Ran, Setup};
use crate::hooks::{changed, decision, open_card, pass, recorded, reply, start, start_with};

/// Another event about the call that was refused.
fn about_it(stage: &str, command: &str) -> Value {
    let input = json!({"command": command, "description": "Try it again"});
    changed("permission-denied.bash", json!({"hook_event_name": stage, "tool_input": input}))
}

async fn on_the_machines_time() -> Bridge {
    Setup::new().at(&chrono::Utc::now().to_rfc3339()).start().await
}

#[tokio::test(flavor = "multi_thread")]
async fn a_refusal_becomes_a_card_and_allow_lets_that_exact_call_run_once() {
    let bridge = on_the_machines_time().await;
    let hook = start(&bridge, &recorded("permission-denied.bash")).await;
    let card = open_card(&bridge.telegram, "git init repo1").await;
    assert!(card.text.contains("Auto mode refused it: [Irreversible Local Destruction]") && card.sound, "{card:#?}");
    bridge.telegram.tap(ANA, &card, "Allow").await;
    assert_eq!(reply(hook).await["hookSpecificOutput"], json!({"hookEventName": "PermissionDenied", "retry": true}));
    let told = reply(start(&bridge, &about_it("PostToolBatch", "")).await).await;
    assert!(told["hookSpecificOutput"]["additionalContext"].as_str().unwrap().contains("asks you to run it"));

    pass(&bridge, &about_it("PreToolUse", "git init repo1 && ls")).await;
    let retry = reply(start(&bridge, &about_it("PreToolUse", "git init repo1")).await).await;
    assert_eq!(retry["hookSpecificOutput"]["permissionDecision"], "allow");
    pass(&bridge, &about_it("PreToolUse", "git init repo1")).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn the_refusal_stands_after_deny_after_the_time_is_up_and_without_a_bridge() {
    let mut bridge = on_the_machines_time().await;
    let (refused, side) = (recorded("permission-denied.bash"), bridge.telegram.clone());
    let hook = start(&bridge, &refused).await;
    let card = open_card(&side, "git init repo1").await;
    side.reacted_to(&side.reply(ANA, &card, "Use the one that is there")).await;
    side.tap(ANA, &card, "Deny").await;
    assert_eq!(Ran::of(hook).await.exits(0), "");
    let told = reply(start(&bridge, &about_it("PostToolBatch", "")).await).await;
    assert!(told.to_string().contains("Use the one that is there"), "{told}");

    assert_eq!(Ran::of(start_with(&bridge, &refused, &["--timeout", "1s"], &[]).await).await.exits(0), "");
    bridge.stop().await;
    assert_eq!(Ran::of(start(&bridge, &refused).await).await.exits(0), "");
    pass(&bridge, &about_it("PreToolUse", "git init repo1")).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_card_offers_the_dialogs_wider_rule_and_auto_mode_and_spells_them_out() {
    let bridge = Bridge::start().await;
    let asking = |command: &str| {
        let rules =
            json!([{"type": "addRules", "rules": [{"toolName": "Bash", "ruleContent": command}], "behavior": "allow"}]);
        changed("permission-request.bash", json!({"tool_input": {"command": command}, "permission_suggestions": rules}))
    };
    for (command, rule) in
        [("python3 t.py a", "python3 *"), ("sudo make b", "sudo make b"), ("make c; ls", "make c; ls")]
    {
        let hook = start(&bridge, &asking(command)).await;
        let card = open_card(&bridge.telegram, command).await;
        assert_eq!(card.text.contains(&format!("Bash({rule})")), rule != command, "{}", card.text);
        bridge.telegram.tap(ANA, &card, "Allow for this session").await;
        assert_eq!(decision(hook).await["updatedPermissions"][0]["rules"][0]["ruleContent"], rule);
    }
    for side in bridge.sides() {
        let hook = start(&bridge, &asking(&format!("make {}", side.name()))).await;
        let card = open_card(&side, &format!("make {}", side.name())).await;
        assert!(card.text.contains("judges each call itself"), "{}", card.text);
        side.tap(ANA, &card, "Allow and switch to auto mode").await;
        let mode = json!([{"type": "setMode", "mode": "auto", "destination": "session"}]);
        assert_eq!(decision(hook).await, json!({"behavior": "allow", "updatedPermissions": mode}));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_deny_that_comes_after_the_terminals_yes_says_that_the_command_already_ran() {
    let bridge = Bridge::start().await;
    let side = &bridge.telegram;
    let event = |name, command: &str| changed(name, json!({"tool_input": {"command": command}}));

    let hook = start(&bridge, &event("permission-request.bash", "make quick")).await;
    let card = open_card(side, "make quick").await;
    let permission = the_waiting_permission(&bridge).await;
    super::eventually("the hook's note", async || has_noted(&bridge).then_some(())).await;
    pass(&bridge, &event("post-tool-use.bash", "make quick")).await;
    Ran::of(hook).await.exits(0);
    assert!(side.tap(ANA, &card, "Deny").await.text.contains("already ran"));
    assert_eq!(bridge.agent("claude").read(&permission).await["state"], "withdrawn");

    for (command, is_tried_anew) in [("make slow", false), ("make later", true)] {
        let hook = start(&bridge, &event("permission-request.bash", command)).await;
        let card = open_card(side, command).await;
        side.tap(ANA, &card, "Deny").await;
        assert_eq!(decision(hook).await["behavior"], "deny");
        if is_tried_anew {
            pass(&bridge, &event("pre-tool-use.bash", command)).await;
        }
        pass(&bridge, &event("post-tool-use.bash", command)).await;
        bridge.settle().await;
        assert_eq!(side.current(&card).text.contains("already ran"), !is_tried_anew);
        assert_eq!(side.saying("got the Deny too late").len(), 1);
    }
}

fn has_noted(bridge: &Bridge) -> bool {
    let notes = bridge.path(".local/state/crewline/hooks/*/asked.*");
    glob::glob(notes.to_str().unwrap()).unwrap().flatten().any(|note| note.metadata().is_ok_and(|it| it.len() > 0))
}
