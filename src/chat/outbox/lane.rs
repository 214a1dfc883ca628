//! One room's queue: what goes next, and when. Each step makes one call, so an urgent post never waits behind
//! the rest of a long one.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use futures::FutureExt;
use tokio::sync::Notify;
use tokio_util::sync::DropGuard;
use tracing::Instrument;
use tracing::field::display;

use super::order::Turns;
use super::retries::Retries;
use super::{Outbox, StepError, StepResult};
use crate::clock::Uptime;
use crate::domain::{Class, Destination, OutboxItem, Post, Queued, RoomId, ThreadKey, UserId};
use crate::engine::delivery::{failures, places, queue};
use crate::engine::{self, DATABASE_RETRY, Duty, Engine, Op};
use crate::platforms::{Fault, Links, Messenger, Threading};

pub(super) struct Lane {
    pub outbox: Arc<Outbox>,
    /// As the config names it.
    pub room: RoomId,
    /// Where it really is, once that is known: a group may have moved, and a direct chat has an id of its own.
    pub real_room: Option<RoomId>,
    pub threading: Option<Threading>,
    pub links: Option<Links>,
    /// Threads under a rate limit of their own. `None` stands for the chat itself.
    pub held: HashMap<Option<ThreadKey>, Uptime>,
    /// How many messages of each class it has sent.
    pub posted: BTreeMap<Class, i64>,
    pub retries: Retries,
    pub turns: Turns,
    /// A send got no answer. The next waits until the platform answers at all.
    pub in_doubt: bool,
    /// The boards, by item id, that are known to show what is on record. Any other may have taken an edit whose
    /// answer was lost, or that a crash kept off the record.
    pub sure_boards: HashSet<String>,
    /// Held from a call until what came of it is on record.
    unrecorded: Option<DropGuard>,
}

pub(super) enum Pick {
    /// With the class whose share of the limits it may use.
    Item(Box<Queued>, Class),
    /// Until that time, or until something is queued.
    Nothing(Option<Uptime>),
}

impl Lane {
    pub fn new(outbox: Arc<Outbox>, room: RoomId) -> Self {
        let (held, sure_boards) = Default::default();
        Self {
            outbox,
            room,
            real_room: None,
            threading: None,
            links: None,
            held,
            posted: BTreeMap::new(),
            retries: Retries::default(),
            turns: Turns::default(),
            in_doubt: false,
            sure_boards,
            unrecorded: None,
        }
    }

    pub fn engine(&self) -> &Engine {
        &self.outbox.engine
    }

    pub fn messenger(&self) -> Arc<dyn Messenger> {
        self.outbox.messenger.clone()
    }

    pub async fn run(mut self, wakeup: Arc<Notify>) {
        let outbox = self.outbox.clone();
        while !outbox.closing.is_cancelled() {
            let advanced = self.advance(&wakeup).await;
            self.unrecorded = None;
            if let Err(error) = advanced {
                tracing::warn!(%error, platform = %outbox.platform, chat = %self.room, "sending is held up");
                outbox.closing.run_until_cancelled(tokio::time::sleep(DATABASE_RETRY)).await;
            }
        }
    }

    /// Takes a step, or waits until there may be one. Steps are boxed, so that an idle lane doesn't hold the room that
    /// they need.
    async fn advance(&mut self, wakeup: &Notify) -> StepResult {
        let now = self.engine().clock.uptime();
        self.held.retain(|_, until| *until > now);
        let until = match self.pick(now).boxed().await? {
            Pick::Nothing(until) => until,
            Pick::Item(queued, class) if let Some(until) = self.held_until(&queued.item, class) => Some(until),
            Pick::Item(mut queued, class) => {
                self.note_overtaking(&mut queued, class).await?;
                let (request, platform) = (queued.item.post.request().map(display), self.outbox.platform);
                let span = tracing::info_span!("delivery", request, %platform, chat = %self.room);
                return self.take_up(*queued).instrument(span).boxed().await;
            }
        };
        tokio::select! {
            () = wakeup.notified() => {}
            () = self.outbox.engine.clock.sleep_until_any(until) => {}
            () = self.outbox.closing.cancelled() => {}
        }
        Ok(())
    }

    fn held_until(&self, item: &OutboxItem, class: Class) -> Option<Uptime> {
        let now = self.engine().clock.uptime();
        let paced = self.outbox.pacer.lock().held_until(self.outbox.limits(self.room), self.room, class, now);
        paced.max(self.retries.wait(item, now))
    }

