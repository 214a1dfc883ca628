//! GitHub Copilot CLI. `allow` takes its permission patterns, such as `write` or `shell(git log)`.

use super::{BRIDGE_COMMANDS, Invocation, Order, Reading, json_values, reported, text_of};
use crate::runner::Answer;

pub(super) fn invocation(order: &Order) -> Invocation {
    let bridge = BRIDGE_COMMANDS.map(|command| format!("shell({command}:*)"));
    order
        .as_agent(&[".github/agents", ".copilot/agents"])
        .with(["--output-format", "json", "--stream", "off", "--no-ask-user"])
        .with(bridge.iter().chain(order.allow).map(|tool| format!("--allow-tool={tool}")))
        .with(order.args)
}

pub(super) fn read(stdout: &str) -> Reading {
    let mut reading = None;
    for event in json_values(stdout) {
        match event["type"].as_str().unwrap_or_default() {
            "assistant.message" => reading = Some(Ok(Answer::saying(text_of(&event["data"]["content"])))),
            "session.error" => reading = Some(Err(reported(&text_of(&event["data"]["message"])))),
            _ => {}
        }
    }
    reading
}
