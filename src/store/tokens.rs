//! The `tokens` table.

use super::{Db, Result, Topic, Tx, sql};
use crate::domain::{Bearer, TokenId, sha256};

/// Stores the token's hash. One that is known already keeps its row, so a revoked one stays revoked.
pub async fn add(tx: &mut Tx, token: &str, bearer: &Bearer) -> Result<()> {
    let insert = "INSERT INTO tokens (hash, id, data) VALUES ($1, $2, $3) ON CONFLICT (hash) DO NOTHING";
    sql::write(tx, query!(insert, sha256(token), &bearer.id, sql::json(bearer)?)).await
}

pub async fn update(tx: &mut Tx, bearer: &Bearer) -> Result<()> {
    tx.wake(Topic::Token(bearer.id.clone()));
    sql::write(tx, query!("UPDATE tokens SET data = $1 WHERE id = $2", sql::json(bearer)?, &bearer.id)).await
}

pub async fn remove(tx: &mut Tx, id: &TokenId) -> Result<()> {
    tx.wake(Topic::Token(id.clone()));
    sql::write(tx, query!("DELETE FROM tokens WHERE id = $1", id)).await
}

pub async fn find(db: &mut Db, token: &str) -> Result<Option<Bearer>> {
    sql::first(db, query!("SELECT data FROM tokens WHERE hash = $1", sha256(token))).await
}

pub async fn get(db: &mut Db, id: &TokenId) -> Result<Option<Bearer>> {
    sql::first(db, query!("SELECT data FROM tokens WHERE id = $1", id)).await
}

pub async fn all(db: &mut Db) -> Result<Vec<Bearer>> {
    sql::all(db, query!("SELECT data FROM tokens")).await
}
