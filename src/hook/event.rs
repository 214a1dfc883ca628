//! One hook event, as Claude Code and Codex write it. Fields and events that aren't known here are ignored.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

use super::pane::{self, Pane};
use crate::domain::conversations::evidence::CallEnd;
use crate::domain::conversations::tool_call::{Origin, ToolCall};
use crate::environment::variable;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, strum::Display)]
pub enum Stage {
    PreToolUse,
    PermissionRequest,
    /// Claude Code's auto mode has refused a call.
    PermissionDenied,
    PostToolUse,
    PostToolUseFailure,
    PostToolBatch,
    UserPromptSubmit,
    Stop,
    StopFailure,
    SubagentStop,
    TaskCreated,
    TaskCompleted,
    TeammateIdle,
    SessionStart,
    SessionEnd,
    Notification,
    /// Codex's turn was cut short at the desk.
    Interrupt,
    /// The same from crewline's mod, since Claude Code has no hook for that.
    TurnInterrupted,
    /// From the mod too, once it has stopped a turn.
    TurnStopped,
    #[serde(other)]
    Other,
}

/// Whether a person could answer in the terminal if the hook decides nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Prompt {
    /// It is up while the hook waits.
    Showing,
    /// It comes up once the hook has ended.
    Next,
    Absent,
}

#[derive(Debug, Deserialize)]
pub struct Event {
    #[serde(rename = "hook_event_name")]
    pub(super) stage: Stage,
    #[serde(default)]
    pub(super) session_id: String,
    #[serde(default)]
    pub(super) cwd: PathBuf,
    #[serde(default)]
    pub(super) tool_name: String,
    #[serde(default)]
    pub(super) tool_input: Value,
    #[serde(default)]
    pub(super) tool_response: Value,
    pub(super) tool_use_id: Option<String>,
    #[serde(default)]
    pub(super) permission_suggestions: Value,
    #[serde(default)]
    pub(super) prompt: Value,
    pub(super) permission_mode: Option<String>,
    pub(super) agent_id: Option<String>,
    agent_type: Option<String>,
    teammate_name: Option<String>,
    team_name: Option<String>,
    /// Only Codex sends it, and only during a turn.
    turn_id: Option<String>,
    pub(super) transcript_path: Option<PathBuf>,
    pub(super) task_id: Option<String>,
    pub(super) task_subject: Option<String>,
    pub(super) task_description: Option<String>,
    pub(super) last_assistant_message: Option<String>,
    pub(super) notification_type: Option<String>,
    reason: Option<String>,
    error: Option<String>,
    duration_ms: Option<u64>,
    #[serde(default)]
    background_tasks: Vec<Value>,
    #[serde(default)]
    pub(super) message: Value,
}

impl Event {
    pub fn parse(text: &str) -> serde_json::Result<Self> {
        let mut event: Self = crate::json::parse_exact(text.trim_start_matches('\u{feff}'), &["tool_input"])?;
        if let Some(Pane { teammate, team, session }) = pane::find() {
            event.agent_id.get_or_insert_with(|| format!("{teammate}@{team}"));
            (event.teammate_name, event.team_name, event.session_id) = (Some(teammate), Some(team), session);
        }
        Ok(event)
    }

    pub(super) fn is_codex(&self) -> bool {
        let transcript = self.transcript_path.as_deref().and_then(|path| path.file_name()?.to_str());
        self.turn_id.is_some() || transcript.is_some_and(|name| name.starts_with("rollout-"))
    }

    pub(super) fn project(&self) -> PathBuf {
        variable("CLAUDE_PROJECT_DIR").map_or_else(|| self.cwd.clone(), PathBuf::from)
    }

    pub(super) fn call(&self) -> ToolCall {
        let refusal = (self.stage == Stage::PermissionDenied).then(|| self.reason.clone().unwrap_or_default());
        ToolCall { refusal, ..ToolCall::named(&self.tool_name, &self.tool_input) }
    }

    /// For the event that follows a call. Claude Code has another event for a failure, and Codex states the status.
    pub(super) fn call_end(&self) -> CallEnd {
        let printed = self.error.as_deref().or(self.tool_response.as_str()).unwrap_or_default();
        let (ok, has_exited) = (self.stage == Stage::PostToolUse, self.tool_response["backgroundTaskId"].is_null());
        let status = (ok && has_exited && self.tool_response["stdout"].is_string()).then_some(0);
        CallEnd { took_ms: self.duration_ms.filter(|_| has_exited), ..CallEnd::read(ok, status, printed) }
    }

    /// What still runs although its turn has stopped.
    pub(super) fn background(&self) -> Option<String> {
        let running =
            self.background_tasks.iter().filter(|task| task["status"] == "running" && task["type"] != "teammate");
        running
            .map(|task| task["description"].as_str().unwrap_or("a task").to_owned())
            .reduce(|all, one| all + ", " + &one)
    }

    /// Names its agent among those of all sessions.
    pub(super) fn reader(&self) -> String {
        format!("{}/{}", self.session_id, self.teammate().or(self.agent_id.as_deref()).unwrap_or_default())
    }

    /// It comes from a teammate or a subagent.
    pub(super) fn is_delegate(&self) -> bool {
        self.agent_id.is_some()
    }

    /// A subagent has a type too, but only a teammate has it in its id.
    pub(super) fn teammate(&self) -> Option<&str> {
        let in_id = |name: &&str| self.agent_id.as_ref().is_some_and(|id| id.contains(name));
        self.teammate_name.as_deref().or(self.agent_type.as_deref().filter(in_id))
    }

    /// Claude Code's own name for the team of this session.
    pub(super) fn team(&self) -> String {
        self.team_name.clone().unwrap_or_else(|| format!("session-{}", self.short_session()))
    }

    fn short_session(&self) -> String {
        self.session_id.chars().take(8).collect()
    }

    pub(super) fn origin(&self) -> Origin {
        Origin {
            project: self.project().file_name().map(|name| name.to_string_lossy().into()),
            folder: Some(self.cwd.display().to_string()).filter(|folder| !folder.is_empty()),
            session: Some(self.short_session()),
            teammate: self.teammate().map(str::to_owned),
        }
    }

    pub(super) fn prompt(&self) -> Prompt {
        match self.stage {
            // Left undecided, the call may run with no question to anyone, and a teammate's plan is approved by its lead.
            Stage::PreToolUse | Stage::PermissionDenied => Prompt::Absent,
            _ if self.is_codex() => Prompt::Next,
            // The event of `claude -p` is the same as any other.
            _ if variable("CLAUDE_CODE_ENTRYPOINT").as_deref() == Some("sdk-cli") => Prompt::Absent,
            _ if self.is_delegate() => Prompt::Next,
            _ => Prompt::Showing,
        }
    }
}
