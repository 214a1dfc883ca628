//! A task on a team's shared list, and the rules of the graph that tasks form.

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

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

/// A team's tasks that are not finished, oldest first. A dependency that is not among them is done.
pub struct Unfinished(pub Vec<Task>);

impl Unfinished {
    fn get(&self, id: &TaskId) -> Option<&Task> {
        self.0.iter().find(|task| task.id == *id)
    }

    pub fn blockers(&self, task: &Task) -> Vec<TaskId> {
        task.depends_on.iter().filter(|id| !task.state.is_finished() && self.get(id).is_some()).cloned().collect()
    }

    /// The oldest that is assigned to the agent, else the oldest that is nobody's.
    pub fn next_for(&self, agent: &AgentName) -> Option<&Task> {
        let free = self.0.iter().filter(|task| self.may_claim(task, agent).is_ok());
        free.min_by_key(|task| task.owner.is_none())
    }

    pub fn may_claim(&self, task: &Task, agent: &AgentName) -> Result<(), Refusal> {
        let Task { id, .. } = task;
        let instead = "Take the next free one with `crewline task claim --next`.";
        let conflict = |what: String| Err(Refusal::Conflict(format!("Task {id} {what}. {instead}")));
        match (task.state, &task.owner) {
            (state @ (TaskState::Completed | TaskState::Dropped), _) => conflict(format!("is {state}")),
            (TaskState::InProgress, owner) => conflict(format!("is already claimed by {}", listed(owner))),
            (TaskState::Pending, Some(owner)) if owner != agent => conflict(format!("is assigned to {owner}")),
            (TaskState::Pending, _) => match self.blockers(task).as_slice() {
                [] => Ok(()),
                blockers => conflict(format!("is blocked by {}", listed(blockers))),
            },
        }
    }
}

/// Whether `task` is `other`, or waits for it through any chain.
pub fn leads_to(tasks: &[Task], task: &TaskId, other: &TaskId) -> bool {
    let mut unvisited: HashMap<_, _> = tasks.iter().map(|task| (&task.id, &task.depends_on)).collect();
    let mut ahead = vec![task];
    while let Some(id) = ahead.pop() {
        if id == other {
            return true;
        }
        ahead.extend(unvisited.remove(id).into_iter().flatten());
    }
    false
}

impl Task {
    /// The agent holds it or added it.
    pub fn is_of(&self, agent: &AgentName) -> bool {
        self.from == *agent || self.owner.as_ref() == Some(agent)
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn task(number: usize) -> Task {
        Task { id: number.to_string().parse().unwrap(), ..Task::default() }
    }

    proptest! {
        #![proptest_config(crate::domain::seeded())]

        #[test]
        fn a_graph_that_refuses_cycles_can_always_be_finished_in_order(edges in prop::collection::vec((0..8usize, 0..8usize), 0..40)) {
            let mut tasks = Unfinished((0..8).map(task).collect());
            for (later, earlier) in edges {
                let earlier = task(earlier).id;
                if !leads_to(&tasks.0, &earlier, &task(later).id) {
                    tasks.0[later].depends_on.push(earlier);
                }
            }
            let mut done = Vec::new();
            while let Some(next) = tasks.next_for(&AgentName::bridge()).cloned() {
                prop_assert!(next.depends_on.iter().all(|id| done.contains(id)));
                tasks.0.retain(|task| task.id != next.id);
                done.push(next.id);
            }
            prop_assert_eq!(done.len(), 8);
        }
    }
}
