//! crewline's entries in the JSON settings of Claude Code and Codex.

use std::path::Path;

use serde_json::{Value, json};

use super::edit::{Object, Parsed};
use super::{Make, NAME, Setup, difference};
use crate::config::Gate;
use crate::domain::Span;
use crate::domain::conversations::tool_call::PLAN_TOOL;
use crate::hook::event::Stage;
use crate::hook::{desk, mirror};

/// The hook has to outlive its own deadline, to withdraw the card and say why.
const MARGIN_SECONDS: u64 = 60;
const BRIEF_SECONDS: u64 = 10;
const ASKING: &str = "Auto mode refused this. Asking on your phone (Escape to stop)";

/// Each event, with its matcher and what its handler needs besides the command.
fn wanted(make: Make, setup: &Setup) -> Vec<(Stage, Option<String>, Value)> {
    let outlast = |span: Span| span.0.as_secs().saturating_add(MARGIN_SECONDS);
    let (brief, background) = (|| json!({"timeout": BRIEF_SECONDS}), || json!({"async": true}));
    let waiting = || json!({"timeout": outlast(setup.timeout)});
    let mut hooks = vec![(Stage::PermissionRequest, None, waiting())];
    if make == Make::Claude {
        let mirrored = mirror::TOOLS.join("|");
        let failing_closed = json!({"timeout": outlast(setup.timeout), "onFailure": "block"});
        hooks.extend([
            // If this one failed open, a teammate's plan would be approved with nobody asked.
            (Stage::PreToolUse, Some(PLAN_TOOL.into()), failing_closed),
            // In the background, it could take the next call's card for the one that was answered in the terminal.
            (Stage::PostToolUse, Some(format!("^(?!({mirrored})$)")), brief()),
            (Stage::PostToolUse, Some(mirrored), background()),
            (Stage::PostToolUseFailure, None, brief()),
            (Stage::PermissionDenied, None, json!({"timeout": outlast(setup.timeout), "statusMessage": ASKING})),
            // The only event after a refusal whose words reach the model.
            (Stage::PostToolBatch, None, brief()),
            (Stage::PreToolUse, Some(format!("^(?!{PLAN_TOOL}$)")), waiting()),
            (Stage::Notification, Some(format!("{}|{}", mirror::PANE_PROMPT, desk::IDLE_PROMPT)), background()),
            (Stage::TaskCreated, None, background()),
            (Stage::TaskCompleted, None, background()),
            (Stage::TeammateIdle, None, json!({"timeout": outlast(Gate::LONGEST)})),
            (Stage::SubagentStop, None, brief()),
            (Stage::StopFailure, None, brief()),
            (Stage::SessionEnd, None, brief()),
        ]);
    }
    if make == Make::Codex {
        // The second tells the model what a person said with their yes.
        hooks.extend([(Stage::PreToolUse, None, waiting()), (Stage::PostToolUse, None, brief())]);
        hooks.extend([Stage::Interrupt, Stage::SessionEnd].map(|stage| (stage, None, json!({"timeout": 3}))));
    }
    hooks.extend([Stage::Stop, Stage::UserPromptSubmit, Stage::SessionStart].map(|stage| (stage, None, brief())));
    hooks
}

/// Claude Code takes arguments without a shell, and Codex only a command line.
fn handler(make: Make, setup: &Setup, extra: Value) -> Parsed<Value> {
    let args = setup.hook_args();
    let mut handler = match make {
        Make::Claude => json!({"type": "command", "command": setup.program, "args": args}),
        Make::Codex => {
            let line = shlex::try_join([&setup.program].into_iter().chain(&args).map(String::as_str));
            json!({"type": "command", "command": line.map_err(|error| error.to_string())?})
        }
    };
    extra.as_object().into_iter().flatten().for_each(|(key, value)| handler[key] = value.clone());
    Ok(handler)
}

fn words(entry: &Value) -> Vec<String> {
    let command = entry["command"].as_str().unwrap_or_default();
    match entry["args"].as_array() {
        Some(args) => [command].into_iter().chain(args.iter().filter_map(Value::as_str)).map(String::from).collect(),
        None => shlex::split(command).unwrap_or_default(),
    }
}

/// Known by the program's name, so that it is found again after the program has moved.
fn is_ours(handler: &Value) -> bool {
    let running = std::env::current_exe().ok();
    let named =
        |program: &Path| program.file_name().is_some_and(|name| name == NAME) || running.as_deref() == Some(program);
    matches!(words(handler).as_slice(), [program, verb, ..] if verb == "hook" && named(Path::new(program)))
}

/// Our handlers, each with its event and matcher.
fn ours(events: &Object) -> Vec<(&String, &Value, &Value)> {
    fn list(value: &Value) -> impl Iterator<Item = &Value> {
        value.as_array().into_iter().flatten()
    }
    let groups = events.iter().flat_map(|(event, groups)| list(groups).map(move |group| (event, group)));
    let handlers =
        groups.flat_map(|(event, group)| list(&group["hooks"]).map(move |it| (event, &group["matcher"], it)));
    handlers.filter(|(_, _, handler)| is_ours(handler)).collect()
}

