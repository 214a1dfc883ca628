//! Where messages are, in terms that fit both platforms.

use serde::{Deserialize, Serialize};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    utoipa::ToSchema,
    clap::ValueEnum,
    strum::Display,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Platform {
    Telegram,
    Discord,
}

impl Platform {
    pub const ALL: [Platform; 2] = [Platform::Telegram, Platform::Discord];

    pub fn key(self) -> &'static str {
        self.into()
    }

    pub fn has_forum_channels(self) -> bool {
        self == Platform::Discord
    }

    /// The name as people write it.
    pub fn title(self) -> &'static str {
        match self {
            Platform::Telegram => "Telegram",
            Platform::Discord => "Discord",
        }
    }
}

macro_rules! platform_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub i64);

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

platform_id!(
    /// A Telegram chat, or a Discord channel or thread: whatever a message id is unique within.
    RoomId
);
platform_id!(
    /// A topic of a Telegram forum.
    TopicId
);
platform_id!(MessageId);
platform_id!(UserId);

/// A chat as the config names it, or a person's direct chat.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Chat {
    pub platform: Platform,
    pub room: RoomId,
    pub topic: Option<TopicId>,
}

impl std::fmt::Display for Chat {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} chat {}", self.platform.title(), self.room)?;
        self.topic.map_or(Ok(()), |topic| write!(f, " (topic {topic})"))
    }
}

impl Chat {
    /// The form stored in key columns.
    pub fn key(&self) -> String {
        format!("{}/{}/{}", self.platform, self.room, self.topic.map_or(0, |topic| topic.0))
    }
}

/// Where to put a new message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub room: RoomId,
    pub topic: Option<TopicId>,
    /// A target that is gone never stops the message.
    pub reply_to: Option<MessageId>,
}

impl Place {
    pub fn room(room: RoomId) -> Self {
        Self { room, topic: None, reply_to: None }
    }
}

/// A message that exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Posted {
    pub room: RoomId,
    pub message: MessageId,
}

impl Posted {
    /// A Discord forum post shares its id with its first message.
    pub fn first_in_post(post: RoomId) -> Self {
        Self { room: post, message: MessageId(post.0) }
    }
}
