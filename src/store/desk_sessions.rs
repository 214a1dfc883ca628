//! The `desk_sessions` table.

use super::{Db, Result, Topic, Tx, sql};
use crate::domain::AgentName;
use crate::domain::{DeskSession, SessionId, SessionState, TeamName, Time};

/// Of each team, the sessions that are listed: so many that are open, and so many that have ended.
const OPEN: i64 = 1000;
const ENDED: i64 = 100;

pub async fn put(tx: &mut Tx, session: &DeskSession) -> Result<()> {
    tx.wake(Topic::Desk(session.id.clone()));
    let put = "INSERT INTO desk_sessions (team, id, seen_at, has_ended, data, name, agent) VALUES ($1, $2, $3, $4, $5, $6, $7)
         ON CONFLICT (team, id) DO UPDATE SET seen_at = $3, has_ended = $4, data = $5, name = $6, agent = $7";
    let has_ended = session.reported == SessionState::Offline;
    let put = query!(put, &session.team, &session.id, session.seen_at, has_ended, sql::json(session)?);
    sql::write(tx, put.bind(&session.name).bind(&session.agent)).await
}

pub async fn get(db: &mut Db, team: &TeamName, id: &SessionId) -> Result<Option<DeskSession>> {
    sql::first(db, query!("SELECT data FROM desk_sessions WHERE team = $1 AND id = $2", team, id)).await
}

/// Those that are open come first, and among each the last to be heard from.
pub async fn latest(db: &mut Db, team: &TeamName) -> Result<Vec<DeskSession>> {
    at_most(db, team, OPEN).await
}

/// The same, but no more than `most` that are open and `most` that have ended.
pub async fn at_most(db: &mut Db, team: &TeamName, most: i64) -> Result<Vec<DeskSession>> {
    let select = "SELECT data FROM desk_sessions WHERE team = $1 AND has_ended = $2 ORDER BY seen_at DESC, id LIMIT $3";
    let mut sessions: Vec<DeskSession> = sql::all(db, query!(select, team, false, most)).await?;
    sessions.extend(sql::all::<DeskSession>(db, query!(select, team, true, most.min(ENDED))).await?);
    Ok(sessions)
}

/// The name of one that has ended may have been given again, so the one that is open goes first, and then the latest.
pub async fn named(db: &mut Db, team: &TeamName, name: &AgentName) -> Result<Option<DeskSession>> {
    let select =
        "SELECT data FROM desk_sessions WHERE name = $1 AND team = $2 ORDER BY has_ended + 0, seen_at DESC LIMIT 1";
    sql::first(db, query!(select, name, team)).await
}

/// Those that have not ended, the last to be heard from first.
pub async fn of_agent(db: &mut Db, team: &TeamName, agent: &AgentName) -> Result<Vec<DeskSession>> {
    let select = "SELECT data FROM desk_sessions WHERE agent = $1 AND team = $2 AND has_ended = 0
         ORDER BY seen_at + 0 DESC, id LIMIT $3";
    sql::all(db, query!(select, agent, team, OPEN)).await
}

pub async fn prune(tx: &mut Tx, cutoff: Time) -> Result<usize> {
    sql::run(tx, query!("DELETE FROM desk_sessions WHERE seen_at < $1", cutoff)).await
}
