//! The `claims` table.

use super::conditions::Conditions;
use super::{Db, Result, Tx, sql};
use crate::domain::Resource;
use crate::domain::{Claim, ClaimId, TeamName, Time};

pub async fn put(tx: &mut Tx, claim: &Claim) -> Result<()> {
    let put = "INSERT INTO claims (id, team, expires_at, data, path_key) VALUES ($1, $2, $3, $4, $5)
         ON CONFLICT (id) DO UPDATE SET expires_at = $3, data = $4";
    let key = Resource::read(&claim.resource).path_keys().pop();
    sql::write(tx, query!(put, &claim.id, &claim.team, claim.expires_at, sql::json(claim)?, key)).await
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

/// Those that are held on its path, on a folder above it or on anything within it. The soonest to expire is first.
pub async fn around(db: &mut Db, team: &TeamName, resource: &Resource, now: Time) -> Result<Vec<Claim>> {
    let (mut above, mut within, mut keys) = (Conditions::default(), Conditions::default(), resource.path_keys());
    let own = keys.pop().unwrap_or_default();
    above.one_of("path_key", keys);
    within.add("path_key < ?", format!("{own}g"));
    within.add("path_key >= ?", own);
    let mut found: Vec<Claim> = Vec::new();
    for mut all in [above, within] {
        all.add("team = ?", team);
        // `+ 0` keeps the planner on the index of paths.
        all.add("expires_at + 0 > ?", now);
        found.extend(sql::all(db, all.query("SELECT data FROM claims", "")).await?);
    }
    found.sort_by_key(|claim| claim.expires_at);
    Ok(found)
}

pub async fn prune(tx: &mut Tx, now: Time) -> Result<usize> {
    sql::run(tx, query!("DELETE FROM claims WHERE expires_at <= $1", now)).await
}
