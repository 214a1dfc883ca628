//! Identifiers that the bridge makes.

use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// Without the letters that are misread on a phone.
const ALPHABET: &[u8] = b"23456789abcdefghjkmnpqrstuvwxyz";
const LENGTH: usize = 10;

pub fn random() -> String {
    let mut rng = rand::rng();
    (0..LENGTH).filter_map(|_| ALPHABET.choose(&mut rng)).map(|letter| char::from(*letter)).collect()
}

pub fn sha256(content: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(content))
}

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not an id: ids are letters and digits, like k7m2q9xd4f")]
pub struct BadId(String);

macro_rules! id_types {
    ($($(#[$doc:meta])* $name:ident,)+) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, utoipa::ToSchema)]
        #[derive(derive_more::Display)]
        #[serde(try_from = "String")]
        #[schema(value_type = String)]
        pub struct $name(String);

        impl $name {
            pub fn new() -> Self {
                Self(random())
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl std::str::FromStr for $name {
            type Err = BadId;
            fn from_str(text: &str) -> Result<Self, BadId> {
                let id = text.trim().to_ascii_lowercase();
                let fits = (1..=32).contains(&id.len()) && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
                if fits { Ok(Self(id)) } else { Err(BadId(text.chars().take(64).collect())) }
            }
        }

        impl TryFrom<String> for $name {
            type Error = BadId;
            fn try_from(text: String) -> Result<Self, BadId> {
                text.parse()
            }
        }

        impl Default for $name {
            fn default() -> Self {
                Self::new()
            }
        }
    )+};
}

id_types! {
    /// A plan, permission, escalation, handoff, review, shutdown or call.
    RequestId,
    /// An item in an agent's inbox.
    MailId,
    /// A task on a team's list.
    TaskId,
    /// Names a link code without giving it away.
    LinkId,
    /// A hold on a file, folder or section.
    ClaimId,
    /// A lasting yes to a tool call.
    GrantId,
    /// A standing instruction's id.
    InstructionId,
    /// One call for people's attention, on whichever routes it takes.
    RingId,
    /// One run of a check-in.
    RunId,
    /// Names a token without giving it away.
    TokenId,
    /// One run of `crewline serve`.
    ProcessId,
    /// A file that was sent with a request or a message.
    FileId,
    /// An agent's interactive session at someone's desk.
    SessionId,
    /// The latest diff of a conversation, or of a session at a desk.
    DiffId,
}

impl SessionId {
    /// From the id that the agent's program gave it, whatever shape that has.
    pub fn of(own_id: &str) -> Self {
        Self(sha256(own_id).chars().take(32).collect())
    }
}

impl From<&RequestId> for DiffId {
    fn from(conversation: &RequestId) -> Self {
        Self(conversation.0.clone())
    }
}

impl From<&SessionId> for DiffId {
    fn from(session: &SessionId) -> Self {
        Self(session.0.clone())
    }
}
