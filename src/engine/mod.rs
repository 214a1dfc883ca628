//! The bridge's duties, a folder for each subject. Nothing here knows a platform or touches the network.
//!
//! A folder uses only those before it in this order: `delivery`, `access`, `requests`, `attention`, `teamwork`,
//! `conversations`, `alerts`, `launches`, `checkins`, `replies`, `commands`, `upkeep`. To have an effect in a later one it calls [`Op::react`].

pub mod access;
mod active_launches;
pub mod alerts;
pub mod attention;
pub mod checkins;
pub mod commands;
pub mod conversations;
pub mod delivery;
pub mod files;
mod happened;
mod health;
pub mod launches;
mod operation;
pub mod reactions;
pub mod replies;
pub mod requests;
mod supervision;
pub mod teamwork;
pub mod upkeep;
pub mod usage;

use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use tokio::sync::{broadcast, watch};
use tokio_util::sync::CancellationToken;

use self::active_launches::ActiveLaunches;
use self::happened::Happened;
use self::health::Health;
pub use self::operation::Op;
pub use self::supervision::Duty;
use crate::clock::Clock;
use crate::config::Config;
use crate::domain::{
    AgentName, Availability, Event, Mail, Platform, ProcessId, Refusal, Request, RoomId, Span, TeamName, Time, Timer,
    later,
};
use crate::runner::IdleAgents;
use crate::store::{self, Store, Topic};
pub use crate::store::{Db, Lease, StoreError};

/// How long to wait, in real time, before asking a database that failed again.
pub const DATABASE_RETRY: Duration = Duration::from_secs(1);

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("the database is unavailable: {0}")]
    Store(#[from] StoreError),
}

/// Ends when a caller has waited long enough.
pub trait Wait: Future<Output = ()> {}
impl<F: Future<Output = ()>> Wait for F {}

type Reactions = for<'a> fn(&'a mut Op, Happened<'a>) -> BoxFuture<'a, Result<()>>;

#[derive(Clone)]
pub struct Engine {
    pub store: Store,
    pub clock: Clock,
    /// Replaced on a reload.
    pub configs: watch::Sender<Arc<Config>>,
    /// Where programs on this machine reach the API.
    pub url: Arc<str>,
    pub health: Arc<Health>,
    pub process: ProcessId,
    active_launches: ActiveLaunches,
    /// The agents' processes that wait for their conversation's next turn.
    idle_agents: IdleAgents,
    reactions: Reactions,
    /// Cancelled when the bridge begins to shut down.
    pub stopping: CancellationToken,
}

impl Engine {
    pub fn new(store: Store, clock: Clock, config: Config, url: &str, reactions: Reactions) -> Self {
        let configs = watch::Sender::new(Arc::new(config));
        Self {
            process: store.process.clone(),
            active_launches: ActiveLaunches::default(),
            idle_agents: IdleAgents::default(),
            reactions,
            store,
            clock,
            configs,
            url: url.into(),
            health: Arc::default(),
            stopping: CancellationToken::new(),
        }
    }

    pub fn config(&self) -> Arc<Config> {
        self.configs.borrow().clone()
    }

    pub async fn read(&self) -> store::Result<Box<Db>> {
        self.store.read().await
    }

    /// Each room that something is queued for from now on.
    pub fn outbox_arrivals(&self) -> broadcast::Receiver<(Platform, RoomId)> {
        self.store.wakeups.rooms()
    }

    /// Reads, and again on each change to `topic`, until the result is `ready` or `patience` ends.
    pub async fn wait_for<T, F: Future<Output = Result<T>>>(
        &self,
        topic: Topic,
        patience: impl Wait,
        read: impl Fn() -> F,
        ready: impl Fn(&T) -> bool,
    ) -> Result<T> {
        let mut changes = self.store.wakeups.watch(topic);
        let mut patience = std::pin::pin!(patience);
        loop {
            // Boxed, so that thousands of waiters don't each hold the room that a read needs.
            let found = Box::pin(read()).await?;
            if ready(&found) {
                return Ok(found);
            }
            tokio::select! {
                biased;
                () = changes.changed() => {}
                () = &mut patience => return Ok(found),
            }
        }
    }

    /// Tries until the database lets it through. `None` if it is refused, or the bridge stops first.
    pub async fn persist<T, F: Future<Output = Result<T>>>(&self, attempt: impl Fn() -> F) -> Option<T> {
        loop {
            match attempt().await {
                Ok(done) => return Some(done),
                Err(Error::Store(error)) => tracing::warn!(%error, "work is held up by the database"),
                Err(Error::Refused(refusal)) => {
                    tracing::warn!(%refusal, "work no longer applies");
                    return None;
                }
            }
            self.stopping.run_until_cancelled(tokio::time::sleep(DATABASE_RETRY)).await?;
        }
    }
}

impl Op {
    /// Has the rest of the engine react at once, within this operation.
    async fn react(&mut self, happened: Happened<'_>) -> Result<()> {
        (self.reactions)(self, happened).await
    }

    /// Whether what `key` stands for is handled for the first time. A platform may hand an event over twice.
    pub async fn is_first(&mut self, key: &str) -> Result<bool> {
        Ok(store::receipts::add(&mut self.tx, key, self.now, &()).await?)
    }

    async fn save(&mut self, request: &mut Request) -> Result<()> {
        request.version += 1;
        Ok(store::requests::put(&mut self.tx, request).await?)
    }

    async fn availability(&mut self) -> Result<Availability> {
        Ok(store::facts::availability().get(&mut self.tx).await?.unwrap_or_default())
    }

    /// Has open web pages look again, for a change that is no event.
    async fn note_progress(&mut self, team: &TeamName) -> Result<()> {
        Ok(store::teams::note_change(&mut self.tx, team, self.now).await?)
    }

    async fn set_timer_in(&mut self, timer: &Timer, span: Span) -> Result<()> {
        Ok(store::timers::set(&mut self.tx, timer, later(self.now, span.0)).await?)
    }

    pub async fn record(&mut self, event: Event) -> Result<()> {
        let request = event.request.as_ref().map(tracing::field::display);
        tracing::debug!(request, team = %event.team, by = event.by, "{}", event.kind);
        // Whatever a file is sent with has an event, so this is where it comes to be kept.
        for file in &event.files {
            store::files::note_use(&mut self.tx, &file.id, event.request.as_ref(), self.now).await?;
        }
        let text = event.text.as_deref().map(|text| crate::secrets::redact(text).into_owned());
        Ok(store::events::append(&mut self.tx, &Event { text, ..event }).await?)
    }

    pub async fn mail(&mut self, team: &TeamName, to: &AgentName, mail: Mail) -> Result<()> {
        // The bridge and people are the authors of some requests, and have no inbox.
        if *to != AgentName::bridge() && self.config.person_named(to.as_str()).is_none() {
            store::mail::deliver(&mut self.tx, team, to, &mail).await?;
        }
        Ok(())
    }
}
