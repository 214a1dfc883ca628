//! Receives what people do in chat, and hands it to the engine.

mod answer_offers;
mod commands;
mod digests;
mod downloads;
mod linking;
mod monitor;
mod passing_on;
mod replies;
mod rooms;
mod taps;
mod unaddressed;
mod unconfirmed;
mod waiting;

use std::sync::Arc;

use async_trait::async_trait;

use tokio::sync::Notify;

use self::monitor::ConnectionMonitor;
use self::replies::Handled;
use super::host::Host;
use crate::chat::buttons::SendTo;
use crate::chat::cards::spelling::spelled;
use crate::domain::{MessageId, Posted, RoomId, Time};
use crate::engine::delivery::failures;
use crate::engine::{self, Engine, Error, Op};
use crate::platforms::{
    Command, CommandSpec, ConnectionState, EventHandler, InboundMessage, Message, Messenger, NotStored, Tap, TapAnswer,
    Watched,
};
use crate::store::{self, values};

/// A tap waits this often for its sender's reply to be passed on, and other events wait behind it.
const LOOKS_AT_REPLY: usize = 10;
const BETWEEN_LOOKS: std::time::Duration = std::time::Duration::from_millis(100);

pub struct Inbound {
    engine: Engine,
    host: Host,
    messenger: Arc<dyn Messenger>,
    monitor: ConnectionMonitor,
    /// Wakes whatever passes on the replies that wait.
    arrived: Notify,
}

impl Inbound {
    pub fn new(engine: Engine, host: Host, messenger: Arc<dyn Messenger>) -> Self {
        Self {
            monitor: ConnectionMonitor::new(engine.clone(), host.adapter),
            engine,
            host,
            messenger,
            arrived: Notify::new(),
        }
    }

    pub async fn close(&self) {
        self.monitor.close().await;
    }

    /// Runs one operation. What the engine refuses is answered by `refused`, since asking again would not help.
    async fn handle<T>(
        &self,
        work: impl AsyncFnOnce(&mut Op) -> engine::Result<T>,
        refused: impl FnOnce(String) -> T,
    ) -> Result<T, NotStored> {
        let attempt = async {
            let mut op = self.engine.begin().await?;
            let result = work(&mut op).await;
            op.finish(result).await
        };
        match attempt.await {
            Ok(answer) => Ok(answer),
            Err(Error::Refused(refusal)) => Ok(refused(refusal.to_string())),
            Err(Error::Store(error)) => {
                tracing::warn!(%error, platform = %self.host.adapter.platform(), "an event from chat could not be stored");
                Err(NotStored)
            }
        }
    }
}

#[async_trait]
impl EventHandler for Inbound {
    async fn tap(&self, tap: Tap) -> Result<TapAnswer, NotStored> {
        let (host, tap_sends_words) = (self.host, tap.data.parse::<SendTo>().is_ok());
        for _ in 0..LOOKS_AT_REPLY {
            let tap = tap.clone();
            let in_turn = async move |op: &mut Op| match taps::overtakes_reply(op, host, &tap).await? {
                true => Ok(None),
                false => taps::handle(op, host, tap).await.map(Some),
            };
            match self.handle(in_turn, |refusal| Some(TapAnswer::Refused(spelled(host.adapter, &refusal)))).await? {
                Some(answer) => {
                    if tap_sends_words {
                        self.arrived.notify_one();
                    }
                    return Ok(answer);
                }
                None => tokio::time::sleep(BETWEEN_LOOKS).await,
            }
        }
        Ok(TapAnswer::Refused("Your reply is still on its way to the agent. Tap again once it has a 👌.".into()))
    }

    async fn message(&self, inbound: InboundMessage) -> Result<(), NotStored> {
        let host = self.host;
        if self.handle(async move |op| replies::handle(op, host, inbound).await, |_| Handled::Now).await?
            == Handled::Later
        {
            self.arrived.notify_one();
        }
        Ok(())
    }

    async fn command(&self, command: Command) -> Result<Vec<Message>, NotStored> {
        let (adapter, engine) = (self.host.adapter, self.engine.clone());
        let obstacle = linking::obstacle(&engine, &*self.messenger, adapter, &command).await;
        self.handle(async move |op| commands::handle(op, &engine, adapter, command, obstacle).await, |_| Vec::new())
            .await
    }

    async fn moved(&self, from: RoomId, to: RoomId) -> Result<(), NotStored> {
        let platform = self.host.adapter.platform();
        self.handle(async move |op| failures::moved(op, platform, from, to).await, drop).await
    }

    async fn watched_rooms(&self, id_before: fn(Time) -> MessageId) -> Result<Vec<Watched>, NotStored> {
        let mut db = self.engine.store.read().await.map_err(|_| NotStored)?;
        rooms::watched(&mut db, self.host.adapter.platform(), id_before, self.engine.clock.now())
            .await
            .map_err(|_| NotStored)
    }

    async fn is_on_record(&self, posted: Posted) -> Result<bool, NotStored> {
        let (mut db, platform) = (self.engine.store.read().await.map_err(|_| NotStored)?, self.host.adapter.platform());
        Ok(store::messages::find(&mut db, platform, posted).await.map_err(|_| NotStored)?.is_some())
    }

    async fn caught_up(&self, last: Posted) -> Result<(), NotStored> {
        self.handle(async move |op| Ok(values::read_up_to(last.room).set(&mut op.tx, &last.message).await?), drop).await
    }

    async fn session_started(&self) {
        self.monitor.session_started().await;
    }

    async fn report(&self, state: ConnectionState) {
        self.monitor.report(state).await;
    }

    fn commands(&self) -> &'static [CommandSpec] {
        commands::ALL
    }
}
