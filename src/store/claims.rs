//! The `claims` table.

use super::{Db, Result, Tx, sql};
use crate::domain::{Claim, ClaimId, TeamName, Time};

pub async fn put(tx: &mut Tx, claim: &Claim) -> Result<()> {
    let put = "INSERT INTO claims (id, team, expires_at, data) VALUES ($1, $2, $3, $4)
         ON CONFLICT (id) DO UPDATE SET expires_at = $3, data = $4";
    sql::write(tx, query!(put, &claim.id, &claim.team, claim.expires_at, sql::json(claim)?)).await
}

/// `None` once it has expired.
pub async fn get(db: &mut Db, id: &ClaimId, now: Time) -> Result<Option<Claim>> {
    sql::first(db, query!("SELECT data FROM claims WHERE id = $1 AND expires_at > $2", id, now)).await
}

/// The soonest to expire, first.
pub async fn held(db: &mut Db, team: &TeamName, now: Time) -> Result<Vec<Claim>> {
    let select = "SELECT data FROM claims WHERE team = $1 AND expires_at > $2 ORDER BY expires_at, id";
    sql::all(db, query!(select, team, now)).await
}

pub async fn prune(tx: &mut Tx, now: Time) -> Result<usize> {
    sql::run(tx, query!("DELETE FROM claims WHERE expires_at <= $1", now)).await
}
