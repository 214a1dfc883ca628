//! How the bridge is doing.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::{PersonName, Platform, RequestId, TeamName, counted};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Readiness {
    pub ready: bool,
    /// What is wrong, and how to mend it.
    pub problems: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Status {
    pub version: String,
    pub now: DateTime<Utc>,
    pub ready: bool,
    pub platforms: Vec<PlatformStatus>,
    pub teams: Vec<TeamStatus>,
    pub pagers: Vec<PagerStatus>,
    /// Why the watcher is not hearing from this bridge.
    pub heartbeat_problem: Option<String>,
    /// Each chat that has refused messages, or has lost some.
    pub failing_chats: Vec<FailingChat>,
    /// The first 100 messages that could not be delivered. They are kept until they are retried.
    pub undelivered: Vec<Undelivered>,
    /// What has rung nobody on any route, from the latest 50 such calls of each team.
    pub unreached: Vec<Unreached>,
    pub next_deadline: Option<DateTime<Utc>>,
    /// Why nothing can be stored, though it can be read.
    pub database_problem: Option<String>,
    /// The background work that a bug has interrupted since the start. It was begun again.
    pub panics: Vec<String>,
    /// Why the last reload was refused.
    pub config_error: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct PlatformStatus {
    pub platform: Platform,
    pub connected: bool,
    /// The last successful poll or heartbeat.
    pub last_heard: Option<DateTime<Utc>>,
    pub problem: Option<String>,
    /// Something that is missing although the connection works.
    pub limitation: Option<String>,
    /// Why the latest send did not go through.
    pub send_error: Option<String>,
    pub pending: i64,
    pub failed: i64,
    pub oldest_pending: Option<DateTime<Utc>>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct PagerStatus {
    pub person: PersonName,
    /// Its key in the person's section.
    pub service: Platform,
    /// How many pages are yet to be sent or stopped, up to 100.
    pub pending: usize,
    /// Why it can't be used, or why the latest page failed.
    pub problem: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct TeamStatus {
    pub name: TeamName,
    pub waiting_for_people: usize,
    pub waiting_for_agents: usize,
    pub quiet_until: Option<DateTime<Utc>>,
    pub paused: Option<String>,
    /// A sentence for each budget or lockout that holds its launches back.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub held: Vec<String>,
    /// Absent when every callback has arrived.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub callbacks: Option<CallbackStatus>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct CallbackStatus {
    pub pending: i64,
    /// They are kept until they are retried.
    pub failed: i64,
    /// This and the rest are about the oldest that failed, or else the oldest that is pending.
    pub since: DateTime<Utc>,
    pub origin: String,
    pub error: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Undelivered {
    pub team: Option<TeamName>,
    pub platform: Platform,
    pub chat: String,
    pub request: Option<RequestId>,
    /// How it begins, or what kind of message it is. A card has `request` instead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub about: Option<String>,
    pub since: DateTime<Utc>,
    pub error: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Unreached {
    pub team: TeamName,
    /// Who sent it, and how it begins.
    pub about: String,
    pub request: Option<RequestId>,
    pub since: DateTime<Utc>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct FailingChat {
    pub team: TeamName,
    pub platform: Platform,
    pub chat: String,
    /// The messages that are kept until they are retried.
    pub failed: usize,
    /// The routine messages that were deleted since the last retry, because the chat was too far behind.
    pub dropped: usize,
    pub since: Option<DateTime<Utc>>,
    /// Why the latest failed.
    pub error: Option<String>,
    /// The config still has this chat for the team.
    pub is_listed: bool,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Retry {
    /// Delete the messages that failed, in place of sending them again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub drop: bool,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Retried {
    /// How many were queued again.
    pub count: usize,
    /// How many go on waiting, since their chat has left the config and no new one has taken its place.
    pub without_chat: usize,
    pub dropped: usize,
    /// How many calls that had reached nobody are tried again.
    pub unreached: usize,
}

impl std::fmt::Display for Retried {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let parts = [
            (self.count, "Queued {} again."),
            (
                self.without_chat,
                "Kept {} for a chat that has left the config. Add a chat to the team and retry, or drop them.",
            ),
            (self.dropped, "Dropped {}."),
            (self.unreached, "Ringing again for {} that had reached nobody."),
        ];
        let said = parts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, words)| words.replace("{}", &counted(*count, "message")));
        out.write_str(
            &said.reduce(|all, next| format!("{all} {next}")).unwrap_or_else(|| "No delivery has failed.".into()),
        )
    }
}
