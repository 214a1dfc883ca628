//! The `tasks` and `task_dependencies` tables.

use super::conditions::Conditions;
use super::statement::{Row, Statement};
use super::{Db, Result, Tx, sql};
use crate::domain::{AgentName, Task, TaskId, TaskOrder, TaskSelection, TaskSummary, TeamName, Time, sha256};

const BLOCKERS: &str = "SELECT needs FROM task_dependencies
    WHERE (SELECT COALESCE(completed_at, 0) FROM tasks AS needed WHERE needed.id = needs) = 0";

fn title_key(title: &str) -> String {
    sha256(Vec::from_iter(title.split_whitespace()).join(" ").to_lowercase())
}

pub async fn put(tx: &mut Tx, task: &Task) -> Result<()> {
    let put = "INSERT INTO tasks (id, team, position, launch, completed_at, data, state, owner, author, title_key, due_at)
         VALUES ($1, $2, (SELECT COALESCE(MAX(position), 0) + 1 FROM tasks WHERE team = $2), $3, $4, $5, $6, $7, $8, $9, $10)
         ON CONFLICT (id) DO UPDATE SET completed_at = $4, data = $5, state = $6, owner = $7, author = $8,
             title_key = $9, due_at = $10";
    let put = query!(
        put,
        &task.id,
        &task.team,
        task.launch.as_ref(),
        task.state.is_finished().then_some(task.updated_at),
        sql::json(task)?,
        task.state,
        task.owner.as_ref().map(AgentName::key).unwrap_or_default(),
        &task.from,
        title_key(&task.title),
        task.due.map_or(i64::MAX, |due| due.timestamp_millis())
    );
    sql::write(tx, put).await?;
    for needed in &task.depends_on {
        let insert = "INSERT INTO task_dependencies (task, needs) VALUES ($1, $2) ON CONFLICT DO NOTHING";
        sql::write(tx, query!(insert, &task.id, needed)).await?;
    }
    let dependents = query!("SELECT task FROM task_dependencies WHERE needs = $1", &task.id);
    let mut concerned: Vec<TaskId> = sql::rows(tx, dependents, sql::parsed).await?;
    concerned.extend((!task.depends_on.is_empty()).then(|| task.id.clone()));
    // Only the rows that change are written, since each may hold long texts.
    let update = format!(
        "UPDATE tasks SET is_blocked = 1 - is_blocked
         WHERE id = $1 AND is_blocked <> CASE WHEN EXISTS ({BLOCKERS} AND task = $1) THEN 1 ELSE 0 END"
    );
    for id in concerned {
        sql::write(tx, query!(update.clone(), &id)).await?;
    }
    Ok(())
}

pub async fn get(db: &mut Db, id: &TaskId) -> Result<Option<Task>> {
    sql::first(db, query!("SELECT data FROM tasks WHERE id = $1", id)).await
}

fn read_summary(row: &dyn Row) -> Result<TaskSummary> {
    let mut summary: TaskSummary = sql::record(row, 1)?;
    summary.is_blocked = row.number(0)? != 0;
    Ok(summary)
}

pub async fn summary(db: &mut Db, id: &TaskId) -> Result<Option<TaskSummary>> {
    Ok(sql::rows(db, query!("SELECT is_blocked, data FROM tasks WHERE id = $1", id), read_summary).await?.pop())
}

fn conditions(selection: &TaskSelection) -> Conditions {
    let TaskSelection { team, state, owner, not_from, title, due_by, .. } = selection;
    let mut all = Conditions::default();
    all.add("team = ?", team);
    all.plain(match selection.order {
        TaskOrder::LatestFinished => "completed_at IS NOT NULL",
        TaskOrder::Oldest | TaskOrder::Due => "completed_at IS NULL",
    });
    state.iter().for_each(|state| all.add("state = ?", *state));
    owner.iter().for_each(|owner| all.add("owner = ?", owner.as_ref().map(AgentName::key).unwrap_or_default()));
    not_from.iter().for_each(|author| all.add("author <> ?", author));
    title.iter().for_each(|title| all.add("title_key = ?", title_key(title)));
    due_by.iter().for_each(|time| all.add("due_at <= ?", *time));
    if selection.only_unblocked {
        all.plain("is_blocked = 0");
    }
    all
}

