//! Who can decide for a team and where its cards go, and how that changed from one config to the next.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::domain::{Chat, PersonName, Platform, UserId, counted};

type Accounts = BTreeMap<PersonName, BTreeMap<Platform, UserId>>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TeamAccess {
    pub chats: Vec<Chat>,
    pub approvers: Vec<PersonName>,
    pub quorum: usize,
    /// Of every member.
    pub accounts: Accounts,
    /// Also those that were taken out. Otherwise removing one and then adding another would hide a swap.
    pub last_known: Accounts,
}

#[derive(Debug, PartialEq, derive_more::Display)]
pub enum Change {
    #[display("{_0} now gets the team's cards.")]
    Chat(Chat),
    #[display("{_0} may now approve.")]
    Approver(PersonName),
    #[display("A plan now needs only {}.", counted(*_0, "approval"))]
    LowerQuorum(usize),
    #[display(
        "{} account {user} now answers as {person}{}.",
        platform.title(),
        former.map(|former| format!(", in place of {former}")).unwrap_or_default()
    )]
    Account { person: PersonName, platform: Platform, user: UserId, former: Option<UserId> },
    /// It counts because someone without an account gets their sign-in link in the terminal.
    #[display("{} account {former} no longer answers as {person}.", platform.title())]
    AccountRemoved { person: PersonName, platform: Platform, former: UserId },
    #[display("{_0} no longer gets the team's cards.")]
    ChatRemoved(Chat),
    #[display("{_0} may no longer approve.")]
    ApproverRemoved(PersonName),
    #[display("{_0} is no longer on the team.")]
    MemberRemoved(PersonName),
}

impl Change {
    /// Whose accounts it is about.
    pub fn person(&self) -> Option<&PersonName> {
        match self {
            Self::Account { person, .. } | Self::AccountRemoved { person, .. } => Some(person),
            Self::ApproverRemoved(person) | Self::MemberRemoved(person) => Some(person),
            Self::Chat(_) | Self::ChatRemoved(_) | Self::Approver(_) | Self::LowerQuorum(_) => None,
        }
    }

    pub fn is_removal(&self) -> bool {
        matches!(self, Self::ChatRemoved(_) | Self::ApproverRemoved(_) | Self::MemberRemoved(_))
    }

    pub fn ousts_an_account(&self) -> bool {
        matches!(self, Self::Account { former: Some(_), .. } | Self::AccountRemoved { .. })
    }
}

impl TeamAccess {
    pub fn changes_since(&self, before: &Self, platforms: &[Platform]) -> Vec<Change> {
        let mut changes = Vec::new();
        for (name, &platform) in self.accounts.keys().flat_map(|name| platforms.iter().map(move |on| (name, on))) {
            let among = |accounts: &Accounts| accounts.get(name)?.get(&platform).copied();
            let (person, former) = (name.clone(), among(&before.last_known));
            // Someone who left the team with an account and comes back without one has lost it too.
            let had = if before.accounts.contains_key(name) { among(&before.accounts) } else { former };
            match (had, among(&self.accounts)) {
                (Some(former), None) => changes.push(Change::AccountRemoved { person, platform, former }),
                (_, Some(user)) if among(&before.accounts) != Some(user) => {
                    let former = former.filter(|former| *former != user);
                    changes.push(Change::Account { person, platform, user, former });
                }
                _ => {}
            }
        }
        let approvers = self.approvers.iter().filter(|person| !before.approvers.contains(person));
        changes.extend(approvers.cloned().map(Change::Approver));
        changes.extend((self.quorum < before.quorum).then_some(Change::LowerQuorum(self.quorum)));
        changes.extend(self.chats.iter().filter(|chat| !before.chats.contains(chat)).copied().map(Change::Chat));
        let demoted = before.approvers.iter().filter(|person| !self.approvers.contains(person));
        changes.extend(demoted.cloned().map(Change::ApproverRemoved));
        let gone = before.accounts.keys().filter(|person| !self.accounts.contains_key(person));
        changes.extend(gone.cloned().map(Change::MemberRemoved));
        changes.extend(before.chats.iter().filter(|chat| !self.chats.contains(chat)).copied().map(Change::ChatRemoved));
        changes
    }

    pub fn remembering(self, before: &Self) -> Self {
        let mut last_known = before.last_known.clone();
        for (person, accounts) in &self.accounts {
            last_known.entry(person.clone()).or_default().extend(accounts);
        }
        Self { last_known, ..self }
    }
}
