//! Check-ins and their runs.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Delivery;
use crate::domain::{AgentName, CheckinName, DailyBudget, Part, RunId, RunState, TeamName, Usage};

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NewRun {
    /// Run in spite of quiet hours and recovery mode.
    pub force: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct CheckinView {
    pub name: CheckinName,
    pub team: TeamName,
    /// Without one it runs only on demand.
    pub schedule: Option<String>,
    pub timezone: String,
    pub next_runs: Vec<DateTime<Utc>>,
    pub last_run: Option<RunView>,
    /// Runs in a row with neither news nor a new failure.
    pub all_clear_runs: u32,
    /// The launches that prechecks, quiet hours and recovery mode saved, over all stored runs.
    pub saved_launches: i64,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct RunView {
    pub id: RunId,
    pub checkin: CheckinName,
    pub team: TeamName,
    pub state: RunState,
    /// `schedule`, `api`, the person who asked in chat, or `release` for agents that had been held back.
    pub started_by: String,
    pub slot: Option<DateTime<Utc>>,
    /// It caught up on a slot that the bridge was down for.
    pub late: bool,
    pub force: bool,
    pub created_at: DateTime<Utc>,
    pub ended_at: Option<DateTime<Utc>>,
    /// The urgent flags and requests that let it past a guard.
    pub lifted_by: Vec<String>,
    pub agents: Vec<Part>,
    /// Files that could not be read.
    pub problems: Vec<String>,
    pub warnings: Vec<String>,
    pub saved_launches: usize,
    /// The agents that were left out, since people have muted them.
    pub muted: Vec<AgentName>,
    /// The sum of the costs that are known.
    pub cost_usd: Option<f64>,
    /// Why there is no digest, once that is so.
    pub reason: Option<String>,
    /// The whole digest, as plain text.
    pub digest: Option<String>,
    /// The digest waits for quiet hours to end.
    pub held: bool,
    /// How far the digest has got in each chat.
    pub delivery: Vec<Delivery>,
}

/// What a run would do now.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct LineupView {
    pub agents: Vec<Runner>,
    pub left_out: Vec<LeftOut>,
    pub problems: Vec<String>,
    /// Why nobody would be launched, if a guard stands.
    pub reason: Option<String>,
    pub lifted_by: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Runner {
    pub name: AgentName,
    /// The program or endpoint that is started, or `inbox`.
    pub via: String,
    pub description: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct LeftOut {
    pub name: String,
    pub reason: String,
}

/// What a team's launches have cost. Days and months are those of its zone.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct UsageView {
    pub day: NaiveDate,
    pub today: Period,
    pub month: Period,
    /// The days of this month that had any.
    pub days: BTreeMap<NaiveDate, Usage>,
    /// Today's, with any raise.
    pub budget: Option<DailyBudget>,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Period {
    pub total: Usage,
    pub agents: BTreeMap<AgentName, Usage>,
    pub checkins: BTreeMap<CheckinName, Usage>,
}

impl UsageView {
    /// The agents and the check-ins, each with today's and the month's, and the costliest first.
    pub fn rows(&self) -> [Vec<(&str, Usage, Usage)>; 2] {
        fn rows<'a, Name: Ord + AsRef<str>>(
            today: &BTreeMap<Name, Usage>,
            month: &'a BTreeMap<Name, Usage>,
        ) -> Vec<(&'a str, Usage, Usage)> {
            let row = |(name, month): (&'a Name, &Usage)| {
                (name.as_ref(), today.get(name).copied().unwrap_or_default(), *month)
            };
            let mut rows: Vec<_> = month.iter().map(row).collect();
            rows.sort_by_key(|(.., month)| Reverse((month.cost_usd.map(f64::to_bits), month.launches)));
            rows
        }
        [rows(&self.today.agents, &self.month.agents), rows(&self.today.checkins, &self.month.checkins)]
    }
}
