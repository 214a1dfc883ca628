//! Receives what people do in chat, and hands it to the engine.

mod answer_offers;
mod commands;
mod digests;
mod downloads;
mod gaps;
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
use crate::domain::connection::WrittenIn;
use crate::domain::{Posted, RoomId, Time};
use crate::engine::delivery::failures;
use crate::engine::{self, Engine, Error, Op};
use crate::platforms::backoff::stored;
use crate::platforms::{
    Command, CommandSpec, ConnectionState, EventHandler, Fault, InboundMessage, Message, Messenger, Missed, NotStored,
    Tap, TapAnswer,
};
use crate::store;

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
        Self { monitor: ConnectionMonitor::new(engine.clone(), host), engine, host, messenger, arrived: Notify::new() }
    }

    /// Runs for as long as this process holds the platform.
    pub async fn listen(self: Arc<Self>) {
        let host = self.host;
        stored(&self.engine.clock, || self.handle(async move |op| gaps::prepare(op, host).await, drop)).await;
        self.messenger.clone().listen(self).await;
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
        let (host, first) = (self.host, inbound.clone());
        match self.handle(async move |op| replies::handle(op, host, first).await.map(Ok), Err).await? {
            Ok(Handled::Now) => {}
            Ok(Handled::Later) => self.arrived.notify_one(),
            Err(why) => self.handle(async move |op| replies::refuse(op, host, &inbound, why).await, drop).await?,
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

    async fn is_on_record(&self, posted: Posted) -> Result<bool, NotStored> {
        let (mut db, platform) = (self.engine.store.read().await.map_err(|_| NotStored)?, self.host.adapter.platform());
        Ok(store::messages::find(&mut db, platform, posted).await.map_err(|_| NotStored)?.is_some())
    }

    async fn session_started(&self) -> Result<Vec<Missed>, NotStored> {
        let host = self.host;
        self.monitor.session_started().await;
        let missed = self.handle(async move |op| gaps::open(op, host).await, |_| Vec::new()).await?;
        // The last session's readers may have been stopped between storing a reply and saying so.
        self.arrived.notify_one();
        Ok(missed)
    }

    async fn caught_up(&self, chat: WrittenIn, is_whole: bool) -> Result<(), NotStored> {
        let host = self.host;
        self.handle(async move |op| gaps::close(op, host, chat, is_whole).await, drop).await
    }

    async fn cannot_read(&self, chat: WrittenIn, fault: &Fault) -> Result<bool, NotStored> {
        let (host, fault) = (self.host, fault.clone());
        self.handle(async move |op| gaps::cannot_read(op, host, chat, &fault).await, |_| true).await
    }

    async fn heard_until(&self, time: Time) {
        let host = self.host;
        // If it is not stored, the next gap only begins a little earlier.
        drop(self.handle(async move |op| gaps::heard_until(op, host, time).await, drop).await);
    }

    async fn report(&self, state: ConnectionState) {
        self.monitor.report(state).await;
    }

    fn commands(&self) -> &'static [CommandSpec] {
        commands::ALL
    }
}
