//! Rate limits. No platform publishes all its real thresholds, so these are the customary figures.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use chrono::{DateTime, Utc};

use super::refusal::Refusal;
use super::{Call, Platform};

/// Calls that left evenly spaced don't arrive so.
const JITTER: Duration = Duration::from_millis(100);

/// What a limit covers: a kind of call in a room, or with `None`, the whole bot.
type Scope = Option<(Call, i64)>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Rule {
    scope: Scope,
    calls: usize,
    period: Duration,
}

#[derive(Default)]
pub struct Limits {
    pub lifted: bool,
    windows: HashMap<Rule, VecDeque<DateTime<Utc>>>,
    holds: HashMap<Scope, DateTime<Utc>>,
}

/// What Discord's headers say about a route.
pub struct Bucket {
    pub limit: usize,
    pub remaining: usize,
    pub resets: DateTime<Utc>,
}

fn rules(platform: Platform, call: Call, room: i64) -> Vec<Rule> {
    let here = |calls, seconds| Rule { scope: Some((call, room)), calls, period: Duration::from_secs(seconds) };
    let overall = |calls| Rule { scope: None, calls, period: Duration::from_secs(1) };
    // Posts and edits may well count together, which is the stricter reading.
    let (group, in_group) = (room < 0, Rule { scope: Some((Call::Send, room)), ..here(20, 60) });
    match (platform, call) {
        (_, Call::Answer | Call::Listen) => vec![],
        (Platform::Telegram, Call::Send) if group => vec![here(1, 1), in_group, overall(30)],
        (Platform::Telegram, Call::Send) => vec![here(1, 1), overall(30)],
        (Platform::Telegram, Call::Edit | Call::Delete | Call::OpenThread) if group => vec![in_group],
        (Platform::Telegram, _) => vec![],
        (Platform::Slack, Call::Send) => vec![here(1, 1)],
        (Platform::Slack, Call::Edit | Call::History) => vec![here(50, 60)],
        (Platform::Slack, _) => vec![],
        (Platform::Discord, Call::Other) => vec![overall(50)],
        (Platform::Discord, _) => vec![here(5, 5), overall(50)],
    }
}

impl Limits {
    /// Counts the call, or refuses it.
    pub fn admit(&mut self, platform: Platform, call: Call, room: i64, now: DateTime<Utc>) -> Result<(), Refusal> {
        if matches!(call, Call::Answer | Call::Listen) {
            return Ok(());
        }
        let refuse =
            |until: DateTime<Utc>, scope: Scope| Refusal::limited((until - now).to_std().unwrap(), scope.is_none());
        for scope in [Some((call, room)), None] {
            if let Some(&until) = self.holds.get(&scope).filter(|&&until| now + JITTER < until) {
                return Err(refuse(until, scope).blamed());
            }
        }
        let rules = if self.lifted { Vec::new() } else { rules(platform, call, room) };
        for rule in &rules {
            let window = self.windows.entry(*rule).or_default();
            while window.front().is_some_and(|&oldest| oldest + rule.period <= now + JITTER) {
                // Discord's buckets refill all at once.
                window.drain(..if platform == Platform::Discord { window.len() } else { 1 });
            }
            if window.len() >= rule.calls {
                return Err(refuse(window[0] + rule.period, rule.scope).blamed());
            }
        }
        for rule in rules {
            self.windows.entry(rule).or_default().push_back(now);
        }
        Ok(())
    }

    /// Keeps an injected 429 in force, so that coming back early is caught.
    pub fn hold(&mut self, scope: Scope, until: DateTime<Utc>) {
        self.holds.insert(scope, until);
    }

    pub fn bucket(&self, call: Call, room: i64) -> Option<Bucket> {
        let rule =
            rules(Platform::Discord, call, room).into_iter().find(|rule| rule.scope.is_some() && !self.lifted)?;
        let window = self.windows.get(&rule)?;
        Some(Bucket { limit: rule.calls, remaining: rule.calls - window.len(), resets: *window.front()? + rule.period })
    }
}
