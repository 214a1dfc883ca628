//! What kind of room a channel is, which a message doesn't say.

use serde::Deserialize;
use serenity::all::{self, ChannelId, ChannelType, GuildId};

use super::ids::id_of;
use super::inbound::is_thread;
use crate::domain::RoomId;
use crate::platforms::InboundMessage;

/// A forum for pictures, which serenity has no name for.
const MEDIA_CHANNEL: ChannelType = ChannelType::Unknown(16);

#[derive(Clone, Copy, Deserialize)]
pub struct Channel {
    #[serde(rename = "type")]
    pub kind: ChannelType,
    pub guild_id: Option<GuildId>,
    /// A thread's channel, or a channel's category.
    parent_id: Option<ChannelId>,
    owner_id: Option<all::UserId>,
}

impl Channel {
    pub fn is_forum(&self) -> bool {
        matches!(self.kind, ChannelType::Forum | MEDIA_CHANNEL)
    }

    pub fn takes_threads(&self) -> bool {
        matches!(self.kind, ChannelType::Text | ChannelType::News)
    }

    /// The channel that holds it, if it is a thread.
    pub fn parent(&self) -> Option<RoomId> {
        self.parent_id.filter(|_| is_thread(self.kind)).map(|parent| RoomId(id_of(parent)))
    }

    pub fn locate(&self, inbound: &mut InboundMessage, me: Option<all::UserId>) {
        (inbound.direct, inbound.parent) = (self.kind == ChannelType::Private, self.parent());
        inbound.in_own_thread = inbound.parent.is_some() && me.is_some() && self.owner_id == me;
    }
}
