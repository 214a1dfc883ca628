//! The `runs` and `voices` tables: check-ins' runs and their voice notes.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::counters;
use super::{Db, Result, StoreError, Topic, Tx, sql};
use crate::domain::{CheckinName, Digest, Run, RunId, TeamName, Time};
use crate::store::conditions::Conditions;

const SAVED_LAUNCHES: &str = "saved_launches";

fn stage(run: &Run) -> &'static str {
    match run.digest {
        _ if run.state.is_going() => "going",
        Digest::Held => "held",
        _ if run.wants_voice => "speaking",
        _ => "done",
    }
}

pub async fn put(tx: &mut Tx, run: &Run) -> Result<()> {
    tx.wake(Topic::Runs);
    tx.wake(Topic::Run(run.id.clone()));
    tx.wake(Topic::RunCalls(run.id.clone()));
    let before = sql::number(tx, query!("SELECT saved_launches FROM runs WHERE id = $1", &run.id)).await?;
    if run.saved_launches as i64 != before {
        counters::add(tx, SAVED_LAUNCHES, &run.checkin.key(), run.saved_launches as i64 - before).await?;
    }
    let put = "INSERT INTO runs (id, checkin, position, team, slot, stage, created_at, saved_launches, data)
         VALUES ($1, $2, (SELECT COALESCE(MAX(position), 0) + 1 FROM runs WHERE checkin = $2), $3, $4, $5, $6, $7, $8)
         ON CONFLICT (id) DO UPDATE SET stage = $5, saved_launches = $7, data = $8";
    let put = query!(
        put,
        &run.id,
        &run.checkin,
        &run.team,
        run.slot(),
        stage(run),
        run.created_at,
        run.saved_launches,
        sql::json(run)?
    );
    sql::write(tx, put).await
}

pub async fn get(db: &mut Db, id: &RunId) -> Result<Option<Run>> {
    sql::first(db, query!("SELECT data FROM runs WHERE id = $1", id)).await
}

pub async fn has_slot(db: &mut Db, checkin: &CheckinName, slot: Time) -> Result<bool> {
    sql::exists(db, query!("SELECT 1 FROM runs WHERE checkin = $1 AND slot = $2", checkin, slot)).await
}

/// Those that are going, or still want their voice note.
pub async fn unfinished(db: &mut Db) -> Result<Vec<Run>> {
    sql::all(db, query!("SELECT data FROM runs WHERE stage IN ('going', 'speaking') ORDER BY created_at")).await
}

pub async fn going(db: &mut Db, checkin: &CheckinName) -> Result<Option<Run>> {
    sql::first(db, query!("SELECT data FROM runs WHERE stage = 'going' AND checkin = $1", checkin)).await
}

/// Oldest first.
pub async fn held(db: &mut Db, team: &TeamName) -> Result<Vec<Run>> {
    let select = "SELECT data FROM runs WHERE stage = 'held' AND team = $1 ORDER BY created_at, position";
    sql::all(db, query!(select, team)).await
}

/// The latest first, from the one that follows `after`.
pub async fn latest(
    db: &mut Db,
    checkin: &CheckinName,
    team: &TeamName,
    after: Option<&RunId>,
    limit: i64,
) -> Result<Vec<Run>> {
    let mut all = Conditions::default();
    all.add("checkin = ?", checkin);
    all.add("team = ?", team);
    after.iter().for_each(|id| all.add("position < (SELECT position FROM runs WHERE id = ?)", *id));
    let order = format!("ORDER BY position DESC LIMIT {}", all.bind(limit));
    sql::all(db, all.query("SELECT data FROM runs", &order)).await
}

/// Hands over each run from `since` on, without keeping them.
pub async fn each_since(db: &mut Db, team: &TeamName, since: Time, mut take: impl FnMut(Run) + Send) -> Result<()> {
    let select = "SELECT data FROM runs WHERE created_at >= $1 AND team = $2";
    sql::scan(db, query!(select, since, team), |row| sql::record(row, 0).map(&mut take).map(|()| true)).await
}

pub async fn saved_launches(db: &mut Db, checkin: &CheckinName) -> Result<i64> {
    sql::number(db, query!("SELECT total FROM tallies WHERE name = $1 AND label = $2", SAVED_LAUNCHES, checkin)).await
}

pub async fn add_voice(tx: &mut Tx, run: &RunId, audio: &[u8]) -> Result<()> {
    let insert = "INSERT INTO voices (run, data) VALUES ($1, $2)";
    sql::write(tx, query!(insert, run, sql::json(&BASE64_STANDARD.encode(audio))?)).await
}

pub async fn voice(db: &mut Db, run: &RunId) -> Result<Option<Vec<u8>>> {
    let encoded: Option<String> = sql::first(db, query!("SELECT data FROM voices WHERE run = $1", run)).await?;
    encoded.map(|encoded| BASE64_STANDARD.decode(encoded).map_err(StoreError::from_cause)).transpose()
}

pub async fn prune_voices(tx: &mut Tx) -> Result<()> {
    let delete = "DELETE FROM voices WHERE run NOT IN (SELECT request FROM outbox WHERE request IS NOT NULL)";
    sql::write(tx, query!(delete)).await
}

/// The key of its check-in's name.
pub async fn checkin_of(db: &mut Db, id: &RunId) -> Result<Option<String>> {
    Ok(sql::rows(db, query!("SELECT checkin FROM runs WHERE id = $1", id), |row| Ok(row.text(0)?.into())).await?.pop())
}
