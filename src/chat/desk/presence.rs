//! Tracks whether the bridge can hear a platform, and notices a gap in which taps were lost.

use std::time::{Duration, SystemTime};

use tokio::sync::Mutex;

use crate::chat::hearing::Link;
use crate::domain::place::Platform;
use crate::domain::time::{Time, between};
use crate::engine::{self, Engine, quiet};
use crate::store::facts;

/// How long Telegram keeps a tap that nobody has fetched.
const TAPS_KEPT: Duration = Duration::from_secs(150);

/// After a crash, a gap is measured from the last of these notes.
const NOTE_EVERY: Duration = Duration::from_secs(60);

pub(super) struct Hearing {
    engine: Engine,
    platform: Platform,
    noted_at: Mutex<Option<Time>>,
    /// By the machine's own clock, which tells whether the machine has slept.
    awake_at: Mutex<SystemTime>,
}

impl Hearing {
    pub fn new(engine: Engine, platform: Platform) -> Self {
        Self { engine, platform, noted_at: Mutex::default(), awake_at: Mutex::new(SystemTime::now()) }
    }

    pub async fn report(&self, link: Link) {
        let (platform, health) = (self.platform, &self.engine.health);
        match link {
            Link::Up => self.heard().await,
            Link::Limited(limitation) => {
                tracing::warn!(%platform, "{limitation}");
                health.update(platform, |connection| connection.limitation = Some(limitation));
            }
            Link::Down(problem) => {
                if health.update(platform, |connection| connection.problem.replace(problem.clone())).as_ref()
                    != Some(&problem)
                {
                    tracing::warn!(%platform, "{problem}");
                }
            }
        }
    }

    async fn heard(&self) {
        let (platform, now) = (self.platform, self.engine.clock.now());
        let before = self.engine.health.update(platform, |connection| connection.clone());
        // A laptop that wakes up may poll again with no failure in between.
        let awake_at = std::mem::replace(&mut *self.awake_at.lock().await, SystemTime::now());
        let slept = awake_at.elapsed().is_ok_and(|asleep| asleep > TAPS_KEPT);
        let was_away = slept || before.problem.is_some() || before.last_heard.is_none();
        let mut noted_at = self.noted_at.lock().await;
        if was_away {
            tracing::info!(%platform, "connected");
        }
        if was_away || noted_at.is_none_or(|noted| between(noted, now) >= NOTE_EVERY) {
            // Discord replays a resumed session, so there only a new session leaves a gap.
            let may_have_lost = was_away && platform == Platform::Telegram;
            let is_gap = |stored: Time| may_have_lost && between(before.last_heard.unwrap_or(stored), now) > TAPS_KEPT;
            *noted_at = self.note(now, is_gap).await.then_some(now);
        }
        self.engine
            .health
            .update(platform, |connection| (connection.problem, connection.last_heard) = (None, Some(now)));
    }

    pub async fn session_started(&self) {
        self.note(self.engine.clock.now(), |_| true).await;
    }

    /// Notes a clean stop, so that a quick restart is not taken for a gap.
    pub async fn close(&self) {
        let connection = self.engine.health.update(self.platform, |connection| connection.clone());
        if connection.problem.is_none() && connection.last_heard.is_some() {
            self.note(self.engine.clock.now(), |_| false).await;
        }
    }

    /// Stores that the platform was heard at `now`. `is_gap` judges the time that was stored before.
    async fn note(&self, now: Time, is_gap: impl FnOnce(Time) -> bool) -> bool {
        let stored: engine::Result<()> = async {
            let (mut op, fact) = (self.engine.begin().await?, facts::last_heard(self.platform));
            if fact.get(&mut op.tx).await?.is_some_and(is_gap) {
                quiet::after_gap(&mut op, self.platform).await?;
            }
            fact.set(&mut op.tx, &now).await?;
            Ok(op.commit().await?)
        }
        .await;
        stored.inspect_err(|error| tracing::debug!(%error, "the time of the last poll was not stored")).is_ok()
    }
}
