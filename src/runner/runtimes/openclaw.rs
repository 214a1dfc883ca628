//! OpenClaw, as one embedded turn with no Gateway. `allow` takes its tool names, such as `write` or `web_fetch`.

use std::io::{self, Write};
use std::path::PathBuf;

use serde_json::{Map, Value, json};

use super::{
    BRIDGE_TOOLS, Invocation, Order, Reading, USE_BRIDGE_TOOLS, error_message, json_values, reported, text_of,
};
use crate::runner::Answer;

/// Lists are joined when settings are merged, so the user's own `tools.allow` could bring these back.
const CHANGING: [&str; 5] = ["exec", "process", "write", "edit", "apply_patch"];

/// `agent exec` may run any command unless its settings say otherwise, and no flag does.
/// So the run gets a settings file that includes the user's own and narrows it.
pub(super) fn invocation(order: &Order) -> io::Result<Invocation> {
    let stdin = format!("{}\n\n{USE_BRIDGE_TOOLS}", order.briefed());
    let mut invocation = Invocation::reading(stdin).with(["agent", "exec", "--message-file", "-", "--json"]);
    if order.sets(&["--config"]) {
        return Ok(invocation.with(order.args));
    }
    let mut settings = narrowed(order);
    if let Some(own) = own_settings().and_then(|file| file.canonicalize().ok()) {
        let inherited = std::env::var_os("OPENCLAW_INCLUDE_ROOTS").unwrap_or_default();
        let roots = own.parent().map(PathBuf::from).into_iter().chain(std::env::split_paths(&inherited));
        let roots = std::env::join_paths(roots).map_err(io::Error::other)?;
        invocation.env.push(("OPENCLAW_INCLUDE_ROOTS".into(), roots.to_string_lossy().into()));
        settings["$include"] = own.to_string_lossy().into();
    }
    let mut file = tempfile::Builder::new().prefix("crewline-").suffix(".json").tempfile()?;
    file.write_all(settings.to_string().as_bytes())?;
    invocation = invocation.with(["--config", &file.path().to_string_lossy()]).with(order.args);
    Ok(Invocation { settings: Some(file.into_temp_path()), ..invocation })
}

fn own_settings() -> Option<PathBuf> {
    let set = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let state =
        || set("OPENCLAW_STATE_DIR").or_else(|| Some(set("OPENCLAW_HOME").or_else(dirs::home_dir)?.join(".openclaw")));
    set("OPENCLAW_CONFIG_PATH").or_else(|| Some(state()?.join("openclaw.json")))
}

fn narrowed(order: &Order) -> Value {
    let bridge = BRIDGE_TOOLS.map(|tool| format!("crewline__{tool}"));
    let allowed: Vec<_> = bridge.iter().chain(order.allow).map(String::as_str).chain(["read"]).collect();
    let denied: Vec<_> = CHANGING.into_iter().filter(|tool| !allowed.contains(tool)).collect();
    // References, so that the token is never written to the file.
    let env: Map<_, _> = order.job.env.iter().map(|(name, _)| (name.clone(), json!(format!("${{{name}}}")))).collect();
    json!({
        "tools": { "allow": allowed, "deny": denied },
        "mcp": { "servers": { "crewline": { "command": "crewline", "args": ["mcp"], "env": env } } },
    })
}

pub(super) fn read(stdout: &str) -> Reading {
    let result = json_values(stdout).filter(|value| value["ok"].is_boolean()).last()?;
    if result["ok"] == false {
        return Some(Err(reported(error_message(&result).or(result["status"].as_str()).unwrap_or_default())));
    }
    let text = text_of(result.get("final").filter(|text| text.is_string()).unwrap_or(&result["payloads"]));
    Some(Ok(Answer { cost_usd: result["costUsd"].as_f64(), ..Answer::saying(text) }))
}
