//! What waits for people has rung someone who can act on it, and a sound in a group says whom it is for.

use super::record::Record;
use super::timeline::{Item, Period, Person, Priority, Ring, Timeline, is_sounding, minutes, seconds};
use super::{Findings, require};

/// The bundle time, and half a minute for each route that is stuck.
const WITHIN_MINUTES: i64 = 6;

pub fn check(record: &Record, timeline: &Timeline, findings: &mut Findings) {
    let rings = timeline.rings(record);
    for item in timeline.items.iter().filter(|item| item.waits_for_people() && item.priority == Priority::Normal) {
        let mornings = timeline.people.iter().filter_map(|person| Some(person.quiet?.until + seconds(1)));
        let starts = mornings.filter(|morning| *morning > item.at).chain([item.at]);
        for period in starts.map(|start| Period::new(start, minutes(WITHIN_MINUTES))) {
            let Some(person) = could_be_rung(timeline, item, period) else { continue };
            let is_answer = |ring: &Ring| ring.people.iter().any(|user| item.can_act(*user)) && ring.is_for(item);
            let was_rung = rings.iter().any(|ring| is_answer(ring) && ring.message.at <= period.until);
            let (mark, due) = (&item.mark, period.until);
            require!(findings, Rung, was_rung, "{mark} rang nobody by {due}, though {person:?} could be rung");
        }
    }
    for screen in &record.screens {
        let is_known_here = |person: &Person| person.accounts.contains(&screen.platform);
        for message in screen.messages.iter().filter(|message| is_sounding(message)) {
            let is_group = timeline.chat_of(screen, message).is_some_and(|chat| chat.owner.is_none());
            let is_unclear = is_group && message.pinged.is_empty() && timeline.people.iter().all(is_known_here);
            require!(
                findings,
                Rung,
                !is_unclear,
                "{:?} rings and mentions nobody: {:?}",
                screen.platform,
                message.text
            );
        }
    }
}

/// Someone who can act on it, is at work and has a route, in a period in which it waits and nobody is quiet.
fn could_be_rung<'a>(timeline: &'a Timeline, item: &Item, period: Period) -> Option<&'a Person> {
    let is_quiet = timeline.people.iter().any(|person| person.quiet.is_some_and(|quiet| quiet.overlaps(period)));
    if is_quiet || !item.is_untouched_at(period.until) {
        return None;
    }
    timeline.people.iter().find(|person| {
        let mut routes = timeline.routes(person, period).filter(|chat| timeline.has_room(chat, period));
        item.can_act(person.user)
            && !person.is_away_in(period)
            && routes.any(|chat| chat.takes(item) || chat.owner.is_some())
    })
}
