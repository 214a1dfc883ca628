//! The `grants` table.

use super::{Db, Result, Tx, sql};
use crate::domain::{Grant, GrantId, TeamName, Time, sha256};

pub async fn put(tx: &mut Tx, key: &str, grant: &Grant) -> Result<()> {
    let put = "INSERT INTO grants (covers, id, team, scope, expires_at, data) VALUES ($1, $2, $3, $4, $5, $6)
         ON CONFLICT (covers) DO UPDATE SET id = $2, expires_at = $5, data = $6";
    let scope = sha256(&grant.scope);
    sql::write(tx, query!(put, key, &grant.id, &grant.team, scope, grant.expires_at, sql::json(grant)?)).await
}

pub async fn covering(db: &mut Db, key: &str, now: Time) -> Result<Option<Grant>> {
    sql::first(db, query!("SELECT data FROM grants WHERE covers = $1 AND expires_at > $2", key, now)).await
}

pub async fn get(db: &mut Db, id: &GrantId) -> Result<Option<Grant>> {
    sql::first(db, query!("SELECT data FROM grants WHERE id = $1", id)).await
}

/// The newest first, from behind `last`.
pub async fn page(db: &mut Db, team: &TeamName, now: Time, last: Option<&Grant>, limit: usize) -> Result<Vec<Grant>> {
    let select = "SELECT data FROM grants WHERE team = $1 AND expires_at > $2 AND (expires_at, id) < ($3, $4)
         ORDER BY expires_at DESC, id DESC LIMIT $5";
    let (end, id) = last.map_or((Time::MAX_UTC, ""), |last| (last.expires_at, last.id.as_str()));
    sql::all(db, query!(select, team, now, end, id, limit)).await
}

/// Those of every team, in the order of their ids.
pub async fn after(db: &mut Db, id: &str) -> Result<Vec<Grant>> {
    sql::all(db, query!("SELECT data FROM grants WHERE id > $1 ORDER BY id LIMIT 200", id)).await
}

pub async fn remove(tx: &mut Tx, id: &GrantId) -> Result<()> {
    sql::write(tx, query!("DELETE FROM grants WHERE id = $1", id)).await
}

pub async fn remove_scope(tx: &mut Tx, team: &TeamName, scope: &str) -> Result<()> {
    sql::write(tx, query!("DELETE FROM grants WHERE scope = $1 AND team || '' = $2", sha256(scope), team)).await
}

pub async fn prune(tx: &mut Tx, now: Time) -> Result<()> {
    sql::write(tx, query!("DELETE FROM grants WHERE expires_at <= $1", now)).await
}
