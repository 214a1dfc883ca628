//! What is on record of the messages and threads in chats.

use serde::{Deserialize, Serialize};

use crate::domain::{Chat, Place, Posted, RequestId, ThreadKey, Wanted};

/// What a message in a chat is to the bridge. `Talk` is any other message in the request's thread.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Card { revision: u32 },
    Prompt { revision: u32, wanted: Wanted },
    Talk,
}

impl Role {
    pub fn revision(&self) -> Option<u32> {
        if let Role::Card { revision } | Role::Prompt { revision, .. } = self { Some(*revision) } else { None }
    }
}

/// A message that belongs to a request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrackedMessage {
    pub request: RequestId,
    /// The chat whose queue edits it.
    pub chat: Chat,
    pub posted: Posted,
    pub role: Role,
    pub direct: bool,
    /// An earlier try got no answer, so the chat may hold a duplicate.
    pub uncertain: bool,
    /// A hash of what it shows, which saves edits that would change nothing.
    pub shown: Option<String>,
    /// If it may have a duplicate, a hash of its words as they were sent, by which that is recognised.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wording: Option<String>,
    /// For a card: its chat didn't get all of the request's files, so it can't be approved there.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lacks_files: bool,
    /// For a person's message that was passed on: a hash of what it said, which tells an edit from a repeat.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub said: Option<String>,
    /// For a card: how many copies before it have vanished from this chat.
    #[serde(default)]
    pub reposts: u32,
    /// For a card that was posted to ring.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub heading: Option<Heading>,
    /// For a card: its text is attached to it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_caption: bool,
    /// For a card: someone has asked for all of it, so it doesn't shrink.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_unfolded: bool,
    /// If it holds several cards: their requests, in order. It is then on record once for each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shared_by: Vec<RequestId>,
}

/// How a card begins when it rings again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Heading {
    pub icon: String,
    /// Follows its author's name.
    pub wants: String,
}

impl TrackedMessage {
    pub fn talk(request: RequestId, chat: Chat, posted: Posted) -> Self {
        Self {
            request,
            chat,
            posted,
            role: Role::Talk,
            direct: false,
            uncertain: false,
            shown: None,
            wording: None,
            lacks_files: false,
            said: None,
            reposts: 0,
            heading: None,
            is_caption: false,
            is_unfolded: false,
            shared_by: Vec::new(),
        }
    }

    pub fn is_card_in(&self, chat: Chat, revision: u32) -> bool {
        self.chat == chat && self.role == Role::Card { revision }
    }
}

/// Where a thread is in one chat.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Thread {
    pub key: ThreadKey,
    pub chat: Chat,
    pub place: Place,
    pub form: ThreadForm,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ThreadForm {
    /// A topic, thread or forum post of its own.
    Own,
    Replies,
    /// Its own place became unusable, so messages go to the chat itself and say which thread they are from.
    Labelled,
}

/// A chat's copy of the task board.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BoardMessage {
    pub posted: Posted,
    /// As in [`TrackedMessage`].
    pub shown: Option<String>,
}
