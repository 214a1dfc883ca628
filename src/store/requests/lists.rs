//! Lists and counts of requests. They read summaries, and only a search reads the texts.

use std::collections::HashSet;

use super::counts;
use crate::domain::requests::selection::{Order, Page, Selection, Stage};
use crate::domain::requests::summary::{Group, GroupKey, Summary};
use crate::domain::{AgentName, Event, Priority, Request, RequestId, TeamName, Teams, Time, limits};
use crate::store::conditions::Conditions;
use crate::store::statement::{Row, Statement};
use crate::store::{Db, Result, StoreError, sql, teams};

/// The rows that one statement of a search or a [`Cursor`] reads.
const BATCH: usize = 500;

/// Our own words are written out, since a partial index serves only a condition that the planner can see.
fn conditions(selection: &Selection) -> Conditions {
    let Selection { team, stage, kinds, from, to, agent, person, reference, group, thread, .. } = selection;
    let mut all = Conditions::default();
    match thread {
        Some(root) => all.add("root = ?", root),
        None => all.add("team = ?", team),
    }
    match stage {
        Stage::Waiting => all.plain("closed_at IS NULL"),
        Stage::Finished => all.plain("closed_at IS NOT NULL"),
        Stage::In(state) if state.is_waiting() => all.plain(format!("closed_at IS NULL AND state = '{state}'")),
        Stage::In(state) => all.plain(format!("state = '{state}'")),
        Stage::Any => {}
    }
    if !kinds.is_empty() {
        all.plain(format!("kind IN ({})", Vec::from_iter(kinds.iter().map(|kind| format!("'{kind}'"))).join(", ")));
    }
    to.iter().for_each(|target| counts::addressed_to(&mut all, target));
    from.iter().for_each(|from| all.add("author = ?", from));
    agent.iter().for_each(|agent| all.add("(author = ? OR target = ?)", agent));
    reference.iter().for_each(|reference| all.add("reference = ?", reference.key()));
    group.iter().for_each(|key| all.add("audience = ?", key.0));
    person.iter().for_each(|person| all.may_hold("summary", person.as_str()));
    if selection.without_checkin_prompts && selection.terms.is_empty() {
        all.add("(stands_alone = 1 OR author <> ?)", AgentName::bridge().key());
    }
    for (condition, applies) in [("urgent = 1", selection.only_urgent), ("stands_alone = 1", selection.only_top_level)]
    {
        if applies {
            all.plain(condition);
        }
    }
    all
}

/// The columns are the time that orders it, its id, and `record`.
fn select(selection: &Selection, record: &str, limit: usize) -> Statement {
    let (time, beyond, direction) = match selection.order {
        Order::Oldest => ("created_at", '>', "ASC"),
        Order::Newest => ("created_at", '<', "DESC"),
        Order::LatestEnded => ("closed_at", '<', "DESC"),
        Order::LatestActive => ("active_at", '<', "DESC"),
        Order::DueBy(_) => ("due_at", '>', "ASC"),
    };
    let mut all = conditions(selection);
    match selection.order {
        Order::DueBy(time) => all.add("due_at <= ?", time),
        Order::LatestActive => all.plain("active_at >= 0"),
        _ => {}
    }
    if let Some((at, id)) = &selection.after {
        let (at, id) = (all.bind(*at), all.bind(id));
        all.plain(format!("({time}, id) {beyond} ({at}, {id})"));
    }
    let order = format!("ORDER BY {time} {direction}, id {direction} LIMIT {}", all.bind(limit));
    let head = format!("SELECT {time}, id, {} AS record FROM requests", all.sifted(record));
    all.query(&head, &order)
}

/// It can't search: for `terms` or a `person`, use [`page`].
pub async fn summaries(db: &mut Db, selection: &Selection, limit: usize) -> Result<Vec<Summary>> {
    sql::rows(db, select(selection, "summary", limit), |row| sql::record(row, 2)).await
}

