//! Sends again, or drops, what was set aside.

use super::failures::warning_id;
use super::{fallbacks, unreached};
use crate::config::Team;
use crate::domain::{Actor, Chat, Event, EventKind, OutboxItem, Post, Progress, counted};
use crate::engine::{Op, Result};
use crate::store::outbox::Failures;
use crate::store::{self, facts};
use crate::wire::Retried;

const REDIRECTED_AT_ONCE: usize = 100;

/// Takes back the warnings that have not gone out, and forgets the count of what was lost, for one chat or for all.
async fn start_afresh(op: &mut Op, team: &Team, only: Option<Chat>) -> Result<()> {
    let is_meant = |platform, room| only.is_none_or(|only| (only.platform, only.room) == (platform, room));
    for Failures { latest, .. } in store::outbox::failures(&mut op.tx, &team.name).await? {
        for other in team.chats.iter().filter(|_| is_meant(latest.chat.platform, latest.chat.room)) {
            store::outbox::discard(&mut op.tx, &warning_id(&team.name, latest.chat, other.chat)).await?;
        }
    }
    op.note_progress(&team.name).await?;
    let mut lost = facts::dropped(&team.name).get(&mut op.tx).await?.unwrap_or_default();
    lost.retain(|(platform, room, _)| !is_meant(*platform, *room));
    Ok(facts::dropped(&team.name).set(&mut op.tx, &lost).await?)
}

async fn record(op: &mut Op, team: &Team, kind: EventKind, what: String, person: Option<&Actor>) -> Result<()> {
    let event = Event::new(kind, &team.name, op.now).saying(what);
    op.record(person.into_iter().fold(event, Event::by_actor)).await
}

/// Queues again what was set aside, and adds that to the `tally`.
pub async fn all(op: &mut Op, team: &Team, person: Option<&Actor>, tally: &mut Retried) -> Result<()> {
    start_afresh(op, team, None).await?;
    tally.unreached += fallbacks::retry(op, &team.name, None).await?;
    for Failures { count, latest, .. } in store::outbox::failures(&mut op.tx, &team.name).await? {
        let chat = latest.chat;
        let queued = if latest.is_unlisted || team.has_chat(&chat) {
            store::outbox::retry(&mut op.tx, &team.name, chat).await.map(|()| count)?
        } else {
            redirect(op, team, chat).await?
        };
        (tally.count, tally.without_chat) = (tally.count + queued, tally.without_chat + count - queued);
        if queued > 0 {
            let what = format!("{} for {} chat {}", counted(queued, "message"), chat.platform.title(), chat.room);
            record(op, team, EventKind::DeliveryRetried, what, person).await?;
        }
    }
    Ok(())
}

/// Gives the items of a chat that has left the config to the team's chats that never had them, as when an id was
/// corrected. Those that have no such chat go on waiting for one. Returns how many it gave.
async fn redirect(op: &mut Op, team: &Team, gone: Chat) -> Result<usize> {
    let (mut position, mut redirected) = (0, 0);
    while let batch = store::outbox::failed(&mut op.tx, &team.name, gone, position, REDIRECTED_AT_ONCE).await?
        && !batch.is_empty()
    {
        for queued in batch {
            position = queued.position;
            let (subject, had) = queued.item.chosen_by.clone().unzip();
            let mut chats = subject.map(|subject| team.chats_taking(subject)).unwrap_or_default();
            chats.retain(|chat| !had.iter().flatten().any(|had| had == chat));
            for &chat in &chats {
                let moved =
                    OutboxItem { id: OutboxItem::new_id(), chat, progress: Progress::default(), ..queued.item.clone() };
                store::outbox::push(&mut op.tx, &moved).await?;
            }
            // An edit, or the closing of a thread, means nothing in another chat.
            let is_upkeep = matches!(queued.item.post, Post::Refresh { .. } | Post::CloseThread | Post::Board);
            if !chats.is_empty() || is_upkeep {
                store::outbox::remove(&mut op.tx, &queued).await?;
                redirected += 1;
            }
        }
    }
    Ok(redirected)
}

/// Deletes what was set aside, and returns how many messages that is.
pub async fn drop_all(op: &mut Op, team: &Team, person: Option<&Actor>) -> Result<usize> {
    start_afresh(op, team, None).await?;
    let dropped =
        store::outbox::drop_failed(&mut op.tx, &team.name).await? + unreached::drop_all(op, &team.name).await?;
    record_drop(op, team, dropped, person).await
}

/// The same for one chat, or without one for the items that reached nobody.
pub async fn drop_part(op: &mut Op, team: &Team, chat: Option<Chat>, person: &Actor) -> Result<usize> {
    let dropped = match chat {
        Some(chat) => {
            start_afresh(op, team, Some(chat)).await?;
            store::outbox::drop_failed_in(&mut op.tx, &team.name, chat).await?
        }
        None => unreached::drop_all(op, &team.name).await?,
    };
    record_drop(op, team, dropped, Some(person)).await
}

async fn record_drop(op: &mut Op, team: &Team, dropped: usize, person: Option<&Actor>) -> Result<usize> {
    if dropped > 0 {
        record(op, team, EventKind::DeliveryDropped, counted(dropped, "message"), person).await?;
    }
    Ok(dropped)
}
