//! Tracks whether the bridge can hear a platform, and notices a gap in which taps or messages were lost.

use std::time::{Duration, SystemTime};

use tokio::sync::Mutex;

use crate::domain::{Platform, Time, between};
use crate::engine::Engine;
use crate::engine::attention::waiting_list;
use crate::engine::delivery::gaps;
use crate::platforms::{ConnectionState, HeldPlatform};

/// A longer pause between two reports means that the machine has slept.
const LONGEST_PAUSE: Duration = Duration::from_secs(150);

/// After a crash, a gap is measured from the last of these notes.
const NOTE_EVERY: Duration = Duration::from_secs(60);

/// What came before a sign of life.
#[derive(Clone, Copy, PartialEq)]
enum Absence {
    None,
    /// Without a time, since the one that is stored.
    Since(Option<Time>),
    NewSession,
}

pub(super) struct ConnectionMonitor {
    engine: Engine,
    platform: Platform,
    held: HeldPlatform,
    noted_at: Mutex<Option<Time>>,
    /// By the machine's own clock, which tells whether the machine has slept.
    awake_at: Mutex<SystemTime>,
}

impl ConnectionMonitor {
    pub fn new(engine: Engine, held: HeldPlatform) -> Self {
        let platform = held.adapter.platform();
        Self { engine, platform, held, noted_at: Mutex::default(), awake_at: Mutex::new(SystemTime::now()) }
    }

    pub async fn report(&self, state: ConnectionState) {
        let (platform, health) = (self.platform, &self.engine.health);
        match state {
            ConnectionState::Up => self.connected().await,
            ConnectionState::Limited(limitation) => {
                tracing::warn!(%platform, "{limitation}");
                health.update(platform, |connection| connection.limitation = Some(limitation));
            }
            ConnectionState::Down(problem) => {
                if health.connection(platform).and_then(|before| before.problem).as_ref() != Some(&problem) {
                    tracing::warn!(%platform, "{problem}");
                }
                health.update(platform, |connection| connection.problem = Some(problem));
            }
        }
    }

    async fn connected(&self) {
        let (platform, now) = (self.platform, self.engine.clock.now());
        let before = self.engine.health.connection(platform).unwrap_or_default();
        // A laptop that wakes up may poll again with no failure in between.
        let awake_at = std::mem::replace(&mut *self.awake_at.lock().await, SystemTime::now());
        let slept = awake_at.elapsed().is_ok_and(|asleep| asleep > LONGEST_PAUSE);
        let was_away = slept || before.problem.is_some() || before.last_heard.is_none();
        let mut noted_at = self.noted_at.lock().await;
        if was_away {
            tracing::info!(%platform, "connected");
        }
        if was_away || noted_at.is_none_or(|noted| between(noted, now) >= NOTE_EVERY) {
            let absence = if was_away { Absence::Since(before.last_heard) } else { Absence::None };
            *noted_at = self.note(now, absence).await.then_some(now);
        }
        self.engine
            .health
            .update(platform, |connection| (connection.problem, connection.last_heard) = (None, Some(now)));
    }

    pub async fn session_started(&self) {
        if self.held.adapter.capabilities.keeps_taps_for.is_none() {
            self.note(self.engine.clock.now(), Absence::NewSession).await;
        }
    }

    /// Notes a clean stop, so that a quick restart is not taken for a gap.
    pub async fn close(&self) {
        let connection = self.engine.health.connection(self.platform).unwrap_or_default();
        if connection.problem.is_none() && connection.last_heard.is_some() {
            self.note(self.engine.clock.now(), Absence::None).await;
        }
    }

    /// Stores that the platform was heard at `now`, and tells people what its absence has cost.
    async fn note(&self, now: Time, absence: Absence) -> bool {
        let can = &self.held.adapter.capabilities;
        let stored = self
            .engine
            .operate(async |op| {
                if let Some(stored) = gaps::note_heard(op, self.held, now).await? {
                    let since = if let Absence::Since(heard) = absence { heard.unwrap_or(stored) } else { now };
                    let outlasts = |kept: &Duration| between(since, now) > *kept;
                    if absence == Absence::NewSession || can.keeps_taps_for.as_ref().is_some_and(outlasts) {
                        waiting_list::after_gap(op, self.platform).await?;
                    }
                    if let Some(kept_for) = can.keeps_messages_for.filter(outlasts) {
                        gaps::outlasted(op, self.held, since, kept_for).await?;
                    }
                }
                Ok(())
            })
            .await;
        stored.inspect_err(|error| tracing::debug!(%error, "the time of the last poll was not stored")).is_ok()
    }
}
