//! The `outbox` table: what is yet to be sent to a chat.

use super::statement::{Row, Statement};
use super::teams::roughly;
use super::{Db, Result, Topic, Tx, sql};
use crate::domain::Teams;
use crate::domain::{
    Chat, Class, OutboxItem, Platform, Post, Progress, Queued, RequestId, RoomId, RunId, TeamName, ThreadKey, Time,
};

/// Binds the platform and the room as `$1` and `$2`.
fn in_room(sql: &'static str, chat: Chat) -> Statement {
    query!(sql, chat.platform, chat.room)
}

/// Adds it at the back. One with the same id is replaced, which is how edits merge.
pub async fn push(tx: &mut Tx, item: &OutboxItem) -> Result<()> {
    tx.wake(Topic::Outbox(item.chat.platform, item.chat.room));
    let request = item.post.request().or_else(|| item.thread().and_then(ThreadKey::request));
    let insert =
        "INSERT INTO outbox (id, platform, room, position, class, failed, team, thread, request, queued_at, data, has_files)
         VALUES ($1, $2, $3, (SELECT COALESCE(MAX(position), 0) + 1 FROM outbox WHERE platform = $2 AND room = $3),
                 $4, 0, $5, $6, $7, $8, $9, $10)
         ON CONFLICT (id) DO UPDATE SET position = excluded.position, failed = 0, data = excluded.data, has_files = $10";
    let insert = query!(
        insert,
        &item.id,
        item.chat.platform,
        item.chat.room,
        item.class,
        item.team.as_ref().map(TeamName::key).unwrap_or_default(),
        item.thread().map(ThreadKey::key).unwrap_or_default(),
        request.map(RequestId::to_string).or(item.post.run().map(RunId::to_string)),
        item.queued_at,
        sql::json(item)?,
        matches!(&item.post, Post::Note(note) if !note.files.is_empty())
    );
    sql::write(tx, insert).await
}

/// Stores its progress. An item with an error is set aside until it is retried.
pub async fn update(tx: &mut Tx, queued: &Queued) -> Result<()> {
    let Queued { position, item } = queued;
    let update = "UPDATE outbox SET failed = $1, data = $2 WHERE id = $3 AND position = $4";
    sql::write(tx, query!(update, item.progress.error.is_some(), sql::json(item)?, &item.id, *position)).await
}

/// Leaves it if it was pushed again in the meantime.
pub async fn remove(tx: &mut Tx, queued: &Queued) -> Result<()> {
    let Queued { position, item } = queued;
    sql::write(tx, query!("DELETE FROM outbox WHERE id = $1 AND position = $2", &item.id, *position)).await
}

async fn read(db: &mut Db, select: Statement) -> Result<Vec<Queued>> {
    let queued = |row: &dyn Row| {
        let mut item: OutboxItem = sql::record(row, 2)?;
        // A retry clears only the column, so that it takes one statement however many have failed.
        if item.progress.error.is_some() && row.number(1)? == 0 {
            let Progress { sent, thread_start, uncertain, refused_files, shared, .. } = item.progress;
            item.progress = Progress { sent, thread_start, uncertain, refused_files, shared, ..Progress::default() };
        }
        Ok(Queued { position: row.number(0)?, item })
    };
    sql::rows(db, select, queued).await
}

pub async fn rooms(db: &mut Db, platform: Platform) -> Result<Vec<RoomId>> {
    let select = "SELECT DISTINCT room FROM outbox WHERE platform = $1 AND failed = 0";
    sql::rows(db, query!(select, platform), sql::room).await
}

/// The most pressing first.
pub async fn front(db: &mut Db, platform: Platform, room: RoomId, limit: i64) -> Result<Vec<Queued>> {
    let select = "SELECT position, failed, data FROM outbox WHERE platform = $1 AND room = $2 AND failed = 0
         ORDER BY class, position LIMIT $3";
    read(db, query!(select, platform, room, limit)).await
}

pub async fn first_routine(db: &mut Db, platform: Platform, room: RoomId) -> Result<Option<Queued>> {
    let select = "SELECT position, failed, data FROM outbox WHERE platform = $1 AND room = $2 AND failed = 0
         AND class = $3 ORDER BY position LIMIT 1";
    Ok(read(db, query!(select, platform, room, Class::Routine)).await?.pop())
}

