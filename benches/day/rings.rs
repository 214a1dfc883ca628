//! Counts the day's rings from what the chats were sent, and holds them against the targets.

use std::time::Duration;

use chrono::{DateTime, Utc};

use crate::RING_AFTER;
use crate::bridge::Bridge;
use crate::fakes::Seen;
use crate::script::{Item, Kind, at};

const BUNDLE: Duration = Duration::from_secs(120);
/// The ordinary rings of all three people on this day, when every copy of a message rang and nothing was bundled.
const WITHOUT_THE_RULES: usize = 468;

/// Each cause, and the words that its messages are known by. The first that fits counts.
const CAUSES: [(&str, &str); 7] = [
    ("urgent", "🚨"),
    ("digests", "Check-In —"),
    ("bundles", "📬"),
    ("mornings", "🌅"),
    ("reminders", "⏰"),
    ("ladder", "still needs"),
    ("first", ""),
];

fn cause(message: &Seen) -> usize {
    let as_sent = message.earlier.first().map_or(&message.text, |version| &version.text);
    let head = as_sent.trim_start().lines().next().unwrap_or_default();
    CAUSES.iter().position(|(_, mark)| head.contains(mark)).unwrap()
}

/// Prints the table, and returns whether the targets are met.
pub fn judge(bridge: &Bridge, people: &[(&str, i64, Vec<i64>)], items: &[Item], start: DateTime<Utc>) -> bool {
    let (group, quiet) = (bridge.telegram.messages_in(bridge.telegram.room), start + at(22, 0)..start + at(30, 0));
    let posted = |name| group.iter().filter(|message| CAUSES[cause(message)].0 == name).count();
    let decisions = items.iter().filter(|item| !matches!(item.kind, Kind::Notice | Kind::Emergency)).count();
    let occasions = decisions + posted("digests") + posted("ladder");
    println!(
        "{decisions} decisions + {} digests with news + {} ladder steps = {occasions}\n",
        posted("digests"),
        posted("ladder")
    );

    let sounds: Vec<_> =
        bridge.sides().iter().flat_map(|side| side.messages()).filter(|message| message.sound).collect();
    let is_in_group = |message: &Seen| bridge.sides().iter().any(|side| side.room == message.room);
    println!("{:6}{}{:>10}{:>10}", "", CAUSES.map(|(name, _)| format!("{name:>10}")).concat(), "ordinary", "at night");
    let (mut total, mut is_met) = (0, true);
    for (name, user, direct) in people {
        // A sound in a group rings those whom it mentions, or everyone if it mentions nobody.
        let rings = |message: &&Seen| {
            direct.contains(&message.room)
                || (is_in_group(message) && (message.pings(*user) || message.pinged.is_empty()))
        };
        let ordinary: Vec<_> = sounds.iter().filter(rings).filter(|message| cause(message) > 0).collect();
        let at_night = ordinary.iter().filter(|message| quiet.contains(&message.at)).count();
        let by_cause = (0..CAUSES.len()).map(|index| {
            format!("{:>10}", sounds.iter().filter(rings).filter(|message| cause(message) == index).count())
        });
        println!("{name:6}{}{:>10}{at_night:>10}", by_cause.collect::<String>(), ordinary.len());
        total += ordinary.len();
        is_met &= ordinary.len() < occasions && at_night == 0;
    }
    println!(
        "\nordinary rings: {total}, which is {:.2} of the {WITHOUT_THE_RULES} without the rules",
        total as f64 / WITHOUT_THE_RULES as f64
    );
    println!(
        "ordinary sounds in the groups, whomever they mention: {}",
        sounds.iter().filter(|it| is_in_group(it) && cause(it) > 0).count()
    );

    let unrung_for = |item: &Item| {
        let due = start + item.sent + if item.kind == Kind::Permission { RING_AFTER } else { Duration::ZERO };
        let due = if quiet.contains(&due) && item.kind != Kind::Emergency { quiet.end } else { due };
        let rung = sounds.iter().filter(|message| message.text.contains(&item.title)).map(|message| message.at).min();
        let end = rung.into_iter().chain((item.kind != Kind::Notice).then_some(start + item.answered)).min();
        end.map_or(Duration::MAX, |end| (end - due).to_std().unwrap_or_default())
    };
    let longest = |is_urgent: bool| {
        items.iter().filter(|item| (item.kind == Kind::Emergency) == is_urgent).map(unrung_for).max().unwrap()
    };
    println!("longest wait without a ring: {:?}, and for an emergency {:?}", longest(false), longest(true));
    is_met && 4 * total <= WITHOUT_THE_RULES && longest(false) <= BUNDLE && longest(true) <= crate::PACING_SLOT
}
