//! A one-time code that finds out a chat's or a person's id, so that nobody has to look one up.

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::{Chat, LinkId, PersonName, Platform, TeamName, Time, UserId, ids, match_key};

pub const LIFETIME: Duration = Duration::from_secs(600);

/// Three groups of four, about 59 bits.
pub fn new_code() -> String {
    let group = || ids::random().chars().take(4).collect::<String>();
    [group(), group(), group()].join("-")
}

/// The same however the code was typed.
pub fn code_hash(code: &str) -> String {
    ids::sha256(match_key(code))
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Link {
    pub id: LinkId,
    pub platform: Platform,
    pub team: TeamName,
    /// Whether the chat that the code is used in is for the team.
    pub takes_chat: bool,
    /// Who the sender of the code is taken to be.
    pub person: Option<PersonName>,
    pub expires_at: DateTime<Utc>,
    #[serde(flatten)]
    pub state: LinkState,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum LinkState {
    Waiting,
    /// The ids count for nothing until the config file has them.
    Used {
        #[schema(value_type = Option<Object>)]
        chat: Option<Chat>,
        #[schema(value_type = Option<i64>)]
        user: Option<UserId>,
    },
    Refused {
        reason: String,
    },
    Expired,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct BotAccount {
    pub name: String,
    /// Opens the bot's chat, or invites it to a server.
    pub url: String,
}

impl Link {
    pub fn aged_to(self, now: Time) -> Self {
        let expired = self.state == LinkState::Waiting && now >= self.expires_at;
        if expired { Self { state: LinkState::Expired, ..self } } else { self }
    }

    /// Such as `ana's account and a chat for shop`.
    pub fn purpose(&self) -> String {
        let account = self.person.as_ref().map(|person| format!("{person}'s account"));
        let chat = self.takes_chat.then(|| format!("a chat for team {}", self.team));
        crate::domain::names::listed(account.into_iter().chain(chat))
    }
}
