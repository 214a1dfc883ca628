//! The `timers` table.

use sqlx::query;

use super::{Db, Result, Topic, Tx, sql};
use crate::domain::{RequestId, TeamName, Time, Timer};

pub async fn set(tx: &mut Tx, timer: &Timer, due: Time) -> Result<()> {
    tx.wake(Topic::Timers);
    let put = "INSERT INTO timers (id, due_at, request, data) VALUES ($1, $2, $3, $4)
         ON CONFLICT (id) DO UPDATE SET due_at = $2, data = $4";
    let put = query(put).bind(timer.key()).bind(due.timestamp_millis()).bind(timer.request().map(RequestId::as_str));
    sql::write(tx, put.bind(sql::json(timer)?)).await
}

pub async fn cancel(tx: &mut Tx, timer: &Timer) -> Result<()> {
    sql::write(tx, query("DELETE FROM timers WHERE id = $1").bind(timer.key())).await
}

pub async fn cancel_all_for(tx: &mut Tx, request: &RequestId) -> Result<()> {
    sql::write(tx, query("DELETE FROM timers WHERE request = $1").bind(request.as_str())).await
}

async fn read(db: &mut Db, select: sql::Sql<'_>) -> Result<Option<(Time, Timer)>> {
    Ok(sql::numbered(db, select).await?.pop().map(|(due, timer)| (sql::time(due), timer)))
}

pub async fn earliest(db: &mut Db) -> Result<Option<(Time, Timer)>> {
    read(db, query("SELECT due_at, data FROM timers ORDER BY due_at, id LIMIT 1")).await
}

/// The stored timer with the same key.
pub async fn find(db: &mut Db, timer: &Timer) -> Result<Option<(Time, Timer)>> {
    read(db, query("SELECT due_at, data FROM timers WHERE id = $1").bind(timer.key())).await
}

/// Those of the team's waiting requests that are due by `time`, the earliest first.
pub async fn of_waiting(db: &mut Db, team: &TeamName, time: Time) -> Result<Vec<Timer>> {
    let select =
        "SELECT data FROM timers WHERE request IN (SELECT id FROM requests WHERE team = $1 AND closed_at IS NULL)
         AND due_at + 0 <= $2 ORDER BY due_at + 0, id";
    sql::all(db, query(select).bind(team.key()).bind(time.timestamp_millis())).await
}
