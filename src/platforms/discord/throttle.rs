//! Keeps a gateway that accepts and then drops every connection from being asked in a tight loop.

use std::time::Duration;

use crate::Clock;
use crate::clock::Uptime;

/// Allows a burst, and after it one go in each period.
pub struct Throttle {
    burst: u32,
    period: Duration,
    spent_until: Uptime,
}

impl Throttle {
    pub fn new(burst: u32, period: Duration) -> Self {
        Self { burst, period, spent_until: Uptime::default() }
    }

    /// How long it is until the next go.
    pub fn wait(&self, clock: &Clock) -> Duration {
        (self.spent_until - clock.uptime()).saturating_sub(self.period * (self.burst - 1))
    }

    pub fn spend(&mut self, clock: &Clock) {
        self.spent_until = self.spent_until.max(clock.uptime()) + self.period;
    }
}
