//! Sees to it that a person is asked about a call that names the bridge's own files, whatever the agent's settings allow.

use serde_json::json;

use super::{Event, HookOutput, Settings, mirror, pane};
use crate::domain::conversations::tool_call::{PLAN_TOOL, QUESTION_TOOL};
use crate::environment::variable;

/// Their input is words for a person or another agent.
const TALKING: [&str; 7] = [PLAN_TOOL, QUESTION_TOOL, "Task", "TaskCreate", "TaskUpdate", "TodoWrite", "WebSearch"];

pub(super) fn holds(event: &Event, settings: &Settings) -> bool {
    let tool = event.tool_name.as_str();
    let only_talks = TALKING.contains(&tool) || mirror::TOOLS.contains(&tool) || tool.starts_with("mcp__crewline__");
    !only_talks && settings.bridge_files(&event.project()).are_named_in(&event.call(), &event.cwd)
}

/// Whether Claude Code can be left to ask. At the desk its prompt becomes a card, and for an agent that the bridge
/// launched it goes to the bridge or is denied. Anywhere else the hook has to ask people itself.
pub(super) fn is_prompted_for(event: &Event) -> bool {
    let never_prompts = matches!(event.permission_mode.as_deref(), Some("bypassPermissions" | "dontAsk"));
    let is_at_desk = !(pane::is_headless() || never_prompts || event.is_delegate() || pane::is_unattended());
    !event.is_codex() && (is_at_desk || variable("CREWLINE_REQUEST").is_some())
}

pub(super) fn demand_prompt() -> HookOutput {
    let reason = "This names crewline's own files or commands, so it takes a person's decision.";
    let output =
        json!({"hookEventName": "PreToolUse", "permissionDecision": "ask", "permissionDecisionReason": reason});
    HookOutput::Json(json!({"hookSpecificOutput": output}))
}
