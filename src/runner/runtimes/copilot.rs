//! GitHub Copilot CLI. `allow` takes its permission patterns, such as `write` or `shell(git log)`.

use std::collections::{BTreeSet, HashMap};

use serde_json::json;

use super::{Invocation, Reading, RuntimeJob, json_values, reported, text_of};
use crate::runner::Answer;
use crate::runner::failure::opening;

pub(super) fn invocation(task: &RuntimeJob) -> Invocation {
    // Its shell patterns can't tell one of crewline's subcommands from another.
    let bridge = task.bridge_tools().map(|tool| format!("crewline({tool})")).collect::<Vec<_>>();
    let servers = json!({ "mcpServers": { "crewline": task.mcp_server() } });
    let files = &task.job.bridge_files;
    // A search is held to the rule for the folder, and any other tool to that for its files.
    let secrets = files.secrets().cloned().chain(files.secret_folders.iter().map(|folder| folder.join("**")));
    let denied = secrets.flat_map(|path| [("read", path.clone()), ("write", path)]);
    let denied = denied.chain(files.configs.iter().map(|path| ("write", path.clone())));
    task.as_agent(&[".github/agents", ".copilot/agents"])
        .with(["--output-format", "json", "--stream", "off", "--no-ask-user"])
        .with(["--additional-mcp-config", &servers.to_string()])
        .told_of_tools()
        .with(bridge.iter().chain(task.allow).map(|tool| format!("--allow-tool={tool}")))
        .with(denied.map(|(tool, path)| format!("--deny-tool={tool}({})", path.display())))
        .with(task.args)
}

pub(super) fn read(stdout: &str) -> Reading {
    let (mut said, mut finished) = (Ok(String::new()), false);
    let (mut tools, mut denied) = (HashMap::new(), BTreeSet::new());
    for event in json_values(stdout) {
        let field = |name| text_of(&event["data"][name]);
        match event["type"].as_str().unwrap_or_default() {
            "assistant.message" => said = Ok(field("content")),
            "session.error" => said = Err(reported(&field("message"))),
            "tool.execution_start" => drop(tools.insert(field("toolCallId"), opening(&field("toolName")))),
            "tool.execution_complete" if event["data"]["error"]["code"] == "denied" => {
                denied.extend(tools.remove(&field("toolCallId")));
            }
            "result" => finished = true,
            _ => {}
        }
    }
    (finished || said.is_err()).then(|| Ok(Answer { denied: denied.into_iter().collect(), ..Answer::saying(said?) }))
}
