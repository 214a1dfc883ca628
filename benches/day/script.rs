//! What a team's agents and people do in one day, from 06:00 to 07:00 the next morning.

use std::time::Duration;

pub const AGENTS: [&str; 10] =
    ["coder", "tester", "docs", "deploy", "review", "bills", "garden", "backup", "support", "sales"];
pub const LENGTH: Duration = Duration::from_secs(25 * 3600);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Plan,
    Permission,
    Question,
    Emergency,
    Notice,
}

#[derive(Clone)]
pub struct Item {
    pub kind: Kind,
    pub agent: &'static str,
    pub title: String,
    /// Both count from the start of the day. A notice gets no answer.
    pub sent: Duration,
    pub answered: Duration,
}

/// The time of day, counted on past midnight.
pub fn at(hour: u64, minute: u64) -> Duration {
    Duration::from_secs(((hour - 6) * 60 + minute) * 60)
}

pub fn items() -> Vec<Item> {
    use Kind::*;
    // The kind, how many come 15 seconds apart, when the first comes, and when they are answered.
    let bursts = [
        (Plan, 1, at(7, 40), at(7, 55)),
        (Plan, 6, at(9, 10), at(9, 50)),
        (Question, 1, at(9, 30), at(9, 36)),
        (Permission, 8, at(10, 15), at(10, 21)),
        (Notice, 2, at(10, 45), at(10, 45)),
        (Question, 2, at(11, 20), at(12, 5)),
        (Plan, 4, at(12, 30), at(14, 10)),
        (Permission, 5, at(14, 20), at(14, 24)),
        (Plan, 10, at(15, 5), at(15, 45)),
        (Emergency, 1, at(15, 6), at(15, 9)),
        (Permission, 1, at(16, 30), at(16, 32)),
        (Question, 1, at(17, 10), at(18, 40)),
        (Notice, 1, at(18, 15), at(18, 15)),
        (Permission, 6, at(19, 20), at(19, 27)),
        (Plan, 3, at(21, 20), at(30, 20)),
        (Plan, 2, at(23, 30), at(30, 20)),
        (Question, 1, at(25, 15), at(30, 25)),
        (Emergency, 1, at(27, 10), at(27, 22)),
    ];
    let each = bursts.into_iter().flat_map(|(kind, count, sent, answered)| {
        (0..count).map(move |nth| (kind, sent + nth * Duration::from_secs(15), answered))
    });
    let item = |(number, (kind, sent, answered))| Item {
        kind,
        agent: AGENTS[number % 5],
        title: format!("{kind:?} {number:03}"),
        sent,
        answered,
    };
    each.enumerate().map(item).collect()
}

/// What an agent reports at a check-in. One bill stays due all day.
pub fn report(agent: &str, hour: u64) -> &'static str {
    match (agent, hour) {
        ("bills", _) => "- The water bill of $84 is due on Friday.",
        ("backup", 8) => "- Last night's backup took twice as long.",
        ("support", 11..=13) => "- 3 tickets have had no answer.",
        ("support", 14) => "- 5 tickets have had no answer.",
        ("sales", 17) => "- A large order came in.",
        _ => "All clear.",
    }
}
