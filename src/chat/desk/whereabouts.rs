//! Works out which chat and thread something happened in.

use std::collections::BTreeMap;

use chrono::TimeDelta;

use crate::domain::place::{Chat, MessageId, Place, Platform, Posted};
use crate::domain::post::ThreadForm;
use crate::domain::time::Time;
use crate::store::{self, Db, facts};

/// The start of 2015. A Discord id holds the milliseconds since then, above its 22 lowest bits.
const DISCORD_EPOCH: i64 = 1_420_070_400_000;

/// How far this machine's clock may be ahead of Discord's.
const CLOCK_SKEW: TimeDelta = TimeDelta::minutes(10);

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
    // In the order in which a send moves from one table to the next, so that it is seen twice rather than missed.
    let unsent = store::outbox::rooms_with_waiting(db, platform).await?;
    let sent = store::copies::first_of_waiting(db, platform).await?;
    let threads = store::threads::live(db, platform).await?.into_iter().filter(|thread| thread.form == ThreadForm::Own);
    // A stray copy may stand before the first one on record, so reading starts from when the request was made.
    let by_copy = sent.into_iter().map(|(first, since)| (first.room, discord_id_before(since).min(first.message)));
    let by_parcel = unsent.into_iter().map(|(room, since)| (room, discord_id_before(since)));
    // A thread's id is older than every message in it.
    let by_thread = threads.map(|thread| (thread.place.room, MessageId(thread.place.room.0)));
    let mut rooms = BTreeMap::new();
    for (room, start) in by_copy.chain(by_parcel).chain(by_thread) {
        rooms.entry(room).and_modify(|first| *first = start.min(*first)).or_insert(start);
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

fn discord_id_before(time: Time) -> MessageId {
    let since_epoch = time.timestamp_millis() - CLOCK_SKEW.num_milliseconds() - DISCORD_EPOCH;
    MessageId(since_epoch.max(0).saturating_mul(1 << 22))
}
