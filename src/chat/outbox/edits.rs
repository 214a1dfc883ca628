//! Brings a chat's copies of a card up to date.

use super::StepResult;
use super::lane::Lane;
use crate::chat::cards::{self, Readers, prompts};
use crate::domain::{Place, Queued, Request, Role, TrackedMessage, Wanted, sha256};
use crate::engine::Engine;
use crate::engine::delivery::{copies, queue};
use crate::engine::requests::views;
use crate::platforms::{Fault, Message};

/// An emergency that goes on leaves a card in a direct chat each time. Older ones than these are edited when it is settled.
const REPEATS_KEPT_CURRENT: usize = 3;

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
) -> StepResult<Option<Message>> {
    Ok(match &tracked.role {
        Role::Card { revision } => {
            let texts = views::leading_to(&mut *engine.read().await?, request, *revision).await?;
            let lacking = texts.to.files.iter().filter(|_| tracked.lacks_files).map(|file| file.id.clone());
            let layout = cards::of_request(readers, request, &texts, &Vec::from_iter(lacking));
            layout
                .messages
                .into_iter()
                .nth(layout.main)
                .map(|card| Message { text: card.text.without_mentions(), ..card })
        }
        Role::Prompt { revision, wanted: Wanted::Reason | Wanted::Person }
            if !request.state.is_waiting() || *revision != request.revision =>
        {
            Some(prompts::spent(request))
        }
        Role::Prompt { .. } | Role::Talk => None,
    })
}

impl Lane {
    /// Edits one stale copy. The item is done when none is left.
    pub(super) async fn refresh(&mut self, queued: &Queued) -> StepResult {
        let (item, config) = (&queued.item, self.engine().config());
        let Some((request, tracked_messages)) = copies::behind(self.engine(), item).await? else {
            return self.finish(queued).await;
        };
        let Ok(team) = config.team(&request.team) else { return self.finish(queued).await };
        let readers = Readers::new(&config, &team, self.outbox.adapter).of(item);
        // The newest first, since that is the one that people are looking at.
        let (mut stale, mut repeats) = (Vec::new(), 0);
        for tracked in tracked_messages.into_iter().rev() {
            repeats += usize::from(tracked.direct && tracked.role == Role::Card { revision: request.revision });
            if repeats > REPEATS_KEPT_CURRENT && request.state.is_waiting() {
                break;
            }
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
                    true => copies::replace(op, &team, &request, item, &tracked).await?,
                    false => copies::record(op, &tracked).await?,
                }
                if !more {
                    queue::remove(&mut op.tx, queued).await?;
                }
                Ok(())
            })
        })
        .await
    }
}
