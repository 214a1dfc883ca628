//! What runs a person's turn, and a session at a desk, tell the bridge and are told by it.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::Priority;
use crate::domain::conversations::evidence::Evidence;
use crate::domain::conversations::turn_prompt::quoted;
use crate::domain::{
    AgentName, KindName, PersonName, RequestId, SessionEvent, SessionState, Span, State, TurnPrompt, listed,
};
use crate::runner::{Decision, Permission, Progress, Undecided};

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TurnProgress {
    pub from: AgentName,
    /// What the agent is on.
    pub activity: Option<String>,
    /// The program's own name for its session. A new one starts with no grants.
    pub session: Option<String>,
    /// The turn fails unless this is reported again within so long.
    pub alive_for: Option<Span>,
    /// What the turn has done. It comes by itself, and may come after the turn has ended.
    pub evidence: Option<Evidence>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SessionReport {
    pub from: AgentName,
    pub event: SessionEvent,
    /// By the desk's clock.
    pub at: DateTime<Utc>,
    pub folder: String,
    /// The approver who may steer it, in a team that has several.
    pub person: Option<PersonName>,
    /// The prompt, the tool call or the last message.
    pub text: Option<String>,
    /// For `finished`, `failed` and `waiting`: post `text` unless a prompt follows within this long.
    pub idle_after: Option<Span>,
    /// For `took`.
    pub turn: Option<RequestId>,
    /// What its program calls the session, and can resume it by.
    pub own_id: Option<String>,
    /// For `waiting`: what runs in the background.
    pub background: Option<String>,
    /// What its turn has done.
    pub evidence: Option<Evidence>,
}

impl SessionReport {
    pub fn new(from: AgentName, event: SessionEvent, folder: String, person: Option<PersonName>) -> Self {
        let at = Utc::now();
        Self {
            from,
            event,
            at,
            folder,
            person,
            text: None,
            idle_after: None,
            turn: None,
            own_id: None,
            background: None,
            evidence: None,
        }
    }
}

super::submissions::from_agent!(TurnProgress, SessionReport);

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SessionView {
    pub name: AgentName,
    pub agent: AgentName,
    pub folder: String,
    pub state: SessionState,
    /// The first line of its latest prompt.
    pub task: Option<String>,
    pub activity: Option<String>,
    /// Its listener is connected.
    pub listening: bool,
    /// Who may steer it while that is so.
    pub steerer: Option<PersonName>,
    pub thread: Option<RequestId>,
    pub seen_at: DateTime<Utc>,
}

impl SessionView {
    /// What it is on, in one line.
    pub fn doing(&self) -> String {
        [&self.task, &self.activity].into_iter().flatten().cloned().collect::<Vec<_>>().join(" · ")
    }
}

/// What a session's listener is to do.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Instructions {
    /// Stop the session's turn when this goes up.
    pub stops: u64,
    /// It was stopped and is still at work. A listener that has just started has missed that stop.
    #[serde(default)]
    pub is_stopping: bool,
    /// Report `took`, and then give it to the session.
    pub turn: Option<TurnPrompt>,
    pub has_ended: bool,
}

impl TurnProgress {
    pub fn of(agent: &AgentName, progress: Progress) -> Self {
        let Progress { activity, session, evidence } = progress;
        Self { from: agent.clone(), activity, session, evidence, alive_for: None }
    }
}

impl super::NewPlan {
    /// The card for a permission that an agent asks for while it works on `work`.
    pub fn asking(agent: &AgentName, permission: &Permission, work: &RequestId, patience: Span) -> Self {
        let Permission { call, origin, options, rule, .. } = permission;
        let (from, options, session_rule) = (agent.clone(), options.clone(), rule.clone());
        let (expires_in, work) = (Some(patience), Some(work.clone()));
        Self { from, options, session_rule, expires_in, work, ..Self::default() }.about(call, origin)
    }
}

impl super::NewNotice {
    /// For the thread of the `work` that the agent is on.
    pub fn about(agent: &AgentName, text: String, priority: Priority, work: &RequestId) -> Self {
        Self { from: agent.clone(), text, priority: Some(priority), thread: Some(work.clone()), ..Self::default() }
    }
}

impl super::RequestView {
    /// All that people said about it, each part after a blank line.
    pub fn words(&self) -> String {
        self.words_by(|_| true)
    }

    fn words_by(&self, is_wanted: impl Fn(&String) -> bool) -> String {
        let comments = self.comments.iter().filter(|comment| is_wanted(&comment.by));
        // The agent hears of a permission's option through its own protocol.
        let is_chosen =
            self.kind == KindName::Permission && self.outcome.as_ref().is_some_and(|it| it.option.is_some());
        let parts = (!is_chosen).then(|| self.answer()).into_iter().chain(comments.map(ToString::to_string));
        parts.filter(|part| !part.is_empty()).map(|part| format!("\n\n{part}")).collect()
    }

    /// There is one only if a person decided, now or by a grant.
    pub fn decision(&self) -> Result<Decision, Undecided> {
        let outcome = self.outcome.as_ref().filter(|outcome| outcome.is_a_persons()).ok_or(Undecided::Ended)?;
        // The note becomes a prompt, which an onlooker's comment must not.
        let (is_allowed, words) = (self.state == State::Approved, self.words_by(|by| outcome.by.contains(by)));
        let (who, verb) = (listed(&outcome.by), if is_allowed { "allowed" } else { "denied" });
        let said = (!words.is_empty())
            .then(|| format!("{who} {verb} {:?}. What was said with that:\n{}", self.title, quoted(words.trim())));
        let note =
            self.earlier_reason().map(String::from).into_iter().chain(said).reduce(|all, more| all + "\n\n" + &more);
        Ok(Decision { request: self.id.clone(), is_allowed, option: outcome.option.clone(), note })
    }
}
