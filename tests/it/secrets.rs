//! Tokens reach no log, error, chat or child.

use serde_json::json;

use crate::bridge::{Setup, eventually};
use crate::fakes::{Call, Fault, SLACK_APP_TOKEN};

#[tokio::test(flavor = "multi_thread")]
async fn faults_that_echo_the_token_leak_it_nowhere_even_in_the_fullest_log() {
    let mut bridge = Setup::new().binary().prepare();
    bridge.environment.push(("RUST_LOG", "trace".into()));
    bridge.resume().await;
    bridge.ready().await;
    let (coder, mut seen) = (bridge.agent("coder"), String::new());
    for side in bridge.sides() {
        for call in [Call::Send, Call::Listen] {
            side.fail_next(call, 1, Fault::Disconnect);
            side.fail_next(call, 1, Fault::ErrorPage(502));
        }
    }
    let tokens =
        format!("{} {SLACK_APP_TOKEN} {}", bridge.sides().map(|side| side.token()).join(" "), coder.caller.token);
    coder.post("escalations", json!({"title": tokens, "body": tokens, "options": [tokens]})).await.ok();
    let sent = async || {
        seen += &format!("{}{}", bridge.status().await, bridge.anyone().get("/readyz").await.body);
        bridge
            .sides()
            .iter()
            .all(|side| (side.is_slack() || !side.threads().is_empty()) && side.sent() > 0)
            .then_some(())
    };
    eventually("the cards", sent).await;
    seen += &bridge.run("status").await.stdout;
    seen += &bridge.run("log").await.stdout;
    bridge.stop().await;
    seen += &bridge.read("serve.log");
    for side in bridge.sides() {
        seen += &format!("{:?}{:?}", side.everything(), side.threads());
    }
    assert!(seen.contains("502") && seen.contains("[redacted]"));
    let leaks: Vec<_> =
        seen.lines().filter(|line| line.contains("CANARY") || line.contains(&coder.caller.token)).collect();
    assert_eq!(leaks, [""; 0]);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_agent_that_is_launched_finds_no_bot_token_in_its_environment() {
    let agent =
        "[teams.shop.agents.coder]\n[teams.shop.agents.spy]\ncommand = [\"sh\", \"-c\", \"env > seen; echo done\"]";
    let mut bridge = Setup::new().binary().toml(agent).prepare();
    for (side, variable) in bridge.sides().iter().zip(["TELEGRAM_BOT_TOKEN", "DISCORD_BOT_TOKEN", "SLACK_BOT_TOKEN"]) {
        bridge.edit_config(&format!("token_file = \"{}.token\"", side.name()), "");
        bridge.environment.push((variable, side.token().into()));
    }
    bridge.resume().await;
    bridge.ready().await;
    bridge.run("talk --as coder spy hello").await.exits(0);
    let seen = bridge.read("seen");
    assert!(seen.contains("CREWLINE_AGENT=spy") && !seen.contains("CANARY"), "{seen}");
}
