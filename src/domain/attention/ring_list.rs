//! One message that calls people to several things, and what is stored until it is due.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::domain::{Chat, PersonName, Platform, RequestId, Time};

/// No message has room for more.
pub const MOST_ENTRIES: usize = 50;

/// What a call is about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ListItem {
    /// It counts only while it waits.
    Request(RequestId),
    /// One line for something that needs no answer.
    News(String),
    /// It is due, and counts until it is finished.
    Task(crate::domain::TaskId),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ListEntry {
    #[serde(rename = "matter")]
    pub listed: ListItem,
    pub people: Vec<PersonName>,
    /// Those that were shown it. No other group hears of it.
    pub chats: Vec<Chat>,
}

impl ListEntry {
    /// The same news twice is two things that happened.
    pub fn is_listed_once(&self) -> bool {
        !matches!(self.listed, ListItem::News(_))
    }

    pub fn request(&self) -> Option<&RequestId> {
        if let ListItem::Request(id) = &self.listed { Some(id) } else { None }
    }

    pub fn add_people(&mut self, people: &[PersonName]) {
        self.people = distinct(self.people.iter().chain(people).cloned());
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Occasion {
    #[default]
    Bundle,
    Reminder,
    Morning,
    /// The bridge could not hear taps for a while.
    Gap,
    /// The copy that was to ring is stuck on this platform.
    Rerouted(Platform),
    /// Urgent items from senders that are past their hourly limit.
    Gathered,
    /// Something urgent has not rung those whom it is for.
    Unreached,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RingList {
    pub occasion: Occasion,
    pub entries: Vec<ListEntry>,
    /// How many entries there was no room for.
    pub more: usize,
}

impl RingList {
    pub fn of(occasion: Occasion, entries: impl IntoIterator<Item = ListEntry>) -> Self {
        let mut list = Self { occasion, ..Self::default() };
        entries.into_iter().for_each(|entry| list.add(entry));
        list
    }

    pub fn add(&mut self, entry: ListEntry) {
        match self.entries.len() {
            _ if entry.is_listed_once() && self.entries.contains(&entry) => {}
            MOST_ENTRIES.. => self.more += 1,
            _ => self.entries.push(entry),
        }
    }

    pub fn has_requests(&self) -> bool {
        self.entries.iter().any(|entry| entry.request().is_some())
    }

    /// Each person once.
    pub fn people(&self) -> Vec<PersonName> {
        distinct(self.entries.iter().flat_map(|entry| &entry.people).cloned())
    }

    /// Each chat once.
    pub fn chats(&self) -> Vec<Chat> {
        distinct(self.entries.iter().flat_map(|entry| &entry.chats).copied())
    }

    pub fn people_in(&self, chat: Chat) -> Vec<PersonName> {
        let shown = self.entries.iter().filter(|entry| entry.chats.contains(&chat));
        distinct(shown.flat_map(|entry| &entry.people).cloned())
    }
}

pub fn distinct<T: PartialEq>(all: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut found = Vec::new();
    for one in all {
        if !found.contains(&one) {
            found.push(one);
        }
    }
    found
}

/// What has reached a team's people silently, since they had just been rung.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Bundle {
    /// How many entries are stored beside this.
    pub kept: usize,
    /// How many there was no room for.
    pub more: usize,
    pub due: BTreeMap<PersonName, Time>,
}

impl Bundle {
    pub fn next_due(&self) -> Option<Time> {
        self.due.values().min().copied()
    }

    /// Takes out the people who are `leaving`, and those of its `entries` that are for them.
    pub fn take(
        &mut self,
        entries: &mut Vec<ListEntry>,
        leaving: impl Fn(&PersonName, Time) -> bool,
    ) -> (Vec<PersonName>, RingList) {
        let ready: Vec<_> =
            self.due.extract_if(.., |person, due| leaving(person, *due)).map(|(name, _)| name).collect();
        let mut list = RingList { more: self.more, ..RingList::default() };
        for entry in entries.iter_mut() {
            let people: Vec<_> = entry.people.extract_if(.., |person| ready.contains(person)).collect();
            list.entries.extend((!people.is_empty()).then(|| ListEntry { people, ..entry.clone() }));
        }
        entries.retain(|entry| !entry.people.is_empty());
        self.kept = entries.len();
        self.more *= usize::from(!self.due.is_empty());
        (ready, list)
    }
}

/// The urgent items that wait for their shared ring.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Gathered {
    pub list: RingList,
    pub senders: Vec<crate::domain::AgentName>,
}

/// What the bridge keeps about one person's phone, across their teams.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Attention {
    pub rung_at: Option<Time>,
    pub quiet_until: Option<Time>,
}
