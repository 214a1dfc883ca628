//! Discord's part in the queue of events.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use regex::regex;
use serde_json::Value;
use serenity::http::Route;
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::api::Api;
use super::history;
use super::inbound::{self, Act};
use crate::domain::delivery::connection::Written;
use crate::domain::{MessageId, RoomId, between};
use crate::platforms::backoff;
use crate::platforms::backoff::stored;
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
        history::read_chat(self, room, reading).await
    }

    async fn reread(&self, first: Written, reading: &mut Reading<'_>) -> Result<Option<MessageId>, Fault> {
        history::read_page(self, first.room, super::ids::just_before(first.message), reading).await
    }
}

impl Api {
    /// The app offers the bot's role under the bot's own name, and people often pick that.
    async fn name_mentions(&self, inbound: &mut InboundMessage) {
        let (me, room) = (self.me.get().map(ToString::to_string).unwrap_or_default(), inbound.place.room);
        let (me, own_mention, said) = (&me, &format!("<@{me}>"), &mut inbound.fragment.text);
        let role_name = |id: String| async move {
            let guild_id = self.channel(room).await.ok()?.guild_id?;
            let roles: Vec<Value> = self.get(Route::GuildRoles { guild_id }).await.ok()?;
            let role = roles.iter().find(|role| role["id"] == id)?;
            Some(if role["tags"]["bot_id"] == *me { own_mention.clone() } else { format!("@{}", text(&role["name"])) })
        };
        // The bot may see more than the writer does, so it names no thread, and no channel of another server.
        let channel_name = |key: String| async move {
            let channel_id = key.rsplit('#').next()?.parse().ok()?;
            let (own, other) =
                (self.channel(room).await.ok()?, self.get::<Value>(Route::Channel { channel_id }).await.ok()?);
            let is_shown = other["guild_id"] == own.guild_id?.to_string() && other["thread_metadata"].is_null();
            Some(if is_shown { format!("#{}", other["name"].as_str()?) } else { format!("#{channel_id}") })
        };
        for (id, name) in self.names.of(ids_in(said, regex!("<@&([0-9]+)>")), role_name).await {
            *said = said.replace(&format!("<@&{id}>"), &name);
        }
        let in_room = ids_in(said, regex!("<(#[1-9][0-9]*)>")).into_iter().map(|tag| format!("{room}{tag}"));
        for (key, name) in self.names.of(in_room.collect(), channel_name).await {
            *said = said.replace(&format!("<{}>", key.trim_start_matches(char::is_numeric)), &name);
        }
        if said.contains(own_mention) {
            *said = said.trim_start_matches(own_mention).trim_start().replace(own_mention, "@crewline");
            inbound.mentions_bot = true;
        }
    }
}