    async fn take_up(&mut self, mut queued: Queued) -> StepResult {
        let engine = self.outbox.engine.clone();
        // Merged notes would all fail for the one among them that the platform can't take.
        if self.retries.is_suspect(&queued.item) || self.retries.has_suspects() && queued.item.progress.merged.is_none()
        {
            queued.item.progress.merged = Some(1);
        }
        match engine.contain(Duty::Sending, self.step(&mut queued).boxed()).await {
            None => self.give_up(queued, "the bridge failed while sending it. Its log has the cause").await,
            Some(Ok(())) => {
                self.retries.step_succeeded(&queued.item);
                Ok(())
            }
            Some(Err(StepError::Platform(fault))) => {
                engine.health.note_call(self.outbox.platform, self.room, Some(fault.to_string()));
                self.repair(queued, fault).await
            }
            Some(Err(StepError::Engine(engine::Error::Refused(why)))) => self.give_up(queued, &why.to_string()).await,
            Some(Err(other)) => Err(other),
        }
    }

    async fn step(&mut self, queued: &mut Queued) -> StepResult {
        self.require_listed_chat(&queued.item)?;
        if self.in_doubt {
            self.outbox.messenger.probe().await?;
            self.in_doubt = false;
        }
        self.turns.begin_step(&queued.item);
        match &queued.item.post {
            Post::Refresh { .. } => self.refresh(queued).await,
            Post::Delete { request, posted } => self.delete(queued, request, *posted).await,
            Post::Reaction => self.react(queued).await,
            Post::Board => self.show_board(queued).await,
            Post::CloseThread => self.close_thread(queued).await,
            _ => self.send(queued).await,
        }
    }

    /// A chat that was taken off a team gets nothing more of the team's, though its cards are still kept true.
    fn require_listed_chat(&self, item: &OutboxItem) -> StepResult {
        let (Some(team), Destination::Top | Destination::Thread(_)) = (&item.team, &item.destination) else {
            return Ok(());
        };
        let listed = self.engine().config().teams.get(team).is_some_and(|team| team.has_chat(&item.chat));
        if listed || item.is_unlisted || item.post.is_upkeep() {
            return Ok(());
        }
        Err(Fault::Refused("the config no longer lists this chat for the team".into()).into())
    }

    pub async fn real_room(&mut self, item: &OutboxItem) -> StepResult<RoomId> {
        let room = match self.real_room {
            Some(room) => room,
            None if item.destination == Destination::Direct => {
                self.outbox.messenger.direct_room(UserId(self.room.0)).await?
            }
            None => places::current_room(self.engine(), self.room).await?,
        };
        Ok(*self.real_room.insert(room))
    }

    /// Makes one call within the limits. The step was picked because its class had room, so this seldom waits.
    pub async fn call<T>(&mut self, call: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
        let Outbox { engine, platform, .. } = &*self.outbox;
        self.unrecorded = None;
        loop {
            let until = {
                let (mut pacer, now) = (self.outbox.pacer.lock(), engine.clock.uptime());
                let Some(until) = pacer.held_until(self.outbox.limits(self.room), self.room, Class::Urgent, now) else {
                    pacer.call_begins(now);
                    break;
                };
                until
            };
            let waited = self.outbox.closing.run_until_cancelled(engine.clock.sleep_until(until)).await;
            waited.ok_or_else(|| Fault::Transient("the bridge is stopping".into()))?;
        }
        self.unrecorded = Some(self.outbox.under_way.begin(self.room));
        self.turns.note_call();
        let result = call.await;
        // Tries that reach nothing must not use up the minute in which the platform comes back.
        if !matches!(result, Err(Fault::Transient(_))) {
            self.outbox.pacer.lock().call_ended(self.room, engine.clock.uptime());
        }
        if result.is_ok() {
            self.retries.call_succeeded();
            engine.health.note_call(*platform, self.room, None);
        }
        result
    }

    /// Stores what a call did. Forgetting that would make the call again, so this outlasts a database that is away.
    pub async fn keep(&self, record: impl AsyncFnOnce(&mut Op) -> engine::Result<()> + Clone) -> StepResult {
        loop {
            match self.operate(record.clone()).await {
                Err(StepError::Engine(engine::Error::Store(error))) if !self.outbox.closing.is_cancelled() => {
                    tracing::warn!(%error, "a change to a chat is not on record yet")
                }
                other => return other,
            }
            tokio::time::sleep(DATABASE_RETRY).await;
        }
    }

    pub async fn operate<T>(&self, work: impl AsyncFnOnce(&mut Op) -> engine::Result<T>) -> StepResult<T> {
        Ok(self.engine().operate(work).await?)
    }

    pub async fn finish(&self, queued: &Queued) -> StepResult {
        self.operate(async |op| Ok(queue::remove(&mut op.tx, queued).await?)).await
    }

    pub async fn give_up(&mut self, queued: Queued, cause: &str) -> StepResult {
        self.retries.forget(&queued.item);
        self.operate(async |op| failures::give_up(op, queued, cause).await).await
    }
}
