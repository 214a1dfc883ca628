//! Keeps track of the messages that show a card or a board, and posts one again when it is lost.

use super::failures;
use super::posting::{self, Draft};
use crate::config::Team;
use crate::domain::{
    BoardMessage, Chat, Destination, FileId, OutboxItem, Queued, Request, RequestId, Role, TeamName, TrackedMessage,
};
use crate::engine::{Db, Engine, Op, Result};
pub use crate::store::messages::of;
use crate::store::{self, facts};

const BRIEF_BYTES: usize = 2000;
/// Of a card or a board, in one chat.
pub const MOST_REPOSTS: u32 = 3;
pub const KEEPS_VANISHING: &str =
    "it was deleted each time that it was posted. If a moderation bot does that, exempt this bot from it";

/// The item's request, and its messages in the item's chat.
pub async fn behind(engine: &Engine, item: &OutboxItem) -> Result<Option<(Request, Vec<TrackedMessage>)>> {
    let Some(id) = item.post.request() else { return Ok(None) };
    let mut db = engine.store.read().await?;
    let mut copies = of(&mut db, id).await?;
    copies.retain(|tracked| tracked.chat == item.chat);
    Ok(store::requests::get(&mut db, id).await?.map(|request| (request, copies)))
}

/// The files of the request that the copy's chat is taken not to have.
pub fn lacking(copy: &TrackedMessage, request: &Request) -> Vec<FileId> {
    let files = copy.role.revision().filter(|_| copy.lacks_files).map(|revision| request.files_of(revision));
    files.into_iter().flatten().map(|file| file.id.clone()).collect()
}

/// Tells that without reading its text.
pub async fn is_brief_permission(db: &mut Db, id: &RequestId) -> Result<bool> {
    Ok(store::requests::summary(db, id)
        .await?
        .is_some_and(|it| it.kind.is_permission() && it.body.bytes <= BRIEF_BYTES))
}

/// Notes what the message now shows, for each of the `requests` whose cards it holds.
pub async fn record_edit(op: &mut Op, edited: &TrackedMessage, requests: &[RequestId]) -> Result<()> {
    // Someone may have unfolded it meanwhile.
    let stored = store::messages::find(&mut op.tx, edited.chat.platform, edited.posted).await?;
    let is_unfolded = stored.is_some_and(|stored| stored.is_unfolded);
    for request in requests {
        record(op, &TrackedMessage { request: request.clone(), is_unfolded, ..edited.clone() }).await?;
    }
    Ok(())
}

pub async fn record(op: &mut Op, tracked: &TrackedMessage) -> Result<()> {
    Ok(store::messages::put(&mut op.tx, tracked).await?)
}

/// Records a new copy of `rendered`, and has it edited if it may not show the request as it is now.
pub async fn record_new(op: &mut Op, tracked: &TrackedMessage, rendered: &Request) -> Result<()> {
    record(op, tracked).await?;
    // A page may be waiting for a link to it.
    if rendered.priority == crate::domain::Priority::Urgent {
        op.tx.wake(store::Topic::Request(rendered.id.clone()));
    }
    let Some(current) = store::requests::get(&mut op.tx, &tracked.request).await? else { return Ok(()) };
    match op.config.team(&current.team) {
        Ok(team) if current.version != rendered.version || tracked.shown.is_none() => {
            posting::refresh(op, &team, &current).await
        }
        _ => Ok(()),
    }
}

/// Forgets a copy that can't be edited any more, and posts the card again if the chat is left without one.
pub async fn replace(
    op: &mut Op,
    team: &Team,
    request: &Request,
    item: &OutboxItem,
    lost: &TrackedMessage,
) -> Result<()> {
    store::messages::remove(&mut op.tx, lost).await?;
    let current = Role::Card { revision: request.revision };
    let others = store::messages::of(&mut op.tx, &request.id).await?;
    if lost.role != current
        || lost.direct
        || others.iter().any(|other| other.chat == lost.chat && other.role == current)
    {
        return Ok(());
    }
    let draft = Draft::card(request).silent();
    for target in posting::threads_of(op, team, request).await?.into_iter().filter(|target| target.chat == lost.chat) {
        let card = OutboxItem { reposts: lost.reposts + 1, ..target.item(op, team, &draft) };
        if lost.reposts < MOST_REPOSTS {
            store::outbox::push(&mut op.tx, &card).await?;
            failures::repaired(op, item, "posted a card again, since the first can't be edited any more").await?;
            continue;
        }
        failures::set_aside(op, card, KEEPS_VANISHING).await?;
        // The people whom it waits for need its buttons somewhere.
        let awaited = if request.waits_for_people() { team.awaited_people(request) } else { Vec::new() };
        for chat in posting::direct_chats(&op.config, &awaited) {
            if chat.platform == lost.chat.platform && chat != lost.chat && others.iter().all(|other| other.chat != chat)
            {
                draft.queue(op, Some(team), chat, Destination::Direct).await?;
            }
        }
    }
    posting::close_thread(op, team, request).await
}

pub async fn board(db: &mut Db, team: &TeamName, chat: Chat) -> Result<Option<BoardMessage>> {
    Ok(facts::board(team, chat).get(db).await?.flatten())
}

/// The item is done once the board is known to show the tasks. Without a message, it posts a new one.
pub async fn record_board(op: &mut Op, team: &TeamName, queued: &Queued, tracked: &Option<BoardMessage>) -> Result<()> {
    facts::board(team, queued.item.chat).set(&mut op.tx, tracked).await?;
    match tracked {
        Some(BoardMessage { shown: Some(_), .. }) => Ok(store::outbox::remove(&mut op.tx, queued).await?),
        Some(_) => Ok(()),
        None => {
            let mut again = queued.clone();
            again.item.progress.generation += 1;
            Ok(store::outbox::update(&mut op.tx, &again).await?)
        }
    }
}
