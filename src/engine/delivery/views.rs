//! How far a card has got in each chat.

use crate::domain::{Callback, CallbackState, Chat, Destination, Platform, Post, Request, Role};
use crate::platforms;
use crate::store::{self, Db};
use crate::wire::{Delivery, DeliveryState};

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
    let mut note = |chat: Chat, found: Delivery| match chats.iter_mut().find(|(known, _)| *known == chat) {
        Some((_, known)) if known.state < found.state => *known = found,
        Some(_) => {}
        None => chats.push((chat, found)),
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
        note(
            item.chat,
            Delivery { state, uncertain: item.progress.uncertain, error: item.progress.error, ..pending(item.chat) },
        );
    }
    for tracked in store::messages::of(db, &request.id).await? {
        if matches!(tracked.role, Role::Card { .. }) && !tracked.direct {
            note(
                tracked.chat,
                Delivery { state: DeliveryState::Sent, uncertain: tracked.uncertain, ..pending(tracked.chat) },
            );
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
