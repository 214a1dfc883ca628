//! What this process knows about its connections.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use crate::domain::place::Platform;
use crate::domain::time::{Time, between, spoken};

/// Longer than a poll or the gap between heartbeats.
const STALE_AFTER: Duration = Duration::from_secs(120);

#[derive(Clone, Debug, Default)]
pub struct Connection {
    pub last_heard: Option<Time>,
    pub problem: Option<String>,
    pub limitation: Option<String>,
    pub send_error: Option<String>,
    pub send_errors: u64,
}

impl Connection {
    /// Why it is not ready, if it isn't.
    pub fn trouble(&self, now: Time) -> Option<String> {
        match self.last_heard.map(|heard| between(heard, now)) {
            _ if self.problem.is_some() => self.problem.clone(),
            None => Some("not connected yet".into()),
            Some(silence) => (silence > STALE_AFTER).then(|| format!("nothing heard for {}", spoken(silence))),
        }
    }
}

#[derive(Default)]
pub struct Health {
    connections: Mutex<BTreeMap<Platform, Connection>>,
    config_error: Mutex<Option<String>>,
}

impl Health {
    /// The platforms whose connection this process holds.
    pub fn connections(&self) -> BTreeMap<Platform, Connection> {
        self.connections.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn update<T>(&self, platform: Platform, change: impl FnOnce(&mut Connection) -> T) -> T {
        change(self.connections.lock().unwrap_or_else(PoisonError::into_inner).entry(platform).or_default())
    }

    /// Notes how a call to the platform went.
    pub fn note_call(&self, platform: Platform, error: Option<String>) {
        self.update(platform, |connection| {
            connection.send_errors += u64::from(error.is_some());
            connection.send_error = error;
        });
    }

    pub fn release(&self, platform: Platform) {
        self.connections.lock().unwrap_or_else(PoisonError::into_inner).remove(&platform);
    }

    pub fn config_error(&self) -> Option<String> {
        self.config_error.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn set_config_error(&self, error: Option<String>) {
        *self.config_error.lock().unwrap_or_else(PoisonError::into_inner) = error;
    }
}
