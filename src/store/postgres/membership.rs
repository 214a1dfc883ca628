//! Which replicas are there. Each holds a lock of its own, and all look at those locks once a second.

use std::collections::HashMap;

/// Checks that a replica may miss before it counts as gone. It reconnects sooner than this after a break.
const MISSES_ALLOWED: u8 = 3;

/// After an outage all reconnect at once, to a server that has only just started.
const MISSES_ALLOWED_AFTER_OUTAGE: u8 = 10;

#[derive(Default)]
pub(super) struct Membership {
    /// By each replica's key.
    misses: HashMap<i64, u8>,
    /// Checks left before a replica that was never seen counts as gone.
    unsure_for: u8,
}

#[derive(Debug, Default, PartialEq)]
pub(super) struct Changes {
    /// Those whose lock went since the last call.
    pub silent: Vec<i64>,
    pub anyone_gone: bool,
}

impl Membership {
    /// An outage frees everyone's locks, so the first replica back must not take the others for dead.
    pub fn after_outage(&mut self) {
        *self = Self { misses: HashMap::new(), unsure_for: MISSES_ALLOWED_AFTER_OUTAGE + 1 };
    }

    pub fn update(&mut self, present: &[i64]) -> Changes {
        let mut changes = Changes { silent: Vec::new(), anyone_gone: self.unsure_for == 1 };
        self.unsure_for = self.unsure_for.saturating_sub(1);
        self.misses.retain(|key, misses| {
            *misses = if present.contains(key) { 0 } else { *misses + 1 };
            changes.silent.extend((*misses == 1).then_some(*key));
            changes.anyone_gone |= *misses > MISSES_ALLOWED;
            *misses <= MISSES_ALLOWED
        });
        present.iter().for_each(|key| self.enter(*key));
        changes
    }

    pub fn enter(&mut self, key: i64) {
        self.misses.insert(key, 0);
    }

    /// Whether it may be alive although it holds no lock.
    pub fn excuses(&self, key: i64) -> bool {
        self.unsure_for > 0 || self.misses.contains_key(&key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replica_is_gone_only_after_missing_several_calls_in_a_row() {
        let mut membership = Membership::default();
        for present in [&[1, 2][..], &[1], &[1], &[1, 2]] {
            assert!(!membership.update(present).anyone_gone);
        }
        assert_eq!(membership.update(&[1]), Changes { silent: vec![2], anyone_gone: false });
        for _ in 1..MISSES_ALLOWED {
            assert_eq!(membership.update(&[1]), Changes::default());
        }
        assert!(membership.excuses(2));
        assert!(membership.update(&[1]).anyone_gone && !membership.excuses(2));
    }

    #[test]
    fn after_an_outage_everyone_gets_time_to_come_back() {
        let mut membership = Membership::default();
        membership.after_outage();
        for _ in 0..MISSES_ALLOWED_AFTER_OUTAGE {
            assert!(!membership.update(&[1]).anyone_gone && membership.excuses(2));
        }
        assert!(membership.update(&[1]).anyone_gone && !membership.excuses(2));
    }
}
