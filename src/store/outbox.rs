//! The `outbox` table: what is yet to be sent to a chat.

use super::statement::{Row, Statement, query};
use super::{Db, Result, Topic, Tx, sql};
use crate::domain::{Chat, Class, OutboxItem, Platform, Progress, RequestId, RoomId, RunId, TeamName, ThreadKey, Time};
use crate::store::conditions::Conditions;

/// An item and its place in its room's queue.
#[derive(Clone, Debug)]
pub struct Queued {
    pub position: i64,
    pub item: OutboxItem,
}

/// Binds the platform and the room as `$1` and `$2`.
fn in_room(sql: &'static str, chat: Chat) -> Statement {
    query(sql).bind(chat.platform.key()).bind(chat.room.0.as_str())
}

/// Whatever changes a row that has not failed, or makes one, calls this.
fn note_change(tx: &Tx, chat: Chat) {
    tx.fronts().inspect(|fronts| fronts.withdraw(chat.platform, chat.room));
}

/// Adds it at the back. One with the same id is replaced, which is how edits merge.
pub async fn push(tx: &mut Tx, item: &OutboxItem) -> Result<()> {
    tx.wake(Topic::Outbox(item.chat.platform, item.chat.room));
    note_change(tx, item.chat);
    let any = "SELECT 1 FROM outbox WHERE platform = $1 AND room = $2 LIMIT 1";
    let is_alone = tx.fronts().is_some() && !sql::exists(tx, in_room(any, item.chat)).await?;
    let request = item.post.request().or_else(|| item.thread().and_then(ThreadKey::request));
    let insert = query(
        "INSERT INTO outbox (id, platform, room, position, class, failed, team, thread, request, queued_at, data)
         VALUES ($1, $2, $3, (SELECT COALESCE(MAX(position), 0) + 1 FROM outbox WHERE platform = $2 AND room = $3),
                 $4, 0, $5, $6, $7, $8, $9)
         ON CONFLICT (id) DO UPDATE SET position = excluded.position, failed = 0, data = excluded.data",
    )
    .bind(item.id.as_str())
    .bind(item.chat.platform.key())
    .bind(item.chat.room.0.as_str())
    .bind(item.class as i64)
    .bind(item.team.as_ref().map(TeamName::key).unwrap_or_default())
    .bind(item.thread().map(ThreadKey::key).unwrap_or_default())
    .bind(request.map(RequestId::to_string).or(item.post.run().map(RunId::to_string)))
    .bind(item.queued_at.timestamp_millis())
    .bind(sql::json(item)?);
    sql::write(tx, insert).await?;
    tx.fronts().filter(|_| is_alone).inspect(|fronts| fronts.offer(item.clone()));
    Ok(())
}

/// Stores its progress. An item with an error is set aside until it is retried.
pub async fn update(tx: &mut Tx, queued: &Queued) -> Result<()> {
    let Queued { position, item } = queued;
    note_change(tx, item.chat);
    let update = query("UPDATE outbox SET failed = $1, data = $2 WHERE id = $3 AND position = $4")
        .bind(i64::from(item.progress.error.is_some()))
        .bind(sql::json(item)?)
        .bind(item.id.as_str())
        .bind(*position);
    sql::write(tx, update).await
}

/// Leaves it if it was pushed again in the meantime.
pub async fn remove(tx: &mut Tx, queued: &Queued) -> Result<()> {
    note_change(tx, queued.item.chat);
    let delete = query("DELETE FROM outbox WHERE id = $1 AND position = $2");
    sql::write(tx, delete.bind(queued.item.id.as_str()).bind(queued.position)).await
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
    let select = query("SELECT DISTINCT room FROM outbox WHERE platform = $1 AND failed = 0").bind(platform.key());
    sql::rows(db, select, sql::room).await
}

/// The teams' chats with items about requests that still wait, each with the time at which the oldest was queued.
pub async fn rooms_with_waiting(db: &mut Db, platform: Platform) -> Result<Vec<(RoomId, Time)>> {
    let select = "SELECT room, MIN(queued_at) FROM requests JOIN outbox ON outbox.request = requests.id
                  WHERE platform = $1 AND closed_at IS NULL AND thread <> '' GROUP BY room";
    sql::rows(db, query(select).bind(platform.key()).slow(), |row| Ok((sql::room(row)?, sql::time(row.number(1)?))))
        .await
}

