//! The `events` table: the audit log.

use super::statement::{Statement, query};
use super::{Db, Result, Topic, Tx, sql};
use crate::domain::limits::PAGE_BYTES;
use crate::domain::requests::selection::EventFilter;
use crate::domain::{Event, RequestId, TeamName};
use crate::store::conditions::Conditions;

pub async fn append(tx: &mut Tx, event: &Event) -> Result<()> {
    tx.wake(Topic::Events(event.team.clone()));
    let insert = "INSERT INTO events (team, seq, at, is_news, thread, data)
         VALUES ($1, (SELECT COALESCE(MAX(seq), 0) + 1 FROM events WHERE team = $1), $2, $3, $4, $5)";
    let insert =
        query(insert).bind(event.team.key()).bind(event.at.timestamp_millis()).bind(i64::from(event.kind.is_news()));
    sql::write(tx, insert.bind(event.thread.as_ref().map(RequestId::as_str)).bind(sql::json(event)?)).await
}

async fn read(db: &mut Db, select: Statement) -> Result<Vec<Event>> {
    Ok(sql::page(db, select).await?.into_iter().map(|(seq, event)| Event { seq, ..event }).collect())
}

pub async fn after(db: &mut Db, team: &TeamName, seq: i64, limit: i64) -> Result<Vec<Event>> {
    let select = query("SELECT seq, data FROM events WHERE team = $1 AND seq > $2 ORDER BY seq LIMIT $3");
    read(db, select.bind(team.key()).bind(seq).bind(limit)).await
}

/// The newest first.
pub async fn before(
    db: &mut Db,
    team: &TeamName,
    filter: &EventFilter,
    mut seq: i64,
    limit: usize,
) -> Result<Vec<Event>> {
    const BATCH: usize = 500;
    let (mut found, mut bytes) = (Vec::new(), 0);
    loop {
        let mut all = Conditions::default();
        all.add("team = ?", team.key());
        all.add("seq < ?", seq);
        filter.thread.iter().for_each(|root| all.add("thread = ?", root.as_str()));
        if !filter.kinds.is_empty() {
            let kinds = Vec::from_iter(filter.kinds.iter().map(|kind| format!("data LIKE '%\"kind\":\"{kind}\"%'")));
            all.on_text(format!("({})", kinds.join(" OR ")));
        }

        filter.terms.words().chain(filter.by.as_deref()).for_each(|word| all.may_hold("data", word));
        let (head, mut read) = (format!("SELECT seq, {} FROM events", all.sifted("data")), 0);
        sql::scan(db, all.query(&head, &format!("ORDER BY seq DESC LIMIT {BATCH}")), |row| {
            (seq, read) = (row.number(0)?, read + 1);
            if row.text(1)?.is_empty() {
                return Ok(true);
            }
            let event = Event { seq, ..sql::record(row, 1)? };
            if filter.matches(&event) {
                bytes += event.text.as_ref().map_or(0, String::len);
                found.push(event);
            }
            Ok(found.len() < limit && bytes < PAGE_BYTES)
        })
        .await?;
        if read < BATCH || found.len() >= limit || bytes >= PAGE_BYTES {
            return Ok(found);
        }
    }
}

/// The newest first.
pub async fn news(db: &mut Db, team: &TeamName, limit: usize) -> Result<Vec<Event>> {
    let select = query("SELECT seq, data FROM events WHERE team = $1 AND is_news = 1 ORDER BY seq DESC LIMIT $2");
    read(db, select.bind(team.key()).bind(limit as i64)).await
}

/// The thread's latest events from number `first` on, the newest first.
pub async fn latest_in_thread(db: &mut Db, root: &RequestId, first: i64, limit: i64) -> Result<Vec<Event>> {
    let select = query("SELECT seq, data FROM events WHERE thread = $1 AND seq >= $2 ORDER BY seq DESC LIMIT $3");
    read(db, select.bind(root.as_str()).bind(first).bind(limit)).await
}

pub async fn last_seq(db: &mut Db, team: &TeamName) -> Result<i64> {
    let select = query("SELECT COALESCE(MAX(seq), 0) FROM events WHERE team = $1").bind(team.key());
    Ok(sql::numbers(db, select).await?.first().copied().unwrap_or(0))
}
