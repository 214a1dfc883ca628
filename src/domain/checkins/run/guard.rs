//! What keeps a run from launching anything, and what lets it past.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::domain::checkins::recovery::Recovery;
use crate::domain::{AgentName, RunState};

/// What a check-in remembers between runs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    pub recovery: Recovery,
    pub reports: BTreeMap<AgentName, super::last_report::LastReport>,
    /// The urgent matters that have already lifted each guard.
    lifted_quiet: BTreeSet<String>,
    lifted_recovery: BTreeSet<String>,
    lifted_budget: BTreeSet<String>,
    /// The agents that the last run could not launch.
    pub held: BTreeMap<AgentName, crate::domain::Hold>,
}

#[derive(Debug, PartialEq)]
pub enum GuardResult {
    /// With the urgent matters that lifted a guard, if one stood.
    Go(Vec<String>),
    Skip(RunState),
}

impl Memory {
    /// Those of `urgent` that have yet to let a run past the budget. They count as used only if that `is_reached`.
    pub fn pass_budget(&mut self, is_reached: bool, urgent: &[String]) -> Vec<String> {
        self.lifted_budget.retain(|used| urgent.contains(used));
        let unused: Vec<_> = urgent.iter().filter(|matter| !self.lifted_budget.contains(*matter)).cloned().collect();
        self.lifted_budget.extend(unused.iter().filter(|_| is_reached).cloned());
        unused
    }

    /// Each of `urgent` lifts each guard once, for as long as it stays as it is.
    pub fn pass(&mut self, is_quiet: bool, is_recovering: bool, urgent: &[String]) -> GuardResult {
        let mut guards = [
            (is_quiet, &mut self.lifted_quiet, RunState::QuietHours),
            (is_recovering, &mut self.lifted_recovery, RunState::Recovery),
        ];
        guards.iter_mut().for_each(|(_, used, _)| used.retain(|listed| urgent.contains(listed)));
        let mut active: Vec<_> = guards.into_iter().filter(|(stands, ..)| *stands).collect();
        let is_new = |listed: &&String| active.iter().any(|(_, used, _)| !used.contains(*listed));
        let lifted_by: Vec<_> = urgent.iter().filter(is_new).cloned().collect();
        // Every guard that stands must be lifted, or a matter would get two runs in one night.
        if let Some((.., state)) = active.iter().find(|(_, used, _)| urgent.iter().all(|listed| used.contains(listed)))
        {
            return GuardResult::Skip(*state);
        }
        active.iter_mut().for_each(|(_, used, _)| used.extend(urgent.iter().cloned()));
        GuardResult::Go(lifted_by)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::domain::seeded())]

        #[test]
        fn an_unchanged_flag_gets_one_run_a_night(recovering in prop::collection::vec(any::<bool>(), 1..12)) {
            let (mut memory, flag) = (Memory::default(), ["leak".to_owned()]);
            let results: Vec<_> = recovering.iter().map(|recovering| memory.pass(true, *recovering, &flag)).collect();
            prop_assert_eq!(&results[0], &GuardResult::Go(flag.to_vec()));
            prop_assert!(results[1..].iter().all(|result| *result == GuardResult::Skip(RunState::QuietHours)));
        }
    }

    #[test]
    fn a_flag_that_was_seen_by_day_still_lifts_the_night_and_one_that_comes_back_is_new() {
        let (mut memory, flag) = (Memory::default(), ["leak".to_owned()]);
        assert_eq!(memory.pass(false, false, &flag), GuardResult::Go(Vec::new()));
        assert_eq!(memory.pass(false, true, &flag), GuardResult::Go(flag.to_vec()));
        assert_eq!(memory.pass(true, false, &flag), GuardResult::Go(flag.to_vec()));
        assert_eq!(memory.pass(true, false, &[]), GuardResult::Skip(RunState::QuietHours));
        assert_eq!(memory.pass(true, false, &flag), GuardResult::Go(flag.to_vec()));
    }
}