/// The most pressing first.
pub async fn front(db: &mut Db, platform: Platform, room: RoomId, limit: i64) -> Result<Vec<Queued>> {
    if let Some(item) = db.fronts().and_then(|fronts| fronts.take(platform, room)) {
        return Ok(vec![Queued { position: 1, item }]);
    }
    let select = query(
        "SELECT position, failed, data FROM outbox WHERE platform = $1 AND room = $2 AND failed = 0
         ORDER BY class, position LIMIT $3",
    );
    read(db, select.bind(platform.key()).bind(room.0.as_str()).bind(limit)).await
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

pub async fn about(db: &mut Db, request: &RequestId) -> Result<Vec<Queued>> {
    read(db, query("SELECT position, failed, data FROM outbox WHERE request = $1").bind(request.as_str())).await
}

pub async fn about_run(db: &mut Db, run: &RunId) -> Result<Vec<Queued>> {
    read(db, query("SELECT position, failed, data FROM outbox WHERE request = $1").bind(run.as_str())).await
}

pub async fn discard(tx: &mut Tx, chat: Chat, id: &str) -> Result<()> {
    note_change(tx, chat);
    sql::write(tx, query("DELETE FROM outbox WHERE id = $1").bind(id)).await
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
    sql::rows(db, query(select).bind(team.key()), failures).await
}

/// The team's items that are set aside in the chat's room, oldest first, from behind `position`.
pub async fn failed(db: &mut Db, team: &TeamName, chat: Chat, position: i64, limit: usize) -> Result<Vec<Queued>> {
    let select = "SELECT position, failed, data FROM outbox
         WHERE platform = $1 AND room = $2 AND team = $3 AND failed = 1 AND position > $4 ORDER BY position LIMIT $5";
    read(db, in_room(select, chat).bind(team.key()).bind(position).bind(limit as i64)).await
}

pub async fn retry(tx: &mut Tx, team: &TeamName, chat: Chat) -> Result<()> {
    tx.wake(Topic::Outbox(chat.platform, chat.room));
    note_change(tx, chat);
    let update = "UPDATE outbox SET failed = 0 WHERE platform = $1 AND room = $2 AND team = $3 AND failed = 1";
    sql::write(tx, in_room(update, chat).bind(team.key()).slow()).await
}

pub async fn drop_failed(tx: &mut Tx, team: &TeamName) -> Result<usize> {
    sql::run(tx, query("DELETE FROM outbox WHERE team = $1 AND failed = 1").bind(team.key()).slow()).await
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
    Ok(sql::numbers(db, in_room(select, chat).bind(team.key()).bind(Class::Routine as i64).bind(limit - 1))
        .await?
        .pop())
}

/// Deletes the team's routine items up to `position`, but none that belongs to a request for people. Returns how many.
pub async fn drop_routine(tx: &mut Tx, team: &TeamName, chat: Chat, position: i64) -> Result<usize> {
    note_change(tx, chat);
    let delete = "DELETE FROM outbox WHERE platform = $1 AND room = $2 AND team = $3 AND class = $4 AND position <= $5
         AND NOT EXISTS (SELECT 1 FROM requests WHERE id = outbox.request AND kind NOT IN ('handoff', 'call', 'shutdown'))";
    sql::run(tx, in_room(delete, chat).bind(team.key()).bind(Class::Routine as i64).bind(position)).await
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Depth {
    pub pending: i64,
    pub failed: i64,
    pub oldest_pending: Option<Time>,
}

/// Without `teams`, of everything.
pub async fn depth(db: &mut Db, platform: Platform, teams: Option<&[TeamName]>) -> Result<Depth> {
    let mut all = Conditions::default();
    all.add("platform = ?", platform.key());
    if let Some(teams) = teams {
        let names: Vec<_> = teams.iter().map(|team| all.bind(team.key())).chain(["NULL".into()]).collect();
        all.plain(format!("team IN ({})", names.join(", ")));
    }
    let select = all.query("SELECT failed, COUNT(*), MIN(queued_at) FROM outbox", "GROUP BY failed").slow();
    let mut depth = Depth::default();
    for (failed, count, oldest) in
        sql::rows(db, select, |row| Ok((row.number(0)?, row.number(1)?, row.number(2)?))).await?
    {
        match failed {
            0 => (depth.pending, depth.oldest_pending) = (count, Some(sql::time(oldest))),
            _ => depth.failed = count,
        }
    }
    Ok(depth)
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::seq::IndexedRandom;
    use rand::{Rng, SeedableRng};

    use super::*;
    use crate::domain::{Destination, Post, Priority, Ring};
    use crate::store::{Location, Store};

    #[tokio::test]
    async fn an_item_that_is_handed_over_is_the_front_of_the_stored_queue() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(Location::Sqlite(folder.path().join("crewline.db"))).await.unwrap();
        let chat = Chat { platform: Platform::named("Telegram"), room: RoomId(1.into()), topic: None };
        let (mut random, mut handed_over) = (StdRng::seed_from_u64(1), 0);
        for _ in 0..400 {
            let mut item = OutboxItem {
                id: random.random_range(0..2).to_string(),
                team: None,
                chat,
                destination: Destination::Top,
                post: Post::Board,
                priority: Priority::Low,
                class: *[Class::Urgent, Class::Routine].choose(&mut random).unwrap(),
                sender: None,
                audience: None,
                queued_at: Time::default(),
                is_unlisted: false,
                ring: Ring::Silent,
                progress: Progress::default(),
            };
            let mut tx = store.write().await.unwrap();
            match random.random_range(0..5) {
                0 | 1 => push(&mut tx, &item).await.unwrap(),
                2 => discard(&mut tx, chat, &item.id).await.unwrap(),
                3 => remove(&mut tx, &Queued { position: 1, item }).await.unwrap(),
                _ => {
                    item.progress.sent += 1;
                    update(&mut tx, &Queued { position: 1, item }).await.unwrap()
                }
            }
            if random.random_ratio(4, 5) {
                tx.commit().await.unwrap();
            }
            if random.random_ratio(1, 2) {
                let mut db = store.read().await.unwrap();
                let Some(item) = db.fronts().unwrap().take(chat.platform, chat.room) else { continue };
                let stored = front(&mut db, chat.platform, chat.room, 2).await.unwrap();
                assert_eq!(Vec::from_iter(stored.into_iter().map(|row| (row.position, row.item))), [(1, item)]);
                handed_over += 1;
            }
        }
        assert!(handed_over > 3);
    }
}
