//! The `tallies` table: running totals for `/metrics`.

use std::collections::BTreeMap;

use super::{Db, Result, Tx, sql};

/// By name and label.
pub type Counters = BTreeMap<(String, String), i64>;

pub async fn add(tx: &mut Tx, name: &str, label: &str, amount: i64) -> Result<()> {
    let add = "INSERT INTO tallies (name, label, total) VALUES ($1, $2, $3)
         ON CONFLICT (name, label) DO UPDATE SET total = tallies.total + $3";
    sql::write(tx, query!(add, name, label, amount)).await
}

pub async fn all(db: &mut Db) -> Result<Counters> {
    let select = "SELECT name, label, total FROM tallies";
    let rows = sql::rows(db, query!(select), |row| Ok(((row.text(0)?.into(), row.text(1)?.into()), row.number(2)?)));
    Ok(rows.await?.into_iter().collect())
}
