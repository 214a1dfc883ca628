use sqlx::query;

use super::{Db, Result, Tx, sql};
use crate::domain::ids::sha256;
use crate::domain::names::PersonName;
use crate::domain::pass::Pass;

pub async fn add(tx: &mut Tx, pass: &Pass) -> Result<()> {
    let insert = query("INSERT INTO passes (hash, person, data) VALUES ($1, $2, $3)");
    sql::run(tx, insert.bind(pass.hash.as_str()).bind(pass.person.key()).bind(sql::json(pass)?)).await.map(drop)
}

pub async fn find(db: &mut Db, secret: &str) -> Result<Option<Pass>> {
    sql::first(db, query("SELECT data FROM passes WHERE hash = $1").bind(sha256(secret))).await
}

pub async fn of(db: &mut Db, person: &PersonName) -> Result<Vec<Pass>> {
    sql::all(db, query("SELECT data FROM passes WHERE person = $1").bind(person.key())).await
}

pub async fn all(db: &mut Db) -> Result<Vec<Pass>> {
    sql::all(db, query("SELECT data FROM passes")).await
}

/// Returns `false` if it was gone already.
pub async fn remove(tx: &mut Tx, pass: &Pass) -> Result<bool> {
    Ok(sql::run(tx, query("DELETE FROM passes WHERE hash = $1").bind(pass.hash.as_str())).await? > 0)
}
