//! The `timers` table.

use super::statement::Statement;
use super::{Db, Result, Topic, Tx, sql};
use crate::domain::{RequestId, TeamName, Time, Timer};
use crate::store::conditions::Conditions;

pub async fn set(tx: &mut Tx, timer: &Timer, due: Time) -> Result<()> {
    tx.wake(Topic::Timers);
    let put = "INSERT INTO timers (id, due_at, request, data) VALUES ($1, $2, $3, $4)
         ON CONFLICT (id) DO UPDATE SET due_at = $2, data = $4, held_for = NULL";
    sql::write(tx, query!(put, timer.key(), due, timer.request(), sql::json(timer)?)).await
}

pub async fn cancel(tx: &mut Tx, timer: &Timer) -> Result<()> {
    sql::write(tx, query!("DELETE FROM timers WHERE id = $1", timer.key())).await
}

pub async fn cancel_all_for(tx: &mut Tx, request: &RequestId) -> Result<()> {
    sql::write(tx, query!("DELETE FROM timers WHERE request = $1", request)).await
}

async fn read(db: &mut Db, select: Statement) -> Result<Option<(Time, Timer)>> {
    Ok(sql::numbered(db, select).await?.pop().map(|(due, timer)| (sql::time(due), timer)))
}

pub async fn earliest(db: &mut Db) -> Result<Option<(Time, Timer)>> {
    read(db, query!("SELECT due_at, data FROM timers WHERE held_for IS NULL ORDER BY due_at, id LIMIT 1")).await
}

/// The earliest first.
pub async fn due_by(db: &mut Db, time: Time, limit: usize) -> Result<Vec<Timer>> {
    let select = "SELECT data FROM timers WHERE held_for IS NULL AND due_at <= $1 ORDER BY due_at, id LIMIT $2";
    sql::all(db, query!(select, time, limit)).await
}

/// Of the team's requests.
pub async fn earliest_of(db: &mut Db, team: &TeamName) -> Result<Option<(Time, Timer)>> {
    let select = "SELECT due_at, data FROM timers WHERE held_for IS NULL
         AND (SELECT team FROM requests WHERE id = timers.request) = $1 ORDER BY due_at, id LIMIT 1";
    read(db, query!(select, team)).await
}

/// The stored timer with the same key.
pub async fn find(db: &mut Db, timer: &Timer) -> Result<Option<(Time, Timer)>> {
    read(db, query!("SELECT due_at, data FROM timers WHERE id = $1", timer.key())).await
}

/// Keeps it from firing until [`release`].
pub async fn hold(tx: &mut Tx, timer: &Timer, due: Time, team: &TeamName) -> Result<()> {
    set(tx, timer, due).await?;
    sql::write(tx, query!("UPDATE timers SET held_for = $1 WHERE id = $2", team, timer.key())).await
}

pub async fn release(tx: &mut Tx, team: &TeamName) -> Result<()> {
    tx.wake(Topic::Timers);
    sql::write(tx, query!("UPDATE timers SET held_for = NULL WHERE held_for = $1", team)).await
}

/// The team's timers at [`crate::domain::ReminderStage::Reminder`] that are due by `time`.
fn reminders_due(team: &TeamName, time: Time) -> Conditions {
    let mut all = Conditions::default();
    all.add("held_for IS NULL AND due_at <= ?", time);
    all.add("data LIKE '%{\"reminder\":%' AND (SELECT team FROM requests WHERE id = timers.request) = ?", team.key());
    all
}

/// The earliest first.
pub async fn reminders(db: &mut Db, team: &TeamName, time: Time, limit: usize) -> Result<Vec<Timer>> {
    sql::all(
        db,
        reminders_due(team, time).query("SELECT data FROM timers", &format!("ORDER BY due_at, id LIMIT {limit}")),
    )
    .await
}

/// Returns how many there were.
pub async fn put_off_reminders(tx: &mut Tx, team: &TeamName, time: Time, until: Time) -> Result<usize> {
    let mut all = reminders_due(team, time);
    let update = format!("UPDATE timers SET due_at = {}", all.bind(until));
    sql::run(tx, all.query(&update, "")).await
}
