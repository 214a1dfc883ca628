//! A page that goes on until someone sees to what it is about.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::domain::{Chat, ListItem, PersonName, Place, Platform, RingId, RoomId, TeamName, Time, ids, later, sha256};

/// On a service that repeats a page by itself. None allows longer.
pub const SOUNDS_FOR: Duration = Duration::from_secs(3 * 3600);
/// How long after its last page it can be acknowledged.
pub const KEPT_FOR: Duration = Duration::from_secs(24 * 3600);
pub const TEST_KEPT_FOR: Duration = Duration::from_secs(10 * 60);

/// One person's page on one of their pagers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Siren {
    pub key: SirenKey,
    pub team: TeamName,
    /// What it is about. An acknowledgement takes things out.
    pub items: Vec<ListItem>,
    /// What the pager sends back to acknowledge it.
    pub code: String,
    pub queued_at: Time,
    /// Set while the service repeats it by itself, with the time at which that began.
    pub receipt: Option<(String, Time)>,
    /// Where a test was asked for.
    pub tested_from: Option<(Chat, Place)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SirenKey {
    pub person: PersonName,
    pub pager: Platform,
    /// The id of its one request, or else of its call.
    pub tag: String,
}

/// The pager as the outbox knows it. Its address is a secret, and is not stored.
pub fn pager_chat(person: &PersonName, pager: Platform) -> Chat {
    let number = i64::from_str_radix(&sha256(person.key())[..15], 16).unwrap_or_default();
    Chat { platform: pager, room: RoomId(number.into()), topic: None }
}

impl Siren {
    pub fn new(key: SirenKey, team: TeamName, items: Vec<ListItem>, now: Time) -> Self {
        let code = [(); 3].map(|()| ids::random()).concat();
        Self { key, team, items, code, queued_at: now, receipt: None, tested_from: None }
    }

    pub fn ends_at(&self) -> Time {
        later(self.queued_at, if self.tested_from.is_some() { TEST_KEPT_FOR } else { KEPT_FOR })
    }

    /// Its receipt, while the service repeats it.
    pub fn sounding(&self, now: Time) -> Option<&str> {
        self.receipt.as_ref().filter(|(_, since)| later(*since, SOUNDS_FOR) > now).map(|(receipt, _)| &**receipt)
    }

    /// Whether it is already repeating all that `other` would say, on the same phone.
    pub fn covers(&self, other: &Self, now: Time) -> bool {
        (&self.key.person, self.key.pager, &self.team) == (&other.key.person, other.key.pager, &other.team)
            && self.sounding(now).is_some()
            && other.items.iter().all(|item| self.items.contains(item))
    }
}

/// One that nobody has acknowledged.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UrgentNotice {
    pub id: RingId,
    /// What stands for it in a list and on a pager.
    pub line: String,
    pub at: Time,
}
