//! Codes that link a chat or a person.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::{BotAccount, Link, PersonName, Platform, TeamName};

/// With neither `chat` nor `person`, it links a chat, and the team's only approver if they have no account there.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewLink {
    pub team: TeamName,
    /// May be left out when the bridge has one platform.
    pub platform: Option<Platform>,
    #[serde(default)]
    pub chat: bool,
    pub person: Option<PersonName>,
    /// The person may already have an account on that platform.
    #[serde(default)]
    pub replace: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct IssuedLink {
    /// Shown only this once.
    pub code: String,
    pub bot: BotAccount,
    pub link: Link,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct LinkView {
    pub link: Link,
    /// The config in use has the ids that the code found.
    pub in_effect: bool,
}
