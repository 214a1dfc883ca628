//! The `copies` table: the messages in chats that belong to a request.

use super::statement::{Row, Statement, query};
use super::{Db, Result, StoreError, Tx, sql};
use crate::domain::{MessageId, Platform, Posted, RequestId, Time, TrackedMessage};

/// The `message` column starts with this many digits for the id's length, so that it sorts as ids do.
const LENGTH_DIGITS: usize = 3;

fn at(sql: &'static str, platform: Platform, Posted { room, message }: Posted) -> Statement {
    let sortable = format!("{}{message}", 100 + message.0.as_str().len());
    query(sql).bind(platform.key()).bind(room.0.as_str()).bind(sortable)
}

pub async fn put(tx: &mut Tx, tracked: &TrackedMessage) -> Result<()> {
    let put = "INSERT INTO copies (platform, room, message, request, data) VALUES ($1, $2, $3, $4, $5)
               ON CONFLICT (platform, room, message) DO UPDATE SET request = $4, data = $5";
    let put = at(put, tracked.chat.platform, tracked.posted).bind(tracked.request.as_str());
    sql::write(tx, put.bind(sql::json(tracked)?)).await
}

pub async fn remove(tx: &mut Tx, tracked: &TrackedMessage) -> Result<()> {
    let delete = "DELETE FROM copies WHERE platform = $1 AND room = $2 AND message = $3";
    sql::write(tx, at(delete, tracked.chat.platform, tracked.posted)).await
}

pub async fn find(db: &mut Db, platform: Platform, posted: Posted) -> Result<Option<TrackedMessage>> {
    sql::first(db, at("SELECT data FROM copies WHERE platform = $1 AND room = $2 AND message = $3", platform, posted))
        .await
}

/// The next ones in the same room, oldest first.
pub async fn after(db: &mut Db, platform: Platform, posted: Posted, limit: i64) -> Result<Vec<TrackedMessage>> {
    let select = "SELECT data FROM copies WHERE platform = $1 AND room = $2 AND message > $3 ORDER BY message LIMIT $4";
    sql::all(db, at(select, platform, posted).bind(limit)).await
}

/// Oldest first.
pub async fn of(db: &mut Db, request: &RequestId) -> Result<Vec<TrackedMessage>> {
    sql::all(db, query("SELECT data FROM copies WHERE request = $1 ORDER BY platform, message").bind(request.as_str()))
        .await
}

/// In each room, the first message of a request that still waits, and when the oldest such request was made.
pub async fn first_of_waiting(db: &mut Db, platform: Platform) -> Result<Vec<(Posted, Time)>> {
    let select = "SELECT room, MIN(message), MIN(created_at) FROM requests JOIN copies ON copies.request = requests.id
                  WHERE platform = $1 AND closed_at IS NULL GROUP BY room";
    let read = |row: &dyn Row| {
        let message = row.text(1)?.get(LENGTH_DIGITS..).unwrap_or_default().parse().map_err(StoreError::from_cause)?;
        Ok((Posted { room: sql::room(row)?, message: MessageId(message) }, sql::time(row.number(2)?)))
    };
    sql::rows(db, query(select).bind(platform.key()).slow(), read).await
}
