//! Check-ins and their runs.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Delivery;
use crate::domain::{AgentName, CheckinName, Part, RunId, RunState, TeamName};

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
    /// The launches that quiet hours and recovery mode saved, over all stored runs.
    pub saved_launches: i64,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct RunView {
    pub id: RunId,
    pub checkin: CheckinName,
    pub team: TeamName,
    pub state: RunState,
    /// `schedule`, `api`, or the person who asked in chat.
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
