//! Discord's part in the queue of events.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::api::Api;
use super::history;
use super::inbound::{self, Act};
use crate::domain::delivery::connection::Written;
use crate::domain::{MessageId, RoomId, between};
use crate::platforms::backoff::stored;
use crate::platforms::history::Reading;
use crate::platforms::queue::Source;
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
