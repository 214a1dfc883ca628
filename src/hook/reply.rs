//! What the hook says back, in the shape that its event takes.

use serde_json::{Value, json};

use super::{Event, Prompt, Stage};
use crate::consent::{Verdict, unanswered};

#[derive(Debug)]
pub enum HookOutput {
    Nothing,
    /// For standard output.
    Json(Value),
    /// For standard error. It changes nothing.
    Remark(String),
    /// For standard error, with exit status 2: the teammate reads it and goes on working.
    Feedback(String),
}

impl HookOutput {
    /// Words for the model, which it reads before its next step.
    pub(super) fn context(words: String, event: &Event) -> Self {
        Self::Json(
            json!({"hookSpecificOutput": {"hookEventName": event.stage.to_string(), "additionalContext": words}}),
        )
    }
    /// `granted` holds the rules that were allowed with it.
    pub(super) fn of(verdict: Verdict, granted: Option<Value>, event: &Event) -> Self {
        let (behavior, input, message) = match verdict {
            // Before a call, Codex takes only a denial.
            Verdict::Allow(_) if event.stage == Stage::PreToolUse && event.is_codex() => return Self::Nothing,
            Verdict::Allow(input) => ("allow", input, None),
            Verdict::Deny(message) => ("deny", None, Some(message)),
            Verdict::Undecided(why) if event.prompt() == Prompt::Absent => ("deny", None, Some(unanswered(&why))),
            Verdict::Undecided(why) => {
                return Self::Json(json!({"systemMessage": format!("crewline left this to the terminal. {why}")}));
            }
        };
        let (verb, reason) = match event.stage {
            Stage::PreToolUse => ("permissionDecision", "permissionDecisionReason"),
            _ => ("behavior", "message"),
        };
        // Codex refuses a reply that so much as has the key `updatedInput`.
        let fields = [
            (verb, Some(behavior.into())),
            (reason, message.map(Value::from)),
            ("updatedInput", input),
            ("updatedPermissions", granted.filter(|_| behavior == "allow")),
        ];
        let decision: Value = fields.into_iter().filter_map(|(key, value)| Some((key, value?))).collect();
        let mut output = if event.stage == Stage::PreToolUse { decision } else { json!({"decision": decision}) };
        output["hookEventName"] = event.stage.to_string().into();
        Self::Json(json!({"hookSpecificOutput": output}))
    }
}
