//! What a platform must say about itself.

use std::sync::Arc;
use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::messenger::{Messenger, Threading};
use super::network::SetupError;
use crate::clock::Clock;
use crate::domain::{BotAccount, Id, Platform, Time};
use crate::text::ChatMarkup;

pub struct Adapter {
    /// In lower case, it is its key in the config, in the API and in stored data.
    pub name: &'static str,
    pub capabilities: Capabilities,
    /// Those that it needs. The first is the bot's own.
    pub tokens: &'static [TokenKind],
    /// What `crewline init` shows before it asks for the tokens, if making the bot takes more than a sentence.
    pub setup_steps: fn() -> Vec<LinkStep>,
    /// Checks an id in the config. An error says what is wrong with it.
    pub read_id: fn(IdKind, &toml::Value) -> Result<Id, String>,
    /// How someone uses a code from `crewline link`.
    pub link_steps: fn(&BotAccount, code: &str, takes_chat: bool) -> Vec<LinkStep>,
    /// Makes no call yet.
    pub connect: Connect,
}

type Connect = fn(&Settings, Clock) -> Result<Arc<dyn Messenger>, SetupError>;

impl Adapter {
    pub fn platform(&self) -> Platform {
        Platform::named(self.name)
    }

    pub fn has_forums(&self) -> bool {
        self.capabilities.threads.contains(&Threading::Posts)
    }

    pub fn markup(&self) -> &ChatMarkup {
        &self.capabilities.markup
    }
}

/// A platform, for as long as this process holds its connection.
#[derive(Clone, Copy)]
pub struct HeldPlatform {
    pub adapter: &'static Adapter,
    /// What was queued earlier may have been sent by whoever held it before.
    pub held_since: Time,
}

pub struct Capabilities {
    /// How text is written, and how much of it one message holds.
    pub markup: ChatMarkup,
    /// What the config's `limits` start from.
    pub limits: Limits,
    /// In bytes, of a file that a bot sends to any chat.
    pub largest_file: u64,
    /// A file and its caption are one message. Otherwise the file goes first, through [`Messenger::share`].
    pub captions: bool,
    /// The kinds of thread that its chats can have, beside reply chains.
    pub threads: &'static [Threading],
    /// How many rows of buttons a message may have.
    pub button_rows: usize,
    /// What is in a thread is out of sight until someone opens that.
    pub folds_threads: bool,
    /// A tap can open a form. Otherwise words are asked for in a message, and come as a reply.
    pub forms: bool,
    /// A tap or a command can be answered with messages that only its sender sees.
    pub private_replies: bool,
    /// A reply names the message that it answers. Otherwise it names only its thread, and so is never an answer by itself.
    pub exact_replies: bool,
    /// What people type before a command's name.
    pub command_prefix: &'static str,
    /// A message can be sent without a notification. Otherwise only a mention or a direct message notifies.
    pub silent_sends: bool,
    /// A send that repeats a nonce gets the earlier message, which may show an earlier state.
    pub merges_repeats: bool,
    /// How long a tap waits to be fetched. `None` where only a new session loses taps.
    pub keeps_taps_for: Option<Duration>,
    /// How long a message waits to be fetched. `None` where missed ones are read from history.
    pub keeps_messages_for: Option<Duration>,
}

/// How many calls may be made.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    pub chat_per_second: usize,
    pub group_per_minute: usize,
    pub total_per_second: usize,
}

/// What a connection is made from.
#[derive(Clone)]
pub struct Settings {
    /// One for each of the adapter's [`Adapter::tokens`].
    pub tokens: Vec<SecretString>,
    pub api_url: Option<Url>,
    pub proxy: Option<Url>,
}

impl PartialEq for Settings {
    fn eq(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|settings| settings.tokens.iter().map(ExposeSecret::expose_secret));
        own.eq(others) && (&self.api_url, &self.proxy) == (&other.api_url, &other.proxy)
    }
}

pub struct TokenKind {
    /// Such as `bot token`.
    pub name: &'static str,
    /// The config key that names its file.
    pub key: &'static str,
    pub is_shaped: fn(&str) -> bool,
    /// The environment variable that may hold the token.
    pub variable: &'static str,
    /// Completes "Its bot tokens …".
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
