//! The list of chat platforms, and what their adapters share. No code outside this folder tells one from another.

pub mod adapter;
mod answers;
mod audio;
pub mod backoff;
mod discord;
pub mod events;
pub mod fault;
mod history;
mod mentions;
pub mod message;
pub mod messenger;
pub mod network;
mod queue;
mod reading;
mod slack;
mod tasks;
mod telegram;
#[cfg(test)]
mod tests;
mod websocket;

pub use self::adapter::{Adapter, Capabilities, HeldPlatform, IdKind, Limits, LinkStep, Settings, TokenKind};
pub use self::events::{
    Command, ConnectionState, EventHandler, Flaw, InboundMessage, Missed, NotStored, OwnMessage, Sender, Tap, TapAnswer,
};
pub use self::fault::{Fault, Scope};
pub use self::message::{Attachment, Button, Content, Message, Tone};
pub use self::messenger::{Download, Inspector, Links, Messenger, ThreadStart, Threading};
use crate::domain::Platform;

pub use self::network::root_cause;

/// In the order in which they are shown.
pub const ALL: &[&Adapter] = &[&telegram::ADAPTER, &discord::ADAPTER, &slack::ADAPTER];

pub fn find(platform: Platform) -> Option<&'static Adapter> {
    ALL.iter().copied().find(|adapter| adapter.platform() == platform)
}

pub fn names() -> impl Iterator<Item = Platform> {
    ALL.iter().map(|adapter| adapter.platform())
}

/// The environment variables that hold tokens.
pub fn token_variables() -> impl Iterator<Item = &'static str> {
    ALL.iter().flat_map(|adapter| adapter.tokens).map(|kind| kind.variable)
}

/// Something of each platform, such as `Telegram or Discord`.
pub fn each<T: ToString>(joiner: &str, describe: impl Fn(&'static Adapter) -> T) -> String {
    ALL.iter().map(|adapter| describe(adapter).to_string()).collect::<Vec<_>>().join(joiner)
}
