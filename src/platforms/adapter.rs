//! What a platform must say about itself.

use std::sync::Arc;
use std::time::Duration;

use secrecy::SecretString;
use url::Url;

use super::messenger::{Messenger, Threading};
use super::network::SetupError;
use crate::clock::Clock;
use crate::domain::{BotAccount, Id, Platform};
use crate::text::ChatMarkup;

pub trait Adapter: Sync + std::fmt::Debug {
    /// Its key in the config, in the API and in stored data.
    fn platform(&self) -> Platform;

    fn capabilities(&self) -> &'static Capabilities;

    fn token_help(&self) -> TokenHelp;

    /// Whether the text has the shape of one of its bot tokens.
    fn is_token(&self, text: &str) -> bool;

    /// Checks an id in the config. An error says what is wrong with it.
    fn read_id(&self, kind: IdKind, written: &toml::Value) -> Result<Id, String>;

    /// How someone uses a code from `crewline link`.
    fn link_steps(&self, bot: &BotAccount, code: &str, takes_chat: bool) -> Vec<LinkStep>;

    /// Makes no call yet.
    fn connect(&self, token: &SecretString, url: Option<&Url>, clock: Clock) -> Result<Arc<dyn Messenger>, SetupError>;

    fn has_forums(&self) -> bool {
        self.capabilities().threads.contains(&Threading::Posts)
    }

    fn markup(&self) -> &'static ChatMarkup {
        &self.capabilities().markup
    }
}

pub struct Capabilities {
    /// How text is written, and how much of it one message holds.
    pub markup: ChatMarkup,
    /// What the config's `limits` start from.
    pub limits: Limits,
    /// In bytes, of a file that a bot sends to any chat.
    pub largest_file: u64,
    /// The kinds of thread that its chats can have, beside reply chains.
    pub threads: &'static [Threading],
    /// A tap can open a form. Otherwise words are asked for in a message, and come as a reply.
    pub forms: bool,
    /// A tap or a command can be answered with messages that only its sender sees.
    pub private_replies: bool,
    /// A message can be sent without a notification.
    pub silent_sends: bool,
    /// A send that repeats a nonce gets the earlier message, which may show an earlier state.
    pub merges_repeats: bool,
    /// How long a tap waits to be fetched. `None` where only a new session loses taps.
    pub keeps_taps_for: Option<Duration>,
}

/// How many calls may be made.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    pub chat_per_second: usize,
    pub group_per_minute: usize,
    pub total_per_second: usize,
}

pub struct TokenHelp {
    /// The environment variable that may hold the token.
    pub variable: &'static str,
    /// Completes "Its tokens …".
    pub shape: &'static str,
    pub how_to_get: &'static str,
    /// For a token that the platform has refused.
    pub how_to_renew: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
pub enum IdKind {
    User,
    Room,
    Topic,
}

pub struct LinkStep {
    pub instruction: &'static str,
    /// What to open or send.
    pub text: String,
    /// It is also shown as a QR code.
    pub for_camera: bool,
}

/// For a platform whose ids are numbers, which the config may hold as strings.
pub(super) fn numeric_id(kind: IdKind, written: &toml::Value) -> Result<i64, String> {
    match written.as_integer().or_else(|| written.as_str()?.trim().parse().ok()) {
        None | Some(0) => Err(format!("{written} is not a numeric id. `crewline link` finds ids for you")),
        Some(..0) if kind == IdKind::User => Err("a person's id is never negative. Is this a group's?".into()),
        Some(id) => Ok(id),
    }
}

/// One part of a token.
pub(super) fn is_token_part(part: &str) -> bool {
    !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
}
