//! Passes on the replies that wait in `incoming`. Each sender's go in order, and no sender holds up another.

use std::collections::HashSet;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;

use super::downloads::{self, Unfetched};
use super::passing_on::{self, Said};
use super::{Inbound, replies};
use crate::domain::Reply;
use crate::domain::{About, Incoming, Note, Posted, Role};
use crate::engine::requests::decisions::Visitor;
use crate::engine::{self, Engine};
use crate::store;

/// Each may run a transcriber.
const MOST_AT_ONCE: usize = 4;
const SENDERS_READ: i64 = 64;
const DATABASE_RETRY: Duration = Duration::from_secs(1);

impl Inbound {
    /// Runs for as long as this process holds the platform.
    pub async fn pass_on_waiting(&self) {
        let (mut running, mut ids) = (FuturesUnordered::new(), HashSet::new());
        loop {
            let next = async {
                store::incoming::next_in_line(
                    &mut *self.engine.store.read().await?,
                    self.host.adapter.platform(),
                    SENDERS_READ,
                )
                .await
            };
            // Those under way go on meanwhile, since they may hold what this read waits for.
            let next = tokio::select! {
                next = next => next,
                Some(done) = running.next() => {
                    ids.remove(&done);
                    continue;
                }
            };
            let (now, failed) = (self.engine.clock.now(), next.is_err());
            let ready_at = |incoming: &Incoming| incoming.ready_at(self.host.held_since);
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

async fn conclude(engine: &Engine, incoming: &Incoming, said: Result<Said, String>) -> engine::Result<()> {
    let (mut op, reply) = (engine.begin().await?, &incoming.reply);
    // It was edited or continued meanwhile.
    if store::incoming::get(&mut op.tx, &incoming.id).await?.as_ref() != Some(incoming) {
        return Ok(());
    }
    store::incoming::remove(&mut op.tx, &incoming.id).await?;
    let sender = Visitor::in_chat(&op.config, reply.chat.platform, incoming.user);
    match said {
        _ if let (About::Undecided(recipients), Some(person)) = (&reply.about, &sender.person) => {
            super::unaddressed::offer(&mut op, person, incoming, recipients).await?;
        }
        Ok(said) => {
            let opened = passing_on::pass_on(&mut op, &sender, reply, said).await?;
            let reply = opened
                .map_or(reply.clone(), |thread| Reply { about: About::Request(thread, Role::Talk), ..reply.clone() });
            for fragment in &incoming.fragments {
                let posted = Posted { room: reply.place.room, message: fragment.message };
                replies::track(&mut op, &reply, posted, Some(fragment.digest())).await?;
            }
        }
        Err(why) => {
            for fragment in &incoming.fragments {
                replies::track(&mut op, reply, Posted { room: reply.place.room, message: fragment.message }, None)
                    .await?;
            }
            passing_on::tell(
                &mut op,
                reply,
                Note::new("✋", "Not sent.", "").saying(crate::text::markdown::literal(&why)),
            )
            .await?;
        }
    }
    Ok(op.commit().await?)
}
