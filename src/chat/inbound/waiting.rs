//! Passes on the replies that wait in `incoming`. Each sender's go in order, and no sender holds up another.

use std::collections::HashSet;

use futures::StreamExt;
use futures::stream::FuturesUnordered;

use super::Inbound;
use super::downloads::{self, Unfetched};
use crate::domain::Incoming;
use crate::engine::replies::waiting::{self, conclude};
use crate::engine::{self, DATABASE_RETRY};

/// Each may run a transcriber.
const MOST_AT_ONCE: usize = 4;

impl Inbound {
    /// Runs for as long as this process holds the platform.
    pub async fn pass_on_waiting(&self) {
        let (mut running, mut ids) = (FuturesUnordered::new(), HashSet::new());
        loop {
            let next = waiting::next_in_line(&self.engine, self.held.adapter.platform());
            // Those under way go on meanwhile, since they may hold what this read waits for.
            let next = tokio::select! {
                next = next => next,
                Some(done) = running.next() => {
                    ids.remove(&done);
                    continue;
                }
            };
            let (now, failed) = (self.engine.clock.now(), next.is_err());
            let ready_at = |incoming: &Incoming| incoming.ready_at(self.held.held_since);
            let (due, early): (Vec<_>, Vec<_>) =
                next.unwrap_or_default().into_iter().partition(|incoming| ready_at(incoming) <= now);
            for incoming in due {
                if ids.len() < MOST_AT_ONCE && ids.insert(incoming.id.clone()) {
                    running.push(self.pass_on(incoming));
                }
            }
            tokio::select! {
                Some(done) = running.next() => drop(ids.remove(&done)),
                () = self.arrived.notified() => {}
                () = self.engine.clock.sleep_until_any(early.iter().map(ready_at).min()) => {}
                () = tokio::time::sleep(DATABASE_RETRY), if failed => {}
            }
        }
    }

    /// Returns its id. If it is still stored after this, it is tried again.
    async fn pass_on(&self, incoming: Incoming) -> String {
        let stored = match downloads::fetch(&self.engine, &*self.messenger, &incoming).await {
            Ok(said) => conclude(&self.engine, &incoming, Ok(said)).await,
            Err(Unfetched::Engine(engine::Error::Store(error))) => Err(error.into()),
            Err(why) => conclude(&self.engine, &incoming, Err(why.to_string())).await,
        };
        if let Err(error) = stored {
            tracing::warn!(%error, "a reply is held up");
            tokio::time::sleep(DATABASE_RETRY).await;
        }
        incoming.id
    }
}
