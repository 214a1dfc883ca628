//! How long to wait before trying again.

use std::time::Duration;

use super::{Fault, NotStored};
use crate::clock::Clock;

const FIRST: Duration = Duration::from_millis(500);
const LONGEST: Duration = Duration::from_secs(30);

/// A platform can refuse a good token during an outage, and may ban an address that keeps offering a bad one.
pub const AFTER_REFUSED_TOKEN: Duration = LONGEST;

/// Doubles with each failure in a row. Up to a fifth is taken off at random, so that retries spread out.
pub fn after(failures: u32) -> Duration {
    let full = FIRST.saturating_mul(2u32.saturating_pow(failures.saturating_sub(1))).min(LONGEST);
    full.mul_f64(rand::random_range(0.8..=1.0))
}

/// Repeats a call that is safe to repeat, while waiting can help.
pub async fn try_up_to<T, F>(tries: u32, clock: &Clock, mut call: impl FnMut() -> F) -> Result<T, Fault>
where
    F: Future<Output = Result<T, Fault>>,
{
    let mut failures = 0u32;
    for _ in 1..tries {
        match call().await {
            Err(Fault::Limited { wait, .. }) => clock.sleep(wait).await,
            Err(Fault::Transient(_) | Fault::ServerError(_) | Fault::InDoubt(_)) => {
                if failures > 0 {
                    clock.sleep(after(failures)).await;
                }
                failures = failures.saturating_add(1);
            }
            result => return result,
        }
    }
    call().await
}

/// Asks until the event is stored, for a platform that offers nothing twice.
pub async fn stored<T, F>(clock: &Clock, mut ask: impl FnMut() -> F) -> T
where
    F: Future<Output = Result<T, NotStored>>,
{
    let mut failures = 0u32;
    loop {
        match ask().await {
            Ok(answer) => return answer,
            Err(NotStored) if failures == 0 => {}
            Err(NotStored) => clock.sleep(after(failures)).await,
        }
        failures = failures.saturating_add(1);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn waits_double_up_to_a_cap_and_spread_out_below_it() {
        for (failures, milliseconds) in [(1, 500), (2, 1000), (6, 16_000), (7, 30_000), (u32::MAX, 30_000)] {
            let waits: HashSet<_> = (0..50).map(|_| after(failures).as_millis()).collect();
            assert!(waits.len() > 1, "no jitter");
            assert!(waits.iter().all(|wait| (milliseconds * 4 / 5..=milliseconds).contains(wait)), "{waits:?}");
        }
    }
}
