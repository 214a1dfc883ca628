//! Receives what people do in chat, and hands it to the engine.

mod digests;
mod downloads;
mod monitor;
mod showing;
mod taps;
mod unconfirmed;
mod waiting;

use std::sync::Arc;

use async_trait::async_trait;
use regex::{Captures, regex};

use tokio::sync::Notify;

use self::monitor::ConnectionMonitor;
use crate::chat::buttons::Press;
use crate::chat::cards::notes;
use crate::chat::cards::showing::{SHARED, wanted_by};
use crate::chat::cards::spelling::{spelled, spelled_note};
use crate::chat::outbox::{Tapped, UnderWay};
use crate::config::Config;
use crate::domain::delivery::connection::WrittenIn;
use crate::domain::delivery::errand::Errand;
use crate::domain::{OutboxItem, Platform, Posted, RoomId, Time, Verdict};
use crate::engine::delivery::{gaps, places, posting};
use crate::engine::replies::{self, Handled, tracked};
use crate::engine::{self, Engine, Error, Op, commands};
use crate::platforms::backoff::stored;
use crate::platforms::{
    Command, ConnectionState, EventHandler, Fault, HeldPlatform, InboundMessage, Message, Messenger, Missed, NotStored,
    Tap, TapAnswer,
};

/// A tap waits this often for its sender's reply to be passed on, and other events wait behind it.
const LOOKS_AT_REPLY: usize = 10;
const BETWEEN_LOOKS: std::time::Duration = std::time::Duration::from_millis(100);

pub struct Inbound {
    engine: Engine,
    held: HeldPlatform,
    messenger: Arc<dyn Messenger>,
    monitor: ConnectionMonitor,
    under_way: UnderWay,
    /// Wakes whatever passes on the replies that wait.
    arrived: Notify,
}

impl Inbound {
    pub fn new(engine: Engine, held: HeldPlatform, messenger: Arc<dyn Messenger>, under_way: UnderWay) -> Self {
        let monitor = ConnectionMonitor::new(engine.clone(), held);
        Self { monitor, engine, held, messenger, under_way, arrived: Notify::new() }
    }

    /// Runs for as long as this process holds the platform.
    pub async fn listen(self: Arc<Self>) {
        stored(&self.engine.clock, || self.handle(async |op| gaps::prepare(op, self.held).await, drop)).await;
        self.messenger.clone().listen(self).await;
    }

    pub async fn close(&self) {
        self.monitor.close().await;
    }

    async fn carry_out(&self, tap: &Tap) -> Result<TapAnswer, NotStored> {
        let adapter = self.held.adapter;
        for _ in 0..LOOKS_AT_REPLY {
            let in_turn = async |op: &mut Op| match taps::overtakes_reply(op, adapter, tap).await? {
                true => Ok(None),
                false if let Some(id) = wanted_by(&tap.data) => showing::show(op, adapter, tap, &id).await.map(Some),
                false => taps::handle(op, adapter, tap).await.map(Some),
            };
            match self.handle(in_turn, |refusal| Some(TapAnswer::Refused(spelled(adapter, &refusal)))).await? {
                Some(answer) => return Ok(answer),
                None => tokio::time::sleep(BETWEEN_LOOKS).await,
            }
        }
        Ok(TapAnswer::Refused("Your reply is still on its way to the agent. Tap again once it has a 👌.".into()))
    }

    /// Runs one operation. What the engine refuses is answered by `refused`, since asking again would not help.
    async fn handle<T>(
        &self,
        work: impl AsyncFnOnce(&mut Op) -> engine::Result<T>,
        refused: impl FnOnce(String) -> T,
    ) -> Result<T, NotStored> {
        match self.engine.operate(work).await {
            Ok(answer) => Ok(answer),
            Err(Error::Refused(refusal)) => Ok(refused(refusal.to_string())),
            Err(Error::Store(error)) => {
                tracing::warn!(%error, platform = %self.held.adapter.platform(), "an event from chat could not be stored");
                Err(NotStored)
            }
        }
    }
}

