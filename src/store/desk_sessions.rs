//! The `desk_sessions` table.

use super::{Db, Result, Topic, Tx, sql};
use crate::domain::{DeskSession, SessionId, TeamName, Time};

/// Of each team, the sessions that are listed and can be named.
const LATEST: i64 = 100;

pub async fn put(tx: &mut Tx, session: &DeskSession) -> Result<()> {
    tx.wake(Topic::Desk(session.id.clone()));
    let put = "INSERT INTO desk_sessions (team, id, seen_at, data) VALUES ($1, $2, $3, $4)
         ON CONFLICT (team, id) DO UPDATE SET seen_at = $3, data = $4";
    sql::write(tx, query!(put, &session.team, &session.id, session.seen_at, sql::json(session)?)).await
}

pub async fn get(db: &mut Db, team: &TeamName, id: &SessionId) -> Result<Option<DeskSession>> {
    sql::first(db, query!("SELECT data FROM desk_sessions WHERE team = $1 AND id = $2", team, id)).await
}

/// The last to be heard from, first.
pub async fn latest(db: &mut Db, team: &TeamName) -> Result<Vec<DeskSession>> {
    let select = "SELECT data FROM desk_sessions WHERE team = $1 ORDER BY seen_at DESC, id LIMIT $2";
    sql::all(db, query!(select, team, LATEST)).await
}

pub async fn prune(tx: &mut Tx, cutoff: Time) -> Result<usize> {
    sql::run(tx, query!("DELETE FROM desk_sessions WHERE seen_at < $1", cutoff)).await
}
