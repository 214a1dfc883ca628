//! What lets a person into the web inbox: a one-time link, and the session that it is traded for.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::domain::delivery::place::{Platform, UserId};
use crate::domain::names::PersonName;
use crate::domain::time::Time;

pub const LINK_LASTS: Duration = Duration::from_secs(10 * 60);
pub const SESSION_LASTS: Duration = Duration::from_secs(30 * 24 * 3600);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CredentialKind {
    #[serde(rename = "link")]
    SignInLink,
    Session,
    /// A link that has just been used. It works again only in the same browser, for a double tap.
    UsedLink,
    /// The right to a link, while the message that will carry it is queued. Nobody is given its secret.
    QueuedLink,
}

/// Where a link was handed over, which is all that vouches for whoever holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Channel {
    Chat(Platform, UserId),
    Terminal,
}

impl Channel {
    /// As it reads after "a link from".
    pub fn spoken(self) -> String {
        match self {
            Channel::Chat(platform, _) => platform.title(),
            Channel::Terminal => "the command line".into(),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Credential {
    /// The secret itself is never stored.
    pub hash: String,
    pub kind: CredentialKind,
    pub person: PersonName,
    pub channel: Channel,
    /// What a session's browser says it runs on.
    pub device: Option<String>,
    pub created_at: Time,
    pub expires_at: Time,
    /// For a used link: hashes of the browser's mark, and of the session that it got.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub used_by: Option<(String, String)>,
}

/// A sign-in link that a person's direct chat would not take.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RefusedLink {
    pub platform: Platform,
    pub at: Time,
    pub cause: String,
}