#[async_trait]
impl EventHandler for Inbound {
    async fn tap(&self, mut tap: Tap) -> Result<TapAnswer, NotStored> {
        let posted = tap.on;
        // A message with several cards says nothing about any one of them, and must never be taken for its copy.
        if let Some(data) = tap.data.strip_prefix(SHARED) {
            (tap.data, tap.on) = (data.into(), None);
        }
        let answer = self.carry_out(&tap).await?;
        if let Some(Errand::SendTo { .. }) = Errand::read(&tap.data) {
            self.arrived.notify_one();
        }
        let request = tap.data.parse().map(|press: Press| press.request).ok().or_else(|| wanted_by(&tap.data));
        if let Some((posted, request)) = posted.zip(request)
            && let Ok(Some(copy)) = tracked::on_record(&self.engine, self.held.adapter.platform(), posted).await
        {
            let edit = OutboxItem::id_for(&posting::refresh_key(&request), copy.chat);
            self.under_way.note_tap(copy.chat.room, Tapped { posted, edit });
        }
        Ok(answer)
    }

    async fn message(&self, mut inbound: InboundMessage) -> Result<(), NotStored> {
        name_mentions(&self.engine.config(), self.held.adapter.platform(), &mut inbound);
        if inbound.place.reply_to.is_some() || inbound.in_own_thread {
            self.under_way.recorded(inbound.parent.unwrap_or(inbound.place.room)).await;
        }
        let (held, first) = (self.held, inbound.clone());
        let pass_on = async move |op: &mut Op| {
            let recognised = unconfirmed::replied_to(op, held, &first).await?;
            replies::handle(op, held.adapter, first, recognised).await.map(Ok)
        };
        match self.handle(pass_on, Err).await? {
            Ok(Handled::Now) => {}
            Ok(Handled::Later) => self.arrived.notify_one(),
            Err(why) => {
                self.handle(async move |op| replies::refuse(op, held.adapter, &inbound, why).await, drop).await?
            }
        }
        Ok(())
    }

    async fn command(&self, command: Command) -> Result<Vec<Message>, NotStored> {
        let (adapter, engine) = (self.held.adapter, &self.engine);
        // Asked before the operation, since it takes calls.
        let findings = match commands::anyone::chat_to_link(engine, adapter.platform(), &command).await {
            Some(chat) => self.messenger.findings_in(chat).await,
            None => Vec::new(),
        };
        let obstacle = findings.into_iter().find(|it| it.verdict == Verdict::Failure).map(|finding| finding.detail);
        let carry_out = async move |op: &mut Op| commands::handle(op, engine, adapter, &command, obstacle).await;
        let answers = self.handle(carry_out, |_| Vec::new()).await?;
        Ok(answers.iter().flat_map(|note| notes::in_parts(adapter.markup(), &spelled_note(adapter, note))).collect())
    }

    async fn moved(&self, from: RoomId, to: RoomId) -> Result<(), NotStored> {
        let platform = self.held.adapter.platform();
        self.handle(async move |op| places::moved(op, platform, from, to).await, drop).await
    }

    async fn is_on_record(&self, posted: Posted) -> Result<bool, NotStored> {
        let tracked = tracked::on_record(&self.engine, self.held.adapter.platform(), posted).await;
        tracked.map(|tracked| tracked.is_some()).map_err(|_| NotStored)
    }

    async fn session_started(&self) -> Result<Vec<Missed>, NotStored> {
        self.monitor.session_started().await;
        let missed = self.handle(async |op| gaps::open(op, self.held).await, |_| Vec::new()).await?;
        // The last session's readers may have been stopped between storing a reply and saying so.
        self.arrived.notify_one();
        Ok(missed)
    }

    async fn caught_up(&self, chat: WrittenIn, is_whole: bool) -> Result<(), NotStored> {
        self.handle(async |op| gaps::close(op, self.held, chat, is_whole).await, drop).await
    }

    async fn cannot_read(&self, chat: WrittenIn, fault: &Fault) -> Result<bool, NotStored> {
        self.handle(async |op| gaps::cannot_read(op, self.held, chat, fault).await, |_| true).await
    }

    async fn heard_until(&self, time: Time) {
        // If it is not stored, the next gap only begins a little earlier.
        drop(self.handle(async |op| gaps::heard_until(op, self.held, time).await, drop).await);
    }

    async fn report(&self, state: ConnectionState) {
        self.monitor.report(state).await;
    }
}

/// Agents know people by their names in the config.
fn name_mentions(config: &Config, platform: Platform, inbound: &mut InboundMessage) {
    let named = |found: &Captures| {
        let (user, shown) = inbound.mentions.iter().find(|(user, _)| user.0.as_str() == &found[1])?;
        config.person_with(platform, *user).map(ToString::to_string).or(shown.clone())
    };
    let name_or_id = |found: &Captures| format!("@{}", named(found).as_deref().unwrap_or(&found[1]));
    inbound.fragment.text = regex!("@([0-9A-Z]+)").replace_all(&inbound.fragment.text, name_or_id).into();
}
