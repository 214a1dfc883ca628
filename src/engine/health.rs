//! What this process knows about its connections.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use tokio::sync::watch;

use super::Duty;
use crate::domain::{Connection, Platform, RoomId, Time};
use crate::platforms;

#[derive(Default)]
pub struct Health {
    connections: watch::Sender<BTreeMap<Platform, Connection>>,
    config_error: Mutex<Option<String>>,
    heartbeat_problem: Mutex<Option<String>>,
    prepared: AtomicBool,
    /// When each duty last panicked.
    panics: watch::Sender<BTreeMap<Duty, Time>>,
}

impl Health {
    /// The platforms whose connection this process holds.
    pub fn connections(&self) -> Vec<(Platform, Connection)> {
        platforms::names().filter_map(|platform| Some((platform, self.connection(platform)?))).collect()
    }

    pub fn connection(&self, platform: Platform) -> Option<Connection> {
        self.connections.borrow().get(&platform).cloned()
    }

    pub fn update(&self, platform: Platform, change: impl FnOnce(&mut Connection)) {
        self.connections.send_modify(|connections| change(connections.entry(platform).or_default()));
    }

    pub fn watch(&self) -> watch::Receiver<BTreeMap<Platform, Connection>> {
        self.connections.subscribe()
    }

    /// Whether the database has this process's tokens and config. It may have been away at the start.
    pub fn is_prepared(&self) -> bool {
        self.prepared.load(Ordering::Acquire)
    }

    pub fn set_prepared(&self) {
        self.prepared.store(true, Ordering::Release);
    }

    /// Notes how a call to the platform went.
    pub fn note_call(&self, platform: Platform, room: RoomId, error: Option<String>) {
        self.update(platform, |connection| {
            connection.send_errors += u64::from(error.is_some());
            connection.room_errors.remove(&room.to_string());
            connection.room_errors.extend(error.clone().map(|error| (room.to_string(), error)));
            connection.send_error = error;
        });
    }

    pub fn release(&self, platform: Platform) {
        self.connections.send_modify(|connections| drop(connections.remove(&platform)));
    }

    pub fn note_panic(&self, duty: Duty, now: Time) {
        self.panics.send_modify(|panics| panics.extend([(duty, now)]));
    }

    pub fn panics(&self) -> BTreeMap<Duty, Time> {
        self.panics.borrow().clone()
    }

    pub fn heartbeat_problem(&self) -> Option<String> {
        self.heartbeat_problem.lock().clone()
    }

    pub fn set_heartbeat_problem(&self, problem: Option<String>) {
        *self.heartbeat_problem.lock() = problem;
    }

    pub fn config_error(&self) -> Option<String> {
        self.config_error.lock().clone()
    }

    pub fn set_config_error(&self, error: Option<String>) {
        *self.config_error.lock() = error;
    }
}
