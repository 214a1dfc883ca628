//! A task on a team's shared list, and what lists ask of tasks.

use chrono::{DateTime, Utc};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::Time;
use crate::domain::{AgentName, Refusal, RequestId, TaskId, TeamName, listed};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TaskState {
    #[default]
    Pending,
    InProgress,
    Completed,
    /// A person has decided that it won't be done.
    Dropped,
}

impl TaskState {
    pub fn is_finished(self) -> bool {
        matches!(self, Self::Completed | Self::Dropped)
    }
}

/// What a person does to a task.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "snake_case")]
pub enum TaskMove {
    Done,
    Take,
    Drop,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Task {
    pub id: TaskId,
    pub team: TeamName,
    pub from: AgentName,
    pub title: String,
    pub body: String,
    pub state: TaskState,
    /// The agent or person that it is assigned to, or that claimed it.
    pub owner: Option<AgentName>,
    pub depends_on: Vec<TaskId>,
    /// What its owner said on completing it.
    pub result: Option<String>,
    /// Why it last failed or was reopened.
    pub setback: Option<String>,
    pub failures: u32,
    pub reopens: u32,
    pub created_at: DateTime<Utc>,
    pub updated_at: DateTime<Utc>,
    /// The request whose launch added it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub launch: Option<RequestId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub due: Option<DateTime<Utc>>,
}

/// A task without its texts, which is what lists read.
#[derive(Debug, Deserialize)]
pub struct TaskSummary {
    pub id: TaskId,
    pub from: AgentName,
    pub title: String,
    pub state: TaskState,
    pub owner: Option<AgentName>,
    pub due: Option<Time>,
    pub created_at: Time,
    setback: Option<IgnoredAny>,
    #[serde(skip)]
    pub is_blocked: bool,
}

impl TaskSummary {
    pub fn icon(&self) -> &'static str {
        match self.state {
            TaskState::Completed => "✅",
            TaskState::Dropped => "🗑",
            TaskState::InProgress => "🔧",
            TaskState::Pending if self.is_blocked => "🔒",
            TaskState::Pending if self.setback.is_some() => "🔁",
            TaskState::Pending => "▫️",
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub enum TaskOrder {
    #[default]
    Oldest,
    /// The soonest first, and last those with no due time.
    Due,
    /// The only order of finished tasks. All others are of unfinished ones.
    LatestFinished,
}

/// Which of a team's tasks a list is about. Each field that is set narrows it.
#[derive(Clone, Debug, Default)]
pub struct TaskSelection {
    pub team: TeamName,
    pub state: Option<TaskState>,
    /// `Some(None)` asks for those that are nobody's.
    pub owner: Option<Option<AgentName>>,
    pub not_from: Option<AgentName>,
    pub only_unblocked: bool,
    /// In any letter case and spacing.
    pub title: Option<String>,
    pub due_by: Option<Time>,
    pub order: TaskOrder,
    /// Where an earlier page has ended: at a position in the order `Oldest`, and after so many in the others.
    pub after: u32,
}

impl TaskSelection {
    /// All that are unfinished, oldest first.
    pub fn of(team: &TeamName) -> Self {
        Self { team: team.clone(), ..Self::default() }
    }

    pub fn owned_by(self, owner: Option<AgentName>) -> Self {
        Self { owner: Some(owner), ..self }
    }

    pub fn in_state(self, state: TaskState) -> Self {
        Self { state: Some(state), ..self }
    }

    /// Those that could be claimed now.
    pub fn ready(self) -> Self {
        Self { only_unblocked: true, ..self.in_state(TaskState::Pending) }
    }

    pub fn in_order(self, order: TaskOrder) -> Self {
        Self { order, ..self }
    }
}

impl Task {
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        [Some(&self.body), self.result.as_ref(), self.setback.as_ref()].into_iter().flatten().map(String::as_str)
    }

    pub fn require_claimable(&self, agent: &AgentName, blockers: &[TaskId]) -> Result<(), Refusal> {
        let instead = "Take the next free one with `crewline task claim --next`.";
        let conflict = |what: String| Err(Refusal::Conflict(format!("Task {} {what}. {instead}", self.id)));
        match (self.state, &self.owner) {
            (state @ (TaskState::Completed | TaskState::Dropped), _) => conflict(format!("is {state}")),
            (TaskState::InProgress, owner) => conflict(format!("is already claimed by {}", listed(owner))),
            (TaskState::Pending, Some(owner)) if owner != agent => conflict(format!("is assigned to {owner}")),
            (TaskState::Pending, _) if blockers.is_empty() => Ok(()),
            (TaskState::Pending, _) => conflict(format!("is blocked by {}", listed(blockers))),
        }
    }

    /// Only the agent at work on it can say how it went.
    pub fn require_held_by(&self, agent: &AgentName) -> Result<(), Refusal> {
        match (&self.owner, self.state) {
            (Some(owner), _) if owner != agent => {
                Err(Refusal::Forbidden(format!("Task {} is {owner}'s. Leave it to them.", self.id)))
            }
            (_, TaskState::InProgress) => Ok(()),
            (_, TaskState::Pending) => Err(Refusal::Conflict(format!("Task {} is pending. Claim it first.", self.id))),
            (_, state) => Err(Refusal::Conflict(format!("Task {} is {state}.", self.id))),
        }
    }
}
