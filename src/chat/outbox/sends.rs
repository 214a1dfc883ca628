//! Sends an item's next message, and records where it landed.

use super::compose::Composed;
use super::edits::fingerprint;
use super::lane::Lane;
use super::threads::Route;
use super::{Outbox, Step};
use crate::chat::cards::notes;
use crate::domain::{Destination, OutboxItem, Place, Posted, Progress, Role, TrackedMessage, sha256};
use crate::engine::Op;
use crate::engine::attention::quiet;
use crate::engine::delivery::posting;
use crate::platforms::{Message, ThreadStart};
use crate::store;
use crate::store::outbox::Queued;

/// The most that a [`Message`] allows.
const NONCE_CHARS: usize = 25;

/// The same on every try of one send, and different for any other content.
pub(super) fn nonce(item: &OutboxItem, merged: &[Queued]) -> String {
    let ids: Vec<_> = std::iter::once(&item.id).chain(merged.iter().map(|other| &other.item.id)).collect();
    sha256(format!("{ids:?}/{}/{}", item.progress.sent, item.progress.generation)).chars().take(NONCE_CHARS).collect()
}

impl Lane {
    pub(super) async fn send(&mut self, queued: &mut Queued) -> Step {
        if let (Some(thread_start), Some(_)) = (queued.item.progress.thread_start, queued.item.thread()) {
            return self.grow_thread(queued, thread_start).await;
        }
        let composed = self.compose(queued).await?;
        let progress = &mut queued.item.progress;
        let Some((message, composed)) =
            composed.and_then(|all| Some((all.layout.messages.get(progress.sent)?.clone(), all)))
        else {
            return self.finish(queued).await;
        };
        progress.merged = Some(1 + composed.merged.len());
        let message = Message { plain: progress.plain, nonce: nonce(&queued.item, &composed.merged), ..message };

        let (route, label) = self.route(&queued.item, &message).await?;
        let message =
            label.iter().fold(message, |message, name| notes::labelled(self.outbox.adapter.markup(), message, name));
        if let Route::OpenTopic(room, name) = &route {
            return self.open_topic(queued, *room, name).await;
        }
        let posted = self.post(&route, &message).await?;
        self.keep(|| self.record(queued.clone(), &composed, &route, posted)).await
    }

    pub(super) async fn post(&mut self, route: &Route, message: &Message) -> Step<Posted> {
        let messenger = self.outbox.messenger.clone();
        let place = match route {
            Route::OpenPost(room, name) => {
                let post = self.call(messenger.open_thread(*room, name, ThreadStart::Post(message))).await?;
                return Ok(Posted::first_in_post(post.room));
            }
            Route::OpenTopic(room, _) => Place::room(*room),
            Route::To(place) | Route::StartChain(place) | Route::ThreadStart(place) => *place,
        };
        Ok(self.call(messenger.send(place, message)).await?)
    }

    async fn record(&self, mut queued: Queued, composed: &Composed, route: &Route, posted: Posted) -> Step {
        let mut op = self.engine().begin().await?;
        record_message(&mut op, &queued.item, composed, posted, &self.outbox).await?;
        let thread_start = route.record(&mut op, &queued.item, posted).await?;
        for other in &composed.merged {
            store::outbox::remove(&mut op.tx, other).await?;
        }
        let Progress { sent, generation, thread_start: earlier_start, .. } = queued.item.progress;
        let thread_start = thread_start.or(earlier_start);
        queued.item.progress = Progress { sent: sent + 1, generation, thread_start, ..Progress::default() };
        if sent + 1 < composed.layout.messages.len() || matches!(route, Route::ThreadStart(_)) {
            store::outbox::update(&mut op.tx, &queued).await?;
        } else {
            store::outbox::remove(&mut op.tx, &queued).await?;
        }
        Ok(op.commit().await?)
    }
}

async fn record_message(op: &mut Op, item: &OutboxItem, composed: &Composed, posted: Posted, outbox: &Outbox) -> Step {
    let Some((request, role)) = composed.owner(item) else { return Ok(()) };
    let wording = item.may_be_posted(outbox.held_since).then(|| composed.wording(item, outbox.adapter.markup()));
    let mut tracked = TrackedMessage {
        role,
        direct: item.destination == Destination::Direct,
        uncertain: item.progress.uncertain,
        wording: wording.flatten().map(|wording| wording.as_str().into()),
        ..TrackedMessage::talk(request, item.chat, posted)
    };
    let main = composed.layout.messages.get(item.progress.sent).filter(|_| tracked.role != Role::Talk);
    let (Some((rendered, role)), Some(main)) = (&composed.belongs, main) else {
        return Ok(store::messages::put(&mut op.tx, &tracked).await?);
    };

    let as_rendered = !outbox.adapter.capabilities().merges_repeats || rendered.version == 1;
    tracked.shown = as_rendered.then(|| fingerprint(main, rendered, role));
    store::messages::put(&mut op.tx, &tracked).await?;

    let Some(current) = store::requests::get(&mut op.tx, &tracked.request).await? else { return Ok(()) };
    let Ok(team) = op.config.team(&current.team) else { return Ok(()) };
    if current.version != rendered.version || !as_rendered {
        posting::refresh(op, &team, &current).await?;
    }
    if composed.silenced {
        quiet::hold(op, &team).await?;
    }
    Ok(())
}
