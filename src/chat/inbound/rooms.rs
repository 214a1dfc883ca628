//! Works out which chat and thread something happened in.

use std::collections::HashMap;

use crate::domain::{Chat, MessageId, Place, Platform, Thread, ThreadForm, Time, earlier};
use crate::platforms::Watched;
use crate::store::{self, Db, values};

/// The chat that holds `place`, under the id that the config has for it. Its topic is the one written in.
pub async fn chat_at(db: &mut Db, platform: Platform, place: Place) -> store::Result<Chat> {
    if let Some(thread) = store::threads::at(db, platform, place).await? {
        return Ok(thread.chat);
    }
    let room = values::former_room(place.room).get(db).await?.unwrap_or(place.room);
    Ok(Chat { platform, room, topic: place.topic })
}

/// The conversations whose threads are read for what was written while the bridge was away.
const CONVERSATIONS_SINCE: std::time::Duration = std::time::Duration::from_secs(7 * 24 * 3600);
const CONVERSATIONS_READ: i64 = 30;

/// The rooms that hold open work or a recent conversation.
pub async fn watched(
    db: &mut Db,
    platform: Platform,
    id_before: fn(Time) -> MessageId,
    now: Time,
) -> store::Result<Vec<Watched>> {
    // In the order in which a send moves from one table to the next, so that it is seen twice rather than missed.
    let unsent = store::outbox::rooms_with_waiting(db, platform).await?;
    let sent = store::messages::first_of_waiting(db, platform).await?;
    let mut threads = store::threads::live(db, platform).await?;
    threads.extend(
        store::threads::of_conversations(db, platform, earlier(now, CONVERSATIONS_SINCE), CONVERSATIONS_READ).await?,
    );
    // An unconfirmed copy may stand before the first one on record, so reading starts from when the request was made.
    let by_copy = sent.into_iter().map(|(first, since)| (first.room, id_before(since).min(first.message)));
    let by_item = unsent.into_iter().map(|(room, since)| (room, id_before(since)));
    // A thread's id is older than every message in it.
    let by_thread = threads.into_iter().filter_map(|Thread { place, form, .. }| {
        Some((place.room, place.reply_to.or((form == ThreadForm::Own).then_some(MessageId(place.room.0)))?))
    });
    let mut rooms = HashMap::new();
    for (room, start) in by_copy.chain(by_item).chain(by_thread) {
        rooms.entry(room).and_modify(|first| *first = start.min(*first)).or_insert(start);
    }
    let mut watched = Vec::new();
    for (room, since) in rooms {
        watched.push(Watched { room, since, read_up_to: values::read_up_to(room).get(db).await? });
    }
    Ok(watched)
}
