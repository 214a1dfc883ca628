//! What people see, in terms that fit every platform.

use std::time::Instant;

use chrono::{DateTime, Utc};
use serde_json::Value;

use super::Call;

/// A chat, or a thread in it. A bare chat id, a [`Seen`] and a [`Thread`] all convert to one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Spot {
    pub room: i64,
    pub thread: Option<i64>,
}

/// A bare user id converts to a `Person`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    /// The bot under test.
    Bot,
    Person(i64),
    OtherBot,
    /// An anonymous admin on Telegram, a webhook on Discord.
    Anonymous,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ping {
    User(i64),
    Role(i64),
    Everyone,
    /// An `@name` that Telegram found in the text.
    Name(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Button {
    pub label: String,
    /// For a link button, its address.
    pub data: String,
    /// Only Telegram's is kept.
    pub style: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attachment {
    pub name: String,
    pub content: Vec<u8>,
    pub voice: bool,
    /// The app shows it, where it would only name another file.
    pub picture: bool,
}

/// What a person sends.
#[derive(Clone, Debug, Default)]
pub struct Composed {
    pub text: String,
    pub attachment: Option<Attachment>,
    /// More fields of the platform's message object. A null takes one away.
    pub fields: Value,
}

impl Composed {
    pub fn file(name: &str, content: &[u8]) -> Self {
        let attachment = Attachment { name: name.into(), content: content.into(), voice: false, picture: false };
        Self { attachment: Some(attachment), ..Self::default() }
    }

    pub fn photo(content: &[u8]) -> Self {
        let attachment = Self::file("image.png", content).attachment.map(|file| Attachment { picture: true, ..file });
        Self { attachment, ..Self::default() }
    }

    pub fn voice(content: &[u8]) -> Self {
        let attachment =
            Self::file("voice-message.ogg", content).attachment.map(|file| Attachment { voice: true, ..file });
        Self { attachment, ..Self::default() }
    }

    pub fn saying(self, text: &str) -> Self {
        Self { text: text.into(), ..self }
    }

    pub fn with(self, fields: Value) -> Self {
        Self { fields, ..self }
    }
}

/// Puts `fields` over those of `object`.
pub(super) fn overlay(object: &mut Value, fields: &Value) {
    for (name, value) in fields.as_object().into_iter().flatten() {
        object[name] = value.clone();
    }
    object.as_object_mut().unwrap().retain(|name, _| !fields.get(name).is_some_and(Value::is_null));
}

/// A message as it was when this copy was taken.
#[derive(Clone, Debug)]
pub struct Seen {
    pub id: i64,
    /// The chat. For a message in a Discord thread, the channel that holds the thread.
    pub room: i64,
    /// A Discord thread has the id of the message it grew from, but that message is not in it, except in a forum.
    pub thread: Option<i64>,
    pub reply_to: Option<i64>,
    pub author: Author,
    /// What a reader sees.
    pub text: String,
    /// What was sent.
    pub markup: String,
    pub buttons: Vec<Vec<Button>>,
    /// Who was notified when it arrived. Edits notify nobody.
    pub pinged: Vec<Ping>,
    pub sound: bool,
    pub link_previews: bool,
    pub force_reply: bool,
    pub attachment: Option<Attachment>,
    /// The bot's reactions to it.
    pub reactions: Vec<String>,
    /// As in [`Composed`].
    pub fields: Value,
    /// What each edit replaced, oldest first.
    pub earlier: Vec<Version>,
    pub deleted: bool,
    /// The one person who sees an ephemeral message.
    pub only_for: Option<i64>,
    /// An injected fault kept the sender from learning that this was posted.
    pub in_doubt: bool,
    pub at: DateTime<Utc>,
    pub arrived: Instant,
}

#[derive(Clone, Debug)]
pub struct Version {
    pub text: String,
    pub buttons: Vec<Vec<Button>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Thread {
    pub id: i64,
    pub room: i64,
    pub name: String,
    /// Closed on Telegram, archived on Discord.
    pub closed: bool,
    pub locked: bool,
    /// Those added to a Discord thread, or pinged in it.
    pub members: Vec<i64>,
}

/// A call that changed a chat: a post, an edit, or something done to a thread.
#[derive(Clone, Copy, Debug)]
pub struct Write {
    pub call: Call,
    pub room: i64,
    /// As in the [`Seen`] that it made, if it made one.
    pub arrived: Instant,
    pub in_doubt: bool,
}

/// Names one tap, form submission or command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ActId(pub(super) usize);

/// The answer to a tap or a command.
#[derive(Clone, Debug)]
pub struct Told {
    pub act: ActId,
    /// The toast or alert, or the text of all `messages`.
    pub text: String,
    /// Telegram made the tapper dismiss it.
    pub alert: bool,
    /// Their buttons can be tapped like any others.
    pub messages: Vec<Seen>,
    pub form: Option<Form>,
}

/// A modal with one text field.
#[derive(Clone, Debug)]
pub struct Form {
    pub title: String,
    pub label: String,
    pub data: String,
    pub(super) field: String,
}

impl Seen {
    pub fn spot(&self) -> Spot {
        Spot { room: self.room, thread: self.thread }
    }

    pub fn labels(&self) -> Vec<&str> {
        self.buttons.iter().flatten().map(|button| button.label.as_str()).collect()
    }

    /// The button with this label, or else the first whose label holds it.
    pub fn button(&self, label: &str) -> Option<&Button> {
        let all = || self.buttons.iter().flatten();
        all().find(|button| button.label == label).or_else(|| all().find(|button| button.label.contains(label)))
    }

    /// Whether it has or had a button that is about this request.
    pub fn has_had_button_for(&self, request: &str) -> bool {
        let rows = self.earlier.iter().flat_map(|version| &version.buttons).chain(&self.buttons);
        rows.flatten().any(|button| button.data.contains(request))
    }

    pub fn pinged_users(&self) -> Vec<i64> {
        self.pinged.iter().filter_map(|ping| if let Ping::User(user) = ping { Some(*user) } else { None }).collect()
    }

    pub fn pings(&self, user: i64) -> bool {
        self.pinged.contains(&Ping::User(user))
    }

    pub fn edits(&self) -> usize {
        self.earlier.len()
    }

    pub(super) fn is_public_post(&self) -> bool {
        self.author == Author::Bot && !self.deleted && self.only_for.is_none()
    }
}

impl From<i64> for Spot {
    fn from(room: i64) -> Self {
        Self { room, thread: None }
    }
}

impl From<&Seen> for Spot {
    fn from(message: &Seen) -> Self {
        message.spot()
    }
}

impl From<&Thread> for Spot {
    fn from(thread: &Thread) -> Self {
        Self { room: thread.room, thread: Some(thread.id) }
    }
}

impl From<i64> for Author {
    fn from(user: i64) -> Self {
        Self::Person(user)
    }
}
