//! The `events` table: the audit log.

use std::collections::HashSet;
use std::ops::Range;

use super::statement::{Statement, query};
use super::{Db, Result, Tx, sql};
use crate::domain::limits::PAGE_BYTES;
use crate::domain::requests::selection::EventFilter;
use crate::domain::requests::summary::Summary;
use crate::domain::{Event, EventKind, Request, RequestId, TeamName, match_key};
use crate::store::conditions::Conditions;

pub async fn append(tx: &mut Tx, event: &Event) -> Result<()> {
    super::teams::note_change(tx, &event.team, event.at).await?;
    // One that is about a request is found with that request's thread, even if it is no part of its history.
    let insert = "INSERT INTO events (team, seq, at, is_news, is_comment, thread, data)
         VALUES ($1, (SELECT COALESCE(MAX(seq), 0) + 1 FROM events WHERE team = $1), $2, $3, $4,
                 COALESCE($5, (SELECT root FROM requests WHERE id = $7)), $6)";
    let is_comment = event.kind == EventKind::Comment;
    let insert =
        query!(insert, &event.team, event.at, event.is_news, is_comment, event.thread.as_ref(), sql::json(event)?);
    sql::write(tx, insert.bind(event.request.as_ref())).await?;
    super::requests::note_activity(tx, event).await
}

async fn read(db: &mut Db, select: Statement) -> Result<Vec<Event>> {
    Ok(sql::page(db, select).await?.into_iter().map(|(seq, event)| Event { seq, ..event }).collect())
}

/// With `request`, only those in its thread.
pub async fn after(
    db: &mut Db,
    team: &TeamName,
    request: Option<&RequestId>,
    seq: i64,
    limit: i64,
) -> Result<Vec<Event>> {
    let mut all = of_team(team, request);
    all.add("seq > ?", seq);
    let tail = format!("ORDER BY seq LIMIT {}", all.bind(limit));
    read(db, all.query("SELECT seq, data FROM events", &tail)).await
}

fn of_team(team: &TeamName, request: Option<&RequestId>) -> Conditions {
    let mut all = Conditions::default();
    all.add(if request.is_some() { "team || '' = ?" } else { "team = ?" }, team);
    let in_thread = "thread = COALESCE((SELECT root FROM requests WHERE id = ?), ?)";
    request.iter().for_each(|id| all.add(in_thread, *id));
    all
}

/// Of the numbers below `end`, those that hold all of the team's events within the filter's times.
pub async fn numbers_within(db: &mut Db, team: &TeamName, filter: &EventFilter, end: i64) -> Result<Range<i64>> {
    let select = match [filter.since, filter.until].map(|time| time.map(|time| time.timestamp_millis())) {
        [None, None] => {
            let select = "SELECT COALESCE((SELECT MIN(seq) FROM events WHERE team = $1 AND seq < $2), 0),
                 COALESCE((SELECT MAX(seq) FROM events WHERE team = $1 AND seq < $2) + 1, 0)";
            query!(select, team, end)
        }
        [since, until] => {
            // `+ 0` keeps the planner from walking the log in order of number until it meets those times.
            let select = "SELECT COALESCE(MIN(seq + 0), 0), COALESCE(MAX(seq + 1), 0) FROM events
                 WHERE team = $1 AND seq + 0 < $2 AND at >= $3 AND at < $4";
            query!(select, team, end, since.unwrap_or(i64::MIN), until.unwrap_or(i64::MAX))
        }
    };
    Ok(sql::rows(db, select, |row| Ok(row.number(0)?..row.number(1)?)).await?.pop().unwrap_or_default())
}

fn among(team: &TeamName, filter: &EventFilter, numbers: &Range<i64>) -> Conditions {
    let mut all = of_team(team, filter.thread.as_ref());
    all.add("seq >= ?", numbers.start);
    all.add("seq < ?", numbers.end);
    all
}

