//! What the outbox holds. A post names stored state wherever it can, and is rendered when it is sent.

use serde::{Deserialize, Serialize};

use crate::domain::{
    AgentName, Chat, FileId, FileInfo, Kind, PersonName, Place, Posted, Priority, RequestId, RunId, TeamName, Time,
};

/// The kinds that a chat can choose to take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Subject {
    Plan,
    Permission,
    Escalation,
    Handoff,
    Review,
    Digest,
    Notice,
    Broadcast,
    Message,
}

impl Kind {
    /// What a chat must take to be shown this kind.
    pub fn subject(&self) -> Subject {
        match self {
            Kind::Plan(_) => Subject::Plan,
            Kind::Permission(_) => Subject::Permission,
            Kind::Review(_) => Subject::Review,
            Kind::Escalation(_) => Subject::Escalation,
            Kind::Handoff(_) => Subject::Handoff,
            Kind::Shutdown(_) | Kind::Call(_) | Kind::Turn(..) | Kind::CheckinCall(..) => Subject::Message,
        }
    }
}

/// A chat's queue is served in this order, and part of each rate limit is kept from the later classes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    Urgent = 0,
    /// Someone is waiting on it.
    Awaited = 1,
    Routine = 2,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ThreadKey {
    Request(RequestId),
    /// A lasting thread, by its name.
    Named(TeamName, String),
}

impl ThreadKey {
    /// The form stored in key columns.
    pub fn key(&self) -> String {
        match self {
            ThreadKey::Request(id) => id.to_string(),
            ThreadKey::Named(team, name) => format!("{}/{}", team.key(), crate::domain::ids::sha256(name)),
        }
    }

    pub fn request(&self) -> Option<&RequestId> {
        if let ThreadKey::Request(id) = self { Some(id) } else { None }
    }
}

/// A message that is never edited.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Note {
    pub icon: String,
    /// Shown in bold.
    pub who: String,
    /// The rest of the first line, as plain text.
    pub what: String,
    /// Markdown, shown as a quote.
    pub body: String,
    /// People to mention, if the note may ring.
    pub calls: Vec<PersonName>,
    /// The note is dropped if this request stops waiting before it is sent.
    pub while_waiting: Option<RequestId>,
    /// Each follows in a message of its own.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<FileInfo>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offer: Option<Offer>,
    /// For an urgent notice, which has a button for that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to_acknowledge: Option<crate::domain::RingId>,
    /// The one person who needs to see it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub only_for: Option<crate::domain::UserId>,
    /// The person whose words it answers. They get it in their direct chat if this one refuses it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answers: Option<crate::domain::UserId>,
    /// The buttons of `tasks` are numbered from 1, as the lines of its body are.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub numbers_tasks: bool,
    /// The name of the zone in which it gives a time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub zone: Option<String>,
    /// Each gets a row of buttons.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tasks: Vec<(crate::domain::TaskId, Vec<crate::domain::teamwork::task::TaskMove>)>,
    /// Up to 20, each with its label.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub buttons: Vec<(String, super::errand::Errand)>,
    /// A plain line below the quote.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub foot: String,
    /// The name and the text of a file that is made for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub document: Option<(String, String)>,
}

/// Asks by buttons what is to become of a person's words.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Offer {
    pub id: String,
    pub labels: Vec<String>,
}

impl Note {
    pub fn new(icon: &str, who: impl ToString, what: impl Into<String>) -> Self {
        Self { icon: icon.into(), who: who.to_string(), what: what.into(), ..Self::default() }
    }

    pub fn with(self, files: &[FileInfo]) -> Self {
        Self { files: files.to_vec(), ..self }
    }

    pub fn in_zone(self, zone: impl Into<Option<chrono_tz::Tz>>) -> Self {
        Self { zone: zone.into().map(|zone| zone.name().into()), ..self }
    }

    pub fn saying(self, body: impl Into<String>) -> Self {
        Self { body: body.into(), ..self }
    }
}

/// What a person is asked to type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wanted {
    /// Feedback, with the team's preset reasons on offer.
    Reason,
    Feedback,
    Answer,
    /// Whom to pass an escalation on to, which is a tap.
    Person,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(clippy::large_enum_variant, reason = "notes are the commonest posts, so a box would save nothing")]
pub enum Post {
    Card {
        request: RequestId,
        revision: u32,
    },
    /// This chat's copies of the card are stale.
    Refresh {
        request: RequestId,
    },
    /// Takes a silent copy of the card away, now that another has rung.
    Delete {
        request: RequestId,
        posted: Posted,
    },
    Note(Note),
    List(crate::domain::RingList),
    /// Asks a person for words, where the platform has no forms.
    Prompt {
        request: RequestId,
        revision: u32,
        person: PersonName,
        wanted: Wanted,
    },
    /// A link to the web inbox, which is made when this is sent.
    SignIn {
        person: PersonName,
    },
    CloseThread,
    /// A check-in's digest, cut to one message unless it is `whole`.
    Digest {
        run: RunId,
        whole: bool,
    },
    Voice {
        run: RunId,
    },
    /// The team's task board is stale.
    Board,
    /// Shows that the message which its destination replies to has reached an agent.
    Reaction,
    /// A person's pager is stale. It is to sound, or with [`Ring::Silent`] to stop.
    Page(crate::domain::attention::siren::SirenKey),
}