pub async fn page(db: &mut Db, selection: &Selection, limit: usize) -> Result<Page> {
    let mut page = if selection.is_search() {
        search(db, selection.clone(), limit + 1).await?
    } else {
        let read = |row: &dyn Row| Ok((sql::time(row.number(0)?), sql::record(row, 2)?));
        Page { requests: sql::rows(db, select(selection, "summary", limit + 1), read).await?, next: None }
    };
    if page.requests.len() > limit {
        page.requests.truncate(limit);
        page.next = page.requests.last().map(|(at, last)| (*at, last.id.clone()));
    }
    Ok(page)
}

/// The words are looked for here, which is faster than either database's `LIKE`.
async fn search(db: &mut Db, mut selection: Selection, limit: usize) -> Result<Page> {
    let mut requests = Vec::new();
    for _ in 0..limits::REQUESTS_SEARCHED / BATCH {
        let commented = if selection.with_comments { commented(db, &selection).await? } else { HashSet::new() };
        let mut read = 0;
        sql::scan(db, select(&selection, "data", BATCH), |row| {
            let (at, id) = (sql::time(row.number(0)?), row.text(1)?.parse().map_err(StoreError::from_cause)?);
            let (data, is_commented) = (row.text(2)?, commented.contains(&id));
            if !data.is_empty() && (is_commented || selection.terms.may_be_in(data)) {
                let request: Request = sql::record(row, 2)?;
                requests.extend(selection.matches(&request, is_commented).then(|| (at, request.into_summary())));
            }
            selection.after = Some((at, id));
            read += 1;
            Ok(requests.len() < limit)
        })
        .await?;
        if read < BATCH || requests.len() == limit {
            return Ok(Page { requests, next: None });
        }
    }
    Ok(Page { requests, next: selection.after })
}

/// Of the selection's next batch, those that have a comment with its terms.
async fn commented(db: &mut Db, selection: &Selection) -> Result<HashSet<RequestId>> {
    let comments = select(selection, "root", BATCH).within(|batch| {
        format!("SELECT data FROM events WHERE is_comment = 1 AND thread IN (SELECT record FROM ({batch}) AS batch)")
    });
    let mut found = HashSet::new();
    sql::scan(db, comments, |row| {
        let Event { text, request, .. } = sql::record(row, 0)?;
        found.extend(request.filter(|_| selection.terms.are_in(&[&text.unwrap_or_default()])));
        Ok(true)
    })
    .await?;
    Ok(found)
}

pub async fn first(db: &mut Db, selection: &Selection) -> Result<Option<Summary>> {
    Ok(summaries(db, selection, 1).await?.pop())
}

/// Goes through a selection of any size, for work that concerns each request in it.
pub struct Cursor {
    rest: Option<Selection>,
    batch: std::vec::IntoIter<Summary>,
}

impl Cursor {
    pub fn over(selection: Selection) -> Self {
        Self { rest: Some(selection), batch: Vec::new().into_iter() }
    }

    pub async fn next(&mut self, db: &mut Db) -> Result<Option<Summary>> {
        if let Some(mut rest) = self.rest.take_if(|_| self.batch.len() == 0) {
            let batch = summaries(db, &rest, BATCH).await?;
            if let Some(last) = batch.get(BATCH - 1) {
                rest.go_past(last);
                self.rest = Some(rest);
            }
            self.batch = batch.into_iter();
        }
        Ok(self.batch.next())
    }

    /// Each as it is when its turn comes, if it is still at the stage that was asked for.
    pub async fn next_whole(&mut self, db: &mut Db) -> Result<Option<Request>> {
        while let Some(summary) = self.next(db).await? {
            let found = super::get(db, &summary.id).await?;
            if let Some(request) = found.filter(|now| now.state.is_waiting() == summary.state.is_waiting()) {
                return Ok(Some(request));
            }
        }
        Ok(None)
    }
}

fn members(team: &TeamName, key: GroupKey) -> Selection {
    Selection { group: Some(key), ..Selection::for_people(team) }
}

impl Group {
    pub fn cursor(&self) -> Cursor {
        Cursor::over(members(&self.oldest.team, self.key))
    }
}

