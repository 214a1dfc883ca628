//! What a room's sender reads from the outbox, and how it records its progress.

use tokio::sync::broadcast::Receiver;

use crate::domain::{Chat, OutboxItem, Platform, Queued, RoomId};
use crate::engine::{Db, Engine, Op, Result};
use crate::store::outbox;

/// Each room that something is queued for from now on.
pub fn arrivals(engine: &Engine) -> Receiver<(Platform, RoomId)> {
    engine.store.wakeups.rooms()
}

pub async fn busy_rooms(engine: &Engine, platform: Platform) -> Result<Vec<RoomId>> {
    Ok(outbox::rooms(&mut *engine.store.read().await?, platform).await?)
}

/// The most pressing items.
pub async fn front(db: &mut Db, platform: Platform, room: RoomId, limit: i64) -> Result<Vec<Queued>> {
    Ok(outbox::front(db, platform, room, limit).await?)
}

/// The items of the same thread, in order, from behind `position`.
pub async fn in_line(db: &mut Db, item: &OutboxItem, position: i64, limit: i64) -> Result<Vec<Queued>> {
    Ok(outbox::in_line(db, item, position, limit).await?)
}

/// The items whose send may have been under way.
pub async fn tried_first(db: &mut Db, chat: Chat, limit: i64) -> Result<Vec<Queued>> {
    Ok(outbox::tried_first(db, chat, limit).await?)
}

pub async fn save(op: &mut Op, queued: &Queued) -> Result<()> {
    Ok(outbox::update(&mut op.tx, queued).await?)
}

pub async fn finish(op: &mut Op, queued: &Queued) -> Result<()> {
    Ok(outbox::remove(&mut op.tx, queued).await?)
}
