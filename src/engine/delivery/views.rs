//! How far a card has got in each chat, and what could not be delivered.

use crate::config::Team;
use crate::domain::{
    Callback, CallbackState, Chat, Destination, OutboxItem, Platform, Post, Request, Role, RoomId, ThreadKey, headline,
};
use crate::engine::{Engine, Result};
use crate::platforms;
use crate::store::outbox::Failures;
use crate::store::{self, Db, facts};
use crate::wire::{Delivery, DeliveryState, FailingChat, Undelivered};

pub fn pending(chat: Chat) -> Delivery {
    Delivery {
        platform: chat.platform,
        chat: chat.room.to_string(),
        state: DeliveryState::Pending,
        uncertain: false,
        error: None,
    }
}

pub async fn of_request(db: &mut Db, request: &Request) -> store::Result<Vec<Delivery>> {
    let mut chats: Vec<(Chat, Delivery)> = Vec::new();
    let mut note = |chat: Chat, state, uncertain, error| {
        let found = Delivery { state, uncertain, error, ..pending(chat) };
        match chats.iter_mut().find(|(known, _)| *known == chat) {
            Some((_, known)) if known.state < found.state => *known = found,
            Some(_) => {}
            None => chats.push((chat, found)),
        }
    };
    // The outbox is read first: a card that lands between the two reads is then seen twice, not missed.
    for queued in store::outbox::about(db, &request.id).await? {
        let item = queued.item;
        let state = match (&item.post, &item.progress.error) {
            _ if item.destination == Destination::Direct => continue,
            (_, Some(_)) => DeliveryState::Failed,
            (Post::Card { .. }, None) => DeliveryState::Pending,
            _ => continue,
        };
        note(item.chat, state, item.progress.uncertain, item.progress.error);
    }
    for tracked in store::messages::of(db, &request.id).await? {
        if matches!(tracked.role, Role::Card { .. }) && !tracked.direct {
            note(tracked.chat, DeliveryState::Sent, tracked.uncertain, None);
        }
    }
    chats.sort_by_key(|(chat, _)| (platforms::names().position(|name| name == chat.platform), chat.room.0.as_number()));
    let mut all: Vec<_> = chats.into_iter().map(|(_, delivery)| delivery).collect();
    if request.callback_url.is_some() {
        all.extend(store::callbacks::of(db, &request.id).await?.into_iter().map(of_callback));
    }
    Ok(all)
}

fn of_callback(callback: Callback) -> Delivery {
    let state = match callback.state {
        CallbackState::Due(_) => DeliveryState::Pending,
        CallbackState::Sent => DeliveryState::Sent,
        CallbackState::Failed => DeliveryState::Failed,
    };
    Delivery {
        platform: Platform::named("callback"),
        chat: callback.url.origin(),
        state,
        uncertain: false,
        error: callback.error,
    }
}

/// The chats that have refused the team's messages, or have lost some for being too far behind.
pub async fn failing_chats(db: &mut Db, team: &Team) -> store::Result<Vec<FailingChat>> {
    let chat = |platform, room: RoomId| FailingChat {
        team: team.name.clone(),
        platform,
        chat: room.to_string(),
        failed: 0,
        dropped: 0,
        since: None,
        error: None,
        is_listed: team.chats.iter().any(|own| (own.chat.platform, own.chat.room) == (platform, room)),
    };
    let mut chats = Vec::new();
    for Failures { count, since, latest } in store::outbox::failures(db, &team.name).await? {
        chats.push(FailingChat {
            failed: count,
            since: Some(since),
            error: latest.progress.error,
            ..chat(latest.chat.platform, latest.chat.room)
        });
    }
    for (platform, room, dropped) in facts::dropped(&team.name).get(db).await?.unwrap_or_default() {
        match chats.iter_mut().find(|known| known.platform == platform && known.chat == room.to_string()) {
            Some(known) => known.dropped = dropped,
            None => chats.push(FailingChat { dropped, ..chat(platform, room) }),
        }
    }
    Ok(chats)
}

pub async fn failing_chats_of(engine: &Engine, team: &Team) -> Result<Vec<FailingChat>> {
    Ok(failing_chats(&mut *engine.read().await?, team).await?)
}

/// What is set aside for one of those chats, oldest first, each with its place in that order.
pub async fn undelivered(
    db: &mut Db,
    failing: &FailingChat,
    after: i64,
    limit: usize,
) -> Result<Vec<(i64, Undelivered)>> {
    let Ok(room) = failing.chat.parse().map(RoomId) else { return Ok(Vec::new()) };
    let view = |item: OutboxItem| Undelivered {
        about: match &item.post {
            Post::Note(note) => Some(headline(format!("{} {} {}", note.who, note.what, headline(&note.body)).trim())),
            Post::Digest { .. } | Post::Voice { .. } => Some("A check-in's digest".into()),
            Post::List(_) => Some("A list of what waits".into()),
            Post::Board => Some("The task board".into()),
            _ => None,
        },
        request: item.post.request().or(item.thread().and_then(ThreadKey::request)).cloned(),
        team: item.team,
        platform: failing.platform,
        chat: failing.chat.clone(),
        since: item.queued_at,
        error: item.progress.error.unwrap_or_default(),
    };
    let chat = Chat { platform: failing.platform, room, topic: None };
    let failed = store::outbox::failed(db, &failing.team, chat, after, limit).await?;
    Ok(failed.into_iter().map(|queued| (queued.position, view(queued.item))).collect())
}

pub async fn undelivered_page(
    engine: &Engine,
    failing: &FailingChat,
    after: i64,
    limit: usize,
) -> Result<Vec<(i64, Undelivered)>> {
    undelivered(&mut *engine.read().await?, failing, after, limit).await
}
