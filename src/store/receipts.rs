//! The `receipts` table: what has been handled, so that a repeat is harmless.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Db, Result, Tx, sql};
use crate::domain::Time;

/// Returns `false` if there already is a receipt with this id.
pub async fn add(tx: &mut Tx, id: &str, at: Time, answer: &impl Serialize) -> Result<bool> {
    let insert = "INSERT INTO receipts (id, at, data) VALUES ($1, $2, $3) ON CONFLICT (id) DO NOTHING";
    Ok(sql::run(tx, query!(insert, id, at, sql::json(answer)?)).await? > 0)
}

pub async fn find<T: DeserializeOwned + Send>(db: &mut Db, id: &str) -> Result<Option<T>> {
    sql::first(db, query!("SELECT data FROM receipts WHERE id = $1", id)).await
}

/// Like [`add`], but replaces what an earlier one holds.
pub async fn put(tx: &mut Tx, id: &str, at: Time, content: &impl Serialize) -> Result<()> {
    let put =
        "INSERT INTO receipts (id, at, data) VALUES ($1, $2, $3) ON CONFLICT (id) DO UPDATE SET at = $2, data = $3";
    sql::write(tx, query!(put, id, at, sql::json(content)?)).await
}
