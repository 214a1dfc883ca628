//! Keeps a gateway that accepts and then drops every connection from being asked in a tight loop.

use std::time::Duration;

use crate::clock::Clock;
use crate::domain::{Time, earlier, later};

/// Allows a burst, and after it one go in each period.
pub struct Throttle {
    burst: u32,
    period: Duration,
    spent_until: Time,
}

impl Throttle {
    pub fn new(burst: u32, period: Duration) -> Self {
        Self { burst, period, spent_until: Time::UNIX_EPOCH }
    }

    pub fn next(&self) -> Time {
        earlier(self.spent_until, self.period * (self.burst - 1))
    }

    pub fn spend(&mut self, clock: &Clock) {
        self.spent_until = later(self.spent_until.max(clock.now()), self.period);
    }
}
