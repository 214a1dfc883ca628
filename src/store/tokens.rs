//! The `tokens` table.

use super::statement::query;
use super::{Db, Result, Topic, Tx, sql};
use crate::domain::{Grant, TokenId, sha256};

/// Stores the token's hash. One that is known already keeps its grant, so a revoked one stays revoked.
pub async fn add(tx: &mut Tx, token: &str, grant: &Grant) -> Result<()> {
    let insert = "INSERT INTO tokens (hash, id, data) VALUES ($1, $2, $3) ON CONFLICT (hash) DO NOTHING";
    sql::write(tx, query(insert).bind(sha256(token)).bind(grant.id.as_str()).bind(sql::json(grant)?)).await
}

pub async fn update(tx: &mut Tx, grant: &Grant) -> Result<()> {
    tx.wake(Topic::Token(grant.id.clone()));
    let update = query("UPDATE tokens SET data = $1 WHERE id = $2");
    sql::write(tx, update.bind(sql::json(grant)?).bind(grant.id.as_str())).await
}

pub async fn remove(tx: &mut Tx, id: &TokenId) -> Result<()> {
    tx.wake(Topic::Token(id.clone()));
    sql::write(tx, query("DELETE FROM tokens WHERE id = $1").bind(id.as_str())).await
}

pub async fn find(db: &mut Db, token: &str) -> Result<Option<Grant>> {
    sql::first(db, query("SELECT data FROM tokens WHERE hash = $1").bind(sha256(token))).await
}

pub async fn all(db: &mut Db) -> Result<Vec<Grant>> {
    sql::all(db, query("SELECT data FROM tokens")).await
}
