//! No fault causes calls without end, or holds up what it doesn't concern.

use super::record::{Record, marks};
use super::timeline::{Chat, Item, Period, Timeline, minutes, seconds};
use super::{Findings, require};
use crate::fakes::{Fault, Seen};

/// In one chat and three minutes, long after anything happened. Reminders and tries during an outage stay well below it.
const MOST_CALLS: usize = 36;
/// In a minute. A chat that takes this many is behind, and not blocked.
const BUSY: usize = 8;

pub fn check(record: &Record, timeline: &Timeline, findings: &mut Findings) {
    for chat in &timeline.chats {
        let calm = Period { from: timeline.end - minutes(3), until: timeline.end - seconds(1) };
        // To come back when a 429 says so is right, however often that is.
        let calls =
            timeline.attempts_in(chat, calm).filter(|it| !matches!(it.fault, Some(Fault::RateLimit(_)))).count();
        let is_calm = timeline.last_step + minutes(8) <= calm.from;
        require!(
            findings,
            Bounded,
            calls <= MOST_CALLS || !is_calm,
            "{chat:?} still gets {calls} calls in three minutes"
        );

        let screen = record.screens.iter().find(|screen| screen.platform == chat.platform).expect("it has a screen");
        let messages: Vec<_> = screen.messages.iter().filter(|message| message.room == chat.room).collect();
        for item in timeline.items.iter().filter(|item| chat.takes(item)) {
            match item.is_rejected {
                true => is_set_aside(timeline, chat, &messages, item, findings),
                false => arrives(timeline, chat, &messages, item, findings),
            }
        }
    }
}

fn shows(message: &Seen, item: &Item) -> bool {
    marks(&message.text).any(|mark| mark == item.mark)
}

fn arrives(timeline: &Timeline, chat: &Chat, messages: &[&Seen], item: &Item, findings: &mut Findings) {
    // A wait after an outage may last half a minute.
    let period = Period { from: item.at - seconds(35), until: item.at + minutes(3) };
    let follows_rejected = timeline.items.iter().any(|other| other.is_rejected && other.thread == item.thread);
    let last_minute = Period { from: period.until - minutes(1), ..period };
    let is_behind = timeline.attempts_in(chat, last_minute).filter(|attempt| attempt.fault.is_none()).count() >= BUSY;
    if timeline.works(chat, period) && !follows_rejected && !is_behind {
        let has_arrived = messages.iter().any(|message| shows(message, item) && message.at <= period.until);
        require!(findings, Bounded, has_arrived, "{} was held up in {chat:?}", item.mark);
    }
}

/// Once the chat has taken something else, the item is given ten minutes.
fn is_set_aside(timeline: &Timeline, chat: &Chat, messages: &[&Seen], item: &Item, findings: &mut Findings) {
    let is_later = |other: &&Item| other.at > item.at + minutes(1) && other.thread != item.thread && !other.is_rejected;
    let mut later = timeline.items.iter().filter(is_later);
    let Some(taken) = later.find_map(|other| messages.iter().find(|message| shows(message, other))) else { return };
    let period = Period { from: item.at, until: taken.at + minutes(10) };
    let follows_rejected = timeline.items.iter().filter(|it| it.is_rejected && it.thread == item.thread).count() > 1;
    if period.until < timeline.end && timeline.works(chat, period) && !follows_rejected {
        let mut lists = timeline.statuses.iter().map(|(.., undelivered)| undelivered);
        let is_reported = lists.any(|list| list.contains(&item.mark) || list.contains(&item.id));
        require!(findings, Bounded, is_reported, "{} was never set aside in {chat:?}", item.mark);
    }
}
