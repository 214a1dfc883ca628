use sqlx::query;

use super::{Db, Result, Topic, Tx, sql};
use crate::domain::ids::RequestId;
use crate::domain::launch::Ticket;

/// A check-in starts its own agents, so its tickets are no news to the launcher.
fn wake(tx: &mut Tx, ticket: &Ticket) {
    if ticket.run.is_none() {
        tx.wake(Topic::Launches);
    }
}

pub async fn put(tx: &mut Tx, ticket: &Ticket) -> Result<()> {
    wake(tx, ticket);
    let put = query(
        "INSERT INTO launches (request, position, process, run, data)
         VALUES ($1, (SELECT COALESCE(MAX(position), 0) + 1 FROM launches), $2, $3, $4)
         ON CONFLICT (request) DO UPDATE SET process = $2, data = $4",
    )
    .bind(ticket.request.as_str())
    .bind(ticket.process.as_ref().map(ToString::to_string))
    .bind(ticket.run.as_ref().map(ToString::to_string))
    .bind(sql::json(ticket)?);
    sql::run(tx, put).await.map(drop)
}

pub async fn remove(tx: &mut Tx, ticket: &Ticket) -> Result<()> {
    wake(tx, ticket);
    sql::run(tx, query("DELETE FROM launches WHERE request = $1").bind(ticket.request.as_str())).await.map(drop)
}

pub async fn get(db: &mut Db, request: &RequestId) -> Result<Option<Ticket>> {
    sql::first(db, query("SELECT data FROM launches WHERE request = $1").bind(request.as_str())).await
}

/// Oldest first.
pub async fn all(db: &mut Db) -> Result<Vec<Ticket>> {
    sql::all(db, query("SELECT data FROM launches ORDER BY position")).await
}