impl Post {
    /// It tells someone in a group what became of their message.
    pub fn answers_words(&self) -> bool {
        matches!(self, Self::Note(Note { answers: Some(_), .. }))
    }

    /// It changes what is in a chat, and adds nothing.
    pub fn is_upkeep(&self) -> bool {
        matches!(self, Self::Refresh { .. } | Self::Delete { .. } | Self::CloseThread)
    }

    pub fn run(&self) -> Option<&RunId> {
        if let Post::Digest { run, .. } | Post::Voice { run } = self { Some(run) } else { None }
    }

    pub fn list(&self) -> Option<&crate::domain::RingList> {
        if let Post::List(list) = self { Some(list) } else { None }
    }

    /// The request that a note calls people to.
    pub fn while_waiting(&self) -> Option<&RequestId> {
        if let Post::Note(note) = self { note.while_waiting.as_ref() } else { None }
    }

    pub fn request(&self) -> Option<&RequestId> {
        match self {
            Post::Card { request, .. } | Post::Prompt { request, .. } => Some(request),
            Post::Refresh { request } | Post::Delete { request, .. } => Some(request),
            _ => None,
        }
    }
}

/// Where in its chat a post goes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Destination {
    Top,
    Thread(ThreadKey),
    /// The chat's `room` is a person's id, and the post goes to their direct chat if they allow that.
    Direct,
    /// Right where someone tapped or typed.
    At(Place),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    /// How many of the post's messages have been sent.
    pub sent: usize,
    /// Sends that may have arrived although no answer came back.
    pub doubts: u32,
    /// Such a send, or one that met a server error, may have left a copy.
    pub uncertain: bool,
    /// How many notes the last try merged. The next takes the same ones, so the platform can spot a repeat.
    pub merged: Option<usize>,
    /// The platform refused the markup.
    pub plain: bool,
    /// Changes the nonce, when a message must be sent anew.
    pub generation: u32,
    /// The message that a thread is yet to be grown from.
    #[serde(rename = "stem")]
    pub thread_start: Option<Posted>,
    pub error: Option<String>,
    /// The files that this chat would not take.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub refused_files: Vec<FileId>,
    /// The nonce of the message whose file has gone ahead of its caption.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shared: Option<String>,
    /// Its call's list has been queued beside it, and only the first of the two to arrive rings.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_list: bool,
    /// It was tried ahead of its turn, so a crash may have cut it off wherever it stands in the queue.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_overtaken: bool,
}

impl Progress {
    /// No try is known to have had any effect.
    pub fn is_untouched(&self) -> bool {
        *self == Self { has_overtaken: self.has_overtaken, ..Self::default() }
    }
}

/// Whether one chat's copy of a post is the one that rings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ring {
    /// As loud as every other copy.
    #[default]
    ByPriority,
    Silent,
    For {
        call: crate::domain::RingId,
        /// Without any, it is for whoever is in the chat.
        people: Vec<PersonName>,
        /// As in [`crate::domain::attention::fallback::Attempt`].
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_spare: bool,
    },
}

/// One post on its way to one chat.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OutboxItem {
    pub id: String,
    /// `None` for an answer to a command, which may be for a stranger.
    pub team: Option<TeamName>,
    pub chat: Chat,
    #[serde(rename = "spot")]
    pub destination: Destination,
    pub post: Post,
    pub priority: Priority,
    pub class: Class,
    /// The agent to tell if it can't be delivered.
    pub sender: Option<AgentName>,
    /// What the chats were chosen by, and all that were.
    #[serde(rename = "audience")]
    pub chosen_by: Option<(Subject, Vec<Chat>)>,
    pub queued_at: Time,
    /// Its chat is someone's direct chat with the bot, which the config doesn't list.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_unlisted: bool,
    #[serde(default)]
    pub ring: Ring,
    /// As in [`TrackedMessage`].
    #[serde(default)]
    pub reposts: u32,
    #[serde(default)]
    pub progress: Progress,
}

/// An item and its place in its room's queue.
#[derive(Clone, Debug)]
pub struct Queued {
    pub position: i64,
    pub item: OutboxItem,
}

impl OutboxItem {
    pub fn new_id() -> String {
        crate::domain::ids::random() + &crate::domain::ids::random()
    }

    /// The id of an item that a later one with the same `key` replaces.
    pub fn id_for(key: &str, chat: Chat) -> String {
        format!("{key}/{}", chat.key())
    }

    pub fn is_spare(&self) -> bool {
        matches!(self.ring, Ring::For { is_spare: true, .. })
    }

    pub fn is_reply(&self) -> bool {
        matches!(self.destination, Destination::At(_))
    }

    pub fn thread(&self) -> Option<&ThreadKey> {
        if let Destination::Thread(thread) = &self.destination { Some(thread) } else { None }
    }

    /// Whether its next message may be in the chat already: a try got no answer, or was made by whoever held the
    /// platform before `held_since`.
    pub fn may_be_posted(&self, held_since: Time) -> bool {
        self.progress.uncertain || self.queued_at < held_since
    }
}
