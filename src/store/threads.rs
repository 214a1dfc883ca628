//! The `threads` table: where each thread is in each chat.

use super::statement::Statement;
use super::{Db, Result, Tx, sql};
use crate::domain::delivery::place::topic_key;
use crate::domain::{Chat, Place, Platform, RoomId, Thread, ThreadForm, ThreadKey, Time};

fn of(sql: &'static str, key: &ThreadKey, chat: Chat) -> Statement {
    query!(sql, key, chat.platform, chat.room, topic_key(chat.topic))
}

pub async fn put(tx: &mut Tx, thread: &Thread) -> Result<()> {
    let own = Some(thread.place).filter(|_| thread.form == ThreadForm::Own);
    let put = "INSERT INTO threads (id, platform, chat_room, chat_topic, room, topic, data)
         VALUES ($1, $2, $3, $4, $5, $6, $7)
               ON CONFLICT (id, platform, chat_room, chat_topic) DO UPDATE SET room = $5, topic = $6, data = $7";
    let put = of(put, &thread.key, thread.chat)
        .bind(own.map(|place| place.room.to_string()))
        .bind(own.map(|place| topic_key(place.topic)))
        .bind(sql::json(thread)?);
    sql::write(tx, put).await
}

pub async fn get(db: &mut Db, key: &ThreadKey, chat: Chat) -> Result<Option<Thread>> {
    let select = "SELECT data FROM threads WHERE id = $1 AND platform = $2 AND chat_room = $3 AND chat_topic = $4";
    sql::first(db, of(select, key, chat)).await
}

pub async fn remove(tx: &mut Tx, key: &ThreadKey, chat: Chat) -> Result<()> {
    let delete = "DELETE FROM threads WHERE id = $1 AND platform = $2 AND chat_room = $3 AND chat_topic = $4";
    sql::write(tx, of(delete, key, chat)).await
}

pub async fn forget_chat(tx: &mut Tx, platform: Platform, room: RoomId) -> Result<()> {
    sql::write(tx, query!("DELETE FROM threads WHERE platform = $1 AND chat_room = $2", platform, room)).await
}

/// The thread whose own place this is.
pub async fn at(db: &mut Db, platform: Platform, place: Place) -> Result<Option<Thread>> {
    let select = "SELECT data FROM threads WHERE platform = $1 AND room = $2 AND topic = $3";
    sql::first(db, query!(select, platform, place.room, topic_key(place.topic))).await
}

/// Each chat that has work waiting in it, and when the oldest such thread began.
pub async fn chats_with_open_work(db: &mut Db, platform: Platform) -> Result<Vec<(RoomId, Time)>> {
    let select = "SELECT chat_room, MIN(created_at) FROM threads JOIN requests ON requests.id = threads.id
                  WHERE platform = $1 AND threads.id IN (SELECT root FROM requests WHERE closed_at IS NULL)
                  GROUP BY chat_room";
    sql::rows(db, query!(select, platform), |row| Ok((sql::room(row)?, sql::time(row.number(1)?)))).await
}
