//! The `launches` table: agents that are to be started, or are running.

use sqlx::query;

use super::{Db, Result, Topic, Tx, sql};
use crate::domain::{LaunchRecord, RequestId};

/// A check-in starts its own agents, so its records are no news to the launcher.
fn wake(tx: &mut Tx, record: &LaunchRecord) {
    if record.run.is_none() {
        tx.wake(Topic::Launches);
    }
}

pub async fn put(tx: &mut Tx, record: &LaunchRecord) -> Result<()> {
    wake(tx, record);
    let put = query(
        "INSERT INTO launches (request, position, process, run, data)
         VALUES ($1, (SELECT COALESCE(MAX(position), 0) + 1 FROM launches), $2, $3, $4)
         ON CONFLICT (request) DO UPDATE SET process = $2, data = $4",
    )
    .bind(record.request.as_str())
    .bind(record.process.as_ref().map(ToString::to_string))
    .bind(record.run.as_ref().map(ToString::to_string))
    .bind(sql::json(record)?);
    sql::write(tx, put).await
}

pub async fn remove(tx: &mut Tx, record: &LaunchRecord) -> Result<()> {
    wake(tx, record);
    sql::write(tx, query("DELETE FROM launches WHERE request = $1").bind(record.request.as_str())).await
}

pub async fn get(db: &mut Db, request: &RequestId) -> Result<Option<LaunchRecord>> {
    sql::first(db, query("SELECT data FROM launches WHERE request = $1").bind(request.as_str())).await
}

/// Oldest first.
pub async fn all(db: &mut Db) -> Result<Vec<LaunchRecord>> {
    sql::all(db, query("SELECT data FROM launches ORDER BY position")).await
}
