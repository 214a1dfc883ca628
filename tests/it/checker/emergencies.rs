//! An urgent item rings a person at once or is reported, and an urgent escalation goes on until someone takes it.

use super::record::Record;
use super::timeline::{Item, Period, Person, Priority, Ring, Time, Timeline, minutes, seconds};
use super::{Findings, require};

const AT_ONCE: i64 = 10;
/// The defaults of `patience.urgent_repeat` and `patience.acknowledged`.
const REPEAT: i64 = 5;
const ACKNOWLEDGED: i64 = 30;

pub fn check(record: &Record, timeline: &Timeline, findings: &mut Findings) {
    let rings = timeline.rings(record);
    let mut counted: Vec<&Item> = Vec::new();
    for item in timeline.items.iter().filter(|item| item.priority == Priority::Urgent) {
        let in_hour = counted.iter().filter(|other| other.sender == item.sender && other.at > item.at - minutes(60));
        let is_gathered = in_hour.count() >= timeline.urgent_per_hour;
        counted.extend((!is_gathered).then_some(item));
        first_ring(record, timeline, &rings, item, is_gathered, findings);
        if item.kind == "escalation" && !is_gathered {
            goes_on(timeline, &rings, item, findings);
            lapses(timeline, &rings, item, findings);
        }
    }
}

fn first_ring(
    record: &Record,
    timeline: &Timeline,
    rings: &[Ring],
    item: &Item,
    is_gathered: bool,
    findings: &mut Findings,
) {
    let mut due = item.at + minutes(if is_gathered { REPEAT } else { 0 }) + seconds(AT_ONCE);
    // A chat takes one message a second, so in a burst it is enough that a phone goes on ringing until its turn.
    for ring in rings.iter().filter(|ring| ring.message.at >= item.at && is_urgent(ring, timeline)) {
        if ring.message.at <= due && !ring.is_for(item) {
            due = due.max(ring.message.at + seconds(AT_ONCE));
        }
    }
    let period = Period { from: item.at, until: due };
    let was_paged_by =
        |time: Time| timeline.pages.iter().any(|page| super::pages::is_for(page, item) && page.at <= time);
    if rings.iter().any(|ring| ring.is_for(item) && period.has(ring.message.at))
        || was_paged_by(due)
        || !item.is_untouched_at(due + seconds(1))
        || !timeline.is_bridge_up(Period { until: due + seconds(1), ..period })
    {
        return;
    }
    let (mark, mut routes) = (&item.mark, timeline.people.iter().flat_map(|person| timeline.routes(person, period)));
    let route = routes.find(|chat| timeline.has_room(chat, period));
    require!(findings, Emergency, route.is_none(), "{mark} rang nobody by {due}, though {route:?} worked");
    let has_pager = timeline.people.iter().any(|person| !person.pagers.is_empty()) && timeline.can_page(period);
    require!(findings, Emergency, !has_pager, "{mark} rang nobody by {due}, though a pager worked");

    // Where nobody has an account, a sound in the team's chat is all that there can be.
    let has_accounts = timeline.people.iter().any(|person| !person.accounts.is_empty());
    let grace = due + seconds(1);
    if route.is_none()
        && has_accounts
        && !was_paged_by(grace)
        && !rings.iter().any(|ring| ring.is_for(item) && ring.message.at <= grace)
    {
        let is_listed = timeline.statuses.iter().any(|(at, unreached, _)| *at <= grace && unreached.contains(mark));
        require!(findings, Emergency, is_listed, "{mark} rang nobody by {due}, and the status did not say so");
        let mut own = record.mail.iter().filter(|mail| mail.reader == item.sender && mail.at <= grace);
        let was_told = own.any(|mail| mail.text.contains(mark) && mail.text.contains("reached nobody"));
        require!(findings, Emergency, was_told, "{mark} rang nobody by {due}, and its sender was not told");
    }
}

fn is_urgent(ring: &Ring, timeline: &Timeline) -> bool {
    timeline.items.iter().any(|item| item.priority == Priority::Urgent && ring.is_for(item))
}

fn was_rung(rings: &[Ring], item: &Item, person: &Person, period: Period) -> bool {
    rings.iter().any(|ring| ring.is_for(item) && ring.people.contains(&person.user) && period.has(ring.message.at))
}

/// Whether the escalation's own messages get through to the person, who is at work.
fn is_within_reach(timeline: &Timeline, item: &Item, person: &Person, period: Period) -> bool {
    let mut routes = timeline.routes(person, period);
    !person.is_away_in(period) && routes.any(|chat| chat.takes(item) || chat.owner.is_some()) && !item.is_rejected
}

/// In the last hour, everyone on the team was rung for one that has long been ignored.
fn goes_on(timeline: &Timeline, rings: &[Ring], item: &Item, findings: &mut Findings) {
    let last_hour = Period { from: timeline.end - minutes(62), until: timeline.end - seconds(1) };
    if timeline.has_repeat_limit || !item.is_untouched_at(last_hour.until) || item.at + minutes(60) > last_hour.from {
        return;
    }
    // A handover begins the ladder again, so then it is enough that someone was rung.
    let has_handover = timeline.shifts.iter().any(|(at, _)| *at > item.at);
    let reachable: Vec<_> =
        timeline.people.iter().filter(|it| is_within_reach(timeline, item, it, last_hour)).collect();
    let missed: Vec<_> = reachable.iter().filter(|person| !was_rung(rings, item, person, last_hour)).collect();
    let is_enough = has_handover && timeline.people.iter().any(|person| was_rung(rings, item, person, last_hour));
    require!(findings, Emergency, missed.is_empty() || is_enough, "{} stopped ringing {missed:?}", item.mark);
}

/// When an acknowledgement lapses, whoever is on call by then has been rung during their shift.
fn lapses(timeline: &Timeline, rings: &[Ring], item: &Item, findings: &mut Findings) {
    let Some(&acknowledged) = item.acknowledged_at.last().filter(|_| !item.is_addressed) else { return };
    let period = Period::new(acknowledged, minutes(ACKNOWLEDGED) + seconds(2 * AT_ONCE));
    let on_call = |time: Time| timeline.shifts.iter().rfind(|(at, _)| *at <= time).map(|(_, user)| *user);
    let person = timeline.people.iter().find(|person| Some(person.user) == on_call(period.until - minutes(1)));
    if let Some(person) = person.filter(|person| is_within_reach(timeline, item, person, period))
        && on_call(period.until) == Some(person.user)
        && item.settled_at.is_none_or(|settled| settled > period.until)
    {
        let came_on = timeline.shifts.iter().map(|(at, _)| *at).rfind(|at| *at <= period.until).unwrap_or(item.at);
        let since = Period { from: came_on.max(item.at).min(acknowledged), ..period };
        let holds = was_rung(rings, item, person, since) || !is_within_reach(timeline, item, person, since);
        require!(findings, Emergency, holds, "{} lapsed without ringing {person:?}, who is on call", item.mark);
    }
}
