//! Turns the state of a check-in's call into its part of the run.

use regex::Regex;

use super::{Report, Verdict};
use crate::domain::checkins::run::{EMPTY_OUTPUT, Part, PartResult, TIMED_OUT};
use crate::domain::requests::request::{Request, State};

impl Part {
    /// Takes in how its call stands.
    pub fn observe(&mut self, call: &Request, routine: &[Regex]) {
        if let Some(work) = call.work() {
            (self.started_at, self.cost_usd, self.denied) = (work.accepted_at, work.cost_usd, work.denied.clone());
            self.permissions = work.permissions.clone();
        }
        self.ended_at = call.outcome.as_ref().map(|outcome| outcome.at);
        if let Some(hold) = call.work().and_then(|work| work.hold.as_ref()) {
            return self.hold(hold);
        }
        self.was_stopped = call.state == State::Withdrawn;
        let words = call.outcome.as_ref().and_then(|outcome| outcome.answer()).unwrap_or_default();
        match (call.state, call.expires_in) {
            (State::Open, _) => self.result = PartResult::Waiting,
            (state, _) if state.is_waiting() => self.result = PartResult::Working,
            (State::Completed, _) => self.read(Report::read(words, routine)),
            (State::Expired, Some(limit)) if self.started_at.is_some() => self.fail(&format!("{TIMED_OUT} {limit}")),
            (State::Expired, Some(limit)) => self.fail(&format!("did not pick up the call within {limit}")),
            (State::Withdrawn, _) => self.fail("stopped by a person"),
            (State::Failed, _) if !words.is_empty() => self.fail(words),
            (state, _) => self.fail(format!("{state}: {words}").trim_end_matches([':', ' '])),
        }
    }

    fn read(&mut self, report: Report) {
        match report.verdict {
            Verdict::Empty => self.fail(EMPTY_OUTPUT),
            Verdict::Quiet => self.result = PartResult::Quiet,
            Verdict::News => self.result = PartResult::News,
        }
        (self.report, self.tasks, self.urgent_sent) = (report.text, report.tasks_created, report.urgent_sent);
    }
}
