//! Works out which chat and thread something happened in.

use crate::domain::{Chat, Place, Platform};
use crate::store::{self, Db, values};

/// The chat that holds `place`, under the id that the config has for it. Its topic is the one written in.
pub async fn chat_at(db: &mut Db, platform: Platform, place: Place) -> store::Result<Chat> {
    if let Some(thread) = store::threads::at(db, platform, place).await? {
        return Ok(thread.chat);
    }
    let room = values::former_room(place.room).get(db).await?.unwrap_or(place.room);
    Ok(Chat { platform, room, topic: place.topic })
}
