//! The `incoming` table: what people sent that has yet to be passed on.

use super::{Db, Result, Tx, sql};
use crate::domain::{Incoming, Platform, RoomId, UserId};

fn sender(room: RoomId, user: UserId) -> String {
    format!("{room}/{user}")
}

/// A new one goes behind the others of its sender.
pub async fn put(tx: &mut Tx, incoming: &Incoming) -> Result<()> {
    let put = "INSERT INTO incoming (id, platform, sender, position, data)
        
             VALUES ($1, $2, $3, (SELECT COALESCE(MAX(position), 0) + 1 FROM incoming WHERE platform = $2 AND sender = $3), $4)
         ON CONFLICT (id) DO UPDATE SET data = $4";
    let put = query!(
        put,
        &incoming.id,
        incoming.reply.chat.platform,
        sender(incoming.reply.place.room, incoming.user),
        sql::json(incoming)?
    );
    sql::write(tx, put).await
}

pub async fn get(db: &mut Db, id: &str) -> Result<Option<Incoming>> {
    sql::first(db, query!("SELECT data FROM incoming WHERE id = $1", id)).await
}

pub async fn remove(tx: &mut Tx, id: &str) -> Result<()> {
    sql::write(tx, query!("DELETE FROM incoming WHERE id = $1", id)).await
}

/// Oldest first.
pub async fn of_sender(db: &mut Db, platform: Platform, room: RoomId, user: UserId) -> Result<Vec<Incoming>> {
    let select = "SELECT data FROM incoming WHERE platform = $1 AND sender = $2 ORDER BY position";
    sql::all(db, query!(select, platform, sender(room, user))).await
}

/// Each sender's oldest.
pub async fn next_in_line(db: &mut Db, platform: Platform, limit: i64) -> Result<Vec<Incoming>> {
    let select = "SELECT data FROM incoming WHERE platform = $1 AND position =
         (SELECT MIN(position) FROM incoming AS own WHERE own.platform = $1 AND own.sender = incoming.sender)
         ORDER BY sender LIMIT $2";
    sql::all(db, query!(select, platform, limit)).await
}
