//! What was asked for in a simulated run, and what worked when. It answers from the config and the faults alone.

use chrono::{DateTime, TimeDelta, Utc};

use super::record::{Record, Screen, marks};
use crate::bridge::{ANA, BEN};
use crate::fakes::{Attempt, Author, Paged, Pager, Platform, Seen};

pub type Time = DateTime<Utc>;

pub const fn seconds(count: i64) -> TimeDelta {
    TimeDelta::seconds(count)
}

pub const fn minutes(count: i64) -> TimeDelta {
    TimeDelta::minutes(count)
}

#[derive(Clone, Copy, Debug)]
pub struct Period {
    pub from: Time,
    pub until: Time,
}

impl Period {
    pub fn new(from: Time, length: TimeDelta) -> Self {
        Self { from, until: from + length }
    }

    pub fn has(self, time: Time) -> bool {
        (self.from..=self.until).contains(&time)
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.from <= other.until && other.from <= self.until
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Priority {
    Low,
    Normal,
    Urgent,
}

/// Something that an agent sent.
#[derive(Clone, Debug)]
pub struct Item {
    /// It is in the title.
    pub mark: String,
    pub id: String,
    /// As `kinds` spells it.
    pub kind: &'static str,
    /// The kind that a chat must take to show it. For a notice in a thread, that is the thread's.
    pub shown_as: &'static str,
    pub is_addressed: bool,
    pub priority: Priority,
    pub sender: &'static str,
    pub at: Time,
    /// The id of the request whose thread it is in, which may be its own.
    pub thread: String,
    pub settled_at: Option<Time>,
    pub acknowledged_at: Vec<Time>,
    /// Every message with its body gets a 500.
    pub is_rejected: bool,
}

impl Item {
    pub fn waits_for_people(&self) -> bool {
        matches!(self.kind, "plan" | "permission" | "review" | "escalation")
    }

    /// Nobody has answered or acknowledged it by then.
    pub fn is_untouched_at(&self, time: Time) -> bool {
        self.settled_at.iter().chain(&self.acknowledged_at).all(|touched| *touched > time)
    }

    pub fn can_act(&self, user: i64) -> bool {
        self.kind == "escalation" || [ANA, BEN].contains(&user)
    }
}

#[derive(Clone, Debug)]
pub struct Chat {
    pub platform: Platform,
    pub room: i64,
    /// Set for a direct chat.
    pub owner: Option<i64>,
    /// The team lists it, and it takes these kinds.
    pub kinds: Option<Vec<&'static str>>,
}

impl Chat {
    pub fn takes(&self, item: &Item) -> bool {
        self.kinds.as_ref().is_some_and(|kinds| kinds.contains(&item.shown_as))
    }
}

#[derive(Clone, Debug)]
pub struct Person {
    pub user: i64,
    pub accounts: Vec<Platform>,
    pub pagers: Vec<Pager>,
    pub quiet: Option<Period>,
    pub away: Vec<Period>,
}

impl Person {
    pub fn is_away_in(&self, period: Period) -> bool {
        self.away.iter().any(|away| away.overlaps(period))
    }
}

/// A time in which messages don't get through.
#[derive(Clone, Debug)]
pub struct Outage {
    pub period: Period,
    /// Without one, the bridge itself is away.
    pub platform: Option<Platform>,
    pub room: Option<i64>,
}

/// What a member wrote in reply to the bot.
#[derive(Clone, Debug)]
pub struct Words {
    pub platform: Platform,
    pub said: Seen,
}

/// A message that notified these people, even if they hear only of mentions.
pub struct Ring<'a> {
    pub people: Vec<i64>,
    pub message: &'a Seen,
}

/// A private answer to a tap is no ring.
pub fn is_sounding(message: &Seen) -> bool {
    message.author == Author::Bot && message.sound && message.only_for.is_none()
}

impl Ring<'_> {
    /// A list may only count what it has no room for, or may not name in that chat.
    pub fn is_for(&self, item: &Item) -> bool {
        let text = &self.message.text;
        let counts_it = match item.priority {
            Priority::Urgent => {
                text.starts_with('🚨') && (text.contains("… and ") || text.contains("Something urgent"))
            }
            _ => text.contains("… and "),
        };
        self.message.at >= item.at && (counts_it || marks(text).any(|mark| mark == item.mark))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Timeline {
    pub people: Vec<Person>,
    /// The team's chats, and the direct chats that people have opened.
    pub chats: Vec<Chat>,
    pub urgent_per_hour: usize,
    pub has_repeat_limit: bool,
    /// Who came on call when, if the ladder begins with a rota.
    pub shifts: Vec<(Time, i64)>,
    pub items: Vec<Item>,
    pub words: Vec<Words>,
    pub outages: Vec<Outage>,
    pub pages: Vec<Paged>,
    pub pager_outages: Vec<Period>,
    pub pager_violations: Vec<String>,
    pub attempts: Vec<(Platform, Attempt)>,
    /// The status's `unreached` and `undelivered`, each time that it was read.
    pub statuses: Vec<(Time, String, String)>,
    /// When agents and people stopped acting.
    pub last_step: Time,
    /// When the remaining faults were mended, and what still waited was withdrawn.
    pub end: Time,
}

impl Timeline {
    pub fn works(&self, chat: &Chat, period: Period) -> bool {
        !self.outages.iter().any(|outage| {
            outage.period.overlaps(period)
                && outage.platform.is_none_or(|platform| platform == chat.platform)
                && outage.room.is_none_or(|room| room == chat.room)
        })
    }

    pub fn is_bridge_up(&self, period: Period) -> bool {
        !self.outages.iter().any(|outage| outage.platform.is_none() && outage.period.overlaps(period))
    }

    pub fn can_page(&self, period: Period) -> bool {
        self.is_bridge_up(period) && !self.pager_outages.iter().any(|outage| outage.overlaps(period))
    }

    pub fn attempts_in(&self, chat: &Chat, period: Period) -> impl Iterator<Item = &Attempt> {
        let own = self.attempts.iter().filter(|(platform, _)| *platform == chat.platform).map(|(_, attempt)| attempt);
        own.filter(move |attempt| attempt.room == chat.room && period.has(attempt.at))
    }

    /// Whether the platform's limit for a minute lets the chat take one more message all through `period`.
    pub fn has_room(&self, chat: &Chat, period: Period) -> bool {
        let limit = [20, 60, 50][chat.platform as usize];
        self.attempts_in(chat, Period { from: period.from - minutes(1), ..period }).count() < limit
    }

    /// The chats that work all through `period`, and in which the person can be rung.
    pub fn routes(&self, person: &Person, period: Period) -> impl Iterator<Item = &Chat> {
        self.chats.iter().filter(move |chat| {
            person.accounts.contains(&chat.platform)
                && chat.owner.is_none_or(|owner| owner == person.user)
                && self.works(chat, period)
        })
    }

    pub fn chat_of(&self, screen: &Screen, message: &Seen) -> Option<&Chat> {
        self.chats.iter().find(|chat| (chat.platform, chat.room) == (screen.platform, message.room))
    }

    /// Oldest first.
    pub fn rings<'a>(&self, record: &'a Record) -> Vec<Ring<'a>> {
        let mut rings = Vec::new();
        for screen in &record.screens {
            for message in screen.messages.iter().filter(|message| is_sounding(message)) {
                let owner = self.chat_of(screen, message).and_then(|chat| chat.owner);
                let people = owner.map_or(message.pinged_users(), |owner| vec![owner]);
                rings.extend((!people.is_empty()).then_some(Ring { people, message }));
            }
        }
        rings.sort_by_key(|ring| ring.message.at);
        rings
    }
}
