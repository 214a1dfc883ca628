//! Claude Code. `allow` takes its permission rules, such as `Edit` or `Bash(git log *)`.

use std::collections::BTreeSet;
use std::io;

use serde_json::Value;

use super::{Invocation, Reading, RuntimeJob, claude_settings, json_values, reported, text_of, unprepared};
use crate::domain::LockoutCause;
use crate::runner::failure::{lockout_by_status, opening};
use crate::runner::{Answer, Failure, Job, fill};

const EDITING: [&str; 3] = ["Edit", "Write", "NotebookEdit"];

/// For one run that asks nobody, as an agent's decision on a plan is.
pub(super) fn invocation(task: &RuntimeJob) -> io::Result<Invocation> {
    let mut invocation = task.as_agent(&[".claude/agents"]).with(["-p", "--output-format", "json"]);
    if !task.sets(&["--permission-mode"]) {
        invocation = invocation.with(["--permission-mode", "dontAsk"]);
    }
    claude_settings::add(invocation, task, edits_to_ask(task))
}

/// The settings that people keep for working at the desk often allow edits, which a run that nobody watches must not make.
fn edits_to_ask(task: &RuntimeJob) -> &'static [&'static str] {
    let is_watched = task.job.turn.as_ref().is_some_and(|turn| turn.scope.is_none());
    let is_allowed = task.allow.iter().any(|rule| EDITING.iter().any(|tool| rule.starts_with(tool)));
    if is_watched || is_allowed || task.sets(&["--permission-mode"]) { &[] } else { &EDITING }
}

/// The arguments and the first prompt of a session that takes many turns, and sends its permission prompts to us.
pub(in crate::runner) fn conversing(
    job: &Job,
    args: &[String],
    allow: &[String],
    resumed: Option<&str>,
) -> Result<Invocation, Failure> {
    let task = &RuntimeJob { job, args: &fill(args, &[("agent", job.identity())]), allow };
    let asking = ["--permission-mode", "default"].into_iter().filter(|_| !task.sets(&["--permission-mode"]));
    let invocation = task
        .as_agent(&[".claude/agents"])
        .with(["-p", "--verbose"])
        .with(["--input-format", "stream-json"])
        .with(["--output-format", "stream-json", "--replay-user-messages"])
        .with(asking)
        .with(["--permission-prompt-tool", "stdio"])
        // Without these it puts its questions and plans in its answer, which the person can reply to.
        .with(["--disallowedTools", "AskUserQuestion", "EnterPlanMode", "ExitPlanMode"])
        .with(resumed.map(|id| format!("--resume={id}")));
    claude_settings::add(invocation, task, edits_to_ask(task)).map_err(|error| unprepared(job, &error))
}

pub(super) fn read(stdout: &str) -> Reading {
    // With `verbose` set, the result is the last of a list of messages.
    let messages = json_values(stdout).flat_map(|value| match value {
        Value::Array(messages) => messages,
        message => vec![message],
    });
    read_result(&messages.filter(|message| message["type"] == "result").last()?)
}

pub fn read_result(result: &Value) -> Option<Result<Answer, Failure>> {
    let text = text_of(&result["result"]);
    // An API error has the subtype `success`.
    if result["is_error"] == true || result["subtype"] != "success" {
        let reasons = [text, text_of(&result["errors"]), text_of(&result["subtype"])];
        let failure = reported(reasons.iter().find(|reason| !reason.is_empty())?);
        let cause = match result["api_error"].as_str() {
            Some("usage_limit_reached") => Some(LockoutCause::UsageLimit),
            Some("no_credential") => Some(LockoutCause::SignIn),
            _ => result["api_error_status"].as_u64().and_then(lockout_by_status),
        };
        let locked_out = cause.map(|cause| Failure::LockedOut { cause, resets_at: None, said: failure.to_string() });
        return Some(Err(locked_out.unwrap_or(failure)));
    }
    if result["stop_reason"] == "tool_deferred" {
        return Some(Err(reported("a hook deferred one of its tool calls")));
    }
    let denials = result["permission_denials"].as_array().into_iter().flatten();
    let denied: BTreeSet<_> = denials.filter_map(|denial| denial["tool_name"].as_str()).map(opening).collect();
    let text = result.get("structured_output").filter(|json| !json.is_null()).map_or(text, Value::to_string);
    Some(Ok(Answer { text, denied: denied.into_iter().collect(), ..Answer::default() }))
}
