//! The `tasks` table.

use super::{Db, Result, Tx, sql};
use crate::domain::{PersonName, Task, TaskId, TeamName, Time, Unfinished};

pub async fn put(tx: &mut Tx, task: &Task) -> Result<()> {
    let put = "INSERT INTO tasks (id, team, position, launch, completed_at, data, due_for, due_at)
         VALUES ($1, $2, (SELECT COALESCE(MAX(position), 0) + 1 FROM tasks WHERE team = $2), $3, $4, $5, $6, $7)
         ON CONFLICT (id) DO UPDATE SET completed_at = $4, data = $5, due_for = $6, due_at = $7";
    let put = query!(
        put,
        &task.id,
        &task.team,
        task.launch.as_ref(),
        task.state.is_finished().then_some(task.updated_at),
        sql::json(task)?,
        task.due.and(task.owner.as_ref()).filter(|_| !task.state.is_finished()),
        task.due
    );
    sql::write(tx, put).await
}

pub async fn get(db: &mut Db, id: &TaskId) -> Result<Option<Task>> {
    sql::first(db, query!("SELECT data FROM tasks WHERE id = $1", id)).await
}

pub async fn all(db: &mut Db, team: &TeamName) -> Result<Vec<Task>> {
    sql::all(db, query!("SELECT data FROM tasks WHERE team = $1", team)).await
}

pub async fn unfinished(db: &mut Db, team: &TeamName) -> Result<Unfinished> {
    let select = "SELECT data FROM tasks WHERE team = $1 AND completed_at IS NULL ORDER BY position";
    sql::all(db, query!(select, team)).await.map(Unfinished)
}

/// The person's unfinished tasks that are due, the longest overdue first.
pub async fn due(db: &mut Db, team: &TeamName, owner: &PersonName, now: Time, limit: i64) -> Result<Vec<Task>> {
    let select = "SELECT data FROM tasks WHERE team = $1 AND due_for = $2 AND due_at <= $3 ORDER BY due_at LIMIT $4";
    sql::all(db, query!(select, team, owner, now, limit)).await
}

/// The latest to be completed or dropped, first.
pub async fn completed(db: &mut Db, team: &TeamName, skipped: i64, limit: i64) -> Result<Vec<Task>> {
    let select = "SELECT data FROM tasks WHERE team = $1 AND completed_at IS NOT NULL
         ORDER BY completed_at DESC, position DESC LIMIT $2 OFFSET $3";
    sql::all(db, query!(select, team, limit, skipped)).await
}

/// The tasks that were added during the team's launches whose requests ended since `since`.
pub async fn added_by_launches(db: &mut Db, team: &TeamName, since: Time) -> Result<Vec<Task>> {
    let select =
        "SELECT data FROM tasks WHERE launch IN (SELECT id FROM requests WHERE closed_at >= $2 AND team || '' = $1)
         ORDER BY position";
    sql::all(db, query!(select, team, since)).await
}
