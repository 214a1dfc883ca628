//! The `launches` table: agents that are to be started, or are running.

use super::{Db, Result, Topic, Tx, sql};
use crate::domain::{AgentName, LaunchRecord, RequestId, TeamName};

/// A check-in starts its own agents, so its records are no news to the launcher.
fn wake(tx: &mut Tx, record: &LaunchRecord) {
    if record.run.is_none() {
        tx.wake(Topic::Launches);
    }
}

pub async fn put(tx: &mut Tx, record: &LaunchRecord) -> Result<()> {
    wake(tx, record);
    let put = "INSERT INTO launches (request, position, process, run, data, queue)
         VALUES ($1, (SELECT COALESCE(MAX(position), 0) + 1 FROM launches), $2, $3, $4, $5)
         ON CONFLICT (request) DO UPDATE SET process = $2, data = $4, queue = $5";
    let put = query!(
        put,
        &record.request,
        record.process.as_ref(),
        record.run.as_ref(),
        sql::json(record)?,
        if record.is_blocked || record.is_held { String::new() } else { queue(&record.team, &record.agent) }
    );
    sql::write(tx, put).await
}

pub async fn remove(tx: &mut Tx, record: &LaunchRecord) -> Result<()> {
    wake(tx, record);
    sql::write(tx, query!("DELETE FROM launches WHERE request = $1", &record.request)).await
}

pub async fn get(db: &mut Db, request: &RequestId) -> Result<Option<LaunchRecord>> {
    sql::first(db, query!("SELECT data FROM launches WHERE request = $1", request)).await
}

fn queue(team: &TeamName, agent: &AgentName) -> String {
    format!("{}/{}", team.key(), agent.key())
}

/// Those that a process has claimed, oldest first.
pub async fn running(db: &mut Db) -> Result<Vec<LaunchRecord>> {
    sql::all(db, query!("SELECT data FROM launches WHERE process IS NOT NULL ORDER BY position")).await
}

/// Each agent that has launches waiting. It reads one record for each, however many there are.
pub async fn queues(db: &mut Db) -> Result<Vec<(TeamName, AgentName)>> {
    let (mut queues, mut last) = (Vec::new(), String::new());
    loop {
        let select =
            "SELECT queue, data FROM launches WHERE process IS NULL AND queue > $1 ORDER BY queue, position LIMIT 1";
        let next =
            sql::rows(db, query!(select, last), |row| Ok((row.text(0)?.into(), sql::record::<LaunchRecord>(row, 1)?)));
        let Some((queue, record)) = next.await?.pop() else { return Ok(queues) };
        queues.push((record.team, record.agent));
        last = queue;
    }
}

/// The first that waits in an agent's queue behind `position`, with its own.
pub async fn next(
    db: &mut Db,
    team: &TeamName,
    agent: &AgentName,
    position: i64,
) -> Result<Option<(i64, LaunchRecord)>> {
    let select = "SELECT position, data FROM launches WHERE process IS NULL AND queue = $1 AND position > $2
         ORDER BY position LIMIT 1";
    Ok(sql::numbered(db, query!(select, queue(team, agent), position)).await?.pop())
}

/// Those that are in no queue, since they are blocked or held.
pub async fn set_aside(db: &mut Db) -> Result<Vec<LaunchRecord>> {
    sql::all(db, query!("SELECT data FROM launches WHERE process IS NULL AND queue = '' ORDER BY position")).await
}
