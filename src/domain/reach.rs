//! Who can decide for a team and where its cards go, and how that grew from one config to the next.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::names::PersonName;
use super::place::{Chat, Platform, UserId};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reach {
    pub chats: Vec<Chat>,
    pub approvers: Vec<PersonName>,
    pub accounts: BTreeMap<PersonName, BTreeMap<Platform, UserId>>,
}

#[derive(Debug, PartialEq)]
pub enum Growth {
    Chat(Chat),
    Approver(PersonName),
    Account { person: PersonName, platform: Platform, user: UserId, former: Option<UserId> },
}

impl Reach {
    pub fn growth_since(&self, before: &Self) -> Vec<Growth> {
        let mut growth = Vec::new();
        for (person, accounts) in &self.accounts {
            for (&platform, &user) in accounts {
                let former = before.accounts.get(person).and_then(|accounts| accounts.get(&platform)).copied();
                if former != Some(user) {
                    growth.push(Growth::Account { person: person.clone(), platform, user, former });
                }
            }
        }
        let approvers = self.approvers.iter().filter(|person| !before.approvers.contains(person));
        growth.extend(approvers.cloned().map(Growth::Approver));
        growth.extend(self.chats.iter().filter(|chat| !before.chats.contains(chat)).copied().map(Growth::Chat));
        growth
    }

    /// Keeps the accounts that were taken out. Otherwise removing one and then adding another would hide a swap.
    pub fn remembering(mut self, before: &Self) -> Self {
        for (person, accounts) in &before.accounts {
            for (platform, user) in accounts {
                self.accounts.entry(person.clone()).or_default().entry(*platform).or_insert(*user);
            }
        }
        self
    }
}

impl fmt::Display for Growth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Chat(chat) => write!(f, "{chat} now gets the team's cards."),
            Self::Approver(person) => write!(f, "{person} may now approve."),
            Self::Account { person, platform, user, former } => {
                let instead = former.map(|former| format!(", in place of {former}")).unwrap_or_default();
                write!(f, "{} account {user} now answers as {person}{instead}.", platform.title())
            }
        }
    }
}
