//! How the bridge is doing.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::ids::RequestId;
use crate::domain::names::TeamName;
use crate::domain::place::Platform;
use crate::domain::time::Time;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Readiness {
    pub ready: bool,
    /// What is wrong, and how to mend it.
    pub problems: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Status {
    pub version: String,
    pub now: Time,
    pub ready: bool,
    pub platforms: Vec<PlatformStatus>,
    pub teams: Vec<TeamStatus>,
    /// Messages that could not be delivered, and are kept until they are retried.
    pub undelivered: Vec<Undelivered>,
    pub next_deadline: Option<Time>,
    /// Why the last reload was refused.
    pub config_error: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct PlatformStatus {
    pub platform: Platform,
    pub connected: bool,
    /// The last successful poll or heartbeat.
    pub last_heard: Option<Time>,
    pub problem: Option<String>,
    /// Something that is missing although the connection works.
    pub limitation: Option<String>,
    /// Why the latest send did not go through.
    pub send_error: Option<String>,
    pub pending: i64,
    pub failed: i64,
    pub oldest_pending: Option<Time>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct TeamStatus {
    pub name: TeamName,
    pub waiting_for_people: usize,
    pub waiting_for_agents: usize,
    pub quiet_until: Option<Time>,
    pub paused: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Undelivered {
    pub team: Option<TeamName>,
    pub platform: Platform,
    pub chat: String,
    pub request: Option<RequestId>,
    pub since: Time,
    pub error: String,
}
