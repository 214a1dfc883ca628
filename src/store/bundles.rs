//! The `bundle_entries` table. They stand apart from the rest of their bundle, so that adding one reads none.

use super::{Db, Result, Tx, sql};
use crate::domain::{ListEntry, TeamName};

pub async fn add(tx: &mut Tx, team: &TeamName, position: usize, entry: &ListEntry) -> Result<()> {
    let insert = "INSERT INTO bundle_entries (team, position, data) VALUES ($1, $2, $3)";
    sql::write(tx, query!(insert, team, position, sql::json(entry)?)).await
}

pub async fn has(db: &mut Db, team: &TeamName, entry: &ListEntry) -> Result<bool> {
    let select = "SELECT 1 FROM bundle_entries WHERE team = $1 AND data = $2 LIMIT 1";
    sql::exists(db, query!(select, team, sql::json(entry)?)).await
}

/// Removes them all, and returns them in order.
pub async fn take(tx: &mut Tx, team: &TeamName) -> Result<Vec<ListEntry>> {
    let select = "SELECT data FROM bundle_entries WHERE team = $1 ORDER BY position";
    let entries = sql::all(tx, query!(select, team)).await?;
    sql::write(tx, query!("DELETE FROM bundle_entries WHERE team = $1", team)).await?;
    Ok(entries)
}

/// Those that have any.
pub async fn teams(db: &mut Db) -> Result<Vec<TeamName>> {
    sql::rows(db, query!("SELECT DISTINCT team FROM bundle_entries"), sql::parsed).await
}