/// The words of our hook's command, if the settings have it.
pub(super) fn installed_command(settings: &Value) -> Option<Vec<String>> {
    ours(settings["hooks"].as_object()?).first().map(|(_, _, handler)| words(handler))
}

/// One line for each command, with the events that run it.
fn summary(events: &Object) -> Vec<String> {
    let mut commands = std::collections::BTreeMap::<_, std::collections::BTreeSet<_>>::new();
    for (event, _, handler) in ours(events) {
        commands.entry(words(handler).join(" ")).or_default().insert(event.as_str());
    }
    let line = |(command, events)| format!("hooks: {command}\n    on {}", Vec::from_iter(events).join(", "));
    commands.into_iter().map(line).collect()
}

/// Changes the object under `key`, which is there afterwards only if it holds something.
fn within<T>(settings: &mut Object, key: &str, change: impl FnOnce(&mut Object) -> Parsed<T>) -> Parsed<T> {
    let object = settings.entry(key).or_insert_with(|| json!({})).as_object_mut();
    let object = object.ok_or_else(|| format!("`{key}` is not an object"))?;
    let result = change(object)?;
    if object.is_empty() {
        settings.shift_remove(key);
    }
    Ok(result)
}

/// Keeps the items that `prune` leaves in, and says whether that emptied the list.
fn emptied(list: Option<&mut Value>, prune: impl FnMut(&mut Value) -> bool) -> bool {
    let Some(items) = list.and_then(Value::as_array_mut).filter(|items| !items.is_empty()) else { return false };
    items.retain_mut(prune);
    items.is_empty()
}

pub(super) fn set_hooks(settings: &mut Object, make: Make, setup: Option<&Setup>) -> Parsed<Vec<String>> {
    within(settings, "hooks", |events| {
        let before = events.clone();
        events.retain(|_, groups| {
            !emptied(Some(groups), |group| !emptied(group.get_mut("hooks"), |handler| !is_ours(handler)))
        });
        if let Some(setup) = setup {
            for (stage, matcher, extra) in wanted(make, setup) {
                let mut group = matcher.map_or(json!({}), |matcher| json!({"matcher": matcher}));
                group["hooks"] = json!([handler(make, setup, extra)?]);
                let groups = events.entry(stage.to_string()).or_insert_with(|| json!([])).as_array_mut();
                groups.ok_or_else(|| format!("`hooks.{stage}` is not a list"))?.push(group);
            }
        }
        let (old, new) = (ours(&before), ours(events));
        if old.len() == new.len() && new.iter().all(|entry| old.contains(entry)) {
            return Ok(Vec::new());
        }
        let changes = difference(&summary(&before), &summary(events));
        Ok(if changes.is_empty() { vec!["~ hooks: their matchers and time-outs are set anew".into()] } else { changes })
    })
}

/// Puts `wanted` among Claude Code's deny rules in place of those that were `added` before. A rule that the user had
/// already stays theirs.
pub(super) fn set_denials(settings: &mut Object, added: &mut Vec<String>, wanted: &[String]) -> Parsed<Vec<String>> {
    if added.is_empty() && wanted.is_empty() {
        return Ok(Vec::new());
    }
    within(settings, "permissions", |permissions| {
        let rules = permissions.entry("deny").or_insert_with(|| json!([])).as_array_mut();
        let rules = rules.ok_or("`permissions.deny` is not a list")?;
        let lines = |rules: &[Value]| rules.iter().filter_map(|it| Some(format!("deny: {}", it.as_str()?))).collect();
        let before: Vec<_> = lines(rules);
        rules.retain(|rule| !added.iter().any(|ours| rule == ours));
        *added = wanted.iter().filter(|ours| !rules.iter().any(|rule| rule == *ours)).cloned().collect();
        rules.extend(added.iter().map(|rule| json!(rule)));
        let changes = difference(&before, &lines(rules));
        if rules.is_empty() {
            permissions.shift_remove("deny");
        }
        Ok(changes)
    })
}

pub(super) fn set_server(settings: &mut Object, setup: Option<&Setup>) -> Parsed<Vec<String>> {
    within(settings, "mcpServers", |servers| {
        let summary = |servers: &Object| {
            Vec::from_iter(servers.get(NAME).map(|server| format!("MCP server: {}", words(server).join(" "))))
        };
        let before = summary(servers);
        match setup {
            None => drop(servers.shift_remove(NAME)),
            // One that the user pointed at `/mcp` already does the job.
            Some(_) if servers.get(NAME).is_some_and(|server| server.get("url").is_some()) => {}
            Some(setup) => within(servers, NAME, |server| {
                let own =
                    [("type", json!("stdio")), ("command", json!(setup.program)), ("args", json!(setup.server_args()))];
                server.extend(own.map(|(key, value)| (key.into(), value)));
                Ok(())
            })?,
        }
        Ok(difference(&before, &summary(servers)))
    })
}
