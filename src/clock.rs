//! The one source of time, so that tests can move it.

use std::time::Duration;

use chrono::{DateTime, SubsecRound, Utc};
use tokio::sync::watch;

use crate::domain::{Time, later};

/// A monotonic sleep doesn't notice a suspended laptop or a corrected wall clock, so long ones are cut up.
const LONGEST_SLEEP: Duration = Duration::from_secs(30);

/// Tells the bridge the time. Schedules, deadlines, retries and pacing all follow it.
#[derive(Clone, Debug)]
pub struct Clock {
    manual: Option<watch::Sender<Time>>,
}

impl Clock {
    /// The machine's clock.
    pub fn system() -> Self {
        Self { manual: None }
    }

    /// A clock that stands at `start` until [`Clock::advance`] moves it.
    pub fn manual(start: DateTime<Utc>) -> Self {
        Self { manual: Some(watch::Sender::new(start)) }
    }

    /// The current time, to the millisecond that the database keeps.
    pub fn now(&self) -> DateTime<Utc> {
        self.manual.as_ref().map_or_else(Utc::now, |time| *time.borrow()).trunc_subsecs(3)
    }

    /// Moves a manual clock forward. The machine's clock is left alone.
    pub fn advance(&self, by: Duration) {
        if let Some(time) = &self.manual {
            time.send_modify(|now| *now = later(*now, by));
        }
    }

    pub(crate) async fn sleep(&self, duration: Duration) {
        self.sleep_until(later(self.now(), duration)).await;
    }

    pub(crate) async fn sleep_until(&self, deadline: Time) {
        match &self.manual {
            Some(time) => drop(time.subscribe().wait_for(|now| *now >= deadline).await),
            None => {
                while let Ok(left) = (deadline - Utc::now()).to_std() {
                    tokio::time::sleep(left.min(LONGEST_SLEEP)).await;
                }
            }
        }
    }

    /// Sleeps for ever when there is no deadline.
    pub(crate) async fn sleep_until_any(&self, deadline: Option<Time>) {
        match deadline {
            Some(deadline) => self.sleep_until(deadline).await,
            None => std::future::pending().await,
        }
    }
}
