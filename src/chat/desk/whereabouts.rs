//! Works out which chat, thread and card something happened in.

use std::collections::BTreeMap;

use crate::chat::buttons::Press;
use crate::domain::place::{Chat, MessageId, Place, Platform, Posted};
use crate::domain::post::{Copy, Role, ThreadForm};
use crate::engine::decisions::Visitor;
use crate::engine::{Op, Result, posting};
use crate::store::{self, Db, facts};

/// The chat that holds `place`, under the id that the config has for it. Its topic is the one written in.
pub async fn chat_at(db: &mut Db, platform: Platform, place: Place) -> store::Result<Chat> {
    if let Some(thread) = store::threads::at(db, platform, place).await? {
        return Ok(thread.chat);
    }
    let room = facts::former_room(place.room).get(db).await?.unwrap_or(place.room);
    Ok(Chat { platform, room, topic: place.topic })
}

/// The stored copy at `posted`. A send that got no answer may have left a card that the bridge doesn't know:
/// when one of the team's people uses it, it is taken on and kept up to date like any other.
pub async fn copy_at(
    op: &mut Op,
    visitor: &Visitor,
    chat: Chat,
    posted: Posted,
    press: Option<&Press>,
) -> Result<Option<Copy>> {
    if let Some(copy) = store::copies::find(&mut op.tx, chat.platform, posted).await? {
        return Ok(Some(copy));
    }
    let Some(press) = press.filter(|press| press.choice.is_on_card()) else { return Ok(None) };
    let Some(request) = store::requests::get(&mut op.tx, &press.request).await? else { return Ok(None) };
    let team = op.config.team(&request.team)?;
    let is_member = visitor.person.as_ref().is_some_and(|person| team.members.contains(person));
    let Some(chat) =
        team.chat_around(chat, posted.room).filter(|_| is_member && (1..=request.revision).contains(&press.revision))
    else {
        return Ok(None);
    };
    let role = Role::Card { revision: press.revision };
    let copy = Copy { request: request.id.clone(), chat, posted, role, direct: false, uncertain: true, shown: None };
    store::copies::put(&mut op.tx, &copy).await?;
    posting::refresh(op, &team, &request).await?;
    Ok(Some(copy))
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
