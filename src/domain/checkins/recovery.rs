//! Recovery mode: a check-in that keeps finding nothing runs less often, and a lasting failure is told once a day.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::domain::{AgentName, Span, Time, between};

const DAY: Duration = Duration::from_secs(24 * 3600);
/// In a day, of one agent's failures of one kind.
const WORDINGS_TOLD: usize = 3;

/// What one check-in remembers between runs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Recovery {
    /// Runs in a row that brought neither news nor a new failure.
    pub all_clear_runs: u32,
    pub last_dispatched: Option<Time>,
    /// When people were last told of each recent failure.
    told: BTreeMap<String, Time>,
}

impl Recovery {
    /// Whether to skip a run at `now`. `after = 0` turns the guard off.
    ///
    /// A skipped run is not recorded, so `within` counts from the last real one and the schedule never stops for good.
    pub fn skips(&self, now: Time, after: u32, within: Span) -> bool {
        let is_soon = self.last_dispatched.is_some_and(|last| last <= now && between(last, now) < within.0);
        after > 0 && self.all_clear_runs >= after && is_soon
    }

    /// An agent that words its failures anew each time is soon told apart only by their kind, such as `exit 1`.
    fn known_as(&self, agent: &AgentName, cause: &str) -> String {
        let (whole, kind) =
            (fingerprint(agent, cause), fingerprint(agent, cause.split(": ").next().unwrap_or_default()));
        let alike =
            Vec::from_iter(self.told.keys().filter(|told| **told == kind || told.starts_with(&format!("{kind} "))));
        match alike.first() {
            Some(first) if alike.len() >= WORDINGS_TOLD && !alike.contains(&&whole) => first.to_string(),
            _ => whole,
        }
    }

    /// Records a run that was dispatched `at`, with each failed agent and its cause. Returns whether it earns a digest.
    pub fn record<'a>(
        &mut self,
        at: Time,
        has_news: bool,
        failures: impl IntoIterator<Item = (&'a AgentName, &'a str)>,
    ) -> bool {
        let failures: Vec<_> = failures.into_iter().map(|(agent, cause)| self.known_as(agent, cause)).collect();
        let is_recent = |told: &Time| between(*told, at) < DAY;
        let has_new_failure = failures.iter().any(|failure| !self.told.contains_key(failure));
        let earns_digest = has_news || failures.iter().any(|failure| !self.told.get(failure).is_some_and(is_recent));

        self.last_dispatched = Some(at);
        self.all_clear_runs = if has_news || has_new_failure { 0 } else { self.all_clear_runs.saturating_add(1) };
        // A failure is remembered for its day even once it stops, so one that comes and goes doesn't ring each time.
        self.told.retain(|_, told| is_recent(told));
        if earns_digest {
            self.told.extend(failures.into_iter().map(|failure| (failure, at)));
        }
        earns_digest
    }
}

/// Leaves out times, ids, counts and temporary files, which differ from run to run, and keeps exit and HTTP statuses.
fn fingerprint(agent: &AgentName, cause: &str) -> String {
    const WORDS: usize = 40;
    let cause = crate::domain::lines::words(&regex::regex!(r"\S*/(?:tmp|var/folders)/\S*").replace_all(cause, ""));
    let words = || cause.split(' ');
    let lasting = words().zip([""].into_iter().chain(words())).filter(|(word, before)| {
        !word.contains(char::is_numeric) || ["exit", "exited", "status", "code", "signal", "http"].contains(before)
    });
    format!("{}: {}", agent.key(), lasting.map(|(word, _)| word).take(WORDS).collect::<Vec<_>>().join(" "))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::domain::seeded;

    const WITHIN: Span = Span::minutes(90);

    fn minute(minute: i64) -> Time {
        Time::UNIX_EPOCH + chrono::TimeDelta::minutes(minute)
    }

    /// Goes through JSON each time, as a restart would.
    fn run(state: &mut Recovery, at: i64, has_news: bool, cause: Option<&str>) -> bool {
        let agent = "pantry".parse().unwrap();
        let earns_digest = state.record(minute(at), has_news, cause.map(|cause| (&agent, cause)));
        *state = serde_json::from_value(serde_json::to_value(&*state).unwrap()).unwrap();
        earns_digest
    }

    fn after_three_all_clears() -> Recovery {
        let mut state = Recovery::default();
        for at in [0, 60, 120] {
            assert!(!state.skips(minute(at), 3, WITHIN));
            assert!(!run(&mut state, at, false, None));
        }
        state
    }

    #[test]
    fn three_all_clears_skip_what_comes_under_ninety_minutes_later() {
        let state = after_three_all_clears();
        assert!(state.skips(minute(209), 3, WITHIN));
        assert!(!state.skips(minute(210), 3, WITHIN));
        assert!(!state.skips(minute(60), 3, WITHIN), "a clock that was set back must not stall the schedule");
        assert!(!state.skips(minute(121), 0, WITHIN));
    }

    #[test]
    fn news_or_a_new_failure_earns_a_digest_and_resets_the_count() {
        for (has_news, cause) in [(true, None), (false, Some("timed out"))] {
            let mut state = after_three_all_clears();
            assert!(run(&mut state, 240, has_news, cause));
            assert!(!state.skips(minute(241), 3, WITHIN));
        }
    }

    #[test]
    fn the_same_failure_is_told_once_a_day_and_stops_resetting_the_count() {
        let mut state = Recovery::default();
        let cause = |hour| format!("exit 3: no route at {hour}:00 (pid 4{hour})");
        let told: Vec<_> = (0..50).filter(|hour| run(&mut state, hour * 60, false, Some(&cause(*hour)))).collect();
        assert_eq!(told, [0, 24, 48]);
        assert_eq!(state.all_clear_runs, 49);
        assert!(run(&mut state, 3000, false, Some("exit 4: no route at 2:00 (pid 7)")));
    }

    #[test]
    fn a_failure_that_ended_a_day_ago_is_forgotten() {
        let mut state = Recovery::default();
        run(&mut state, 0, false, Some("timed out"));
        run(&mut state, 1440, false, None);
        assert!(run(&mut state, 1500, false, Some("timed out")));
        assert_eq!(state.all_clear_runs, 0);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn runs_never_stop_and_one_failure_never_rings_twice_in_a_day(
            steps in prop::collection::vec((1..200i64, any::<bool>()), 0..60),
        ) {
            let (mut state, mut now, mut ran, mut rang) = (Recovery::default(), 0, 0, None);
            for (gap, fails) in steps {
                now += gap;
                if state.skips(minute(now), 3, WITHIN) {
                    prop_assert!(now - ran < 90);
                    continue;
                }
                ran = now;
                let is_due = fails && rang.is_none_or(|rang| now - rang >= 1440);
                prop_assert_eq!(run(&mut state, now, false, fails.then_some("timed out")), is_due);
                rang = if is_due { Some(now) } else { rang };
            }
        }
    }
}