/// In the threads that have events among those `numbers`, the requests whose title holds the filter's terms, or whose id
/// they are.
pub async fn named(
    db: &mut Db,
    team: &TeamName,
    filter: &EventFilter,
    numbers: &Range<i64>,
) -> Result<HashSet<RequestId>> {
    let select = among(team, filter, numbers).query("SELECT thread FROM events", "");
    let select = select.within(|threads| format!("SELECT id, summary FROM requests WHERE root IN ({threads})"));
    let (terms, mut found) = (&filter.terms, HashSet::new());
    sql::scan(db, select, |row| {
        let id = row.text(0)?;
        if terms.words().all(|word| word.eq_ignore_ascii_case(id))
            || terms.may_be_in(row.text(1)?) && terms.are_in(&[&sql::record::<Summary>(row, 1)?.title])
        {
            found.insert(sql::parsed(row)?);
        }
        Ok(true)
    })
    .await?;
    Ok(found)
}

/// The newest first. It takes the numbers that it has looked at off the end of `unread`.
pub async fn find(
    db: &mut Db,
    team: &TeamName,
    filter: &EventFilter,
    unread: &mut Range<i64>,
    limit: usize,
) -> Result<Vec<Event>> {
    const BATCH: usize = 500;
    let (mut found, mut bytes) = (Vec::new(), 0);
    loop {
        let mut all = among(team, filter, unread);
        if filter.kinds == [EventKind::Comment] {
            all.plain("is_comment = 1");
        } else if !filter.kinds.is_empty() {
            let kinds = Vec::from_iter(filter.all_kinds().map(|kind| format!("data LIKE '%\"kind\":\"{kind}\"%'")));
            all.on_text(format!("({})", kinds.join(" OR ")));
        }
        filter.by.iter().for_each(|by| all.may_hold("REPLACE(REPLACE(data, ' ', ''), '-', '')", &match_key(by)));
        filter.terms.words().filter(|_| filter.named.is_empty()).for_each(|word| all.may_hold("data", word));
        let (head, mut read) = (format!("SELECT seq, {} FROM events", all.sifted("data")), 0);
        sql::scan(db, all.query(&head, &format!("ORDER BY seq DESC LIMIT {BATCH}")), |row| {
            (unread.end, read) = (row.number(0)?, read + 1);
            if row.text(1)?.is_empty() {
                return Ok(true);
            }
            let event = Event { seq: unread.end, ..sql::record(row, 1)? };
            if filter.matches(&event) {
                bytes += event.text.as_ref().map_or(0, String::len);
                found.push(event);
            }
            Ok(found.len() < limit && bytes < PAGE_BYTES)
        })
        .await?;
        if found.len() >= limit || bytes >= PAGE_BYTES {
            return Ok(found);
        }
        if read < BATCH {
            unread.end = unread.start;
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
    let mut events = read(db, select.bind(root.as_str()).bind(first).bind(limit)).await?;
    events.retain(|event| event.thread.is_some());
    Ok(events)
}

pub async fn last_seq(db: &mut Db, team: &TeamName) -> Result<i64> {
    sql::number(db, query!("SELECT COALESCE(MAX(seq), 0) FROM events WHERE team = $1", team)).await
}

/// Of the thread's latest 100 comments since the request was opened, those up to the `limit`th that is not its author's,
/// the newest first. A long one keeps only its start.
pub async fn comments_on(db: &mut Db, request: &Request, limit: usize) -> Result<Vec<Event>> {
    const KEPT_BYTES: usize = 2000;
    let select = "SELECT seq, data FROM events WHERE thread = $1 AND is_comment = 1 ORDER BY seq DESC LIMIT 100";
    let (mut found, mut of_others) = (Vec::new(), 0);
    sql::scan(db, query!(select, request.root()), |row| {
        let comment = Event { seq: row.number(0)?, ..sql::record(row, 1)? };
        if comment.at < request.created_at {
            return Ok(false);
        }
        of_others += usize::from(comment.by.as_deref() != Some(request.from.as_str()));
        let text = comment.text.map(|words| words[..words.floor_char_boundary(KEPT_BYTES)].into());
        found.push(Event { text, ..comment });
        Ok(of_others < limit)
    })
    .await?;
    Ok(found)
}
