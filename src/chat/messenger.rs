//! What the outbox needs of a platform. An implementation only translates and classifies errors: it never
//! sleeps, retries or repairs.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::hearing::Desk;
use super::text::Text;
use crate::domain::place::{Place, Posted, RoomId, UserId};

/// One message, already cut to fit its platform.
#[derive(Clone, Debug, Default)]
pub struct Message {
    /// Only the people that it mentions may be pinged, and only when `sound` is set.
    pub text: Text,
    /// Rows of buttons. A platform with fewer rows than this packs them tighter.
    pub buttons: Vec<Vec<Button>>,
    pub sound: bool,
    /// Sent without markup, after the platform refused it.
    pub plain: bool,
    /// Opens the reply box of those mentioned, with this placeholder. Telegram only, and never with buttons.
    pub force_reply: Option<String>,
    /// With one, `text` is a caption of at most 900 characters.
    pub attachment: Option<Attachment>,
    /// The same on every try of one send, and at most 25 characters.
    pub nonce: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Button {
    pub label: String,
    /// At most 64 bytes.
    pub data: String,
    pub tone: Tone,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tone {
    Go,
    Choice,
    Neutral,
    Stop,
}

#[derive(Clone, Debug)]
pub enum Attachment {
    Document {
        name: String,
        content: Vec<u8>,
    },
    /// Whatever audio the `speak` command wrote. A format that can't be a voice note goes as an audio file.
    Voice(Vec<u8>),
}

/// How a chat holds threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Threading {
    /// A Telegram forum: the topic is made first, then written in.
    Topics,
    /// A Discord text channel: the thread grows from a message.
    FromMessage,
    /// A Discord forum: every message at the top starts a post.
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

/// What a rate limit holds back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// This kind of call in this room. The messenger refuses the like without asking, until the time is up.
    Route,
    Chat,
    Platform,
}

/// Why a call failed, sorted by what to do next. The texts are for people, and hold no secret.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Fault {
    #[error("rate limited for {}s", wait.as_secs_f32())]
    Limited { scope: Scope, wait: Duration },
    /// Nothing reached the platform, or it asks for patience: try again.
    #[error("{0}")]
    Passing(String),
    /// A server error. It passes too, but the call may have taken effect.
    #[error("{0}")]
    Failing(String),
    /// The call went out and no answer came back, so it may have taken effect.
    #[error("{0}")]
    InDoubt(String),
    #[error("the markup was refused: {0}")]
    Markup(String),
    /// The room or topic doesn't exist. For a thread that can be repaired.
    #[error("{0}")]
    PlaceGone(String),
    #[error("the thread is closed")]
    ThreadClosed,
    /// The bot may not make, reopen or close threads here, or this one is locked.
    #[error("{0}")]
    ThreadRefused(String),
    #[error("the message was deleted")]
    MessageGone,
    #[error("the group became the supergroup {0}")]
    Moved(RoomId),
    /// The token is wrong. Everything waits until that is mended.
    #[error("{0}")]
    Unauthorized(String),
    /// Trying again won't help until a person changes something. The text says what.
    #[error("{0}")]
    Refused(String),
}

impl Fault {
    /// Whether the message that an edit was for is out of reach for good.
    pub fn bars_editing(&self) -> bool {
        matches!(
            self,
            Fault::MessageGone | Fault::PlaceGone(_) | Fault::ThreadClosed | Fault::ThreadRefused(_) | Fault::Moved(_)
        )
    }

    /// Whether the same call may work later, with nothing changed.
    pub fn passes(&self) -> bool {
        matches!(
            self,
            Fault::Limited { .. } | Fault::Passing(_) | Fault::Failing(_) | Fault::InDoubt(_) | Fault::Unauthorized(_)
        )
    }
}

#[async_trait]
pub trait Messenger: Send + Sync {
    async fn threading(&self, room: RoomId) -> Result<Threading, Fault>;

    async fn send(&self, place: Place, message: &Message) -> Result<Posted, Fault>;

    /// Replaces text and buttons, and pings nobody. An edit that changes nothing succeeds.
    async fn edit(&self, posted: Posted, message: &Message) -> Result<(), Fault>;

    /// The name is cut to the platform's limit.
    async fn open_thread(&self, room: RoomId, name: &str, start: ThreadStart<'_>) -> Result<Place, Fault>;

    /// Closing what is closed succeeds.
    async fn close_thread(&self, thread: Place) -> Result<(), Fault>;

    async fn reopen_thread(&self, thread: Place) -> Result<(), Fault>;

    async fn direct_room(&self, user: UserId) -> Result<RoomId, Fault>;

    /// A harmless call that shows whether the platform answers at all.
    async fn probe(&self) -> Result<(), Fault>;

    /// Hands everything that people do to `desk`, reconnecting as needed, until the future is dropped.
    /// It returns only after reporting a cause that reconnecting can't mend.
    async fn listen(&self, desk: Arc<dyn Desk>);
}
