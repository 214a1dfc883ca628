//! What kind of room a channel is. A message doesn't say, and it never changes, so it is asked once.

use std::collections::HashMap;

use serde::Deserialize;
use serenity::all::{self, ChannelId, ChannelType, GuildId};
use serenity::http::Route;

use super::api::Api;
use super::ids::{id_of, snowflake};
use super::inbound::is_thread;
use crate::domain::RoomId;
use crate::platforms::{Fault, InboundMessage};

const MOST_KNOWN: usize = 10_000;
/// A forum for pictures, which serenity has no name for.
const MEDIA_CHANNEL: ChannelType = ChannelType::Unknown(16);

pub type Channels = tokio::sync::Mutex<HashMap<RoomId, Channel>>;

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

impl Api {
    pub async fn channel(&self, room: RoomId) -> Result<Channel, Fault> {
        if let Some(known) = self.channels.lock().await.get(&room) {
            return Ok(*known);
        }
        let channel = self.get(Route::Channel { channel_id: snowflake(room.0)? }).await?;
        self.remember(room, channel).await;
        Ok(channel)
    }

    pub async fn remember(&self, room: RoomId, channel: Channel) {
        let mut known = self.channels.lock().await;
        if known.len() >= MOST_KNOWN {
            known.clear();
        }
        known.insert(room, channel);
    }
}
