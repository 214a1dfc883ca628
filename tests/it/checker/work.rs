//! Tasks had one holder, and slots and launches ran once.

use std::collections::HashSet;

use super::record::Record;
use super::{Findings, group, grouped, require};

pub fn check(record: &Record, findings: &mut Findings) {
    let claims = record.calls.iter().filter(|call| call.action == "claim" && call.succeeded());
    let holders = grouped(claims.map(|call| (&call.subject, call.agent)));
    for (id, task) in &record.tasks {
        let holders = group(&holders, id);
        let held_once = task.owner.as_deref().is_some_and(|owner| holders == [owner]);
        require!(
            findings,
            OneHolder,
            held_once && task.state == "completed",
            "{id} went to {holders:?}, and is {task:?}"
        );
    }

    // A missed stretch is recorded under its first slot, which did not run either.
    for (slot, runs) in grouped(record.runs.values().filter_map(|run| Some(((&run.checkin, run.slot?), run)))) {
        require!(findings, RanOnce, runs.len() == 1, "the slot {slot:?} has {runs:?}");
    }
    let launches = grouped(record.launches.iter().map(|request| (request, ())));
    let mut asked_for: HashSet<_> = record.requests.keys().collect();
    for run in record.runs.values() {
        require!(findings, RanOnce, !run.is_going(), "{run:?} never ended");
        require!(findings, RanOnce, run.agents.len() <= 1, "{run:?} called its one agent again");
        for part in &run.agents {
            asked_for.insert(&part.request);
            let was_cut_short = part.cause.as_ref().is_some_and(|cause| cause.contains("interrupted"));
            require!(findings, Delivered, part.result == "news" || was_cut_short, "{run:?} lost its agent's report");
        }
    }
    for (request, starts) in launches {
        require!(findings, RanOnce, starts.len() == 1, "{request} was launched {} times", starts.len());
        require!(findings, RanOnce, asked_for.contains(request), "{request} was launched, but is in no run or handoff");
    }
}
