//! Discord's part in the queue of events.

use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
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
use crate::platforms::backoff::stored;
use crate::platforms::history::{Archive, Reading};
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
        if !inbound.mentions_bot && inbound.fragment.text.contains("<@&") {
            inbound.mentions_bot = timeout(LOOK_UP_WITHIN, self.mentions_own_role(&inbound)).await == Ok(Ok(true));
        }
        let Some(command) = inbound::pasted_link(&inbound) else {
            return stored(&self.clock, || handler.message(inbound.clone())).await;
        };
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
    async fn mentions_own_role(&self, inbound: &InboundMessage) -> Result<bool, Fault> {
        let (Some(guild_id), Some(me)) = (self.channel(inbound.place.room).await?.guild_id, self.me.get()) else {
            return Ok(false);
        };
        let mut own_roles = self.own_roles.lock().await;
        if let Entry::Vacant(entry) = own_roles.entry(guild_id) {
            let roles: Vec<Value> = self.get(Route::GuildRoles { guild_id }).await?;
            let own = roles.iter().find(|role| role["tags"]["bot_id"] == me.to_string().as_str());
            entry.insert(own.map(|role| format!("<@&{}>", text(&role["id"]))));
        }
        Ok(own_roles[&guild_id].as_ref().is_some_and(|mention| inbound.fragment.text.contains(mention)))
    }
}
