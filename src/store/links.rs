//! The `links` table: codes from `crewline link`.

use super::statement::query;
use super::{Db, Result, Tx, sql};
use crate::domain::access::link::code_hash;
use crate::domain::{Link, LinkId, Time};

/// Stores only the code's hash.
pub async fn add(tx: &mut Tx, code: &str, link: &Link) -> Result<()> {
    let insert = query("INSERT INTO links (id, hash, expires_at, data) VALUES ($1, $2, $3, $4)")
        .bind(link.id.as_str())
        .bind(code_hash(code))
        .bind(link.expires_at.timestamp_millis())
        .bind(sql::json(link)?);
    sql::write(tx, insert).await
}

pub async fn update(tx: &mut Tx, link: &Link) -> Result<()> {
    let update = query("UPDATE links SET data = $1 WHERE id = $2");
    sql::write(tx, update.bind(sql::json(link)?).bind(link.id.as_str())).await
}

pub async fn get(db: &mut Db, id: &LinkId) -> Result<Option<Link>> {
    sql::first(db, query("SELECT data FROM links WHERE id = $1").bind(id.as_str())).await
}

pub async fn with_code(db: &mut Db, code: &str) -> Result<Option<Link>> {
    sql::first(db, query("SELECT data FROM links WHERE hash = $1").bind(code_hash(code))).await
}

pub async fn prune(tx: &mut Tx, cutoff: Time) -> Result<usize> {
    sql::run(tx, query("DELETE FROM links WHERE expires_at < $1").bind(cutoff.timestamp_millis())).await
}
