//! Codex. `allow` takes `workspace-write`, and the names of further `crewline mcp` tools.

use serde_json::json;

use super::{Invocation, Reading, RuntimeJob, error_message, json_values, reported, text_of};
use crate::runner::Answer;

const WRITING: &str = "workspace-write";

pub(super) fn invocation(task: &RuntimeJob) -> Invocation {
    let (writing, tools): (Vec<_>, Vec<_>) = task.allow.iter().map(String::as_str).partition(|name| *name == WRITING);
    let sandbox: &[&str] = match writing[..] {
        _ if task.sets(&["--sandbox", "-s"]) => &[],
        // The check for a Git repository guards against edits that can't be undone, so it stays for a writer.
        [] => &["--sandbox", "read-only", "--skip-git-repo-check"],
        _ => &["--sandbox", WRITING],
    };
    // The sandbox has no network, but MCP servers run outside it. These JSON values are TOML as well.
    let server = [
        ("command", json!("crewline")),
        ("args", json!(["mcp"])),
        ("env_vars", task.job.env.iter().map(|(name, _)| name.as_str()).collect()),
        ("enabled_tools", json!([task.bridge_tools().collect(), tools].concat())),
        ("default_tools_approval_mode", json!("approve")),
    ];
    Invocation::reading(task.briefed())
        .told_of_tools()
        .with(["exec", "--json"])
        .with(sandbox.iter().copied())
        .with(server.iter().flat_map(|(key, value)| ["-c".into(), format!("mcp_servers.crewline.{key}={value}")]))
        .with(task.args)
        .with(["--", "-"])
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
