//! The `tokens` table.

use super::statement::query;
use super::{Db, Result, Topic, Tx, sql};
use crate::domain::{Bearer, TokenId, sha256};

/// Stores the token's hash. One that is known already keeps its grant, so a revoked one stays revoked.
pub async fn add(tx: &mut Tx, token: &str, bearer: &Bearer) -> Result<()> {
    let insert = "INSERT INTO tokens (hash, id, data) VALUES ($1, $2, $3) ON CONFLICT (hash) DO NOTHING";
    sql::write(tx, query(insert).bind(sha256(token)).bind(bearer.id.as_str()).bind(sql::json(bearer)?)).await
}

pub async fn update(tx: &mut Tx, bearer: &Bearer) -> Result<()> {
    tx.wake(Topic::Token(bearer.id.clone()));
    let update = query("UPDATE tokens SET data = $1 WHERE id = $2");
    sql::write(tx, update.bind(sql::json(bearer)?).bind(bearer.id.as_str())).await
}

pub async fn remove(tx: &mut Tx, id: &TokenId) -> Result<()> {
    tx.wake(Topic::Token(id.clone()));
    sql::write(tx, query("DELETE FROM tokens WHERE id = $1").bind(id.as_str())).await
}

pub async fn find(db: &mut Db, token: &str) -> Result<Option<Bearer>> {
    sql::first(db, query("SELECT data FROM tokens WHERE hash = $1").bind(sha256(token))).await
}

pub async fn all(db: &mut Db) -> Result<Vec<Bearer>> {
    sql::all(db, query("SELECT data FROM tokens")).await
}
