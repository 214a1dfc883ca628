//! Where messages are, in terms that fit every platform.

use std::cmp::Ordering;
use std::str::FromStr;

use arrayvec::ArrayString;
use derive_more::Display;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A chat platform's name, in lower case. `crate::platforms` has the list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema, Display)]
#[schema(value_type = String)]
pub struct Platform(ArrayString<16>);

impl Platform {
    pub fn named(name: &'static str) -> Self {
        let mut key = ArrayString::from(name).expect("a short name");
        key.make_ascii_lowercase();
        Self(key)
    }

    pub fn key(&self) -> &str {
        &self.0
    }

    /// The name as people write it.
    pub fn title(self) -> String {
        crate::domain::names::capitalised(&self.0)
    }
}

/// An id that a platform gave out. Only its adapter reads anything into it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, Display)]
#[serde(from = "Written", into = "Written")]
pub struct Id(ArrayString<32>);

/// An id that is a number is written as one, as the API and stored data have it.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Written {
    Number(i64),
    Text(ArrayString<32>),
}

impl Id {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Only if the number reads back as the same id.
    pub fn as_number(&self) -> Option<i64> {
        self.0.parse().ok().filter(|number| Self::from(*number) == *self)
    }
}

impl From<i64> for Id {
    fn from(number: i64) -> Self {
        number.to_string().parse().expect("a number has at most 20 characters")
    }
}

impl From<Written> for Id {
    fn from(written: Written) -> Self {
        match written {
            Written::Number(number) => number.into(),
            Written::Text(text) => Self(text),
        }
    }
}

impl From<Id> for Written {
    fn from(id: Id) -> Self {
        id.as_number().map_or(Self::Text(id.0), Self::Number)
    }
}

impl FromStr for Id {
    type Err = arrayvec::CapacityError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self)
    }
}

macro_rules! platform_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, Display)]
        pub struct $name(pub Id);

    };
}

platform_id!(
    /// Whatever a message id is unique within: a chat, a channel, or a thread that is a channel of its own.
    RoomId
);
platform_id!(
    /// A part of a room that messages are sorted into.
    TopicId
);
platform_id!(MessageId);
platform_id!(UserId);

/// Within a room, a later message has a longer id, or else one that sorts later. Every adapter must keep to that.
impl Ord for MessageId {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.0.0.len(), self.0.0).cmp(&(other.0.0.len(), other.0.0))
    }
}

impl PartialOrd for MessageId {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// The form stored in key columns.
pub fn topic_key(topic: Option<TopicId>) -> String {
    topic.map_or("0".into(), |topic| topic.to_string())
}

/// A chat as the config names it, or a person's direct chat.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, Display)]
#[display("{} chat {room}{}", platform.title(), topic.map(|topic| format!(" (topic {topic})")).unwrap_or_default())]
pub struct Chat {
    pub platform: Platform,
    pub room: RoomId,
    pub topic: Option<TopicId>,
}

impl Chat {
    /// A direct chat goes by its person's id, whatever the platform calls the room.
    pub fn direct(platform: Platform, user: UserId) -> Self {
        Self { platform, room: RoomId(user.0), topic: None }
    }
    /// The form stored in key columns.
    pub fn key(&self) -> String {
        format!("{}/{}/{}", self.platform, self.room, topic_key(self.topic))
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
    /// A forum post shares its id with its first message.
    pub fn first_in_post(post: RoomId) -> Self {
        Self { room: post, message: MessageId(post.0) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_reads_back_as_it_was_and_only_a_number_is_written_as_one() {
        for (id, json) in [("-1001", "-1001"), ("007", r#""007""#), ("1712.000100", r#""1712.000100""#)] {
            let room = RoomId(id.parse().unwrap());
            assert_eq!(serde_json::to_string(&room).unwrap(), json);
            assert_eq!(serde_json::from_str::<RoomId>(json).unwrap(), room);
        }
    }
}
