//! The bridge's duties, a module for each. Nothing here knows a platform or touches the network.

pub mod actions;
pub mod audit;
pub mod calls;
pub mod chasing;
pub mod checkins;
pub mod claims;
pub mod comments;
pub mod concerns;
pub mod decisions;
pub mod deliveries;
pub mod escalations;
pub mod handoffs;
pub mod health;
mod hops;
pub mod inbox;
pub mod launches;
pub mod links;
pub mod messages;
pub mod metrics;
pub mod notices;
pub mod orders;
pub mod plans;
pub mod posting;
pub mod quiet;
mod reach;
pub mod replicas;
pub mod requests;
pub mod retention;
pub mod reviews;
pub mod roster;
pub mod signin;
pub mod status;
pub mod steering;
pub mod summons;
pub mod tasks;
pub mod timers;
pub mod tokens;
pub mod views;
pub mod watchdog;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use self::health::Health;
use crate::clock::Clock;
use crate::config::{self, Config, Search};
use crate::domain::event::Event;
use crate::domain::ids::ProcessId;
use crate::domain::mail::Mail;
use crate::domain::names::{AgentName, TeamName};
use crate::domain::refusal::Refusal;
use crate::domain::time::Time;
use crate::store::{self, Store, StoreError, Topic, Tx};

const DATABASE_RETRY: Duration = Duration::from_secs(1);

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("the database is unavailable: {0}")]
    Store(#[from] StoreError),
}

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
    flying: launches::Flying,
    /// Cancelled when the bridge begins to shut down.
    pub stopping: CancellationToken,
}

impl Engine {
    pub fn new(store: Store, clock: Clock, config: Config, url: &str) -> Self {
        let configs = watch::Sender::new(Arc::new(config));
        Self {
            process: store.process.clone(),
            flying: launches::Flying::default(),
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

    /// Reads the config file again. A bad one leaves the last good config in place.
    pub async fn reload(&self) -> Result<()> {
        // A bridge that started without a file takes up the one that `crewline init` has since written.
        let path = config::locate(self.config().path.as_deref(), Search::Everywhere);
        let loaded = Config::load(path.as_deref()).map_err(|error| error.to_string());
        self.health.set_config_error(loaded.as_ref().err().cloned());
        let config = loaded.map_err(|error| {
            tracing::error!(error, "the config was not reloaded, and the last good one stays");
            Refusal::invalid("config", format!("{error}. The last good config stays in use."))
        })?;
        config.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        config.hide_keys();
        self.configs.send_replace(Arc::new(config));
        tracing::info!("reloaded the config");
        self.adopt_config().await
    }

    /// Brings the stored state in line with the config.
    pub async fn adopt_config(&self) -> Result<()> {
        checkins::enrol_discovered(self).await?;
        let mut op = self.begin().await?;
        retention::schedule(&mut op).await?;
        checkins::recover(&mut op, self).await?;
        checkins::schedule::adopt(&mut op).await?;
        reach::review(&mut op).await?;
        signin::sweep(&mut op).await?;
        Ok(op.commit().await?)
    }

    /// Reads, and again on each change to `topic`, until the result is `ready` or `patience` ends.
    pub async fn wait_for<T, F: Future<Output = Result<T>>>(
        &self,
        topic: Topic,
        patience: impl Future<Output = ()>,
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
    async fn persist<T, F: Future<Output = Result<T>>>(&self, attempt: impl Fn() -> F) -> Option<T> {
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

    pub async fn begin(&self) -> store::Result<Op> {
        let tx = self.store.write().await?;
        Ok(Op { tx, config: self.config(), now: self.clock.now(), keep_if_refused: false })
    }
}

/// One operation: its state change, events, mail, timers and outbox rows commit together or not at all.
pub struct Op {
    pub tx: Tx,
    pub config: Arc<Config>,
    pub now: Time,
    keep_if_refused: bool,
}

impl Op {
    pub async fn commit(self) -> store::Result<()> {
        self.tx.commit().await
    }

    /// Commits a success, and a refusal that came from [`Op::refuse_on_record`].
    pub async fn finish<T>(self, result: Result<T>) -> Result<T> {
        if result.is_ok() || (self.keep_if_refused && matches!(result, Err(Error::Refused(_)))) {
            self.commit().await?;
        }
        result
    }

    /// Refuses, but keeps what has been written so far, such as the record of the attempt.
    pub fn refuse_on_record(&mut self, refusal: Refusal) -> Error {
        self.keep_if_refused = true;
        refusal.into()
    }

    pub async fn record(&mut self, event: Event) -> Result<()> {
        let text = event.text.as_deref().map(|text| crate::secrets::redact(text).into_owned());
        Ok(store::events::append(&mut self.tx, &Event { text, ..event }).await?)
    }

    pub async fn mail(&mut self, team: &TeamName, to: &AgentName, mail: Mail) -> Result<()> {
        // The bridge is the author of some requests, and has no inbox.
        if *to != AgentName::bridge() {
            store::mail::deliver(&mut self.tx, team, to, &mail).await?;
        }
        Ok(())
    }
}
