//! A connection to a platform. It only translates calls and sorts their errors: the outbox waits, retries and repairs.

use std::sync::Arc;

use async_trait::async_trait;

use super::fault::advice;
use super::{Attachment, EventHandler, Fault, Message};
use crate::domain::{BotAccount, Chat, Finding, Findings, Place, Posted, RoomId, UserId};

pub type Download = futures::stream::BoxStream<'static, Result<Vec<u8>, Fault>>;

/// Gives the address that opens a message.
pub type Links = Arc<dyn Fn(Posted) -> String + Send + Sync>;

/// How a chat holds threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Threading {
    /// The topic is made first, then written in.
    Topics,
    /// The same, but a topic can't be closed, so only a conversation gets one.
    LastingTopics,
    /// The thread grows from a message.
    FromMessage,
    /// A forum, where every message at the top starts a post.
    Posts,
    /// Anywhere else.
    Replies,
}

pub enum ThreadStart<'a> {
    Topic,
    /// Asking twice gives the same thread.
    From(Posted),
    /// The message gets the id of the new room.
    Post(&'a Message),
}

#[async_trait]
pub trait Messenger: Inspector {
    async fn threading(&self, room: RoomId) -> Result<Threading, Fault>;

    /// Whether the limit for a minute holds there.
    fn counts_minutes(&self, _: RoomId) -> bool {
        true
    }

    /// For the messages of a chat and its threads. `None` if they have no addresses.
    async fn links(&self, room: RoomId) -> Result<Option<Links>, Fault>;

    async fn send(&self, place: Place, message: &Message) -> Result<Posted, Fault>;

    /// Only for a platform without `captions`, whose [`Messenger::send`] then leaves the file out.
    async fn share(&self, _: Place, _: &Attachment) -> Result<(), Fault> {
        Err(Fault::Refused("a file can't be sent by itself".into()))
    }

    /// Replaces text and buttons, and pings nobody. An edit that changes nothing succeeds.
    async fn edit(&self, posted: Posted, message: &Message) -> Result<(), Fault>;

    async fn delete(&self, posted: Posted) -> Result<(), Fault>;

    /// The name is cut to the platform's limit.
    async fn open_thread(&self, room: RoomId, name: &str, start: ThreadStart<'_>) -> Result<Place, Fault>;

    /// Closing what is closed succeeds.
    async fn close_thread(&self, thread: Place) -> Result<(), Fault>;

    async fn reopen_thread(&self, thread: Place) -> Result<(), Fault>;

    /// Puts a small sign of receipt on a person's message.
    async fn react(&self, posted: Posted) -> Result<(), Fault>;

    /// Fetches a file by the `handle` that the adapter gave it.
    async fn download(&self, handle: &str) -> Result<Download, Fault>;

    async fn direct_room(&self, user: UserId) -> Result<RoomId, Fault>;

    /// A harmless call that shows whether the platform answers at all.
    async fn probe(&self) -> Result<(), Fault>;

    /// Hands everything that people do to `handler`, reconnecting as needed, until the future is dropped.
    /// It returns only after reporting a cause that reconnecting can't mend.
    async fn listen(self: Arc<Self>, handler: Arc<dyn EventHandler>);
}

/// It changes nothing, so a running bridge doesn't notice.
#[async_trait]
pub trait Inspector: Send + Sync {
    async fn account(&self) -> Result<BotAccount, Fault>;

    /// The bot's own settings. An error means that it can't be used at all. `is_listening` says whether our bridge is connected.
    async fn examine_bot(&self, is_listening: bool) -> Result<Vec<Finding>, Fault>;

    /// Adds what is wrong with the bot's rights in the chat to `found`, and returns a few words on what the chat is.
    async fn examine_chat(&self, chat: Chat, found: &mut Findings) -> Result<String, Fault>;

    async fn findings_in(&self, chat: Chat) -> Vec<Finding> {
        let mut found = Findings::about(chat);
        match self.examine_chat(chat, &mut found).await {
            Ok(summary) => found.or(summary),
            Err(fault) => found.failed(advice(&fault)),
        }
    }
}
