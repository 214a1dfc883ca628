//! Why a launch is held back: its team's budget, or an account that its model's provider has locked out.

use std::time::Duration;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use crate::domain::{Time, later};

const FIRST_PROBE: Duration = Duration::from_secs(5 * 60);
const LONGEST_BETWEEN_PROBES: Duration = Duration::from_secs(3600);
/// A reset that lies further ahead than any weekly limit's is not believed.
const LATEST_RESET: Duration = Duration::from_secs(8 * 24 * 3600);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, derive_more::Display)]
#[serde(rename_all = "snake_case")]
pub enum Hold {
    #[display("the day's budget is used up")]
    Budget(NaiveDate),
    #[display("{} {_1}", _0.name)]
    Lockout(Account, LockoutCause),
}

/// Whatever agents that are started in the same way are signed in to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Account {
    /// A hash, since a command may hold a secret.
    pub key: String,
    pub name: String,
    pub how_to_sign_in: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, derive_more::Display)]
#[serde(rename_all = "snake_case")]
pub enum LockoutCause {
    #[display("has reached its usage limit")]
    UsageLimit,
    #[display("is signed out")]
    SignIn,
}

/// How an account's launches are refused.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lockout {
    pub account: Account,
    pub cause: LockoutCause,
    /// In the provider's words.
    pub said: String,
    /// Nothing is launched before this. It is the reset if that is known, and otherwise the next probe.
    pub until: Time,
    pub is_reset_known: bool,
    probes: u32,
    probed_at: Option<Time>,
}

impl Lockout {
    pub fn new(account: Account, cause: LockoutCause, said: String, now: Time) -> Self {
        Self { account, cause, said, until: later(now, FIRST_PROBE), is_reset_known: false, probes: 0, probed_at: None }
    }

    pub fn learn_reset(&mut self, resets_at: Option<Time>, now: Time) {
        if let Some(reset) = resets_at.filter(|reset| *reset > now && *reset < later(now, LATEST_RESET)) {
            (self.until, self.is_reset_known) = (reset, true);
        } else if self.until <= now {
            // A probe may take longer than the gap after it.
            (self.until, self.is_reset_known) = (self.next_probe(now), false);
        }
    }

    /// One launch goes ahead, and the others wait for what comes of it.
    pub fn begin_probe(&mut self, now: Time) {
        (self.probes, self.probed_at) = (self.probes.saturating_add(1), Some(now));
        self.until = self.next_probe(now);
    }

    fn next_probe(&self, now: Time) -> Time {
        later(now, FIRST_PROBE.saturating_mul(2u32.saturating_pow(self.probes)).min(LONGEST_BETWEEN_PROBES))
    }

    /// A launch that was already under way says nothing about the account as it is now.
    pub fn is_probed_by(&self, began: Time) -> bool {
        self.probed_at.is_some_and(|probed_at| began >= probed_at)
    }

    pub fn hold(&self) -> Hold {
        Hold::Lockout(self.account.clone(), self.cause)
    }
}
