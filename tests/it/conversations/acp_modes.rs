//! The mode that an ACP agent is put in, and what people are told when it won't ask.

use serde_json::{Value, json};

use super::acp::launched;
use crate::bridge::{ANA, Setup};

const WARNING: &str = "may act without asking";

fn modes(current: &str, ids: &[&str]) -> Value {
    let available: Value = ids.iter().map(|id| json!({"id": id, "name": id.to_uppercase()})).collect();
    json!({"modes": {"currentModeId": current, "availableModes": available}})
}

fn config_options(current: &str) -> Value {
    let values = ["auto", "default"].map(|value| json!({"value": value, "name": value}));
    let select = |id: &str, category: &str, options: Value| json!({"id": id, "name": id, "category": category, "type": "select", "currentValue": current, "options": options});
    let grouped = json!([{"group": "all", "name": "All", "options": values}]);
    json!({"configOptions": [select("collaboration_mode", "other", json!(values)), select("approval", "mode", grouped)]})
}

#[tokio::test(flavor = "multi_thread")]
async fn a_mode_that_is_only_a_config_option_is_set_and_people_hear_when_the_agent_leaves_it() {
    let (bridge, agent) = launched("").await;
    let side = &bridge.telegram;
    side.command(ANA, side.room, "/ask gem Hello").await;
    let mut process = agent.offering(config_options("auto")).await;
    let set = process.expect("session/set_config_option").await;
    assert_eq!(set["params"], json!({"sessionId": "s1", "configId": "approval", "value": "default"}));
    process.result(&set, config_options("default")).await;
    process.expect("session/prompt").await;
    assert!(bridge.events("notice").await.is_empty());

    let mut update = config_options("auto");
    update["sessionUpdate"] = json!("config_option_update");
    process.update(update).await;
    assert!(side.wait_for_text(WARNING).await.text.contains("auto"));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_mode_is_the_key_or_the_one_that_suits_the_agent_and_people_are_warned_before_the_first_turn() {
    let cursor = || modes("ask", &["agent", "plan", "ask"]);
    for (key, session, expected, warns) in [
        ("", cursor(), Some("agent"), true),
        ("mode = 'Plan'", cursor(), Some("plan"), false),
        ("", modes("agent", &["read-only", "agent", "agent-full-access"]), Some("read-only"), false),
        ("", modes("code", &["ask", "architect", "code"]), Some("ask"), false),
        ("mode = 'yolo'", modes("default", &["default", "yolo"]), Some("yolo"), true),
        ("", modes("build", &["build", "plan"]), None, true),
        ("", json!({}), None, true),
    ] {
        let (bridge, agent) = launched(key).await;
        bridge.discord.command(ANA, bridge.discord.room, "/ask gem Hello").await;
        let mut process = agent.offering(session).await;
        if let Some(mode) = expected {
            let set = process.expect("session/set_mode").await;
            assert_eq!(set["params"]["modeId"], mode);
            process.result(&set, json!({})).await;
        }
        process.expect("session/prompt").await;
        assert_eq!(bridge.events("notice").await.len(), usize::from(warns), "{key} {expected:?}");
        if warns {
            assert!(bridge.discord.wait_for_text(WARNING).await.thread.is_some());
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_mode_that_the_agent_lacks_fails_the_turn_and_names_the_others() {
    let (bridge, agent) = launched("[teams.shop.agents.remote]").await;
    let _worker = bridge.spawn("worker --as remote --acp --mode careful -- ./acp.sh");
    bridge.telegram.command(ANA, bridge.telegram.room, "/ask remote Hello").await;
    let _process = agent.offering(modes("auto", &["auto", "default"])).await;
    assert!(bridge.telegram.wait_for_text("has no mode").await.text.contains("auto and default"));
}

#[tokio::test(flavor = "multi_thread")]
async fn launch_keys_that_would_not_do_what_they_say_are_refused() {
    for (keys, why) in [
        ("runtime = 'claude'\nmode = 'plan'", "`mode` goes with `acp`"),
        ("runtime = 'gemini'\nallow = ['run_shell_command(echo a,run_shell_command,b)']", "at its comma"),
    ] {
        let ran = Setup::new().toml(&format!("[teams.shop.agents.coder]\n{keys}")).prepare().run("check").await;
        assert!(ran.code == Some(2) && ran.stderr.contains(why), "{ran:?}");
    }
}
