//! How long to wait before trying again.

use std::time::Duration;

const FIRST: Duration = Duration::from_millis(500);
const LONGEST: Duration = Duration::from_secs(30);

/// Doubles with each failure in a row. Up to a fifth is taken off at random, so that retries spread out.
pub fn after(failures: u32) -> Duration {
    let full = FIRST.saturating_mul(2u32.saturating_pow(failures.saturating_sub(1))).min(LONGEST);
    full.mul_f64(rand::random_range(0.8..=1.0))
}
