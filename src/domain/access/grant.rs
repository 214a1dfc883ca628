//! A person's lasting yes to a tool call, with which the bridge settles later permissions.

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::conversations::tool_call::Purpose;
use crate::domain::{AgentName, Body, GrantId, PersonName, Request, RequestId, TeamName, counted, sha256};

/// No grant lasts longer, not even a session's.
pub const GRANTED_FOR: Duration = Duration::from_secs(30 * 24 * 3600);

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Grant {
    pub id: GrantId,
    pub team: TeamName,
    pub agent: AgentName,
    pub scope: String,
    pub tool: String,
    pub folder: Option<String>,
    /// The call, or the rule if it covers a session's edits.
    pub title: String,
    /// The permission on which it was given, which shows the whole call.
    pub request: RequestId,
    pub by: PersonName,
    pub expires_at: DateTime<Utc>,
    /// How many permissions it has settled.
    pub uses: usize,
    pub last_used_at: Option<DateTime<Utc>>,
    /// Of how the agent was started when it was given.
    pub launch_sha256: String,
}

impl Grant {
    /// Where it holds, who gave it, and how often it has been used.
    pub fn spoken(&self) -> String {
        let folder = self.folder.as_ref().map(|folder| format!(" · in {folder}")).unwrap_or_default();
        format!("{}{folder} · by {} · {}", self.scope, self.by, counted(self.uses, "use"))
    }

    pub fn revoked(&self) -> String {
        format!("Revoked. {} has to ask again.", self.agent)
    }
}

/// How long a yes may be made to last.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Term {
    Session,
    ThirtyDays,
}

/// What a permission keeps of its tool call. The input is in its body.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct AskedCall {
    pub tool: String,
    pub purpose: Purpose,
    pub folder: Option<String>,
    pub scope: Option<String>,
    /// The same for calls whose tool and input differ only in words that describe them.
    pub sha256: String,
    /// What the bridge offers to keep, beside the one call.
    pub term: Option<Term>,
    /// The turn, handoff or call that its author is working on.
    pub work: Option<RequestId>,
    /// Its author has stopped waiting, and is started again if it is allowed.
    pub outlives_launch: bool,
    /// Why the author's last call in this scope was denied, if that was said only afterwards.
    pub earlier_reason: Option<String>,
    /// Its `session_rule` allows nothing but this call.
    pub is_rule_exact: bool,
    /// Its folder, with `~` for its author's home.
    pub shown_folder: Option<String>,
}

/// The scope of what an agent does in one conversation, or in one launch's own session.
pub fn session_scope(work: &RequestId) -> String {
    format!("session {work}")
}

impl<B: Body> Request<B> {
    pub fn call(&self) -> Option<&AskedCall> {
        self.approval()?.call.as_deref()
    }

    fn key_for(&self, subject: &str) -> Option<String> {
        let AskedCall { scope, folder, .. } = self.call()?;
        Some(sha256(
            serde_json::json!((self.team.key(), self.from.key(), scope.as_ref()?, folder, subject)).to_string(),
        ))
    }

    /// The same whenever this agent asks for exactly this call, in this scope and folder.
    pub fn call_key(&self) -> Option<String> {
        self.key_for(&self.call()?.sha256)
    }

    /// The one rule that the bridge keeps for more than an exact call: a launched session's edits in its folder.
    pub fn kept_rule(&self) -> Option<&str> {
        self.session_rule().filter(|_| self.call().is_some_and(|it| it.purpose == Purpose::Edit && it.work.is_some()))
    }

    /// Names the grant that it offers, which is also the only one that may settle it.
    pub fn grant_key(&self) -> Option<String> {
        let call = self.call().filter(|call| call.term.is_some())?;
        self.key_for(self.kept_rule().unwrap_or(&call.sha256))
    }

    /// What its approver may allow beside the call or the plan itself.
    pub fn grant_offered(&self) -> Option<&str> {
        self.session_rule().or_else(|| self.call()?.term.map(|_| "This exact call"))
    }

    /// The session's rule, if a card must spell it out.
    pub fn wider_rule(&self) -> Option<&str> {
        self.session_rule().filter(|_| !self.call().is_some_and(|call| call.is_rule_exact))
    }

    /// How long that would last.
    pub fn grant_term(&self) -> &'static str {
        match self.call().and_then(|call| call.term) {
            Some(Term::ThirtyDays) => "for 30 days",
            Some(Term::Session) | None => "for this session",
        }
    }

    /// The words on the button that allows it.
    pub fn grant_label(&self) -> String {
        if self.kind.is_permission() {
            format!("Allow {}", self.grant_term())
        } else {
            "Approve and accept edits".into()
        }
    }

    /// Where its call would run, and for what. A session's scope says nothing that its thread doesn't.
    pub fn call_place(&self) -> Option<String> {
        let call = self.call()?;
        let scope = call.scope.iter().filter(|scope| **scope != session_scope(self.root()));
        let parts =
            call.shown_folder.iter().map(|folder| format!("in {folder}")).chain(scope.map(|it| format!("for {it}")));
        parts.reduce(|first, next| format!("{first}, {next}"))
    }
}
