//! What a person sent in chat, on its way to an agent.

use serde::{Deserialize, Serialize};

use crate::domain::{
    AgentName, Chat, MessageId, Place, RequestId, Role, RunId, TeamName, Time, UserId, between, later, limits, sha256,
};
use std::time::Duration;

/// An app sends the parts of a long text, or of an album, well within this of each other.
pub const SEQUEL_WITHIN: Duration = Duration::from_secs(2);

/// One message of a chat app. A long text, an album or a forward with a comment comes as several.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fragment {
    pub message: MessageId,
    /// Markdown, with whatever else the message shows put into words.
    pub text: String,
    pub files: Vec<RemoteFile>,
    pub sequel: Option<Sequel>,
    /// By the platform's clock. It may be long before the bridge gets it.
    pub sent_at: Option<Time>,
}

impl Fragment {
    pub fn is_empty(&self) -> bool {
        self.text.trim().is_empty() && self.files.is_empty()
    }

    /// Differs after an edit that changes what it says.
    pub fn digest(&self) -> String {
        let files: Vec<_> = self.files.iter().map(|file| (&file.name, file.size)).collect();
        sha256(format!("{}{files:?}", self.text))
    }
}

/// What the app may be about to send with a message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sequel {
    /// The rest of a text that was cut at the limit. `gap` stands for what the cut took out.
    Text {
        gap: String,
    },
    Album(String),
    /// More forwards, or the words that go with them.
    Forward,
}

/// A file that the platform holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RemoteFile {
    /// What its adapter needs to fetch it.
    pub handle: String,
    pub name: String,
    pub size: Option<u64>,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Attachment,
    Voice,
    /// The app made it from a text that was too long for a message.
    Text,
}

/// Where a person's message stands, and what it is about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub chat: Chat,
    /// `reply_to` is the message itself, so that the bridge's answer stands under it.
    pub place: Place,
    /// It is in the person's direct chat with the bot.
    pub direct: bool,
    pub about: About,
    /// It is an edit of something that the agent already has.
    pub corrects: bool,
    /// By the platform's clock.
    pub written_at: Option<Time>,
    /// `None` for an anonymous admin.
    pub writer: Option<UserId>,
}

impl Reply {
    pub fn request(&self) -> Option<&RequestId> {
        if let About::Request(id, _) = &self.about { Some(id) } else { None }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum About {
    /// With what the message that it replies to is to the request.
    Request(RequestId, Role),
    Agent(Recipient),
    /// The person is yet to be asked which of these it is for.
    Undecided(Vec<Recipient>),
}

/// An agent, or a session at a desk, that a person's words may be for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recipient {
    pub team: TeamName,
    pub name: AgentName,
    /// Its own words that they reply to.
    pub context: Option<String>,
    /// The conversation that they would continue.
    pub conversation: Option<RequestId>,
    /// For its button, where the name is not enough.
    pub label: Option<String>,
    /// Its words were in a digest.
    #[serde(default)]
    pub is_in_digest: bool,
}

/// Whose words a message shows, where it belongs to no request.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// A platform forgets who wrote a message that has been deleted, so a reply to it could pass for ordinary talk.
    Bridge,
    Notes(TeamName, Vec<(AgentName, String)>),
    Digest(RunId),
}

/// A reply that waits for its next fragment, for its files, or behind another that does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Incoming {
    pub id: String,
    pub user: UserId,
    pub reply: Reply,
    /// The message that its first fragment replies to.
    pub replies_to: Option<MessageId>,
    pub fragments: Vec<Fragment>,
    /// Until then another fragment may join it.
    pub due: Time,
}

impl Incoming {
    pub fn is_continued_by(&self, next: &Fragment, place: Place) -> bool {
        let Some(last) = self.fragments.last() else { return false };
        let is_prompt = last.sent_at.zip(next.sent_at).is_none_or(|(last, next)| between(last, next) <= SEQUEL_WITHIN);
        let follows = match &last.sequel {
            Some(Sequel::Text { .. }) => next.files.is_empty() && is_prompt,
            Some(Sequel::Forward) => is_prompt,
            Some(album) => next.sequel.as_ref() == Some(album),
            None => false,
        };
        // A reply to something else is a message of its own, however soon it comes.
        let is_same_place =
            place.topic == self.reply.place.topic && (place.reply_to.is_none() || place.reply_to == self.replies_to);
        let files = self.fragments.iter().chain([next]).map(|fragment| fragment.files.len()).sum::<usize>();
        follows && is_same_place && files <= limits::FILES
    }

    /// When to pass it on. A sequel may have been sent while nobody was listening, before `listening_since`.
    pub fn ready_at(&self, listening_since: Time) -> Time {
        let is_open = self.fragments.last().is_some_and(|last| last.sequel.is_some());
        if is_open { self.due.max(later(listening_since, SEQUEL_WITHIN)) } else { self.due }
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        for fragment in self.fragments.iter().filter(|fragment| !fragment.text.is_empty()) {
            text += &fragment.text;
            text += if let Some(Sequel::Text { gap }) = &fragment.sequel { gap } else { "\n\n" };
        }
        text.trim_end().into()
    }
}
