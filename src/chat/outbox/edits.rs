//! Brings a chat's copies of a card up to date.

use super::StepResult;
use super::copies::member;
use super::lane::Lane;
use crate::chat::cards::{self, Extent, Readers, View, prompts, shared};
use crate::domain::{Place, Posted, Queued, Request, RequestId, Role, TrackedMessage, Wanted, sha256};
use crate::engine::delivery::{copies, queue};
use crate::engine::requests::views;
use crate::engine::{self, Db};
use crate::platforms::{Fault, Message};

/// What goes on ringing leaves a card each time. Older ones than these are edited when it is settled.
const COPIES_KEPT_CURRENT: usize = 3;

/// Stands for what a message shows. The current card's also changes with the request's version, so that saving a
/// request is enough to learn whether its card still exists.
pub(super) fn fingerprint(message: &Message, request: &Request, tracked: &TrackedMessage) -> String {
    let is_own_card = tracked.role == Role::Card { revision: request.revision } && tracked.shared_by.is_empty();
    sha256(format!("{:?}{}{:?}", is_own_card.then_some(request.version), message.text.to_plain(), message.buttons))
}

/// What the copy should show now, and for which requests. `None` for a message that is never edited.
async fn wanted(
    db: &mut Db,
    readers: Readers<'_>,
    request: &Request,
    tracked: &TrackedMessage,
    is_last: bool,
) -> engine::Result<Option<(Message, Vec<RequestId>)>> {
    let mut shown = vec![request.id.clone()];
    let message = match &tracked.role {
        Role::Card { .. } if !tracked.shared_by.is_empty() => {
            let mut members = Vec::new();
            for id in &tracked.shared_by {
                members.push(member(db, id).await?);
            }
            shown = members.iter().flatten().map(|member| member.request.id.clone()).collect();
            shared::message(readers, &Vec::from_iter(members.iter().map(Option::as_ref)))
        }
        Role::Card { revision } => {
            let once_settled = match (tracked.is_unfolded, is_last) {
                (true, _) => Extent::Whole,
                (false, true) => Extent::Short,
                (false, false) => Extent::FirstLine,
            };
            let (texts, refused) =
                (views::leading_to(db, request, *revision).await?, copies::lacking(tracked, request));
            let view = View { refused: &refused, heading: tracked.heading.as_ref(), once_settled };
            let mut layout = cards::of_request(readers, request, &texts, view);
            let card = layout.messages.swap_remove(layout.main);
            Message { attachment: card.attachment.filter(|_| tracked.is_caption), ..card }
        }
        Role::Prompt { revision, wanted: Wanted::Reason | Wanted::Person }
            if !request.state.is_waiting() || *revision != request.revision =>
        {
            prompts::spent(request)
        }
        Role::Prompt { .. } | Role::Talk => return Ok(None),
    };
    Ok(Some((Message { text: message.text.without_mentions(), ..message }, shown)))
}

impl Lane {
    /// Edits one stale copy. The item is done when none is left.
    pub(super) async fn refresh(&mut self, queued: &Queued) -> StepResult {
        let (item, config) = (&queued.item, self.engine().config());
        let Some((request, tracked_messages)) = copies::behind(self.engine(), item).await? else {
            return self.finish(queued).await;
        };
        let Ok(team) = config.team(&request.team) else { return self.finish(queued).await };
        let readers = Readers::new(&config, &team, self.outbox.adapter, item.chat);
        // The newest first, since that is the one that people are looking at.
        let (mut stale, mut later_roles) = (Vec::new(), Vec::new());
        for tracked in tracked_messages.into_iter().rev().filter(|tracked| tracked.role != Role::Talk) {
            let later_copies = later_roles.iter().filter(|role| **role == tracked.role).count();
            if later_copies >= COPIES_KEPT_CURRENT
                && request.state.is_waiting()
                && tracked.is_card_in(item.chat, request.revision)
            {
                continue;
            }
            later_roles.push(tracked.role.clone());
            let db = &mut *self.engine().read().await?;
            let Some((message, requests)) = wanted(db, readers, &request, &tracked, later_copies == 0).await? else {
                continue;
            };
            let shown = Some(fingerprint(&message, &request, &tracked));
            stale.extend((tracked.shown != shown).then_some((TrackedMessage { shown, ..tracked }, message, requests)));
            if stale.len() > 1 {
                break;
            }
        }
        let more = stale.len() > 1;
        let Some((tracked, message, requests)) = stale.into_iter().next() else { return self.finish(queued).await };

        self.turns.note_edit(&tracked);
        let message = Message { plain: item.progress.plain, ..message };
        let edited = match self.call(self.messenger().edit(tracked.posted, &message)).await {
            Err(Fault::ThreadClosed) if item.progress.generation == 0 => {
                let thread = self.thread(item).await?.map_or(Place::room(self.room), |thread| thread.place);
                let place = Place { room: tracked.posted.room, ..thread };
                match self.call(self.messenger().reopen_thread(place)).await {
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
        self.keep(async |op| {
            match is_lost {
                true => copies::replace(op, &team, &request, item, &tracked).await?,
                false => copies::record_edit(op, &tracked, &requests).await?,
            }
            if !more {
                queue::remove(&mut op.tx, queued).await?;
            }
            Ok(())
        })
        .await
    }

    /// A copy that can't be deleted is kept true like any other.
    pub(super) async fn delete(&mut self, queued: &Queued, request: &RequestId, posted: Posted) -> StepResult {
        let is_gone = match self.call(self.messenger().delete(posted)).await {
            Err(fault) if fault.is_transient() => return Err(fault.into()),
            result => result.is_ok(),
        };
        self.keep(async |op| {
            if is_gone {
                copies::record(op, &TrackedMessage::talk(request.clone(), queued.item.chat, posted)).await?;
            }
            Ok(queue::remove(&mut op.tx, queued).await?)
        })
        .await
    }
}
