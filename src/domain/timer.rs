//! Deadlines are rows. Each of these is one, and setting one with the same key moves it.

use serde::{Deserialize, Serialize};

use super::ids::{RequestId, TaskId};
use super::names::{AgentName, TeamName};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Timer {
    Expire(RequestId),
    /// The next attempt to get a person's attention.
    Summon(RequestId, Summons),
    Chase(RequestId, Lapse, Chase),
    /// An escalation goes a level up.
    Climb(RequestId),
    /// The watchdog's next look at an agent.
    Watch(TeamName, AgentName),
    Stall(TaskId),
    QuietEnds(TeamName),
    /// A check-in's next slot.
    Checkin(super::names::CheckinName, super::time::Time),
    Prune,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Summons {
    /// This step of the ladder, counted from 0.
    Step(usize),
    /// This repeat of an urgent escalation, counted from 1.
    Repeat(u32),
    /// This reminder, counted from 1.
    Reminder(u32),
}

/// What is wrong with a handoff.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Lapse {
    Unaccepted,
    Overdue,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Chase {
    Nudge,
    Escalate,
}

impl Timer {
    pub fn key(&self) -> String {
        match self {
            Timer::Expire(id) => format!("expire/{id}"),
            Timer::Summon(id, _) => format!("summon/{id}"),
            Timer::Chase(id, lapse, _) => format!("chase/{id}/{lapse}"),
            Timer::Climb(id) => format!("climb/{id}"),
            Timer::Watch(team, agent) => format!("watch/{}/{}", team.key(), agent.key()),
            Timer::Stall(id) => format!("stall/{id}"),
            Timer::QuietEnds(team) => format!("quiet/{}", team.key()),
            Timer::Checkin(name, _) => format!("checkin/{}", name.key()),
            Timer::Prune => "prune".into(),
        }
    }

    /// The request whose outcome cancels it.
    pub fn request(&self) -> Option<&RequestId> {
        match self {
            Timer::Expire(id) | Timer::Summon(id, _) | Timer::Chase(id, ..) | Timer::Climb(id) => Some(id),
            _ => None,
        }
    }
}
