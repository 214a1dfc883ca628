//! Codex. `allow` takes `workspace-write`, and the names of further `crewline mcp` tools.

use serde_json::json;
use toml_edit::InlineTable;

use super::{Invocation, Reading, RuntimeJob, error_message, json_values, reported, text_of};
use crate::runner::Answer;

const WRITING: &str = "workspace-write";

pub(super) fn invocation(task: &RuntimeJob) -> Invocation {
    let (writing, tools): (Vec<_>, Vec<_>) = task.allow.iter().map(String::as_str).partition(|name| *name == WRITING);
    let sandbox = match writing[..] {
        _ if task.sets(&["--sandbox", "-s"]) => Vec::new(),
        // The check for a Git repository guards against edits that can't be undone, so it stays for a writer.
        [] => [profile(":read-only", task), vec!["--skip-git-repo-check".into()]].concat(),
        _ => profile(":workspace", task),
    };
    // The sandbox has no network, but MCP servers run outside it. These JSON values are TOML as well.
    let server = [
        ("command", json!("crewline")),
        ("args", json!(["mcp"])),
        ("env_vars", task.job.env.iter().map(|(name, _)| name.as_str()).collect()),
        ("enabled_tools", json!([task.bridge_tools().collect(), tools].concat())),
        ("default_tools_approval_mode", json!("approve")),
    ];
    Invocation::reading(task.job.briefed())
        .told_of_tools()
        .with(["exec", "--json"])
        .with(sandbox)
        .with(server.iter().flat_map(|(key, value)| ["-c".into(), format!("mcp_servers.crewline.{key}={value}")]))
        .with(task.args)
        .with(["--", "-"])
}

/// A sandbox like `base`, without the bridge's files. Given `--sandbox`, Codex would ignore it.
fn profile(base: &str, task: &RuntimeJob) -> Vec<String> {
    let files = &task.job.bridge_files;
    let limits = files.secrets().map(|path| (path, "deny")).chain(files.configs.iter().map(|path| (path, "read")));
    // The sandbox would create one that is missing.
    let limits = limits.filter(|(path, _)| path.canonicalize().is_ok_and(|real| real == **path));
    let filesystem: InlineTable = limits.map(|(path, access)| (path.to_string_lossy().into_owned(), access)).collect();
    let settings = [
        "default_permissions=\"crewline\"".into(),
        format!("permissions.crewline={{ extends = \"{base}\", filesystem = {filesystem} }}"),
    ];
    settings.into_iter().flat_map(|setting| ["-c".into(), setting]).collect()
}

pub(super) fn read(stdout: &str) -> Reading {
    let (mut text, mut reading) = (String::new(), None);
    for event in json_values(stdout) {
        match event["type"].as_str().unwrap_or_default() {
            "item.completed" if event["item"]["type"] == "agent_message" => text = text_of(&event["item"]["text"]),
            // A retry is announced as an error too, so the last word counts.
            "error" => reading = Some(Err(reported(&text_of(&event["message"])))),
            "turn.failed" => reading = Some(Err(reported(error_message(&event).unwrap_or_default()))),
            "turn.completed" => reading = Some(Ok(Answer::saying(std::mem::take(&mut text)))),
            _ => {}
        }
    }
    reading
}
