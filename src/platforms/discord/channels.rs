//! What kind of room a channel is, and which role is the bot's. A message says neither, so each is asked once.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use serde::Deserialize;
use serde_json::Value;
use serenity::all::{self, ChannelId, ChannelType, GuildId};
use serenity::http::Route;
use tokio::sync::Mutex;

use super::api::Api;
use super::ids::{id_of, snowflake};
use super::inbound::is_thread;
use crate::domain::RoomId;
use crate::platforms::reading::text;
use crate::platforms::{Fault, InboundMessage};

const MOST_KNOWN: usize = 10_000;
/// A forum for pictures, which serenity has no name for.
const MEDIA_CHANNEL: ChannelType = ChannelType::Unknown(16);

#[derive(Default)]
pub struct Known {
    channels: Mutex<HashMap<RoomId, Channel>>,
    /// By server, how the role that came with the bot is mentioned.
    own_roles: Mutex<HashMap<GuildId, Option<String>>>,
}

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
        if let Some(known) = self.known.channels.lock().await.get(&room) {
            return Ok(*known);
        }
        let channel = self.get(Route::Channel { channel_id: snowflake(room.0)? }).await?;
        self.remember(room, channel).await;
        Ok(channel)
    }

    /// The app offers the bot's role under the bot's own name, and people often pick that.
    pub async fn mentions_own_role(&self, inbound: &InboundMessage) -> Result<bool, Fault> {
        let (Some(guild_id), Some(me)) = (self.channel(inbound.place.room).await?.guild_id, self.me.get()) else {
            return Ok(false);
        };
        let mut own_roles = self.known.own_roles.lock().await;
        if let Entry::Vacant(entry) = own_roles.entry(guild_id) {
            let roles: Vec<Value> = self.get(Route::GuildRoles { guild_id }).await?;
            let own = roles.iter().find(|role| role["tags"]["bot_id"] == me.to_string().as_str());
            entry.insert(own.map(|role| format!("<@&{}>", text(&role["id"]))));
        }
        Ok(own_roles[&guild_id].as_ref().is_some_and(|mention| inbound.fragment.text.contains(mention)))
    }

    pub async fn remember(&self, room: RoomId, channel: Channel) {
        let mut known = self.known.channels.lock().await;
        if known.len() >= MOST_KNOWN {
            known.clear();
        }
        known.insert(room, channel);
    }
}
