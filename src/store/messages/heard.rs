//! The `heard_messages` table: what people have written to the bot, so that each message is handled once.

use crate::domain::delivery::connection::HeardMessage;
use crate::domain::{Platform, Posted, Time};
use crate::store::statement::Statement;
use crate::store::{Db, Result, Tx, sql};

fn at(sql: &'static str, platform: Platform, Posted { room, message }: Posted) -> Statement {
    query!(sql, platform, format!("{room}/{message}"))
}

pub async fn put(tx: &mut Tx, platform: Platform, posted: Posted, now: Time, heard: &HeardMessage) -> Result<()> {
    let put = "INSERT INTO heard_messages (platform, id, at, data) VALUES ($1, $2, $3, $4)
               ON CONFLICT (platform, id) DO UPDATE SET at = $3, data = $4";
    sql::write(tx, at(put, platform, posted).bind(now).bind(sql::json(heard)?)).await
}

pub async fn find(db: &mut Db, platform: Platform, posted: Posted) -> Result<Option<HeardMessage>> {
    sql::first(db, at("SELECT data FROM heard_messages WHERE platform = $1 AND id = $2", platform, posted)).await
}

/// Newest first.
pub async fn latest(db: &mut Db, platform: Platform, limit: i64) -> Result<Vec<HeardMessage>> {
    let select = "SELECT data FROM heard_messages WHERE platform = $1 ORDER BY at DESC, id DESC LIMIT $2";
    sql::all(db, query!(select, platform, limit)).await
}

/// Deletes the oldest few of those that were heard before `cutoff`.
pub async fn prune(tx: &mut Tx, platform: Platform, cutoff: Time) -> Result<()> {
    let delete = "DELETE FROM heard_messages WHERE platform = $1 AND id IN
                  (SELECT id FROM heard_messages WHERE platform = $1 AND at < $2 ORDER BY at LIMIT 500)";
    sql::write(tx, query!(delete, platform, cutoff)).await
}
