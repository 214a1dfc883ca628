//! When a lane tries again after a passing fault, and how it tells an outage from one item that the platform can't take.

use std::collections::HashMap;

use crate::clock::Uptime;
use crate::domain::{Class, OutboxItem};
use crate::platforms::backoff;

/// After this many server errors in a row, other items are tried first.
const SUSPECT_AFTER: u32 = 3;
/// After this many, which take some minutes, so are the later ones of its own thread.
const OVERTAKEN_AFTER: u32 = 12;
/// Errors since the platform was seen to take something else.
pub const MOST_SINGLED_OUT: u32 = 8;

#[derive(Default)]
pub struct Retries {
    /// Passing faults in a row, of any item.
    pub failures: u32,
    resume_at: Option<Uptime>,
    /// By id, the items whose last try met one.
    items: HashMap<String, Tried>,
}

#[derive(Default)]
struct Tried {
    errors: u32,
    failed_at: Option<Uptime>,
    /// How many messages the platform had taken when it became a suspect.
    suspect_since: Option<u64>,
    singled_out: u32,
    resume_at: Option<Uptime>,
}

impl Retries {
    pub fn call_succeeded(&mut self) {
        (self.failures, self.resume_at) = (0, None);
    }

    /// If a suspect got through, it was an outage, which clears the others too.
    pub fn step_succeeded(&mut self, item: &OutboxItem) {
        if self.is_suspect(item) {
            self.items.retain(|_, tried| tried.singled_out > 0);
        }
        self.forget(item);
    }

    pub fn forget(&mut self, item: &OutboxItem) {
        self.items.remove(&item.id);
    }

    pub fn queue_emptied(&mut self) {
        self.items.clear();
    }

    pub fn failed(&mut self, item: &OutboxItem, now: Uptime) {
        // The waits start short again for a new emergency.
        self.failures = if self.is_new_emergency(item) { 1 } else { self.failures.saturating_add(1) };
        self.resume_at = Some(now + backoff::after(self.failures));
        self.items.entry(item.id.clone()).or_default();
    }

    /// `taken` counts the messages that the platform has taken in any room. Returns whether to set the item aside.
    pub fn met_server_error(&mut self, item: &OutboxItem, taken: u64, now: Uptime) -> bool {
        let has_suspects = self.has_suspects();
        // Another item fails too, so what the platform took before says nothing against the suspects.
        if !self.is_suspect(item) {
            for suspect in self.items.values_mut().filter(|tried| tried.suspect_since.is_some()) {
                (suspect.suspect_since, suspect.singled_out) = (Some(taken), 0);
            }
        }
        if self.items.get(&item.id).and_then(|tried| tried.suspect_since).is_none_or(|since| since == taken) {
            self.failed(item, now);
        }
        let tried = self.items.entry(item.id.clone()).or_default();
        (tried.errors, tried.failed_at) = (tried.errors + 1, Some(now));
        match tried.suspect_since {
            Some(since) if since < taken => {
                tried.singled_out += 1;
                tried.resume_at = Some(now + backoff::after(tried.errors));
            }
            None if has_suspects || tried.errors >= SUSPECT_AFTER => tried.suspect_since = Some(taken),
            _ => {}
        }
        tried.singled_out >= MOST_SINGLED_OUT
    }

    fn is_new_emergency(&self, item: &OutboxItem) -> bool {
        item.class == Class::Urgent && !self.was_tried(item)
    }

    pub fn was_tried(&self, item: &OutboxItem) -> bool {
        self.items.contains_key(&item.id)
    }

    pub fn any_tried(&self) -> bool {
        !self.items.is_empty()
    }

    pub fn has_suspects(&self) -> bool {
        self.items.values().any(|tried| tried.suspect_since.is_some())
    }

    pub fn is_suspect(&self, item: &OutboxItem) -> bool {
        self.items.get(&item.id).is_some_and(|tried| tried.suspect_since.is_some())
    }

    /// Set if others are tried first, to learn if the fault is the item's or the platform's. Such items take turns, in
    /// the order of this time, or the one that the platform can't take would keep the rest from finding it back.
    pub fn gives_way(&self, item: &OutboxItem) -> Option<Uptime> {
        self.items.get(&item.id).filter(|_| self.failures > 0 && self.is_suspect(item))?.failed_at
    }

    pub fn holds_its_thread(&self, item: &OutboxItem) -> bool {
        self.items.get(&item.id).is_none_or(|tried| tried.errors < OVERTAKEN_AFTER)
    }

    /// When the item may be tried, if it has a wait of its own.
    pub fn own_wait(&self, item: &OutboxItem, now: Uptime) -> Option<Uptime> {
        self.items.get(&item.id)?.resume_at.filter(|until| *until > now)
    }

    /// When the item may be tried, if not now. An outage may have ended long before the lane's wait does, so a new
    /// emergency is tried at once.
    pub fn wait(&self, item: &OutboxItem, now: Uptime) -> Option<Uptime> {
        let of_lane = self.resume_at.filter(|until| *until > now && !self.is_new_emergency(item));
        of_lane.max(self.own_wait(item, now))
    }
}
