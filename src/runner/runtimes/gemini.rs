//! Gemini CLI. `allow` takes its tool names, such as `write_file` or `run_shell_command(git log)`.

use std::io;
use std::path::{Path, PathBuf};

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

const CHANGING: [&str; 3] = ["write_file", "replace", "run_shell_command"];

pub(super) fn invocation(task: &RuntimeJob) -> io::Result<Invocation> {
    let mut invocation = Invocation::reading(task.job.briefed()).with(["--output-format", "json"]);
    let files = &task.job.bridge_files;
    let mut policy = denial(&["*"], files.secrets(), task) + &denial(&CHANGING, files.configs.iter(), task);
    if !task.sets(&["--approval-mode", "--yolo", "-y"]) {
        policy += NO_PLAN_MODE;
        invocation = invocation.with(["--approval-mode", "default"]);
    }
    let policy = invocation.write(".toml", &policy)?;
    invocation = invocation.with(["--admin-policy", &policy]);
    let bridge = task.bridge_commands().map(|command| format!("run_shell_command({command})")).collect::<Vec<_>>();
    Ok(invocation.with(bridge.iter().chain(task.allow).map(|tool| format!("--allowed-tools={tool}"))).with(task.args))
}

/// A rule against calls of `tools` that name one of `paths`: whole, from the working folder, or from the home folder.
fn denial<'a>(tools: &[&str], paths: impl Iterator<Item = &'a PathBuf>, task: &RuntimeJob) -> String {
    let home = dirs::home_dir().unwrap_or_default();
    let spellings = paths.flat_map(|path| {
        let from_home = path.strip_prefix(&home).map(|rest| Path::new("~").join(rest));
        [Some(path.clone()), path.strip_prefix(&task.job.cwd).ok().map(Into::into), from_home.ok()]
    });
    let names: Vec<_> = spellings.flatten().map(|path| regex::escape(&path.to_string_lossy())).collect();
    if names.is_empty() {
        return String::new();
    }
    // It is matched against the arguments as JSON.
    let names = names.join("|");
    let pattern = toml::Value::from(format!(r#"["' =<>](\./)?({names})["'/\\ ]"#));
    format!("[[rule]]\ntoolName = {tools:?}\nargsPattern = {pattern}\ndecision = \"deny\"\npriority = 900\n")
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
