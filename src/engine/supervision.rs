//! Keeps background work going after a panic, and has the bridge's health say that there was one.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;

use super::Engine;
use crate::store::Topic;

/// In real time. It keeps a panic that comes every time from filling the log.
const RESTART_AFTER: Duration = Duration::from_secs(1);

/// What a panic is reported under.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Duty {
    Deadlines,
    Callbacks,
    Launches,
    #[strum(to_string = "check-ins")]
    Checkins,
    Listening,
    Sending,
    Reloads,
    Paging,
    Heartbeat,
}

impl Engine {
    /// `None` if it panicked. What it had not committed is undone. It is boxed, since each layer would hold a copy.
    pub async fn contain<T>(&self, duty: Duty, work: BoxFuture<'_, T>) -> Option<T> {
        let result = AssertUnwindSafe(work).catch_unwind().await;
        if result.is_err() {
            tracing::error!(%duty, "background work panicked, and goes on with what is stored");
            self.health.note_panic(duty, self.clock.now());
        }
        result.ok()
    }

    /// Like [`Engine::contain`], but after a panic it returns only when the work may be begun again.
    pub async fn contain_and_pause<T>(&self, duty: Duty, work: BoxFuture<'_, T>) -> Option<T> {
        let result = self.contain(duty, work).await;
        if result.is_none() {
            self.stopping.run_until_cancelled(tokio::time::sleep(RESTART_AFTER)).await;
        }
        result
    }

    /// A launch that has panicked is reported as interrupted by the next look for what is due, which this asks for.
    pub(super) async fn contain_launch(&self, launch: BoxFuture<'_, ()>) {
        if self.contain(Duty::Launches, launch).await.is_none() {
            let wake = async || {
                self.operate(async |op| {
                    op.tx.wake(Topic::Launches);
                    Ok(())
                })
                .await
            };
            self.persist(wake).await;
        }
    }

    /// Starts the work at once, and again after each panic, until it ends by itself or the bridge stops.
    pub fn supervise<F, S>(&self, duty: Duty, start: S) -> impl Future<Output = ()> + use<F, S>
    where
        F: Future<Output = ()> + Send + 'static,
        S: Fn(Engine) -> F,
    {
        let (engine, mut work) = (self.clone(), start(self.clone()).boxed());
        async move {
            while engine.contain_and_pause(duty, work).await.is_none() && !engine.stopping.is_cancelled() {
                work = start(engine.clone()).boxed();
            }
        }
    }
}
