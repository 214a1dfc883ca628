//! The one source of time, so that tests can move it.

use std::ops::{Add, Sub};
use std::sync::LazyLock;
use std::time::Duration;

use chrono::{DateTime, SubsecRound, Utc};
use tokio::sync::watch;
use tokio::time::Instant;

use crate::domain::{Time, later};

/// A monotonic sleep doesn't notice a suspended laptop or a corrected wall clock, so long ones are cut up.
const LONGEST_SLEEP: Duration = Duration::from_secs(30);

static STARTED: LazyLock<Instant> = LazyLock::new(Instant::now);

/// Tells the bridge the time. Schedules and deadlines follow the wall clock. Retries, pacing and time-outs follow
/// the time for which the machine has been awake, which nobody can set.
#[derive(Clone, Debug)]
pub struct Clock {
    manual: Option<watch::Sender<(Time, Uptime)>>,
}

/// A moment in monotonic time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Uptime(Duration);

impl Add<Duration> for Uptime {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        Self(self.0.saturating_add(span))
    }
}

/// Zero when `other` is the later one.
impl Sub for Uptime {
    type Output = Duration;

    fn sub(self, other: Self) -> Duration {
        self.0.saturating_sub(other.0)
    }
}

/// A moment on either of the two clocks.
pub(crate) trait Deadline: Copy {
    /// `None` once it has come.
    fn left_at(self, reading: (Time, Uptime)) -> Option<Duration>;
}

impl Deadline for Time {
    fn left_at(self, (now, _): (Time, Uptime)) -> Option<Duration> {
        (self - now).to_std().ok().filter(|left| !left.is_zero())
    }
}

impl Deadline for Uptime {
    fn left_at(self, (_, now): (Time, Uptime)) -> Option<Duration> {
        (self > now).then(|| self - now)
    }
}

impl Clock {
    /// The machine's clock.
    pub fn system() -> Self {
        Self { manual: None }
    }

    /// A clock that stands at `start` until [`Clock::advance`] moves it.
    pub fn manual(start: DateTime<Utc>) -> Self {
        Self { manual: Some(watch::Sender::new((start, Uptime::default()))) }
    }

    /// The current time, to the millisecond that the database keeps.
    pub fn now(&self) -> DateTime<Utc> {
        self.reading().0.trunc_subsecs(3)
    }

    /// Moves a manual clock forward. The machine's clock is left alone.
    pub fn advance(&self, by: Duration) {
        self.change(|(time, uptime)| (*time, *uptime) = (later(*time, by), *uptime + by));
    }

    /// Sets a manual clock's time of day, as a correction or a suspended machine does. No running time passes.
    pub fn set(&self, to: DateTime<Utc>) {
        self.change(|(time, _)| *time = to);
    }

    fn change(&self, change: impl FnOnce(&mut (Time, Uptime))) {
        if let Some(reading) = &self.manual {
            reading.send_modify(change);
        }
    }

    fn reading(&self) -> (Time, Uptime) {
        self.manual.as_ref().map_or_else(|| (Utc::now(), Uptime(STARTED.elapsed())), |reading| *reading.borrow())
    }

    pub(crate) fn uptime(&self) -> Uptime {
        self.reading().1
    }

    pub(crate) async fn sleep(&self, duration: Duration) {
        self.sleep_until(self.uptime() + duration).await;
    }

    pub(crate) async fn sleep_until(&self, deadline: impl Deadline) {
        match &self.manual {
            Some(reading) => drop(reading.subscribe().wait_for(|now| deadline.left_at(*now).is_none()).await),
            None => {
                while let Some(left) = deadline.left_at(self.reading()) {
                    tokio::time::sleep(left.min(LONGEST_SLEEP)).await;
                }
            }
        }
    }

    /// Sleeps for ever when there is no deadline.
    pub(crate) async fn sleep_until_any(&self, deadline: Option<impl Deadline>) {
        match deadline {
            Some(deadline) => self.sleep_until(deadline).await,
            None => std::future::pending().await,
        }
    }
}
