//! The `callbacks` table.

use super::{Db, Result, Topic, Tx, sql};
use crate::domain::{Callback, CallbackState, RequestId, TeamName, Time};

pub async fn put(tx: &mut Tx, callback: &Callback) -> Result<()> {
    tx.wake(Topic::Callbacks);
    let (state, due) = match callback.state {
        CallbackState::Due(due) => ("pending", Some(due)),
        CallbackState::Sent => ("sent", None),
        CallbackState::Failed => ("failed", None),
    };
    let put = "INSERT INTO callbacks (id, team, request, origin, state, due_at, queued_at, data)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
         ON CONFLICT (id) DO UPDATE SET state = $5, due_at = $6, data = $8";
    let put = query!(
        put,
        &callback.id,
        &callback.team,
        &callback.request,
        callback.url.origin(),
        state,
        due,
        callback.queued_at,
        sql::json(callback)?
    );
    sql::write(tx, put).await
}

pub async fn get(db: &mut Db, id: &str) -> Result<Option<Callback>> {
    sql::first(db, query!("SELECT data FROM callbacks WHERE id = $1", id)).await
}

/// One for each outcome, oldest first.
pub async fn of(db: &mut Db, request: &RequestId) -> Result<Vec<Callback>> {
    sql::all(db, query!("SELECT data FROM callbacks WHERE request = $1 ORDER BY queued_at", request)).await
}

/// Each origin that has something pending, and when its first is due.
pub async fn origins(db: &mut Db) -> Result<Vec<(String, Time)>> {
    let mut origins: Vec<(String, Time)> = Vec::new();
    loop {
        let select = "SELECT origin, due_at FROM callbacks WHERE due_at IS NOT NULL AND origin > $1
             ORDER BY origin, due_at LIMIT 1";
        let after = origins.last().map(|(origin, _)| origin.clone()).unwrap_or_default();
        let next = sql::rows(db, query!(select, after), |row| Ok((row.text(0)?.into(), sql::time(row.number(1)?))));
        let Some(next) = next.await?.pop() else { return Ok(origins) };
        origins.push(next);
    }
}

pub async fn due(db: &mut Db, origin: &str, now: Time, limit: usize) -> Result<Vec<Callback>> {
    let select = "SELECT data FROM callbacks WHERE origin = $1 AND due_at <= $2 ORDER BY due_at LIMIT $3";
    sql::all(db, query!(select, origin, now, limit)).await
}

/// The oldest of those that are `pending` or `failed`.
pub async fn oldest(db: &mut Db, team: &TeamName, state: &'static str, limit: i64) -> Result<Vec<Callback>> {
    let select = "SELECT data FROM callbacks WHERE team = $1 AND state = $2 ORDER BY queued_at LIMIT $3";
    sql::all(db, query!(select, team, state, limit)).await
}

pub async fn count(db: &mut Db, team: &TeamName, state: &'static str) -> Result<i64> {
    let select = "SELECT COUNT(*) FROM callbacks WHERE team = $1 AND state = $2";
    sql::number(db, query!(select, team, state)).await
}
