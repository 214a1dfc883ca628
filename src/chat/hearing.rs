//! What a platform tells the bridge, and what it is told in return.

use async_trait::async_trait;

use super::messenger::Button;
use super::text::Text;
use crate::domain::place::{MessageId, Place, Posted, RoomId, UserId};

/// Who acted. Bots never get this far.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sender {
    User(UserId),
    /// An anonymous admin, or someone posting as a channel.
    Anonymous,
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
}

impl Tap {
    /// Where a reply to the tapped message goes.
    pub fn reply_place(&self) -> Place {
        Place { reply_to: self.on.map(|posted| posted.message), ..self.place }
    }
}

/// Shown to the tapper alone.
#[derive(Clone, Debug)]
pub enum TapAnswer {
    /// A passing confirmation.
    Done(String),
    /// Something the tapper must not miss.
    Refused(String),
    /// A form with one text field, which comes back as a tap with `data` and `typed`. Discord only.
    Form { data: String, title: String, label: String },
    /// Private messages, each cut to fit, with the buttons under the last. Discord only.
    Private { parts: Vec<Text>, buttons: Vec<Vec<Button>> },
}

/// Something a person wrote that is not a command.
#[derive(Clone, Debug)]
pub struct Heard {
    pub sender: Sender,
    pub message: MessageId,
    /// `reply_to` is set for real replies only.
    pub place: Place,
    /// What the message that this replies to shows, if the bot wrote it.
    pub replied_to_own: Option<OwnMessage>,
    pub text: String,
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
    /// The channel that holds `place`, when that is a Discord thread.
    pub parent: Option<RoomId>,
    pub direct: bool,
    /// Lower case, without the slash or the bot's name.
    pub name: String,
    pub arguments: String,
}

/// A command to register. One with `arguments` takes a single optional text, described so.
#[derive(Clone, Copy, Debug)]
pub struct CommandSpec {
    pub name: &'static str,
    pub description: &'static str,
    pub arguments: Option<&'static str>,
}

/// The event was not stored, so it must not be confirmed to the platform.
#[derive(Debug, thiserror::Error)]
#[error("the database is unavailable")]
pub struct Unstored;

/// How the connection is doing. Texts name the cause and its fix.
#[derive(Clone, Debug, PartialEq)]
pub enum Link {
    /// A poll or a heartbeat just succeeded.
    Up,
    /// Working, but without something that people would miss. Lasts until the process or connection is restarted.
    Limited(String),
    Down(String),
}

/// Each method returns once its effect is stored, and handling an event twice is harmless.
#[async_trait]
pub trait Desk: Send + Sync {
    async fn tap(&self, tap: Tap) -> Result<TapAnswer, Unstored>;

    async fn hear(&self, heard: Heard) -> Result<(), Unstored>;

    /// Returns private messages for Discord to answer with. On Telegram the answer goes through the outbox.
    async fn command(&self, command: Command) -> Result<Vec<Text>, Unstored>;

    async fn moved(&self, from: RoomId, to: RoomId) -> Result<(), Unstored>;

    /// The rooms where people may have replied to open work, each with the message to read on from.
    async fn watched_rooms(&self) -> Result<Vec<Posted>, Unstored>;

    /// Notes that a room has been read up to this message.
    async fn caught_up(&self, last: Posted) -> Result<(), Unstored>;

    /// A new session began, with nothing replayed from the one before. Discord only.
    async fn session_started(&self);

    async fn report(&self, link: Link);

    fn commands(&self) -> &'static [CommandSpec];
}
