//! What a person may allow a Claude Code session beside the call that it asks about, as its own dialog offers. The card's
//! words and the reply to Claude Code are made together, so nothing is granted that wasn't shown.

use std::path::{Component, Path};

use regex::regex;
use serde_json::{Value, json};

use super::{Event, Stage};
use crate::domain::conversations::tool_call::{PLAN_TOOL, Purpose, QUESTION_TOOL, ToolCall};
use crate::domain::limits::RULE_CHARS;
use crate::domain::requests::detail::PermissionOption;

/// A rule for one of these would allow any command.
const WRAPPERS: &str = "sh bash zsh fish dash ksh csh tcsh pwsh env xargs sudo doas su pkexec timeout time nice nohup \
    stdbuf setsid exec eval command builtin watch ssh";

pub(super) struct Offer {
    pub shown: String,
    /// For the reply's `updatedPermissions`.
    pub update: Value,
}

impl Offer {
    fn mode(mode: &str, shown: &str) -> Self {
        Self { shown: shown.into(), update: json!([{"type": "setMode", "mode": mode, "destination": "session"}]) }
    }

    fn rules(rules: &[(&str, Option<String>)]) -> Self {
        let written = |(tool, content): &(&str, Option<String>)| match content {
            Some(content) => (format!("{tool}({content})"), json!({"toolName": tool, "ruleContent": content})),
            None => (tool.to_string(), json!({"toolName": tool})),
        };
        let (shown, rules): (Vec<_>, Vec<_>) = rules.iter().map(written).unzip();
        let update = json!([{"type": "addRules", "rules": rules, "behavior": "allow", "destination": "session"}]);
        Self { shown: shown.join("\n"), update }
    }

    pub fn as_option(&self) -> PermissionOption {
        PermissionOption { label: "Allow and switch to auto mode".into(), allows: true, also: Some(self.shown.clone()) }
    }
}

fn suggestions<'a>(event: &'a Event, call: &ToolCall) -> Option<&'a Vec<Value>> {
    // Codex takes a reply with rules for no answer at all.
    let is_open = event.stage == Stage::PermissionRequest && !event.is_codex() && !call.names_bridge;
    // Claude Code suggests nothing where it would ask whatever the rules say.
    event.permission_suggestions.as_array().filter(|suggestions| is_open && !suggestions.is_empty())
}

pub(super) fn auto_mode(event: &Event, call: &ToolCall) -> Option<Offer> {
    let is_asking = matches!(event.permission_mode.as_deref(), Some("default" | "acceptEdits"));
    suggestions(event, call).filter(|_| is_asking && ![PLAN_TOOL, QUESTION_TOOL].contains(&call.tool.as_str()))?;
    Some(Offer::mode("auto", "Auto mode: Claude Code judges each call itself"))
}

pub(super) fn for_session(event: &Event, call: &ToolCall) -> Option<Offer> {
    const ACCEPTS_EDITS: &str =
        "Claude Code's acceptEdits mode: edits and simple file commands in the project need no approval";
    if event.tool_name == PLAN_TOOL {
        let is_open = event.stage == Stage::PermissionRequest && !event.is_codex();
        return is_open.then(|| Offer::mode("acceptEdits", ACCEPTS_EDITS));
    }
    let suggestions = suggestions(event, call)?;
    let of_type = |kind: &'static str| suggestions.iter().filter(move |it| it["type"] == kind);
    let suggested = of_type("addRules").filter(|it| it["behavior"] == "allow").filter_map(|it| it["rules"].as_array());
    let rules: Vec<_> = suggested
        .flatten()
        .filter_map(|rule| Some((rule["toolName"].as_str()?, rule["ruleContent"].as_str().map(|it| widened(it, call)))))
        .collect();
    let mut folders = of_type("addDirectories").filter_map(|it| it["directories"].as_array()).flatten();
    let stays_inside =
        folders.all(|folder| folder.as_str().is_some_and(|it| Path::new(it).starts_with(event.project())));
    let offer = match call.purpose {
        _ if !rules.is_empty() => Offer::rules(&rules),
        Purpose::Command if stays_inside && of_type("setMode").any(|it| it["mode"] == "acceptEdits") => {
            Offer::mode("acceptEdits", "Edits, and commands like mkdir, cp and rm, in the project")
        }
        _ => Offer::rules(&[own_rule(event, call)?]),
    };
    (offer.shown.chars().count() <= RULE_CHARS).then_some(offer)
}

/// Where it suggests only the whole of a simple command, its dialog offers the program with any arguments.
fn widened(rule: &str, call: &ToolCall) -> String {
    let is_simple = call.command.as_deref() == Some(rule) && !rule.contains([';', '&', '|', '\n', '`', '$', '<', '>']);
    let program = regex!("^([a-z][a-z0-9-]*) ").captures(rule).filter(|_| is_simple).map(|found| found.extract().1);
    match program {
        Some([program]) if !WRAPPERS.split_whitespace().any(|wrapper| wrapper == program) => format!("{program} *"),
        _ => rule.into(),
    }
}

/// Where it suggests no rule: this exact command, or edits in the project.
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
