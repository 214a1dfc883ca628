//! What a person may allow a Claude Code session beside the call that it asks about. The card's words and the reply to
//! Claude Code are made from the same rules, so nothing is granted that wasn't shown.

use std::path::{Component, Path};

use serde_json::{Value, json};

use super::event::{Event, Stage};
use crate::domain::conversations::tool_call::{PLAN_TOOL, Purpose, ToolCall};
use crate::domain::limits::RULE_CHARS;

pub(super) struct Grant {
    pub shown: String,
    /// For the reply's `updatedPermissions`.
    pub update: Value,
}

pub(super) fn offered(event: &Event, call: &ToolCall) -> Option<Grant> {
    // Codex takes a reply with rules for no answer at all.
    if event.stage != Stage::PermissionRequest || event.is_codex() {
        return None;
    }
    if event.tool_name == PLAN_TOOL {
        let shown =
            "Claude Code's acceptEdits mode: edits and simple file commands in the project need no approval".into();
        return Some(Grant {
            shown,
            update: json!([{"type": "setMode", "mode": "acceptEdits", "destination": "session"}]),
        });
    }
    if call.names_bridge {
        return None;
    }
    // It suggests nothing where it would ask whatever the rules say.
    let suggestions = event.permission_suggestions.as_array().filter(|suggestions| !suggestions.is_empty())?;
    let allowing = suggestions.iter().filter(|it| it["type"] == "addRules" && it["behavior"] == "allow");
    let suggested = allowing.filter_map(|it| it["rules"].as_array()).flatten();
    let mut rules: Vec<(&str, Option<String>)> = suggested
        .filter_map(|rule| Some((rule["toolName"].as_str()?, rule["ruleContent"].as_str().map(Into::into))))
        .collect();
    if rules.is_empty() {
        rules.push(own_rule(event, call)?);
    }
    let written = |(tool, content): &(&str, Option<String>)| {
        content.as_ref().map_or(tool.to_string(), |content| format!("{tool}({content})"))
    };
    let shown = rules.iter().map(written).collect::<Vec<_>>().join("\n");
    let rule = |(tool, content): &(&str, Option<String>)| {
        content.as_ref().map_or(json!({"toolName": tool}), |content| json!({"toolName": tool, "ruleContent": content}))
    };
    let update = json!([{"type": "addRules", "rules": rules.iter().map(rule).collect::<Value>(), "behavior": "allow", "destination": "session"}]);
    (shown.chars().count() <= RULE_CHARS).then_some(Grant { shown, update })
}

/// Where it suggests only a whole mode: this exact command, or edits in the project.
fn own_rule(event: &Event, call: &ToolCall) -> Option<(&'static str, Option<String>)> {
    if let Some(file) = call.files().next().filter(|_| call.purpose == Purpose::Edit) {
        let project = event.project();
        let is_plain =
            |part: Component| matches!(part, Component::Normal(name) if !name.to_string_lossy().starts_with('.'));
        let is_inside = Path::new(file).strip_prefix(&project).is_ok_and(|inside| inside.components().all(is_plain));
        let folder = project
            .to_str()
            .filter(|folder| is_inside && project.parent().is_some() && !folder.contains(['*', '?', '[', '\\']))?;
        return Some(("Edit", Some(format!("/{}/**", folder.trim_end_matches('/')))));
    }
    let command = event.tool_input["command"]
        .as_str()
        .filter(|command| event.tool_name == "Bash" && !command.contains(['*', '\n']))?;
    Some(("Bash", Some(command.into())))
}
