//! What the adapters that answer taps and commands in private have in common.

use super::{Fault, Message};
use crate::clock::Clock;
use crate::text::{Line, Text, clip};

pub const UNSTORED: &str = "That was not saved, because the bridge's database is unavailable. Please try again.";
pub const FORM_TOO_LATE: &str = "The bridge was too slow to open the form. Please tap again.";
const LONGEST_NOTE: usize = 900;
const MOST_TRIES: u32 = 5;

pub fn note(text: &str) -> Message {
    Text::from(Line::new().plain(clip(text, LONGEST_NOTE))).into()
}

/// Waits out a rate limit, and repeats once what may well not have arrived.
pub async fn patiently<F: Future<Output = Result<(), Fault>>>(
    clock: &Clock,
    call: impl Fn() -> F,
) -> Result<(), Fault> {
    for tries in 1..MOST_TRIES {
        match call().await {
            Err(Fault::Limited { wait, .. }) => clock.sleep(wait).await,
            Err(Fault::Transient(_) | Fault::ServerError(_)) if tries == 1 => {}
            result => return result,
        }
    }
    call().await
}
