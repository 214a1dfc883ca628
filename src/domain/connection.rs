//! How the bridge's connection to a platform is doing.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::time::{Time, between, spoken};

/// Longer than a poll or the gap between heartbeats.
const STALE_AFTER: Duration = Duration::from_secs(120);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Connection {
    /// The process has the platform's lease.
    pub leased: bool,
    pub last_heard: Option<Time>,
    pub problem: Option<String>,
    pub limitation: Option<String>,
    pub send_error: Option<String>,
    /// The same for each room, so that a team hears only of its own.
    pub room_errors: BTreeMap<String, String>,
    pub send_errors: u64,
}

impl Connection {
    /// Why it is not ready, if it isn't.
    pub fn problem_at(&self, now: Time) -> Option<String> {
        match self.last_heard.map(|heard| between(heard, now)) {
            _ if self.problem.is_some() => self.problem.clone(),
            None => Some("not connected yet".into()),
            Some(silence) => (silence > STALE_AFTER).then(|| format!("nothing heard for {}", spoken(silence))),
        }
    }
}
