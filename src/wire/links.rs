//! Codes that link a chat or a person, and links that sign a person in to the web inbox.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::{BotAccount, Link, PersonName, Platform, Span, TeamName};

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

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewSignIn {
    pub person: PersonName,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct SignIn {
    pub person: PersonName,
    /// The one-time link. Null for a person with a chat account, who gets it only there.
    pub url: Option<String>,
    pub sent_to: Vec<Platform>,
    pub expires_in: Span,
}