fn select(selection: &TaskSelection, number: &str, limit: usize) -> Statement {
    let mut all = conditions(selection);
    let (order, skipped) = match selection.order {
        TaskOrder::Oldest => {
            Some(selection.after).filter(|after| *after > 0).inspect(|after| all.add("position > ?", *after));
            ("position", 0)
        }
        TaskOrder::Due => ("due_at, position", selection.after),
        TaskOrder::LatestFinished => ("completed_at DESC, position DESC", selection.after),
    };
    let tail = format!("ORDER BY {order} LIMIT {} OFFSET {}", all.bind(limit), all.bind(skipped));
    all.query(&format!("SELECT {number}, data FROM tasks"), &tail)
}

pub async fn summaries(db: &mut Db, selection: &TaskSelection, limit: usize) -> Result<Vec<TaskSummary>> {
    sql::rows(db, select(selection, "is_blocked", limit), read_summary).await
}

/// Hands over each whole task with the `after` that follows it, for as long as `take` wants more.
pub async fn scan(
    db: &mut Db,
    selection: &TaskSelection,
    limit: usize,
    mut take: impl FnMut(u32, Task) -> bool + Send,
) -> Result<()> {
    let mut after = selection.after;
    sql::scan(db, select(selection, "position", limit), |row| {
        after =
            if matches!(selection.order, TaskOrder::Oldest) { row.number(0)? as u32 } else { after.saturating_add(1) };
        Ok(take(after, sql::record(row, 1)?))
    })
    .await
}

/// It visits each in an index, so it is for unfinished tasks, of which a team has only so many.
pub async fn count(db: &mut Db, selection: &TaskSelection) -> Result<usize> {
    Ok(sql::number(db, conditions(selection).query("SELECT COUNT(*) FROM tasks", "")).await? as usize)
}

/// The unfinished tasks that the agent holds or added, oldest first.
pub async fn of_agent(db: &mut Db, team: &TeamName, agent: &AgentName) -> Result<Vec<TaskId>> {
    let select = "SELECT id, position FROM tasks WHERE team = $1 AND completed_at IS NULL";
    let select = format!("{select} AND owner = $2 UNION {select} AND author = $2 ORDER BY 2");
    sql::rows(db, query!(select, team, agent), sql::parsed).await
}

/// Those of its dependencies that are not finished.
pub async fn blockers(db: &mut Db, task: &Task) -> Result<Vec<TaskId>> {
    if task.depends_on.is_empty() || task.state.is_finished() {
        return Ok(Vec::new());
    }
    let found: Vec<TaskId> = sql::rows(db, query!(format!("{BLOCKERS} AND task = $1"), &task.id), sql::parsed).await?;
    Ok(task.depends_on.iter().filter(|id| found.contains(id)).cloned().collect())
}

/// The pending tasks that depend on this one and wait for none, oldest first.
pub async fn unblocked_by(db: &mut Db, id: &TaskId) -> Result<Vec<TaskId>> {
    let select = "SELECT id FROM tasks WHERE id IN (SELECT task FROM task_dependencies WHERE needs = $1)
         AND state = 'pending' AND is_blocked = 0 ORDER BY position";
    sql::rows(db, query!(select, id), sql::parsed).await
}

/// The task, and all that wait for it through any chain. Finished ones count too, since they can be reopened.
pub async fn with_dependents(db: &mut Db, id: &TaskId) -> Result<Vec<TaskId>> {
    let select = "WITH RECURSIVE later (id) AS
         (SELECT CAST($1 AS TEXT) UNION SELECT task FROM task_dependencies JOIN later ON needs = later.id)
         SELECT id FROM later";
    sql::rows(db, query!(select, id), sql::parsed).await
}

/// The tasks that were added during the team's launches whose requests ended since `since`.
pub async fn added_by_launches(db: &mut Db, team: &TeamName, since: Time) -> Result<Vec<Task>> {
    let select =
        "SELECT data FROM tasks WHERE launch IN (SELECT id FROM requests WHERE closed_at >= $2 AND team || '' = $1)
         ORDER BY position";
    sql::all(db, query!(select, team, since)).await
}
