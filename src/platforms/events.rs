//! What a platform tells the bridge, and what it is told in return.

use async_trait::async_trait;

use crate::domain::delivery::connection::{Written, WrittenIn};
use crate::domain::{Fragment, Place, Posted, RoomId, Time, UserId};
use crate::platforms::{Fault, Message};

/// Who acted. Bots never get this far.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sender {
    User(UserId),
    /// An anonymous admin, or someone posting as a channel.
    Anonymous,
}

impl Sender {
    pub fn user(self) -> Option<UserId> {
        if let Self::User(user) = self { Some(user) } else { None }
    }
}

#[derive(Clone, Debug)]
pub struct Tap {
    /// The platform's id for this event, the same when it is delivered again.
    pub id: String,
    pub user: UserId,
    pub data: String,
    /// The message that was tapped. `None` when only the tapper can see it.
    pub on: Option<Posted>,
    pub place: Place,
    /// What was typed, when this is the submission of a [`TapAnswer::Form`].
    pub typed: Option<String>,
    /// Its readers can't write there.
    pub is_read_only: bool,
}

impl Tap {
    /// Where a reply to the tapped message goes.
    pub fn reply_place(&self) -> Place {
        Place { reply_to: self.on.map(|posted| posted.message), ..self.place }
    }
}

/// Shown to the tapper alone.
#[derive(Clone)]
pub enum TapAnswer {
    /// A passing confirmation.
    Done(String),
    /// Something the tapper must not miss.
    Refused(String),
    /// A form with one text field, which comes back as a tap with `data` and `typed`. It takes `forms`.
    Form { data: String, title: String, label: String },
    /// Private messages, of which only the text and the buttons count. It takes `private_replies`.
    Private(Vec<Message>),
}

/// Something a person sent that is not a command.
#[derive(Clone, Debug)]
pub struct InboundMessage {
    pub sender: Sender,
    /// It is empty if the bot can't read what the message holds.
    pub fragment: Fragment,
    /// By the platform's clock. `None` for the message as it was first sent.
    pub edited_at: Option<Time>,
    /// It is in the sender's direct chat with the bot.
    pub direct: bool,
    pub mentions_bot: bool,
    /// The people whom its text names as `@ID`, each with the name that the platform shows, if that is known.
    pub mentions: Vec<(UserId, Option<String>)>,
    /// `reply_to` is set for real replies only.
    pub place: Place,
    /// What the message that this replies to shows, if the bot wrote it.
    pub replied_to_own: Option<OwnMessage>,
    /// The channel that holds `place`, when that is a thread with a room of its own.
    pub parent: Option<RoomId>,
    /// The bot opened the topic, thread or post that it is in.
    pub in_own_thread: bool,
}

impl InboundMessage {
    pub fn posted(&self) -> Posted {
        Posted { room: self.place.room, message: self.fragment.message }
    }

    /// A thread or a direct chat may be a chat in its own right, which `is_chat` says.
    pub fn written_in(&self, is_chat: impl FnOnce(RoomId) -> bool) -> WrittenIn {
        match self.sender {
            _ if is_chat(self.place.room) => WrittenIn::Room(self.place.room),
            Sender::User(user) if self.direct => WrittenIn::Direct(user),
            _ => WrittenIn::Room(self.parent.unwrap_or(self.place.room)),
        }
    }
}

/// One of the bot's messages, as the platform gives it back. It identifies a copy whose send is not on record.
#[derive(Clone, Debug, PartialEq)]
pub struct OwnMessage {
    pub text: String,
    /// The data of one of its buttons.
    pub button: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Command {
    pub id: String,
    pub sender: Sender,
    /// `reply_to` is the command's own message, where it has one.
    pub place: Place,
    /// The channel that holds `place`, when that is a thread with a room of its own.
    pub parent: Option<RoomId>,
    pub direct: bool,
    /// What was typed, if the bot has no such command.
    pub name: Result<crate::domain::CommandName, String>,
    pub arguments: String,
    pub flaw: Option<Flaw>,
}

/// Why a message that reads as a command can't be carried out.
#[derive(Clone, Copy, Debug)]
pub enum Flaw {
    Edited,
    HasFiles,
}

/// A chat in which people may have written while nobody was listening.
#[derive(Clone, Debug)]
pub struct Missed {
    pub chat: WrittenIn,
    pub since: Time,
    /// When the oldest of its threads with open work began.
    pub open_since: Option<Time>,
    /// What people last wrote to the bot there, newest first. They may have edited it.
    pub written: Vec<Written>,
}

/// The event was not stored, so it must not be confirmed to the platform.
#[derive(Debug, thiserror::Error)]
#[error("the database is unavailable")]
pub struct NotStored;

/// How the connection is doing. Texts name the cause and its fix.
#[derive(Clone, Debug, PartialEq)]
pub enum ConnectionState {
    /// A poll or a heartbeat just succeeded.
    Up,
    /// Working, but without something that people would miss. Lasts until the process or connection is restarted.
    Limited(String),
    Down(String),
}

/// Each method returns once its effect is stored, and handling an event twice is harmless.
#[async_trait]
pub trait EventHandler: Send + Sync {
    async fn tap(&self, tap: Tap) -> Result<TapAnswer, NotStored>;

    async fn message(&self, inbound: InboundMessage) -> Result<(), NotStored>;

    /// Returns the private messages to answer with. Without `private_replies`, the answer goes through the outbox.
    async fn command(&self, command: Command) -> Result<Vec<Message>, NotStored>;

    async fn moved(&self, from: RoomId, to: RoomId) -> Result<(), NotStored>;

    /// Whether a reply to this message can be placed without knowing what it shows.
    async fn is_on_record(&self, posted: Posted) -> Result<bool, NotStored>;

    /// A new session began, with nothing replayed from the one before. Each of these chats is to be read.
    async fn session_started(&self) -> Result<Vec<Missed>, NotStored>;

    /// The chat has been read, though only up to a limit unless it `is_whole`.
    async fn caught_up(&self, chat: WrittenIn, is_whole: bool) -> Result<(), NotStored>;

    /// Returns whether to try again later.
    async fn cannot_read(&self, chat: WrittenIn, fault: &Fault) -> Result<bool, NotStored>;

    /// Each message that this session brought before that time is stored, or waits for its chat to be read.
    async fn heard_until(&self, time: Time);

    async fn report(&self, state: ConnectionState);
}
