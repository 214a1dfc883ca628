//! Whose answer a request waits for, and how it ended.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use strum::Display;
use utoipa::ToSchema;

use crate::domain::{AgentName, FileInfo, GrantId, PersonName, Platform};

/// Where something was done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Via {
    Web,
    Api,
    /// The bridge itself, as when a deadline passes.
    #[default]
    Bridge,
    #[serde(untagged)]
    #[strum(transparent)]
    Chat(Platform),
}

impl Via {
    /// Only people act there.
    pub fn is_personal(self) -> bool {
        matches!(self, Via::Chat(_) | Via::Web)
    }

    /// As it reads after a verb, with its leading space.
    pub fn spoken(self) -> String {
        match self {
            Via::Chat(platform) => format!(" on {}", platform.title()),
            Via::Web => " on the web".into(),
            Via::Api | Via::Bridge => String::new(),
        }
    }
}

/// Whose answer a request waits for now.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Addressee {
    People,
    Person(PersonName),
    Rota(crate::domain::RotaName),
    Agent(AgentName),
}

impl Addressee {
    pub fn agent(&self) -> Option<&AgentName> {
        if let Addressee::Agent(agent) = self { Some(agent) } else { None }
    }

    pub fn name(&self) -> &str {
        match self {
            Addressee::People => "people",
            Addressee::Person(person) => person.as_str(),
            Addressee::Rota(rota) => rota.as_str(),
            Addressee::Agent(agent) => agent.as_str(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Outcome {
    /// Who decided. Empty when nobody did.
    pub by: Vec<String>,
    pub via: Via,
    pub at: DateTime<Utc>,
    /// The feedback, answer, result or reason.
    pub text: Option<String>,
    /// The chosen option's text. Several are joined with commas.
    pub option: Option<String>,
    /// The SHA-256 of the body that was approved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sha256: Option<String>,
    /// The approver edited the body, so read it again before acting.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub edited: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edited_by: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<FileInfo>,
    /// All that a launched agent wrote, where `text` leaves out its reasoning or its terminal codes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    /// What was also allowed, for the author's session or for 30 days.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub granted: Option<String>,
    /// The grant that settled it, which `by` gave.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grant: Option<GrantId>,
}

impl Outcome {
    /// A person decided it, now or by a grant.
    pub fn is_a_persons(&self) -> bool {
        self.via.is_personal() || self.grant.is_some()
    }
}
