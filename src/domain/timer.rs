//! Deadlines are rows. Each of these is one, and setting one with the same key moves it.

use serde::{Deserialize, Serialize};

use super::{AgentName, RequestId, TaskId, TeamName};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Timer {
    Expire(RequestId),
    /// The next attempt to get a person's attention.
    #[serde(rename = "summon")]
    Remind(RequestId, ReminderStage),
    #[serde(rename = "chase")]
    FollowUp(RequestId, Lateness, FollowUpStep),
    /// An escalation goes a level up.
    Climb(RequestId),
    /// The watchdog's next look at an agent.
    Watch(TeamName, AgentName),
    Stall(TaskId),
    TaskDue(TaskId),
    /// It is still not done, and has rung.
    TaskOverdue(TaskId),
    /// Something that holds launches back may have lapsed.
    Release,
    /// Someone else may come on call.
    Handover,
    /// By now an author that still waits would have collected its outcome.
    Collect(RequestId),
    QuietEnds(TeamName),
    /// The quiet time of someone who has their own is over.
    Wakes(TeamName, super::PersonName),
    Bundle(TeamName),
    /// The call with this id should have rung by now. The second part is missing only to look one up.
    Reroute(String, Option<Box<super::Fallback>>),
    /// The team's next gathered ring.
    Gathered(TeamName, Box<super::Gathered>),
    /// A turn's card is brought up to date.
    Progress(RequestId),
    /// Nobody at the desk has answered a session's last message.
    Unattended(TeamName, super::SessionId),
    /// A check-in's next slot.
    Checkin(super::names::CheckinName, super::time::Time),
    Prune,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReminderStage {
    /// This step of the ladder, counted from 0.
    Step(usize),
    /// This repeat of an urgent escalation, counted from 1.
    Repeat(u32),
    /// This reminder, counted from 1.
    Reminder(u32),
    /// An urgent escalation was acknowledged, and this step of the ladder would have been next.
    Unanswered(usize),
}

/// What is wrong with a handoff.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Lateness {
    Unaccepted,
    Overdue,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FollowUpStep {
    Nudge,
    Escalate,
}

impl Timer {
    pub fn key(&self) -> String {
        match self {
            Timer::Expire(id) => format!("expire/{id}"),
            Timer::Remind(id, _) => format!("summon/{id}"),
            Timer::FollowUp(id, lateness, _) => format!("chase/{id}/{lateness}"),
            Timer::Climb(id) => format!("climb/{id}"),
            Timer::Watch(team, agent) => format!("watch/{}/{}", team.key(), agent.key()),
            Timer::Stall(id) => format!("stall/{id}"),
            Timer::QuietEnds(team) => format!("quiet/{}", team.key()),
            Timer::Checkin(name, _) => format!("checkin/{}", name.key()),
            Timer::Collect(id) => format!("collect/{id}"),
            Timer::Prune => "prune".into(),
            Timer::Handover => "handover".into(),
            Timer::TaskDue(id) | Timer::TaskOverdue(id) => format!("due/{id}"),
            Timer::Release => "release".into(),
            Timer::Wakes(team, person) => format!("quiet/{}/{}", team.key(), person.key()),
            Timer::Bundle(team) => format!("bundle/{}", team.key()),
            Timer::Reroute(call, _) => format!("reroute/{call}"),
            Timer::Gathered(team, _) => format!("gathered/{}", team.key()),
            Timer::Progress(id) => format!("progress/{id}"),
            Timer::Unattended(team, session) => format!("unattended/{}/{session}", team.key()),
        }
    }

    /// The request whose outcome cancels it.
    pub fn request(&self) -> Option<&RequestId> {
        match self {
            Timer::Expire(id)
            | Timer::Remind(id, _)
            | Timer::FollowUp(id, ..)
            | Timer::Climb(id)
            | Timer::Progress(id)
            | Timer::Collect(id) => Some(id),
            _ => None,
        }
    }
}
