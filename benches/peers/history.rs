//! Whether a bridge slows down as its history grows.

use anyhow::{Result, ensure};
use serde_json::json;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, Connection, Executor};

use crate::contender::{Contender, Running};
use crate::everyday;
use crate::stage::{APPROVER, Stage, unique_text};
use crate::table::{Row, Target};

/// A finished plan leaves this many: submitted, two notices in its thread, approved.
const EVENTS_A_PLAN: i64 = 4;

/// Stores the finished plan `$1` another `$2` times under random ids, with its events and its messages' places.
const MULTIPLY: [&str; 4] = [
    "CREATE TEMP TABLE clones AS
     WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < $2)
     SELECT n, lower(hex(randomblob(8))) AS id FROM numbers",
    "INSERT INTO requests (id, team, kind, author, target, root, created_at, closed_at, state, summary, data)
     SELECT c.id, team, kind, author, target, c.id, created_at - n, closed_at - n, state,
            replace(summary, $1, c.id), replace(data, $1, c.id)
     FROM clones AS c, requests WHERE requests.id = $1",
    "INSERT INTO events (team, seq, at, thread, data)
     SELECT team, (SELECT MAX(seq) FROM events WHERE team = 'team0') + row_number() OVER (ORDER BY n, seq), at, c.id,
            replace(data, $1, c.id)
     FROM clones AS c, events WHERE thread = $1",
    "INSERT INTO copies (platform, room, message, request, data)
     SELECT platform, room, -row_number() OVER (), c.id, replace(data, $1, c.id)
     FROM clones AS c, copies WHERE request = $1",
];

pub async fn measure() -> Result<Vec<Row>> {
    let stages = [Stage::new(1), Stage::new(1)];
    let (long, short) = (with_history(&stages[0], 1_000_000).await?, with_history(&stages[1], 10_000).await?);
    everyday::compare((&long, "1,000,000 events"), (&short, "with 10,000"), Target::AtMost(1.2)).await
}

/// One plan goes through the bridge, and is then copied in the database: making them all that way would take long.
async fn with_history(stage: &Stage, events: i64) -> Result<Running> {
    let mut crewline = Contender::Crewline.start(stage).await?;
    let plan = finish_a_plan(stage, &crewline).await?;
    crewline.process.stop().await?;

    let file = crewline.dir.path().join("state/crewline.db");
    let mut db = SqliteConnectOptions::new().filename(file).pragma("cache_size", "-500000").connect().await?;
    for statement in MULTIPLY {
        db.execute(sqlx::query(statement).bind(&plan).bind(events / EVENTS_A_PLAN)).await?;
    }
    db.close().await?;

    crewline.resume().await?;
    let newest = crewline.get(&format!("/v1/teams/team0/events?after={events}")).await?;
    ensure!(newest["items"][0]["seq"] == events + 1, "the bridge does not see {events} events: {newest}");
    everyday::prepare(&crewline).await?;
    crewline.process.settle().await?;
    Ok(crewline)
}

async fn finish_a_plan(stage: &Stage, crewline: &Running) -> Result<String> {
    let title = unique_text();
    let id = everyday::open_plan(crewline, "team0", "builder", &title).await?;
    for _ in 0..2 {
        let notice = json!({"from": "builder", "text": unique_text(), "thread": id});
        crewline.post("/v1/teams/team0/notices", notice).await?;
    }
    stage.telegram.tap(APPROVER, &stage.telegram.wait_for_text(&title).await, "Approve").await;
    crewline.process.settle().await?;
    Ok(id)
}
