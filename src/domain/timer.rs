//! Deadlines are rows. Each of these is one, and setting one with the same key moves it.

use serde::{Deserialize, Serialize};

use super::ids::RequestId;
use super::names::TeamName;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Timer {
    Expire(RequestId),
    /// The next attempt to get a person's attention.
    Summon(RequestId, Summons),
    QuietEnds(TeamName),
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

impl Timer {
    pub fn key(&self) -> String {
        match self {
            Timer::Expire(id) => format!("expire/{id}"),
            Timer::Summon(id, _) => format!("summon/{id}"),
            Timer::QuietEnds(team) => format!("quiet/{}", team.key()),
            Timer::Prune => "prune".into(),
        }
    }

    /// The request whose outcome cancels it.
    pub fn request(&self) -> Option<&RequestId> {
        match self {
            Timer::Expire(id) | Timer::Summon(id, _) => Some(id),
            _ => None,
        }
    }
}
