//! Keeps a socket open. When Slack retires one, the next opens while the old one is still read.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::timeout;

use super::api::Api;
use super::socket::{Envelope, Event, Socket};
use super::source;
use crate::platforms::queue::{Feed, Job};
use crate::platforms::{ConnectionState, Fault, backoff, tasks};

/// Slack closes a socket about ten seconds after its warning.
const LONGEST_DRAIN: Duration = Duration::from_secs(30);
/// This many sockets may end before their first pong, and still be replaced at once.
const SHORT_LIVES: u32 = 10;

struct Listener {
    api: Arc<Api>,
    feed: Feed<Envelope>,
    draining: JoinSet<()>,
    failures: u32,
    short_lives: u32,
}

pub async fn listen(api: Arc<Api>, feed: Feed<Envelope>) {
    Listener { api, feed, draining: JoinSet::new(), failures: 0, short_lives: 0 }.run().await;
}

impl Listener {
    async fn run(mut self) {
        loop {
            let ended = self.serve().await;
            let tries = self.failures.max(self.short_lives.saturating_sub(SHORT_LIVES));
            let wait = match &ended {
                Err(Fault::Limited { wait, .. }) => *wait,
                Err(Fault::Unauthorized(_) | Fault::Refused(_)) => backoff::AFTER_REFUSED_TOKEN,
                // A single dropped connection is routine.
                _ if tries == 0 => Duration::ZERO,
                _ => backoff::after(tries),
            };
            let next_try = self.api.clock.uptime() + wait;
            if let Err(fault) = ended {
                self.failures = self.failures.saturating_add(1);
                if !wait.is_zero() {
                    self.feed.report(ConnectionState::Down(fault.to_string()));
                }
            }
            self.api.clock.sleep_until(next_try).await;
        }
    }

    /// Returns when its socket is retired or lost.
    async fn serve(&mut self) -> Result<(), Fault> {
        let me = self.api.identity().await?.user;
        let mut socket = Socket::open(&self.api).await?;
        tasks::reap(&mut self.draining);
        if socket.connections > 1 + self.draining.len() as u64 {
            tracing::warn!(
                "this Slack app has other connections, which get a share of its events. See `crewline doctor`"
            );
        }
        (self.failures, self.short_lives) = (0, self.short_lives.saturating_add(1));
        self.enqueue(Job::NewSession)?;
        self.feed.report(ConnectionState::Up);
        loop {
            match socket.next().await? {
                Event::Envelope(envelope) => self.enqueue(source::job(envelope, me))?,
                Event::Pong => {
                    self.short_lives = 0;
                    tasks::reap(&mut self.draining);
                    self.enqueue(Job::Alive(self.api.clock.now()))?;
                    self.feed.report(ConnectionState::Up);
                }
                Event::Retiring => break,
            }
        }
        let jobs = self.feed.jobs.clone();
        let drain = async move {
            while let Ok(event) = socket.next().await {
                if let Event::Envelope(envelope) = event {
                    drop(jobs.try_send(source::job(envelope, me)));
                }
            }
        };
        self.draining.spawn(async { drop(timeout(LONGEST_DRAIN, drain).await) });
        Ok(())
    }

    /// An event that finds no room ends the connection, and catching up brings it again.
    fn enqueue(&self, job: Job<Envelope>) -> Result<(), Fault> {
        self.feed
            .jobs
            .try_send(job)
            .map_err(|_| Fault::Transient("the database has fallen too far behind Slack".into()))
    }
}