/// Of the room's items about requests: the first in its queue, and the last that were set aside.
pub async fn tried_first(db: &mut Db, chat: Chat, limit: i64) -> Result<Vec<Queued>> {
    let select = |sql| in_room(sql, chat).bind(limit);
    let queued = "SELECT position, failed, data FROM outbox WHERE platform = $1 AND room = $2 AND failed = 0
                  AND request IS NOT NULL ORDER BY class, position LIMIT $3";
    let set_aside = "SELECT position, failed, data FROM outbox WHERE platform = $1 AND room = $2 AND failed = 1
                     AND request IS NOT NULL ORDER BY position DESC LIMIT $3";
    Ok([read(db, select(queued)).await?, read(db, select(set_aside)).await?].concat())
}

/// The rows of the same room and thread as `like` that come after `position`, in order.
pub async fn in_line(db: &mut Db, like: &OutboxItem, position: i64, limit: i64) -> Result<Vec<Queued>> {
    let select = match like.thread() {
        Some(_) => {
            "SELECT position, failed, data FROM outbox WHERE platform = $1 AND room = $2 AND position > $3
             AND failed + 0 = 0 AND thread = $4 AND thread <> '' ORDER BY position LIMIT $5"
        }
        // `+ 0` keeps SQLite on the index that is already in this order.
        None => {
            "SELECT position, failed, data FROM outbox WHERE platform = $1 AND room = $2 AND position > $3
             AND failed + 0 = 0 AND thread = $4 ORDER BY position LIMIT $5"
        }
    };
    let thread = like.thread().map(ThreadKey::key).unwrap_or_default();
    read(db, in_room(select, like.chat).bind(position).bind(thread).bind(limit)).await
}

pub async fn find(db: &mut Db, id: &str) -> Result<Option<Queued>> {
    Ok(read(db, query!("SELECT position, failed, data FROM outbox WHERE id = $1", id)).await?.pop())
}

pub async fn about(db: &mut Db, request: &RequestId) -> Result<Vec<Queued>> {
    read(db, query!("SELECT position, failed, data FROM outbox WHERE request = $1", request)).await
}

/// Whether a direct chat has anything about the request on its way, which there can only be its card.
pub async fn has_card(db: &mut Db, request: &RequestId, chat: Chat) -> Result<bool> {
    let select = "SELECT 1 FROM outbox WHERE platform = $1 AND room = $2 AND request = $3 LIMIT 1";
    sql::exists(db, in_room(select, chat).bind(request)).await
}

pub async fn about_run(db: &mut Db, run: &RunId) -> Result<Vec<Queued>> {
    read(db, query!("SELECT position, failed, data FROM outbox WHERE request = $1", run)).await
}

pub async fn discard(tx: &mut Tx, id: &str) -> Result<()> {
    sql::write(tx, query!("DELETE FROM outbox WHERE id = $1", id)).await
}

/// What is set aside for one team in one room.
pub struct Failures {
    pub count: usize,
    pub since: Time,
    pub latest: OutboxItem,
}

pub async fn failures(db: &mut Db, team: &TeamName) -> Result<Vec<Failures>> {
    let select = "SELECT (SELECT data FROM outbox WHERE platform = rooms.platform AND room = rooms.room AND position = rooms.last), total, since
         FROM (SELECT platform, room, MAX(position) AS last, COUNT(*) AS total, MIN(queued_at) AS since
             FROM outbox WHERE team = $1 AND failed = 1 GROUP BY platform, room) AS rooms ORDER BY since";
    let failures = |row: &dyn Row| {
        Ok(Failures { latest: sql::record(row, 0)?, count: row.number(1)? as usize, since: sql::time(row.number(2)?) })
    };
    sql::rows(db, query!(select, team), failures).await
}

/// The team's items that are set aside in the chat's room, oldest first, from behind `position`.
pub async fn failed(db: &mut Db, team: &TeamName, chat: Chat, position: i64, limit: usize) -> Result<Vec<Queued>> {
    let select = "SELECT position, failed, data FROM outbox
         WHERE platform = $1 AND room = $2 AND team = $3 AND failed = 1 AND position > $4 ORDER BY position LIMIT $5";
    read(db, in_room(select, chat).bind(team).bind(position).bind(limit)).await
}

pub async fn retry(tx: &mut Tx, team: &TeamName, chat: Chat) -> Result<()> {
    tx.wake(Topic::Outbox(chat.platform, chat.room));
    let update = "UPDATE outbox SET failed = 0 WHERE platform = $1 AND room = $2 AND team = $3 AND failed = 1";
    sql::write(tx, in_room(update, chat).bind(team)).await
}

