//! Signing a person in to the web inbox.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::{PersonName, Platform, Span};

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
