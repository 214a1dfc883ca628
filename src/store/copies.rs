use sqlx::any::AnyRow;
use sqlx::{Row, query};

use super::{Db, Result, Tx, sql};
use crate::domain::ids::RequestId;
use crate::domain::place::{MessageId, Platform, Posted, RoomId};
use crate::domain::post::Copy;
use crate::domain::time::Time;

fn at(sql: &'static str, platform: Platform, posted: Posted) -> sql::Sql<'static> {
    query(sql).bind(platform.key()).bind(posted.room.0).bind(posted.message.0)
}

pub async fn put(tx: &mut Tx, copy: &Copy) -> Result<()> {
    let put = "INSERT INTO copies (platform, room, message, request, data) VALUES ($1, $2, $3, $4, $5)
               ON CONFLICT (platform, room, message) DO UPDATE SET request = $4, data = $5";
    sql::run(tx, at(put, copy.chat.platform, copy.posted).bind(copy.request.as_str()).bind(sql::json(copy)?))
        .await
        .map(drop)
}

pub async fn remove(tx: &mut Tx, copy: &Copy) -> Result<()> {
    let delete = "DELETE FROM copies WHERE platform = $1 AND room = $2 AND message = $3";
    sql::run(tx, at(delete, copy.chat.platform, copy.posted)).await.map(drop)
}

pub async fn find(db: &mut Db, platform: Platform, posted: Posted) -> Result<Option<Copy>> {
    sql::first(db, at("SELECT data FROM copies WHERE platform = $1 AND room = $2 AND message = $3", platform, posted))
        .await
}

/// The next ones in the same room, oldest first.
pub async fn after(db: &mut Db, platform: Platform, posted: Posted, limit: i64) -> Result<Vec<Copy>> {
    let select = "SELECT data FROM copies WHERE platform = $1 AND room = $2 AND message > $3 ORDER BY message LIMIT $4";
    sql::all(db, at(select, platform, posted).bind(limit)).await
}

/// Oldest first.
pub async fn of(db: &mut Db, request: &RequestId) -> Result<Vec<Copy>> {
    sql::all(db, query("SELECT data FROM copies WHERE request = $1 ORDER BY platform, message").bind(request.as_str()))
        .await
}

/// In each room, the first message of a request that still waits, and when the oldest such request was made.
pub async fn first_of_waiting(db: &mut Db, platform: Platform) -> Result<Vec<(Posted, Time)>> {
    let select = "SELECT room, MIN(message), MIN(created_at) FROM requests JOIN copies ON copies.request = requests.id
                  WHERE platform = $1 AND closed_at IS NULL GROUP BY room";
    let read = |row: &AnyRow| {
        Ok((Posted { room: RoomId(row.try_get(0)?), message: MessageId(row.try_get(1)?) }, sql::time(row.try_get(2)?)))
    };
    sql::rows(db, query(select).bind(platform.key())).await?.iter().map(read).collect()
}

pub async fn prune(tx: &mut Tx) -> Result<u64> {
    sql::run(tx, query("DELETE FROM copies WHERE NOT EXISTS (SELECT 1 FROM requests WHERE id = copies.request)")).await
}