/// What waits for people.
pub async fn groups(db: &mut Db, team: &TeamName) -> Result<Vec<Group>> {
    groups_in(db, &Teams::in_order([team])).await
}

/// The urgent first, and then the oldest.
pub async fn groups_in(db: &mut Db, teams: &Teams<'_>) -> Result<Vec<Group>> {
    let waiting = "FROM requests WHERE team = counts.team AND target = '' AND closed_at IS NULL";
    let head = format!(
        "SELECT team, audience, CAST(SUM(total) AS BIGINT),
             (SELECT summary {waiting} AND audience = counts.audience ORDER BY created_at, id LIMIT 1),
             COALESCE((SELECT MIN(due_at) {waiting} AND due_at IS NOT NULL), 0)
         FROM waiting_counts AS counts"
    );
    let (mut all, mut groups) = (teams::roughly("team", teams), Vec::new());
    all.plain("target = ''");
    sql::scan(db, all.query(&head, "GROUP BY team, audience"), |row| {
        if teams.contains(&sql::parsed(row)?) {
            let (key, count, oldest) = (GroupKey(row.number(1)?), row.number(2)? as usize, sql::record(row, 3)?);
            let next_expiry = Some(row.number(4)?).filter(|millis| *millis > 0).map(sql::time);
            groups.push(Group { key, count, oldest, next_expiry });
        }
        Ok(true)
    })
    .await?;
    groups.sort_by_key(|group| (group.oldest.priority != Priority::Urgent, group.oldest.created_at));
    Ok(groups)
}

/// The urgent first, and then those that have waited longest.
pub async fn oldest_in(db: &mut Db, groups: &[Group], limit: usize) -> Result<Vec<Summary>> {
    let mut all: Vec<Summary> = Vec::new();
    for group in groups {
        let place = |request: &Summary, time| (request.priority != Priority::Urgent, time);
        let last = all.last().filter(|_| all.len() == limit);
        if last.is_some_and(|last| place(last, last.revised_at()) <= place(&group.oldest, group.oldest.created_at)) {
            continue;
        }
        all.extend(summaries(db, &members(&group.oldest.team, group.key), limit).await?);
        all.sort_by_key(|request| place(request, request.revised_at()));
        all.truncate(limit);
    }
    Ok(all)
}

const CALLS: &str =
    "SELECT summary FROM requests WHERE team = $1 AND closed_at IS NULL AND kind = 'call' AND author = $2";

/// One that waits.
pub async fn call_between(db: &mut Db, team: &TeamName, from: &AgentName, to: &AgentName) -> Result<Option<Summary>> {
    sql::first(db, query!(format!("{CALLS} AND target = $3 LIMIT 1"), team, from, to)).await
}

/// Each agent that `from` waits on in a call. It reads one call for each, however many there are.
pub async fn callees(db: &mut Db, team: &TeamName, from: &AgentName) -> Result<Vec<AgentName>> {
    let mut callees = Vec::new();
    loop {
        let select = format!("{CALLS} AND target > $3 ORDER BY target LIMIT 1");
        let after = callees.last().map(AgentName::key).unwrap_or_default();
        let call: Option<Summary> = sql::first(db, query!(select, team, from, after)).await?;
        match call.and_then(|call| call.to.agent().cloned()) {
            Some(callee) => callees.push(callee),
            None => return Ok(callees),
        }
    }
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
    let of = |whom, target| {
        format!(
            "SELECT kind, '{whom}', CAST(SUM(total) AS BIGINT), (SELECT MIN(created_at) FROM requests
                 WHERE kind = counts.kind AND closed_at IS NULL AND created_at >= 0 AND {target})
             FROM waiting_counts AS counts WHERE {target} GROUP BY kind"
        )
    };
    let select = format!("{} UNION ALL {}", of("people", "target = ''"), of("agent", "target <> ''"));
    let backlog = |row: &dyn Row| {
        Ok(Backlog {
            kind: row.text(0)?.into(),
            for_people: row.text(1)? == "people",
            count: row.number(2)?,
            oldest: sql::time(row.number(3)?),
        })
    };
    sql::rows(db, query!(select), backlog).await
}
