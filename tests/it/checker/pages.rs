//! Whoever an emergency rings is paged, nothing else pages, and a siren stops once its request is seen to.

use super::record::{Record, marks};
use super::timeline::{Item, Period, Priority, Timeline, seconds};
use super::{Findings, require};
use crate::fakes::{Paged, Pager};

/// A page for several things names only the first few.
pub fn is_for(page: &Paged, item: &Item) -> bool {
    page.at >= item.at && (page.text.contains("urgent items") || marks(&page.text).any(|mark| mark == item.mark))
}

pub fn check(record: &Record, timeline: &Timeline, findings: &mut Findings) {
    require!(findings, WellFormed, timeline.pager_violations.is_empty(), "{:?}", timeline.pager_violations);
    for page in &timeline.pages {
        let named =
            Vec::from_iter(timeline.items.iter().filter(|item| marks(&page.text).any(|mark| mark == item.mark)));
        let is_urgent = !named.is_empty() && named.iter().all(|item| item.priority == Priority::Urgent);
        let has_body = ["The details", "This line"].iter().any(|body| page.text.contains(body));
        require!(findings, Paged, is_urgent && !has_body, "{:?} is no emergency's title", page.text);
        let is_double = |other: &Paged| {
            (other.pager, other.user, &other.text) == (Pager::Pushover, page.user, &page.text)
                && page.pager == Pager::Pushover
                && other.arrived < page.arrived
                && other.stopped_at.is_none_or(|stopped| stopped > page.at)
        };
        require!(findings, Paged, !timeline.pages.iter().any(is_double), "{:?} sounds twice", page.text);
        if let [item] = named[..]
            && let Some(&seen) = item.settled_at.iter().chain(&item.acknowledged_at).filter(|at| **at >= page.at).min()
            && timeline.can_page(Period { from: seen - seconds(35), until: seen + seconds(11) })
            && seen < timeline.end
        {
            let has_stopped = page.stopped_at.is_some_and(|stopped| stopped <= seen + seconds(10));
            require!(findings, Paged, has_stopped, "{} still sounded for {} after {seen}", item.mark, page.user);
        }
    }
    let rings = timeline.rings(record);
    for item in timeline.items.iter().filter(|item| item.priority == Priority::Urgent) {
        let period = Period::new(item.at, seconds(11));
        let names_it = |text: &str| marks(text).eq([&*item.mark]);
        let first = rings.iter().filter(|ring| period.has(ring.message.at) && names_it(&ring.message.text));
        // A card sounds in a direct chat even if it calls somebody else, so only a mention counts.
        let rung = Vec::from_iter(first.flat_map(|ring| ring.message.pinged_users()));
        for person in timeline.people.iter().filter(|person| rung.contains(&person.user)) {
            for pager in
                person.pagers.iter().filter(|_| timeline.can_page(period) && item.is_untouched_at(period.until))
            {
                let is_theirs = |page: &&Paged| (page.pager, page.user) == (*pager, person.user) && period.has(page.at);
                let was_paged = timeline.pages.iter().filter(is_theirs).any(|page| is_for(page, item));
                require!(findings, Paged, was_paged, "{} rang {} and did not page {pager:?}", item.mark, person.user);
            }
        }
    }
}
