//! The `links` table: codes from `crewline link`.

use super::{Db, Result, Tx, sql};
use crate::domain::access::link::code_hash;
use crate::domain::{Link, LinkId, Time};

/// Stores only the code's hash.
pub async fn add(tx: &mut Tx, code: &str, link: &Link) -> Result<()> {
    let insert = "INSERT INTO links (id, hash, expires_at, data) VALUES ($1, $2, $3, $4)";
    sql::write(tx, query!(insert, &link.id, code_hash(code), link.expires_at, sql::json(link)?)).await
}

pub async fn update(tx: &mut Tx, link: &Link) -> Result<()> {
    sql::write(tx, query!("UPDATE links SET data = $1 WHERE id = $2", sql::json(link)?, &link.id)).await
}

pub async fn get(db: &mut Db, id: &LinkId) -> Result<Option<Link>> {
    sql::first(db, query!("SELECT data FROM links WHERE id = $1", id)).await
}

pub async fn with_code(db: &mut Db, code: &str) -> Result<Option<Link>> {
    sql::first(db, query!("SELECT data FROM links WHERE hash = $1", code_hash(code))).await
}

pub async fn prune(tx: &mut Tx, cutoff: Time) -> Result<usize> {
    sql::run(tx, query!("DELETE FROM links WHERE expires_at < $1", cutoff)).await
}
