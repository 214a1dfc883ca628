//! Gemini CLI. `allow` takes its tool names, such as `write_file` or `run_shell_command(git log)`.

use super::{BRIDGE_COMMANDS, Invocation, Order, Reading, error_message, json_values, reported};
use crate::runner::Answer;

pub(super) fn invocation(order: &Order) -> Invocation {
    let mut invocation = Invocation::reading(order.briefed()).with(["--output-format", "json"]);
    // Not `plan`: without a terminal, that mode approves its own plan and then allows everything.
    if !order.sets(&["--approval-mode", "--yolo", "-y"]) {
        invocation = invocation.with(["--approval-mode", "default"]);
    }
    let bridge = BRIDGE_COMMANDS.map(|command| format!("run_shell_command({command})"));
    invocation.with(bridge.iter().chain(order.allow).map(|tool| format!("--allowed-tools={tool}"))).with(order.args)
}

pub(super) fn read(stdout: &str, stderr: &str) -> Reading {
    let Some(result) =
        json_values(stdout).filter(|value| value.get("response").or(value.get("error")).is_some()).last()
    else {
        return json_values(stderr).filter_map(|value| error_message(&value).map(reported)).last().map(Err);
    };
    match error_message(&result) {
        Some(error) => Some(Err(reported(error))),
        None => Some(Ok(Answer::saying(result["response"].as_str()?))),
    }
}
