//! Holds a record against what the bridge promises, for the crash test and the simulation.

mod bounds;
mod callbacks;
mod chats;
mod conversations;
mod doubt;
mod emergencies;
mod grants;
mod pages;
pub mod record;
mod replies;
mod requests;
pub mod timeline;
mod waiting;
mod work;

use std::collections::HashMap;
use std::hash::Hash;

pub use self::chats::{repeats, shows_outcome};
use self::doubt::Doubt;
use self::record::Record;
use self::timeline::Timeline;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rule {
    /// What was accepted reached every chat and inbox that it was for.
    Delivered,
    /// Nothing is shown that was refused, or that nobody was told of.
    OnlyAccepted,
    /// Each request has one outcome, and everyone was told the same.
    OneOutcome,
    /// The outcome was given by someone who may, and who did.
    Entitled,
    /// Cards end showing the outcome, and boards the tasks.
    CardsTrue,
    /// Each task had one holder.
    OneHolder,
    /// No slot or launch ran twice, and each run ended.
    RanOnce,
    /// Something came twice only after a send that was in doubt.
    NoRepeat,
    /// The platforms got no call that a correct client would not make.
    WellFormed,
    /// An urgent item rang a person at once, or was reported, and an urgent escalation went on.
    Emergency,
    /// Whoever an emergency rang was paged, nothing else paged, and sirens stopped.
    Paged,
    /// What waited for people rang someone who could act on it.
    Rung,
    /// What a member wrote reached its agent, or they were told that it didn't.
    Heard,
    /// No fault caused calls without end, or held up unrelated items.
    Bounded,
}

pub type Findings = Vec<(Rule, String)>;

pub fn check(record: &Record) -> Findings {
    let mut findings = Findings::new();
    requests::check(record, &mut findings);
    work::check(record, &mut findings);
    conversations::check(record, &mut findings);
    callbacks::check(record, &mut findings);
    grants::check(record, &mut findings);
    record.screens.iter().for_each(|screen| chats::check(record, screen, &mut findings));
    findings
}

/// For a run on the injected clock, in which it is known what worked when.
pub fn check_simulated(record: &Record, timeline: &Timeline) -> Findings {
    let mut findings = Findings::new();
    requests::check(record, &mut findings);
    record.screens.iter().for_each(|screen| chats::check_calls(screen, &mut findings));
    emergencies::check(record, timeline, &mut findings);
    pages::check(record, timeline, &mut findings);
    waiting::check(record, timeline, &mut findings);
    replies::check(record, timeline, &mut findings);
    bounds::check(record, timeline, &mut findings);
    findings
}

macro_rules! require {
    ($findings:expr, $rule:ident, $holds:expr, $($detail:tt)+) => {
        if !$holds {
            $findings.push((super::Rule::$rule, format!($($detail)+)));
        }
    };
}
use require;

fn grouped<K: Hash + Eq, V>(pairs: impl IntoIterator<Item = (K, V)>) -> HashMap<K, Vec<V>> {
    let mut groups: HashMap<_, Vec<_>> = HashMap::new();
    pairs.into_iter().for_each(|(key, value)| groups.entry(key).or_default().push(value));
    groups
}

fn group<K: Hash + Eq, V>(groups: &HashMap<K, Vec<V>>, key: K) -> &[V] {
    groups.get(&key).map_or(&[], Vec::as_slice)
}

/// What the run amounted to.
pub fn figures(record: &Record) -> String {
    let Record { operations, retries, .. } = record;
    let endings = record.requests.values().filter_map(|request| Some((request.last.as_ref()?.state.as_str(), ())));
    let mut endings: Vec<_> = grouped(endings).iter().map(|(state, all)| format!("{} {state}", all.len())).collect();
    endings.sort();
    let mut figures = format!(
        "{} kills, {operations} operations, {retries} retries, {} taps, {} tasks, {} check-in runs, {} launches, {} turns, {} callbacks\n{} requests: {}",
        record.kills.len(),
        record.taps.len(),
        record.tasks.len(),
        record.runs.len(),
        record.launches.len(),
        record.turns.len(),
        record.callbacks.len(),
        record.requests.len(),
        endings.join(", "),
    );
    for screen in &record.screens {
        let (injected, killed) = Doubt::new(screen, &record.kills).extent();
        let stale = screen.messages.iter().filter(|message| {
            let ending = record.behind(message).and_then(|(_, request)| request.last.as_ref());
            ending.is_some_and(|ending| !shows_outcome(message, ending))
        });
        figures += &format!(
            "\n{:?}: {} faults, {} messages, {injected} in doubt by a fault and {killed} by a kill, {} repeated, {} stale twins",
            screen.platform,
            screen.faults,
            screen.messages.len(),
            repeats(screen).len(),
            stale.count(),
        );
    }
    figures
}