pub async fn drop_failed(tx: &mut Tx, team: &TeamName) -> Result<usize> {
    sql::run(tx, query!("DELETE FROM outbox WHERE team = $1 AND failed = 1", team)).await
}

pub async fn drop_failed_in(tx: &mut Tx, team: &TeamName, chat: Chat) -> Result<usize> {
    let delete = "DELETE FROM outbox WHERE platform = $1 AND room = $2 AND team = $3 AND failed = 1";
    sql::run(tx, in_room(delete, chat).bind(team)).await
}

pub async fn has_failed(db: &mut Db, like: &OutboxItem) -> Result<bool> {
    let select = "SELECT 1 FROM outbox WHERE platform = $1 AND room = $2 AND failed = 1 AND team = $3 LIMIT 1";
    sql::exists(db, in_room(select, like.chat).bind(like.team.as_ref().map(TeamName::key).unwrap_or_default())).await
}

/// The position of the team's routine item that is the `limit`th from the back, if the room has that many.
pub async fn routine_beyond(db: &mut Db, team: &TeamName, chat: Chat, limit: i64) -> Result<Option<i64>> {
    // A queue whose ends are closer than that is not counted.
    let select = "SELECT position FROM outbox WHERE platform = $1 AND room = $2 AND team = $3 AND class = $4
         AND $5 <= (SELECT MAX(position) FROM outbox WHERE platform = $1 AND room = $2)
             - (SELECT MIN(position) FROM outbox WHERE platform = $1 AND room = $2)
         ORDER BY position DESC LIMIT 1 OFFSET $5";
    Ok(sql::numbers(db, in_room(select, chat).bind(team).bind(Class::Routine).bind(limit - 1)).await?.pop())
}

/// Deletes the team's routine items up to `position`, but none that belongs to a request for people. Returns how many.
pub async fn drop_routine(tx: &mut Tx, team: &TeamName, chat: Chat, position: i64) -> Result<usize> {
    let delete = "DELETE FROM outbox WHERE platform = $1 AND room = $2 AND team = $3 AND class = $4 AND position <= $5
         AND NOT EXISTS (SELECT 1 FROM requests WHERE id = outbox.request
             AND kind NOT IN ('handoff', 'call', 'shutdown'))";
    sql::run(tx, in_room(delete, chat).bind(team).bind(Class::Routine).bind(position)).await
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Depth {
    pub pending: i64,
    pub failed: i64,
    pub oldest_pending: Option<Time>,
}

/// Without `teams`, of everything.
pub async fn depth(db: &mut Db, platform: Platform, teams: Option<&Teams<'_>>) -> Result<Depth> {
    let Some(teams) = teams else { return whole_depth(db, platform).await };
    let mut all = roughly("team", teams);
    all.add("platform = ?", platform);
    let select = all.query("SELECT team, failed, COUNT(*), MIN(queued_at) FROM outbox", "GROUP BY failed, team");
    let mut depth = Depth::default();
    sql::scan(db, select, |row| {
        let (count, oldest) = (row.number(2)?, sql::time(row.number(3)?));
        match row.number(1)? {
            _ if !sql::parsed(row).is_ok_and(|team| teams.contains(&team)) => {}
            0 => {
                depth.pending += count;
                depth.oldest_pending = Some(depth.oldest_pending.map_or(oldest, |known| known.min(oldest)));
            }
            _ => depth.failed += count,
        }
        Ok(true)
    })
    .await?;
    Ok(depth)
}

/// Sorting the rows into groups would take longer than counting them.
async fn whole_depth(db: &mut Db, platform: Platform) -> Result<Depth> {
    let select = "SELECT COUNT(*), COALESCE(MIN(queued_at), 0),
             (SELECT COUNT(*) FROM outbox WHERE platform = $1 AND failed = 1)
         FROM outbox WHERE platform = $1 AND failed = 0";
    let read = |row: &dyn Row| {
        let (pending, oldest) = (row.number(0)?, sql::time(row.number(1)?));
        Ok(Depth { pending, failed: row.number(2)?, oldest_pending: (pending > 0).then_some(oldest) })
    };
    Ok(sql::rows(db, query!(select, platform), read).await?.pop().unwrap_or_default())
}
