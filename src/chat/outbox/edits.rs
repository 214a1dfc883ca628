//! Brings a chat's copies of a card up to date.

use super::Step;
use super::lane::Lane;
use crate::chat::cards::{self, Readers, prompts};
use crate::config::Team;
use crate::domain::{Destination, OutboxItem, Place, Request, Role, TrackedMessage, Wanted, sha256};
use crate::engine::delivery::failures;
use crate::engine::delivery::posting::{self, Draft};
use crate::engine::requests::views;
use crate::engine::{Engine, Op, Result};
use crate::platforms::{Fault, Message};
use crate::store;
use crate::store::outbox::Queued;

/// Of a card or a board, in one chat.
pub(super) const MOST_REPOSTS: u32 = 3;
pub(super) const KEEPS_VANISHING: &str =
    "it was deleted each time that it was posted. If a moderation bot does that, exempt this bot from it";

/// Stands for what a message shows. The current card's also changes with the request's version, so that saving a
/// request is enough to learn whether its card still exists.
pub(super) fn fingerprint(message: &Message, request: &Request, role: &Role) -> String {
    let version = (*role == Role::Card { revision: request.revision }).then_some(request.version);
    sha256(format!("{version:?}{}{:?}", message.text.to_plain(), message.buttons))
}

/// What the copy should show now. `None` for a message that is never edited.
async fn wanted(
    engine: &Engine,
    readers: Readers<'_>,
    request: &Request,
    tracked: &TrackedMessage,
) -> Step<Option<Message>> {
    Ok(match &tracked.role {
        Role::Card { revision } => {
            let texts = views::leading_to(engine, request, *revision).await?;
            let lacking = texts.to.files.iter().filter(|_| tracked.lacks_files).map(|file| file.id.clone());
            let layout = cards::of_request(readers, request, &texts, &Vec::from_iter(lacking));
            layout
                .messages
                .into_iter()
                .nth(layout.main)
                .map(|card| Message { text: card.text.without_mentions(), ..card })
        }
        Role::Prompt { revision, wanted: Wanted::Reason }
            if !request.state.is_waiting() || *revision != request.revision =>
        {
            Some(prompts::spent(request))
        }
        Role::Prompt { .. } | Role::Talk => None,
    })
}

impl Lane {
    /// Edits one stale copy. The item is done when none is left.
    pub(super) async fn refresh(&mut self, queued: &Queued) -> Step {
        let (item, config) = (&queued.item, self.engine().config());
        let Some((request, tracked_messages)) = self.tracked_messages(item).await? else {
            return self.finish(queued).await;
        };
        let Ok(team) = config.team(&request.team) else { return self.finish(queued).await };
        let readers = Readers::new(&config, &team, self.outbox.adapter).of(item);
        // The newest first, since that is the one that people are looking at.
        let mut stale = Vec::new();
        for tracked in tracked_messages.into_iter().rev() {
            let Some(message) = wanted(self.engine(), readers, &request, &tracked).await? else { continue };
            let shown = Some(fingerprint(&message, &request, &tracked.role));
            stale.extend((tracked.shown != shown).then_some((TrackedMessage { shown, ..tracked }, message)));
            if stale.len() > 1 {
                break;
            }
        }
        let mut stale = stale.into_iter();
        let Some((tracked, message)) = stale.next() else { return self.finish(queued).await };
        let more = stale.next().is_some();

        let messenger = self.outbox.messenger.clone();
        let edited =
            self.call(messenger.edit(tracked.posted, &Message { plain: item.progress.plain, ..message })).await;
        let edited = match edited {
            Err(Fault::ThreadClosed) if item.progress.generation == 0 => {
                let place = Place {
                    room: tracked.posted.room,
                    ..self.thread(item).await?.map_or(Place::room(self.room), |thread| thread.place)
                };
                match self.call(messenger.reopen_thread(place)).await {
                    Ok(()) => return self.reopened(queued.clone()).await,
                    Err(fault) if fault.is_transient() => Err(fault),
                    Err(_) => Err(Fault::ThreadClosed),
                }
            }
            other => other,
        };
        let is_lost = match edited {
            Ok(()) => false,
            Err(fault) if fault.bars_editing() => true,
            Err(fault) => return Err(fault.into()),
        };
        self.keep(|| {
            self.operate(async |op| {
                match is_lost {
                    true => replace(op, &team, &request, item, &tracked).await?,
                    false => store::messages::put(&mut op.tx, &tracked).await?,
                }
                if !more {
                    store::outbox::remove(&mut op.tx, queued).await?;
                }
                Ok(())
            })
        })
        .await
    }

    async fn tracked_messages(&self, item: &OutboxItem) -> Step<Option<(Request, Vec<TrackedMessage>)>> {
        let Some(id) = item.post.request() else { return Ok(None) };
        let mut db = self.engine().store.read().await?;
        let mut tracked_messages = store::messages::of(&mut db, id).await?;
        tracked_messages.retain(|tracked| tracked.chat == item.chat);
        Ok(store::requests::get(&mut db, id).await?.map(|request| (request, tracked_messages)))
    }
}

/// Forgets a copy that can't be edited any more, and posts the card again if the chat is left without one.
async fn replace(op: &mut Op, team: &Team, request: &Request, item: &OutboxItem, lost: &TrackedMessage) -> Result<()> {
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
