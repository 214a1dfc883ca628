//! Gemini CLI. `allow` takes its tool names, such as `write_file` or `run_shell_command(git log)`.

use std::io;

use super::{Invocation, Reading, RuntimeJob, error_message, json_values, reported};
use crate::runner::Answer;

/// Without a terminal, a model may enter plan mode, approve its own plan, and from then on do anything.
/// As an admin policy this adds to the user's own policies, which `--policy` would replace.
const NO_PLAN_MODE: &str = r#"
[[rule]]
toolName = ["enter_plan_mode", "exit_plan_mode"]
decision = "deny"
priority = 900
"#;

pub(super) fn invocation(task: &RuntimeJob) -> io::Result<Invocation> {
    let mut invocation = Invocation::reading(task.briefed()).with(["--output-format", "json"]);
    if !task.sets(&["--approval-mode", "--yolo", "-y"]) {
        let policy = invocation.write(".toml", NO_PLAN_MODE)?;
        invocation = invocation.with(["--approval-mode", "default", "--admin-policy", &policy]);
    }
    let bridge = task.bridge_commands().map(|command| format!("run_shell_command({command})")).collect::<Vec<_>>();
    Ok(invocation.with(bridge.iter().chain(task.allow).map(|tool| format!("--allowed-tools={tool}"))).with(task.args))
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
