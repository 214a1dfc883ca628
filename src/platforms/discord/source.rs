//! Discord's part in the queue of events.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use regex::{Captures, regex};
use serde_json::Value;
use serenity::http::Route;
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::api::Api;
use super::history::History;
use super::inbound::{self, Act};
use crate::domain::delivery::connection::Written;
use crate::domain::{MessageId, RoomId, between};
use crate::platforms::backoff::{self, stored};
use crate::platforms::history::{Archive, Reading};
use crate::platforms::mentions::ids_in;
use crate::platforms::queue::Source;
use crate::platforms::reading::text;
use crate::platforms::{EventHandler, Fault, InboundMessage, Message, Messenger, NotStored, TapAnswer};

/// Taps wait behind it.
const LOOK_UP_WITHIN: Duration = Duration::from_secs(1);
/// An older code has expired, and the receipt of its answer may be gone.
const OLDEST_LINK: Duration = Duration::from_secs(24 * 3600);

#[async_trait]
impl Source for Api {
    type Act = (Act, oneshot::Sender<Result<TapAnswer, NotStored>>);

    async fn act(self: Arc<Self>, handler: &dyn EventHandler, (act, answer): Self::Act, _: &mut JoinSet<()>) {
        drop(answer.send(match act {
            Act::Tap(tap) => handler.tap(tap).await,
            Act::Command(command) => handler.command(command).await.map(TapAnswer::Private),
        }));
    }

    async fn locate(&self, inbound: &mut InboundMessage) {
        if !inbound.direct
            && let Ok(Ok(channel)) = timeout(LOOK_UP_WITHIN, self.channel(inbound.place.room)).await
        {
            channel.locate(inbound, self.me.get().copied());
        }
    }
}

#[async_trait]
impl Archive for Api {
    async fn hand_over(&self, handler: &dyn EventHandler, mut inbound: InboundMessage) {
        self.name_mentions(&mut inbound).await;
        let Some(mut command) = inbound::pasted_link(&inbound) else {
            return stored(&self.clock, || handler.message(inbound.clone())).await;
        };
        // A thread stands for its channel, so a guess would link the wrong chat.
        if !inbound.direct {
            match backoff::try_up_to(3, &self.clock, || self.channel(inbound.place.room)).await {
                Ok(channel) => command.parent = channel.parent(),
                Err(fault) => return tracing::warn!("a pasted /link was passed over: {fault}"),
            }
        }
        if inbound.fragment.sent_at.is_some_and(|sent| between(sent, self.clock.now()) > OLDEST_LINK) {
            return;
        }
        // Only an interaction can be answered in private.
        for part in stored(&self.clock, || handler.command(command.clone())).await {
            let answer = Message { nonce: command.id.clone(), ..part };
            if let Err(fault) = Messenger::send(self, command.place, &answer).await {
                tracing::warn!("a pasted /link was not answered: {fault}");
            }
        }
    }

    async fn read(&self, room: RoomId, reading: &mut Reading<'_>) -> Result<(), Fault> {
        History { api: self, reading }.read_chat(room).await
    }

    async fn reread(&self, first: Written, reading: &mut Reading<'_>) -> Result<Option<MessageId>, Fault> {
        History { api: self, reading }.read_page(first.room, super::ids::just_before(first.message)).await
    }
}

impl Api {
    async fn name_mentions(&self, inbound: &mut InboundMessage) {
        let (room, said) = (inbound.place.room, &mut inbound.fragment.text);
        let roles = ids_in(said, regex!("<@&([0-9]+)>"));
        for (id, name) in self.names.of(Some(room), roles, |id| self.role_name(room, id)).await {
            *said = said.replace(&format!("<@&{id}>"), &name);
        }
        let channel_tag = regex!("<#([1-9][0-9]*)>");
        let channels = self.names.of(Some(room), ids_in(said, channel_tag), |id| self.channel_name(room, id)).await;
        let name_or_id = |tag: &Captures| format!("#{}", channels.get(&tag[1]).map_or(&tag[1], String::as_str));
        *said = channel_tag.replace_all(said, name_or_id).into();
        if let Some(own) = self.me.get().map(|me| format!("<@{me}>")).filter(|own| said.contains(own)) {
            *said = said.trim_start_matches(&own).trim_start().replace(&own, "@crewline");
            inbound.mentions_bot = true;
        }
    }

    /// The app offers the bot's role under the bot's own name, and people often pick that.
    async fn role_name(&self, room: RoomId, id: String) -> Option<String> {
        let guild_id = self.channel(room).await.ok()?.guild_id?;
        let roles: Vec<Value> = self.get(Route::GuildRoles { guild_id }).await.ok()?;
        let role = roles.iter().find(|role| role["id"] == id)?;
        let me = self.me.get().filter(|me| role["tags"]["bot_id"] == me.to_string());
        Some(me.map_or_else(|| format!("@{}", text(&role["name"])), |me| format!("<@{me}>")))
    }

    /// The bot may see more than the writer does, so it names no thread, and no channel outside the room's server.
    async fn channel_name(&self, room: RoomId, id: String) -> Option<String> {
        let guild_id = self.channel(room).await.ok()?.guild_id?;
        let other: Value = self.get(Route::Channel { channel_id: id.parse().ok()? }).await.ok()?;
        let is_shown = other["guild_id"] == guild_id.to_string() && other["thread_metadata"].is_null();
        Some(if is_shown { other["name"].as_str()?.into() } else { id })
    }
}
