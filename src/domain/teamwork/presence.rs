//! What the bridge remembers about agents and teams, beyond the config.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::domain::{AgentName, CheckinName, PersonName, Time, earlier};

const HOUR: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Presence {
    pub name: AgentName,
    pub last_seen: Option<Time>,
    /// It waits on its inbox, and is expected to until then.
    pub listening_until: Option<Time>,
    /// Set while a check-in's glob finds this agent's file.
    pub discovered: Option<Discovered>,
    /// It agreed to shut down, and gets no new work until it submits something or waits on its inbox.
    pub shut_down: bool,
    /// When another agent last wrote to it.
    pub messaged_at: Option<Time>,
    /// The watchdog's requests for its status since it was last heard from.
    pub unanswered_tries: u32,
    pub last_launch_failed: bool,
    pub urgent: Budget,
    pub broadcasts: Budget,
}

impl Presence {
    pub fn is_listening(&self, now: Time) -> bool {
        self.listening_until.is_some_and(|end| end > now)
    }

    pub fn new(name: AgentName) -> Self {
        Self { name, ..Self::default() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Discovered {
    pub checkin: CheckinName,
    pub file: PathBuf,
}

/// Uses within the last hour.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Budget {
    uses: Vec<Time>,
    told_at: Option<Time>,
    /// Within the limit or past it.
    tried_at: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spending {
    Allowed,
    /// `first` is set once an hour at most.
    Over {
        first: bool,
    },
}

impl Budget {
    pub fn last_used(&self) -> Option<Time> {
        self.uses.last().copied()
    }

    pub fn last_tried(&self) -> Option<Time> {
        self.tried_at
    }

    pub fn spend(&mut self, per_hour: usize, now: Time) -> Spending {
        self.tried_at = Some(now);
        let hour_ago = earlier(now, HOUR);
        self.uses.retain(|used| *used > hour_ago);
        if self.uses.len() < per_hour {
            self.uses.push(now);
            return Spending::Allowed;
        }
        let first = self.told_at.is_none_or(|told| told <= hour_ago);
        if first {
            self.told_at = Some(now);
        }
        Spending::Over { first }
    }
}

/// What people have set for a team from chat.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TeamMode {
    pub quiet_until: Option<Time>,
    pub paused: Option<Pause>,
    /// Each with the end of its mute.
    pub muted: Vec<(Muted, Time)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, derive_more::Display)]
#[serde(rename_all = "snake_case")]
pub enum Muted {
    Agent(AgentName),
    Checkin(CheckinName),
}

impl TeamMode {
    pub fn is_muted(&self, which: &Muted, now: Time) -> bool {
        self.muted.iter().any(|(muted, end)| muted == which && *end > now)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, derive_more::Display)]
#[display("{by} paused the team{}", reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default())]
pub struct Pause {
    pub by: PersonName,
    pub reason: Option<String>,
}
