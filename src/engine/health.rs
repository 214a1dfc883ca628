//! What this process knows about its connections.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use tokio::sync::Notify;

use crate::domain::connection::Connection;
use crate::domain::place::Platform;

#[derive(Default)]
pub struct Health {
    connections: Mutex<BTreeMap<Platform, Connection>>,
    /// By platform.
    changed: [Notify; Platform::ALL.len()],
    config_error: Mutex<Option<String>>,
    prepared: AtomicBool,
}

impl Health {
    /// The platforms whose connection this process holds.
    pub fn connections(&self) -> BTreeMap<Platform, Connection> {
        self.connections.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn update<T>(&self, platform: Platform, change: impl FnOnce(&mut Connection) -> T) -> T {
        let result =
            change(self.connections.lock().unwrap_or_else(PoisonError::into_inner).entry(platform).or_default());
        self.changed[platform as usize].notify_one();
        result
    }

    /// Returns once the connection may have changed since the last call. It is for one waiter.
    pub async fn changed(&self, platform: Platform) {
        self.changed[platform as usize].notified().await;
    }

    /// Whether the database has this process's tokens and config. It may have been away at the start.
    pub fn is_prepared(&self) -> bool {
        self.prepared.load(Ordering::Acquire)
    }

    pub fn set_prepared(&self) {
        self.prepared.store(true, Ordering::Release);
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
