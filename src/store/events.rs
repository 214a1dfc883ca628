//! The `events` table: the audit log.

use sqlx::query;

use super::{Db, Result, Topic, Tx, sql};
use crate::domain::{Event, RequestId, TeamName, Time};

pub async fn append(tx: &mut Tx, event: &Event) -> Result<()> {
    tx.wake(Topic::Events(event.team.clone()));
    let insert = "INSERT INTO events (team, seq, at, thread, data)
         VALUES ($1, (SELECT COALESCE(MAX(seq), 0) + 1 FROM events WHERE team = $1), $2, $3, $4)";
    let insert = query(insert).bind(event.team.key()).bind(event.at.timestamp_millis());
    sql::write(tx, insert.bind(event.thread.as_ref().map(RequestId::as_str)).bind(sql::json(event)?)).await
}

async fn read(db: &mut Db, select: sql::Sql<'_>) -> Result<Vec<Event>> {
    Ok(sql::numbered(db, select).await?.into_iter().map(|(seq, event)| Event { seq, ..event }).collect())
}

pub async fn after(db: &mut Db, team: &TeamName, seq: i64, limit: i64) -> Result<Vec<Event>> {
    let select = query("SELECT seq, data FROM events WHERE team = $1 AND seq > $2 ORDER BY seq LIMIT $3");
    read(db, select.bind(team.key()).bind(seq).bind(limit)).await
}

/// The newest first.
pub async fn before(db: &mut Db, team: &TeamName, seq: i64, limit: i64) -> Result<Vec<Event>> {
    let select = query("SELECT seq, data FROM events WHERE team = $1 AND seq < $2 ORDER BY seq DESC LIMIT $3");
    read(db, select.bind(team.key()).bind(seq).bind(limit)).await
}

pub async fn in_thread(db: &mut Db, root: &RequestId) -> Result<Vec<Event>> {
    read(db, query("SELECT seq, data FROM events WHERE thread = $1 ORDER BY seq").bind(root.as_str())).await
}

/// The thread's latest events from number `first` on, the newest first.
pub async fn latest_in_thread(db: &mut Db, root: &RequestId, first: i64, limit: i64) -> Result<Vec<Event>> {
    let select = query("SELECT seq, data FROM events WHERE thread = $1 AND seq >= $2 ORDER BY seq DESC LIMIT $3");
    read(db, select.bind(root.as_str()).bind(first).bind(limit)).await
}

pub async fn last_seq(db: &mut Db, team: &TeamName) -> Result<i64> {
    let select = query("SELECT COALESCE(MAX(seq), 0) FROM events WHERE team = $1").bind(team.key());
    Ok(sql::numbers(db, select).await?.first().copied().unwrap_or(0))
}

/// Keeps the history of requests that still exist, and each team's last event, which carries the numbering on.
pub async fn prune(tx: &mut Tx, cutoff: Time) -> Result<u64> {
    let delete = query(
        "DELETE FROM events WHERE at < $1
         AND (thread IS NULL OR NOT EXISTS (SELECT 1 FROM requests WHERE root = events.thread))
         AND seq < (SELECT MAX(seq) FROM events AS later WHERE later.team = events.team)",
    );
    sql::run(tx, delete.bind(cutoff.timestamp_millis())).await
}
