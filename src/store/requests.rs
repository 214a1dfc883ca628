//! The `requests` table.

use sqlx::{Row, query};

use super::{Db, Result, Topic, Tx, sql};
use crate::domain::{AgentName, Request, RequestId, TeamName, Time};

pub async fn put(tx: &mut Tx, request: &Request) -> Result<()> {
    tx.wake(Topic::Request(request.id.clone()));
    if let Some(run) = request.work().and_then(|work| work.run.clone()).filter(|_| request.outcome.is_some()) {
        tx.wake(Topic::RunCalls(run));
    }
    let put = query(
        "INSERT INTO requests (id, team, kind, author, target, root, fingerprint, created_at, closed_at, data)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
         ON CONFLICT (id) DO UPDATE SET target = $5, fingerprint = $7, closed_at = $9, data = $10",
    )
    .bind(request.id.as_str())
    .bind(request.team.key())
    .bind(request.kind.to_string())
    .bind(request.from.key())
    .bind(request.to.agent().map(AgentName::key))
    .bind(request.root().as_str())
    .bind(request.fingerprint.clone())
    .bind(request.created_at.timestamp_millis())
    .bind(request.outcome.as_ref().map(|outcome| outcome.at.timestamp_millis()))
    .bind(sql::json(request)?);
    sql::write(tx, put).await
}

pub async fn get(db: &mut Db, id: &RequestId) -> Result<Option<Request>> {
    sql::first(db, query("SELECT data FROM requests WHERE id = $1").bind(id.as_str())).await
}

pub async fn with_fingerprint(db: &mut Db, fingerprint: &str) -> Result<Option<Request>> {
    let select = query("SELECT data FROM requests WHERE fingerprint = $1 ORDER BY created_at DESC LIMIT 1");
    sql::first(db, select.bind(fingerprint)).await
}

/// Oldest first.
pub async fn waiting(db: &mut Db, team: &TeamName) -> Result<Vec<Request>> {
    let select = query("SELECT data FROM requests WHERE team = $1 AND closed_at IS NULL ORDER BY created_at, id");
    sql::all(db, select.bind(team.key())).await
}

/// The waiting requests of one kind, over all teams.
#[derive(Debug)]
pub struct Backlog {
    pub kind: String,
    pub for_people: bool,
    pub count: i64,
    pub oldest: Time,
}

pub async fn backlog(db: &mut Db) -> Result<Vec<Backlog>> {
    let select = query(
        "SELECT kind, CASE WHEN target IS NULL THEN 'people' ELSE 'agent' END, COUNT(*), MIN(created_at)
         FROM requests WHERE closed_at IS NULL GROUP BY 1, 2",
    );
    let backlog = |row: &sqlx::any::AnyRow| {
        Ok(Backlog {
            kind: row.try_get(0)?,
            for_people: row.try_get::<String, _>(1)? == "people",
            count: row.try_get(2)?,
            oldest: sql::time(row.try_get(3)?),
        })
    };
    sql::rows(db, select).await?.iter().map(backlog).collect()
}

/// What waits for this agent, oldest first.
pub async fn waiting_for(db: &mut Db, team: &TeamName, agent: &AgentName) -> Result<Vec<Request>> {
    let select = query(
        "SELECT data FROM requests WHERE team = $1 AND closed_at IS NULL AND target = $2 ORDER BY created_at, id",
    );
    sql::all(db, select.bind(team.key()).bind(agent.key())).await
}

/// What this agent waits for, oldest first.
pub async fn waiting_from(db: &mut Db, team: &TeamName, agent: &AgentName) -> Result<Vec<Request>> {
    let select = query(
        "SELECT data FROM requests WHERE team = $1 AND closed_at IS NULL AND author = $2 ORDER BY created_at, id",
    );
    sql::all(db, select.bind(team.key()).bind(agent.key())).await
}

/// The latest to end, first.
pub async fn closed(db: &mut Db, team: &TeamName, limit: i64) -> Result<Vec<Request>> {
    let select =
        query("SELECT data FROM requests WHERE team = $1 AND closed_at IS NOT NULL ORDER BY closed_at DESC LIMIT $2");
    sql::all(db, select.bind(team.key()).bind(limit)).await
}

/// What waits for this agent, and what it finished since `since`.
pub async fn lately_for(db: &mut Db, team: &TeamName, agent: &AgentName, since: Time) -> Result<Vec<Request>> {
    let select = query("SELECT data FROM requests WHERE team = $1 AND closed_at >= $2 AND target = $3");
    let mut lately: Vec<Request> =
        sql::all(db, select.bind(team.key()).bind(since.timestamp_millis()).bind(agent.key())).await?;
    lately.extend(waiting_for(db, team, agent).await?);
    Ok(lately)
}

/// The bridge's own calls that wait, or that ended since `since`.
pub async fn calls_of_bridge(db: &mut Db, team: &TeamName, since: Time) -> Result<Vec<Request>> {
    let select = query(
        "SELECT data FROM requests WHERE team = $1 AND closed_at IS NULL AND kind = 'call' AND author = $2
         UNION ALL
         SELECT data FROM requests WHERE team = $1 AND closed_at >= $3 AND kind = 'call' AND author = $2",
    );
    sql::all(db, select.bind(team.key()).bind(AgentName::bridge().key()).bind(since.timestamp_millis())).await
}

/// Oldest first.
pub async fn in_thread(db: &mut Db, root: &RequestId) -> Result<Vec<Request>> {
    sql::all(db, query("SELECT data FROM requests WHERE root = $1 ORDER BY created_at, id").bind(root.as_str())).await
}

/// Oldest first.
pub async fn waiting_in_thread(db: &mut Db, root: &RequestId) -> Result<Vec<Request>> {
    let select = query("SELECT data FROM requests WHERE root = $1 AND closed_at IS NULL ORDER BY created_at, id");
    sql::all(db, select.bind(root.as_str())).await
}

pub async fn thread_has_waiting(db: &mut Db, root: &RequestId) -> Result<bool> {
    sql::exists(db, query("SELECT 1 FROM requests WHERE root = $1 AND closed_at IS NULL LIMIT 1").bind(root.as_str()))
        .await
}

/// Deletes what ended before `cutoff`, unless its thread still has live work or something is left to deliver.
pub async fn prune(tx: &mut Tx, cutoff: Time) -> Result<u64> {
    let delete = query(
        "DELETE FROM requests WHERE closed_at < $1
         AND NOT EXISTS (SELECT 1 FROM requests AS kin
                         WHERE kin.root = requests.root AND (kin.closed_at IS NULL OR kin.closed_at >= $1))
         AND id NOT IN (SELECT request FROM outbox WHERE request IS NOT NULL)
         AND root NOT IN (SELECT thread FROM outbox)
         AND NOT EXISTS (SELECT 1 FROM callbacks WHERE request = requests.id AND state <> 'sent')",
    );
    sql::run(tx, delete.bind(cutoff.timestamp_millis())).await
}
