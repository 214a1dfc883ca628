//! The replies that wait in `incoming`, for their next fragment or for their files.

use super::passing_on::{self, Said};
use crate::domain::{About, Incoming, Note, Place, Platform, Posted, Reply, RequestId, Role, UserId};
use crate::engine::requests::decisions::Visitor;
use crate::engine::{Engine, Op, Result};
use crate::store;
use crate::text::markdown::literal;

const SENDERS_READ: i64 = 64;

/// Each sender's first.
pub async fn next_in_line(engine: &Engine, platform: Platform) -> Result<Vec<Incoming>> {
    Ok(store::incoming::next_in_line(&mut *engine.read().await?, platform, SENDERS_READ).await?)
}

/// Whether the person has sent something about the request, from this place, that its agent has yet to get.
pub async fn is_about(op: &mut Op, platform: Platform, place: Place, user: UserId, id: &RequestId) -> Result<bool> {
    let waiting = store::incoming::of_sender(&mut op.tx, platform, place.room, user).await?;
    Ok(waiting.iter().any(|incoming| incoming.reply.request() == Some(id)))
}

/// Passes it on with what was fetched for it, or says why that failed.
pub async fn conclude(engine: &Engine, incoming: &Incoming, said: Result<Said, String>) -> Result<()> {
    engine.operate(async |op| pass_on_or_refuse(op, incoming, said).await).await
}

async fn pass_on_or_refuse(op: &mut Op, incoming: &Incoming, said: Result<Said, String>) -> Result<()> {
    let reply = &incoming.reply;
    // It was edited or continued meanwhile.
    if store::incoming::get(&mut op.tx, &incoming.id).await?.as_ref() != Some(incoming) {
        return Ok(());
    }
    store::incoming::remove(&mut op.tx, &incoming.id).await?;
    let sender = Visitor::in_chat(&op.config, reply.chat.platform, incoming.user);
    match said {
        _ if let (About::Undecided(recipients), Some(person)) = (&reply.about, &sender.person) => {
            super::unaddressed::offer(op, person, incoming, recipients).await?;
        }
        Ok(said) => {
            let opened = passing_on::pass_on(op, &sender, reply, said).await?;
            let reply = opened
                .map_or(reply.clone(), |thread| Reply { about: About::Request(thread, Role::Talk), ..reply.clone() });
            for fragment in &incoming.fragments {
                let posted = Posted { room: reply.place.room, message: fragment.message };
                super::track(op, &reply, posted, Some(fragment.digest())).await?;
            }
        }
        Err(why) => {
            for fragment in &incoming.fragments {
                super::track(op, reply, Posted { room: reply.place.room, message: fragment.message }, None).await?;
            }
            super::tell(op, reply, Note::new("✋", "Not sent.", "").saying(literal(&why))).await?;
        }
    }
    Ok(())
}
