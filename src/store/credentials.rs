//! The `passes` table: the web inbox's sign-in links and sessions.

use super::{Db, Result, Tx, sql};
use crate::domain::{Credential, PersonName, sha256};

pub async fn add(tx: &mut Tx, credential: &Credential) -> Result<()> {
    let insert = "INSERT INTO passes (hash, person, data) VALUES ($1, $2, $3)";
    sql::write(tx, query!(insert, &credential.hash, &credential.person, sql::json(credential)?)).await
}

pub async fn find(db: &mut Db, secret: &str) -> Result<Option<Credential>> {
    with_hash(db, &sha256(secret)).await
}

pub async fn with_hash(db: &mut Db, hash: &str) -> Result<Option<Credential>> {
    sql::first(db, query!("SELECT data FROM passes WHERE hash = $1", hash)).await
}

pub async fn of(db: &mut Db, person: &PersonName) -> Result<Vec<Credential>> {
    sql::all(db, query!("SELECT data FROM passes WHERE person = $1", person)).await
}

pub async fn all(db: &mut Db) -> Result<Vec<Credential>> {
    sql::all(db, query!("SELECT data FROM passes")).await
}

/// Returns `false` if it was gone already.
pub async fn remove(tx: &mut Tx, credential: &Credential) -> Result<bool> {
    Ok(sql::run(tx, query!("DELETE FROM passes WHERE hash = $1", &credential.hash)).await? > 0)
}
