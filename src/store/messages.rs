//! The `copies` table: the messages in chats that belong to a request.

pub mod heard;
pub mod listening;

use super::statement::Statement;
use super::{Db, Result, Tx, sql};
use crate::domain::{Platform, Posted, RequestId, TrackedMessage};

/// The `message` column starts with three digits for the id's length, so that it sorts as ids do.
fn sortable(Posted { message, .. }: Posted) -> String {
    format!("{}{message}", 100 + message.0.as_str().len())
}

fn at(sql: &'static str, platform: Platform, posted: Posted) -> Statement {
    query!(sql, platform, posted.room, sortable(posted))
}

/// A message with several cards is found by its first. The rows of the others have their places after its id.
fn row_of(sql: &'static str, tracked: &TrackedMessage) -> Statement {
    let place = tracked.shared_by.iter().position(|request| *request == tracked.request).filter(|place| *place > 0);
    let key = sortable(tracked.posted) + &place.map(|place| format!("/{place}")).unwrap_or_default();
    query!(sql, tracked.chat.platform, tracked.posted.room, key)
}

pub async fn put(tx: &mut Tx, tracked: &TrackedMessage) -> Result<()> {
    let put = "INSERT INTO copies (platform, room, message, request, data) VALUES ($1, $2, $3, $4, $5)
               ON CONFLICT (platform, room, message) DO UPDATE SET request = $4, data = $5";
    let put = row_of(put, tracked).bind(&tracked.request);
    sql::write(tx, put.bind(sql::json(tracked)?)).await
}

pub async fn remove(tx: &mut Tx, tracked: &TrackedMessage) -> Result<()> {
    let delete = "DELETE FROM copies WHERE platform = $1 AND room = $2 AND message = $3";
    sql::write(tx, row_of(delete, tracked)).await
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
    sql::all(db, query!("SELECT data FROM copies WHERE request = $1 ORDER BY platform, message", request)).await
}
