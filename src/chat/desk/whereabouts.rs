//! Works out which chat and thread something happened in.

use std::collections::BTreeMap;

use crate::domain::place::{Chat, MessageId, Place, Platform, Posted};
use crate::domain::post::ThreadForm;
use crate::store::{self, Db, facts};

/// The chat that holds `place`, under the id that the config has for it. Its topic is the one written in.
pub async fn chat_at(db: &mut Db, platform: Platform, place: Place) -> store::Result<Chat> {
    if let Some(thread) = store::threads::at(db, platform, place).await? {
        return Ok(thread.chat);
    }
    let room = facts::former_room(place.room).get(db).await?.unwrap_or(place.room);
    Ok(Chat { platform, room, topic: place.topic })
}

/// The rooms that hold open work, each with the message to read on from.
pub async fn watched_rooms(db: &mut Db, platform: Platform) -> store::Result<Vec<Posted>> {
    let threads = store::threads::live(db, platform).await?.into_iter().filter(|thread| thread.form == ThreadForm::Own);
    // A thread's id is older than every message in it.
    let starts = threads.map(|thread| Posted { room: thread.place.room, message: MessageId(thread.place.room.0) });
    let mut rooms = BTreeMap::new();
    for posted in starts.chain(store::copies::of_waiting(db, platform).await?.into_iter().map(|copy| copy.posted)) {
        rooms.entry(posted.room).and_modify(|first| *first = posted.message.min(*first)).or_insert(posted.message);
    }
    let mut watched = Vec::new();
    for (room, first) in rooms {
        watched.push(Posted {
            room,
            message: facts::read_up_to(room).get(db).await?.map_or(first, |read| read.max(first)),
        });
    }
    Ok(watched)
}
