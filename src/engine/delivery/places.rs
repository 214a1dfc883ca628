//! Where each thread and chat is, and what follows when one is lost or moves.

use super::posting;
use crate::config::TeamChat;
use crate::domain::requests::selection::Selection;
use crate::domain::{OutboxItem, Place, Platform, RequestId, RoomId, Thread, ThreadForm};
use crate::engine::{Engine, Op, Result};
use crate::store::requests::Cursor;
use crate::store::{self, facts};

/// The cards in a lost thread may have gone with it.
pub async fn thread_lost(op: &mut Op, thread: &Thread) -> Result<()> {
    let Some(root) = thread.key.request() else { return Ok(()) };
    for mut request in store::requests::waiting_in_thread(&mut op.tx, root).await? {
        posting::touch(op, &*op.config.team(&request.team)?, &mut request).await?;
    }
    Ok(())
}

/// Follows a chat that got a new id. Its messages don't move with it, so open cards are posted again.
pub async fn moved(op: &mut Op, platform: Platform, from: RoomId, to: RoomId) -> Result<()> {
    if facts::moved_to(from).get(&mut op.tx).await? == Some(to) {
        return Ok(());
    }
    facts::moved_to(from).set(&mut op.tx, &to).await?;
    facts::former_room(to).set(&mut op.tx, &from).await?;
    store::threads::forget_chat(&mut op.tx, platform, from).await?;
    let is_here = |chat: &TeamChat| (chat.chat.platform, chat.chat.room) == (platform, from);
    for team in op.config.clone().teams.values().filter(|team| team.chats.iter().any(is_here)) {
        let mut waiting = Cursor::over(Selection::of(&team.name));
        while let Some(mut request) = waiting.next_whole(&mut op.tx).await? {
            posting::touch(op, team, &mut request).await?;
        }
    }
    Ok(())
}

/// Where a chat that may have moved is now.
pub async fn current_room(engine: &Engine, room: RoomId) -> Result<RoomId> {
    Ok(facts::moved_to(room).get(&mut *engine.store.read().await?).await?.unwrap_or(room))
}

pub async fn thread(engine: &Engine, item: &OutboxItem) -> Result<Option<Thread>> {
    let Some(key) = item.thread() else { return Ok(None) };
    Ok(store::threads::get(&mut *engine.store.read().await?, key, item.chat).await?)
}

pub async fn put_thread(op: &mut Op, item: &OutboxItem, place: Place, form: ThreadForm) -> Result<()> {
    let Some(key) = item.thread().cloned() else { return Ok(()) };
    Ok(store::threads::put(&mut op.tx, &Thread { key, chat: item.chat, place, form }).await?)
}

/// The next item opens a new one.
pub async fn forget_thread(op: &mut Op, thread: &Thread) -> Result<()> {
    Ok(store::threads::remove(&mut op.tx, &thread.key, thread.chat).await?)
}

/// Whether anything in the request's thread still waits.
pub async fn has_waiting(engine: &Engine, root: &RequestId) -> Result<bool> {
    Ok(store::requests::thread_has_waiting(&mut *engine.store.read().await?, root).await?)
}
