//! The `claims` table.

use super::statement::query;
use super::{Db, Result, Tx, sql};
use crate::domain::{Claim, ClaimId, TeamName, Time};

pub async fn put(tx: &mut Tx, claim: &Claim) -> Result<()> {
    let put = query(
        "INSERT INTO claims (id, team, expires_at, data) VALUES ($1, $2, $3, $4)
         ON CONFLICT (id) DO UPDATE SET expires_at = $3, data = $4",
    );
    let put = put.bind(claim.id.as_str()).bind(claim.team.key()).bind(claim.expires_at.timestamp_millis());
    sql::write(tx, put.bind(sql::json(claim)?)).await
}

/// `None` once it has expired.
pub async fn get(db: &mut Db, id: &ClaimId, now: Time) -> Result<Option<Claim>> {
    let select = query("SELECT data FROM claims WHERE id = $1 AND expires_at > $2");
    sql::first(db, select.bind(id.as_str()).bind(now.timestamp_millis())).await
}

/// The soonest to expire, first.
pub async fn held(db: &mut Db, team: &TeamName, now: Time) -> Result<Vec<Claim>> {
    let select = query("SELECT data FROM claims WHERE team = $1 AND expires_at > $2 ORDER BY expires_at, id");
    sql::all(db, select.bind(team.key()).bind(now.timestamp_millis())).await
}

pub async fn prune(tx: &mut Tx, now: Time) -> Result<usize> {
    sql::run(tx, query("DELETE FROM claims WHERE expires_at <= $1").bind(now.timestamp_millis())).await
}
