//! OpenClaw, as one embedded turn with no Gateway. `allow` takes its tool names, such as `write` or `web_fetch`.

use std::io;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::{Invocation, Reading, RuntimeJob, error_message, json_values, reported, text_of};
use crate::runner::Answer;

/// Merging joins lists, so the user's own grants are blanked first. Their denials stay.
const NO_GRANTS: &str = r#"{"tools": {"allow": null, "alsoAllow": null}}"#;

/// `agent exec` may run any command unless its settings say otherwise, and no flag does.
/// So the run gets a settings file that includes the user's own and narrows it.
pub(super) fn invocation(task: &RuntimeJob) -> io::Result<Invocation> {
    let mut invocation =
        Invocation::reading(task.job.briefed()).with(["agent", "exec", "--message-file", "-", "--json"]);
    if task.sets(&["--config"]) {
        return Ok(invocation.with(task.args));
    }
    invocation = invocation.told_of_tools();
    let mut settings = narrowed(task);
    if let Some(own) = own_settings().and_then(|file| file.canonicalize().ok()) {
        let inherited = std::env::var_os("OPENCLAW_INCLUDE_ROOTS").unwrap_or_default();
        let roots = own.parent().map(PathBuf::from).into_iter().chain(std::env::split_paths(&inherited));
        let roots = std::env::join_paths(roots).map_err(io::Error::other)?;
        invocation.env.push(("OPENCLAW_INCLUDE_ROOTS".into(), roots.to_string_lossy().into()));
        settings["$include"] = json!([own.to_string_lossy(), invocation.write(".json", NO_GRANTS)?]);
    }
    let file = invocation.write(".json", &settings.to_string())?;
    Ok(invocation.with(["--config", &file]).with(task.args))
}

fn own_settings() -> Option<PathBuf> {
    let set = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let state =
        || set("OPENCLAW_STATE_DIR").or_else(|| Some(set("OPENCLAW_HOME").or_else(dirs::home_dir)?.join(".openclaw")));
    set("OPENCLAW_CONFIG_PATH").or_else(|| Some(state()?.join("openclaw.json")))
}

fn narrowed(task: &RuntimeJob) -> Value {
    let bridge = task.bridge_tools().map(|tool| format!("crewline__{tool}")).collect::<Vec<_>>();
    let allowed: Vec<_> = bridge.iter().chain(task.allow).map(String::as_str).chain(["read"]).collect();
    json!({
        "tools": { "allow": allowed, "alsoAllow": [] },
        "mcp": { "servers": { "crewline": task.mcp_server() } },
    })
}

pub(super) fn read(stdout: &str) -> Reading {
    let result = json_values(stdout).filter(|value| value["ok"].is_boolean()).last()?;
    if result["ok"] == false {
        return Some(Err(reported(error_message(&result).or(result["status"].as_str()).unwrap_or_default())));
    }
    let text = text_of(result.get("final").filter(|text| text.is_string()).unwrap_or(&result["payloads"]));
    Some(Ok(Answer::saying(text)))
}
