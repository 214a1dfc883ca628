//! Sends a parcel's next message, and records where it landed.

use super::Step;
use super::compose::Composed;
use super::edits::fingerprint;
use super::lane::Lane;
use super::threads::Route;
use crate::chat::cards::notes;
use crate::chat::messenger::{Message, ThreadStart};
use crate::domain::ids::sha256;
use crate::domain::place::{Place, Platform, Posted};
use crate::domain::post::{Copy, Parcel, Progress, Role, Spot};
use crate::domain::time::Time;
use crate::engine::{Op, posting, quiet};
use crate::store;
use crate::store::outbox::Queued;

/// Discord's limit for a nonce.
const NONCE_CHARS: usize = 25;

/// The same on every try of one send, and different for any other content.
pub(super) fn nonce(parcel: &Parcel, merged: &[Queued]) -> String {
    let ids: Vec<_> = std::iter::once(&parcel.id).chain(merged.iter().map(|other| &other.parcel.id)).collect();
    sha256(format!("{ids:?}/{}/{}", parcel.progress.sent, parcel.progress.generation))
        .chars()
        .take(NONCE_CHARS)
        .collect()
}

impl Lane {
    pub(super) async fn send(&mut self, queued: &mut Queued) -> Step {
        if let (Some(stem), Some(_)) = (queued.parcel.progress.stem, queued.parcel.thread()) {
            return self.grow_thread(queued, stem).await;
        }
        let composed = self.compose(queued).await?;
        let progress = &mut queued.parcel.progress;
        let Some((message, composed)) =
            composed.and_then(|all| Some((all.layout.messages.get(progress.sent)?.clone(), all)))
        else {
            return self.finish(queued).await;
        };
        progress.merged = Some(1 + composed.merged.len());
        let message = Message { plain: progress.plain, nonce: nonce(&queued.parcel, &composed.merged), ..message };

        let (route, label) = self.route(&queued.parcel, &message).await?;
        let message = label.iter().fold(message, |message, name| notes::labelled(self.outbox.platform, message, name));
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
            Route::To(place) | Route::StartChain(place) | Route::Stem(place) => *place,
        };
        Ok(self.call(messenger.send(place, message)).await?)
    }

    async fn record(&self, mut queued: Queued, composed: &Composed, route: &Route, posted: Posted) -> Step {
        let mut op = self.engine().begin().await?;
        record_copy(&mut op, &queued.parcel, composed, posted, self.outbox.held_since).await?;
        let stem = route.record(&mut op, &queued.parcel, posted).await?;
        for other in &composed.merged {
            store::outbox::remove(&mut op.tx, other).await?;
        }
        let Progress { sent, generation, stem: earlier_stem, .. } = queued.parcel.progress;
        queued.parcel.progress =
            Progress { sent: sent + 1, generation, stem: stem.or(earlier_stem), ..Progress::default() };
        if sent + 1 < composed.layout.messages.len() || matches!(route, Route::Stem(_)) {
            store::outbox::update(&mut op.tx, &queued).await?;
        } else {
            store::outbox::remove(&mut op.tx, &queued).await?;
        }
        Ok(op.commit().await?)
    }
}

async fn record_copy(op: &mut Op, parcel: &Parcel, composed: &Composed, posted: Posted, held_since: Time) -> Step {
    let Some((request, role)) = composed.owner(parcel) else { return Ok(()) };
    let wording = parcel.may_have_strayed(held_since).then(|| composed.wording(parcel)).flatten();
    let mut copy = Copy {
        role,
        direct: parcel.spot == Spot::Direct,
        uncertain: parcel.progress.uncertain,
        wording: wording.map(|wording| wording.as_str().into()),
        ..Copy::talk(request, parcel.chat, posted)
    };
    let main = composed.layout.messages.get(parcel.progress.sent).filter(|_| copy.role != Role::Talk);
    let (Some((rendered, role)), Some(main)) = (&composed.belongs, main) else {
        return Ok(store::copies::put(&mut op.tx, &copy).await?);
    };

    // Discord answers a repeated nonce with the earlier message, which may show an earlier state.
    let as_rendered = parcel.chat.platform != Platform::Discord || rendered.version == 1;
    copy.shown = as_rendered.then(|| fingerprint(main, rendered, role));
    store::copies::put(&mut op.tx, &copy).await?;

    let Some(current) = store::requests::get(&mut op.tx, &copy.request).await? else { return Ok(()) };
    let Ok(team) = op.config.team(&current.team) else { return Ok(()) };
    if current.version != rendered.version || !as_rendered {
        posting::refresh(op, &team, &current).await?;
    }
    if composed.hushed {
        quiet::hold(op, &team).await?;
    }
    Ok(())
}
