//! Brings a chat's copies of a card up to date.

use super::Step;
use super::lane::Lane;
use crate::chat::cards::{self, Readers, prompts};
use crate::chat::messenger::{Fault, Message};
use crate::config::Team;
use crate::domain::ids::sha256;
use crate::domain::place::Place;
use crate::domain::post::{Copy, Parcel, Role, Wanted};
use crate::domain::request::Request;
use crate::engine::posting::{self, Draft};
use crate::engine::{self, deliveries};
use crate::store;
use crate::store::outbox::Queued;

/// Stands for what a message shows. The current card's also changes with the request's version, so that saving a
/// request is enough to learn whether its card still exists.
pub(super) fn fingerprint(message: &Message, request: &Request, role: &Role) -> String {
    let version = (*role == Role::Card { revision: request.revision }).then_some(request.version);
    sha256(format!("{version:?}{}{:?}", message.text.to_plain(), message.buttons))
}

/// What the copy should show now. `None` for a message that is never edited.
fn wanted(readers: Readers, request: &Request, role: &Role) -> Option<Message> {
    match role {
        Role::Card { revision } => {
            let layout = cards::of_request(readers, request, *revision);
            let card = layout.messages.into_iter().nth(layout.main)?;
            Some(Message { text: card.text.without_mentions(), ..card })
        }
        Role::Prompt { revision, wanted: Wanted::Reason }
            if !request.state.is_waiting() || *revision != request.revision =>
        {
            Some(prompts::spent(request))
        }
        Role::Prompt { .. } | Role::Talk => None,
    }
}

impl Lane {
    /// Edits one stale copy. The parcel is done when none is left.
    pub(super) async fn refresh(&mut self, queued: &Queued) -> Step {
        let (parcel, config) = (&queued.parcel, self.engine().config());
        let Some((request, copies)) = self.copies(parcel).await? else { return self.finish(queued).await };
        let Ok(team) = config.team(&request.team) else { return self.finish(queued).await };
        let readers = Readers { config: &config, team: &team, platform: parcel.chat.platform };
        // The newest first, since that is the one that people are looking at.
        let mut stale = copies.into_iter().rev().filter_map(|copy| {
            let message = wanted(readers, &request, &copy.role)?;
            let shown = Some(fingerprint(&message, &request, &copy.role));
            (copy.shown != shown).then_some((Copy { shown, ..copy }, message))
        });
        let Some((copy, message)) = stale.next() else { return self.finish(queued).await };
        let more = stale.next().is_some();

        let messenger = self.outbox.messenger.clone();
        let edited = self.call(messenger.edit(copy.posted, &Message { plain: parcel.progress.plain, ..message })).await;
        let edited = match edited {
            Err(Fault::ThreadClosed) if parcel.progress.generation == 0 => {
                let place = Place {
                    room: copy.posted.room,
                    ..self.thread(parcel).await?.map_or(Place::room(self.room), |thread| thread.place)
                };
                match self.call(messenger.reopen_thread(place)).await {
                    Ok(()) => return self.reopened(queued.clone()).await,
                    Err(fault) if fault.passes() => Err(fault),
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
        self.keep(|| async {
            let mut op = self.engine().begin().await?;
            match is_lost {
                true => replace(&mut op, &team, &request, parcel, &copy).await?,
                false => store::copies::put(&mut op.tx, &copy).await?,
            }
            if !more {
                store::outbox::remove(&mut op.tx, queued).await?;
            }
            Ok(op.commit().await?)
        })
        .await
    }

    async fn copies(&self, parcel: &Parcel) -> Step<Option<(Request, Vec<Copy>)>> {
        let Some(id) = parcel.post.request() else { return Ok(None) };
        let mut db = self.engine().store.read().await?;
        let mut copies = store::copies::of(&mut db, id).await?;
        copies.retain(|copy| copy.chat == parcel.chat);
        Ok(store::requests::get(&mut db, id).await?.map(|request| (request, copies)))
    }
}

/// Forgets a copy that can't be edited any more, and posts the card again if the chat is left without one.
async fn replace(op: &mut engine::Op, team: &Team, request: &Request, parcel: &Parcel, lost: &Copy) -> Step {
    store::copies::remove(&mut op.tx, lost).await?;
    let current = Role::Card { revision: request.revision };
    let others = store::copies::of(&mut op.tx, &request.id).await?;
    if lost.role != current
        || lost.direct
        || others.iter().any(|other| other.chat == lost.chat && other.role == current)
    {
        return Ok(());
    }
    for (chat, spot) in posting::threads_of(op, team, request).await?.into_iter().filter(|(chat, _)| *chat == lost.chat)
    {
        let again = Draft::card(request).silent().parcel(op, Some(team), chat, spot);
        store::outbox::push(&mut op.tx, &again).await?;
        deliveries::repaired(op, parcel, "posted a card again, since the first can't be edited any more").await?;
    }
    Ok(posting::close_thread(op, team, request).await?)
}
