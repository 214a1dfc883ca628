//! Sends an item's next message, and records where it landed.

use super::compose::Composed;
use super::edits::fingerprint;
use super::lane::Lane;
use super::threads::SendTarget;
use super::{Outbox, StepError, StepResult};
use crate::domain::{
    Class, Destination, FileId, Note, OutboxItem, Place, Post, Posted, Priority, Progress, Queued, Request, Ring, Role,
    Time, TrackedMessage, sha256,
};
use crate::engine::delivery::posting::Draft;
use crate::engine::delivery::{copies, failures, fallbacks, queue};
use crate::engine::{Op, Result, files};
use crate::platforms::{Attachment, Content, Fault, Message, ThreadStart, Threading};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use crate::engine::replies::origins;

/// The most that a [`Message`] allows.
const NONCE_CHARS: usize = 25;

/// The same on every try of one send, and different for any other content.
pub(super) fn nonce(item: &OutboxItem, merged: &[Queued]) -> String {
    let ids: Vec<_> = std::iter::once(&item.id).chain(merged.iter().map(|other| &other.item.id)).collect();
    // Repeats of an urgent call have one id, so that each replaces the last.
    let call = if let (Ring::For { call, .. }, Class::Urgent) = (&item.ring, item.class) { call.as_str() } else { "" };
    let Progress { sent, generation, .. } = item.progress;
    sha256(format!("{ids:?}/{sent}/{generation}{call}")).chars().take(NONCE_CHARS).collect()
}

impl Lane {
    pub(super) async fn send(&mut self, queued: &mut Queued) -> StepResult {
        if let (Some(start), Some(key)) = (queued.item.progress.thread_start, queued.item.thread()) {
            let chain = Place { reply_to: Some(start.message), ..Place::room(start.room) };
            let name = self.subject(key).await?.name;
            return self.open_thread(queued, &name, chain).await;
        }
        let mut composed = self.compose(queued).await?;
        // The topic's name says all that its opening would.
        if composed.iter().flat_map(|it| &it.requests).any(Request::opens_session)
            && matches!(self.threading(&queued.item).await?, Threading::Topics | Threading::LastingTopics)
        {
            composed = None;
        }
        let progress = &mut queued.item.progress;
        let Some((message, composed)) =
            composed.and_then(|all| Some((all.layout.messages.get(progress.sent)?.clone(), all)))
        else {
            let nothing_left = async |op: &mut Op| {
                fallbacks::arrived(op, &queued.item, false).await?;
                Ok(queue::remove(&mut op.tx, queued).await?)
            };
            return self.operate(nothing_left).await;
        };
        progress.merged = Some(1 + composed.merged.len());
        let mut message = Message { plain: progress.plain, nonce: nonce(&queued.item, &composed.merged), ..message };
        if let Some(wanted) = &message.file {
            let Some(attachment) = self.stored_file(&wanted.id).await? else {
                return self.without_file(queued, &message, "it is no longer stored").await;
            };
            message.attachment = Some(attachment);
        }
        // Cards of several threads belong in none of them.
        if composed.merged.iter().any(|other| other.item.thread() != queued.item.thread()) {
            queued.item.destination = Destination::Top;
        }
        let route = match self.route_in_sight(&queued.item, &composed.layout).await? {
            Some(route) => route,
            None => self.route(&queued.item, &mut message).await?,
        };
        if let SendTarget::OpenTopic(room, name) = &route {
            return self.open_thread(queued, name, Place::room(*room)).await;
        }
        message.tried_since = self.tried_since(&queued.item);
        // Where a file can have no caption, it goes ahead of its message.
        let goes_ahead =
            !self.outbox.adapter.capabilities.captions && queued.item.progress.shared.as_ref() != Some(&message.nonce);
        let sent = match (&route, message.attachment.as_ref().filter(|_| goes_ahead)) {
            (SendTarget::To(place) | SendTarget::StartChain(place) | SendTarget::ThreadStart(place), Some(file)) => {
                self.share(queued, *place, file, &message.nonce).await
            }
            _ => self.post_on_record(queued, &composed, &route, &message).await,
        };
        match sent {
            Err(StepError::Platform(Fault::Refused(cause))) if message.file.is_some() => {
                self.without_file(queued, &message, &cause).await
            }
            sent => sent,
        }
    }

    async fn post_on_record(
        &mut self,
        queued: &Queued,
        composed: &Composed,
        route: &SendTarget,
        message: &Message,
    ) -> StepResult {
        let posted = self.post(&queued.item, route, message).await?;
        tracing::debug!(posted = %posted.message, sound = message.sound, "sent");
        let messages = &composed.layout.messages;
        let Progress { sent, generation, thread_start: earlier_start, has_list, .. } = queued.item.progress;
        let has_rung = messages.get(sent).is_some_and(|message| message.sound);
        self.keep(async |op| {
            self.record_message(op, &queued.item, composed, posted).await?;
            let thread_start = route.record(op, &queued.item, posted).await?.or(earlier_start);
            if has_rung || sent == composed.layout.main && messages.iter().all(|message| !message.sound) {
                fallbacks::arrived(op, &queued.item, has_rung).await?;
            }
            for other in &composed.merged {
                fallbacks::arrived(op, &other.item, has_rung).await?;
                queue::remove(&mut op.tx, other).await?;
            }
            let mut rest = queued.clone();
            let refused_files = rest.item.progress.refused_files;
            rest.item.progress =
                Progress { sent: sent + 1, generation, thread_start, refused_files, has_list, ..Progress::default() };
            if sent + 1 < messages.len() || matches!(route, SendTarget::ThreadStart(_)) {
                Ok(queue::update(&mut op.tx, &rest).await?)
            } else {
                Ok(queue::remove(&mut op.tx, &rest).await?)
            }
        })
        .await
    }

    /// A step of its own, so that the file isn't sent again however long its caption is held up.
    async fn share(&mut self, queued: &mut Queued, place: Place, file: &Attachment, nonce: &str) -> StepResult {
        self.call(self.messenger().share(place, file)).await?;
        queued.item.progress.shared = Some(nonce.into());
        self.keep(async |op| Ok(queue::update(&mut op.tx, queued).await?)).await
    }

    /// `None` if retention has taken its file meanwhile.
    async fn stored_file(&self, id: &FileId) -> StepResult<Option<Attachment>> {
        let Some((_, file)) = files::find(self.engine(), id).await? else { return Ok(None) };
        let (engine, stored) = (self.engine().clone(), file.clone());
        Ok(Some(Attachment::Stored(file, Content(Arc::new(move || files::content(&engine, &stored))))))
    }

    /// Has the message sent again, as words about its file. The rest of the item still goes out.
    async fn without_file(&self, queued: &mut Queued, message: &Message, cause: &str) -> StepResult {
        let Some(file) = &message.file else { return Ok(()) };
        queued.item.progress.refused_files.push(file.id.clone());
        self.operate(async |op| {
            queue::update(&mut op.tx, queued).await?;
            failures::repaired(op, &queued.item, &format!("left out the file {}, since {cause}", file.name)).await
        })
        .await
    }

    /// Where reactions are turned off, a few words are the sign instead.
    pub(super) async fn react(&mut self, queued: &mut Queued) -> StepResult {
        let Destination::At(Place { room, reply_to: Some(message), .. }) = queued.item.destination else {
            return self.finish(queued).await;
        };
        match self.call(self.messenger().react(Posted { room, message })).await {
            Err(fault) if fault.is_transient() => Err(fault.into()),
            Err(Fault::Refused(_)) => {
                queued.item.post = Post::Note(Note::new("👌", "Passed on.", ""));
                self.save(queued).await
            }
            _ => self.keep(async |op| Ok(queue::remove(&mut op.tx, queued).await?)).await,
        }
    }

    /// Set if an earlier try may have left a copy.
    pub(super) fn tried_since(&self, item: &OutboxItem) -> Option<Time> {
        // Any number of more pressing items may have come while it was on its way.
        let ahead = self.posted.get(&item.class).copied().unwrap_or_default();
        let may_be_cut_off = ahead < super::unconfirmed::MOST_COMPARED || item.progress.has_overtaken;
        (item.progress.uncertain || item.may_be_posted(self.outbox.held_since) && may_be_cut_off)
            .then_some(item.queued_at)
    }

    pub(super) async fn post(
        &mut self,
        item: &OutboxItem,
        route: &SendTarget,
        message: &Message,
    ) -> StepResult<Posted> {
        let place = match route {
            SendTarget::OpenPost(room, name) => {
                let post = self.call(self.messenger().open_thread(*room, name, ThreadStart::Post(message))).await?;
                self.outbox.taken.fetch_add(1, Ordering::Relaxed);
                return Ok(Posted::first_in_post(post.room));
            }
            SendTarget::OpenTopic(room, _) => Place::room(*room),
            SendTarget::To(place) | SendTarget::StartChain(place) | SendTarget::ThreadStart(place) => *place,
        };
        let posted = self.call(self.messenger().send(place, message)).await?;
        self.outbox.taken.fetch_add(1, Ordering::Relaxed);
        self.turns.note_post();
        *self.posted.entry(item.class).or_default() += 1;
        Ok(posted)
    }

    async fn record_message(&self, op: &mut Op, item: &OutboxItem, composed: &Composed, posted: Posted) -> Result<()> {
        let Outbox { adapter, held_since, .. } = *self.outbox;
        let Some((request, role)) = composed.owner(item) else {
            return origins::record(op, item, &composed.merged, posted).await;
        };
        let wording = item.may_be_posted(held_since).then(|| composed.wording(item, adapter.markup()));
        let mut tracked = TrackedMessage {
            role,
            direct: item.destination == Destination::Direct,
            uncertain: item.progress.uncertain,
            reposts: item.reposts,
            wording: wording.flatten().map(|wording| wording.as_str().into()),
            ..TrackedMessage::talk(request, item.chat, posted)
        };
        let Some(main) = composed.layout.messages.get(item.progress.sent).filter(|_| tracked.role != Role::Talk) else {
            return copies::record(op, &tracked).await;
        };

        (tracked.lacks_files, tracked.heading) = (composed.lacks_files, composed.heading.clone());
        tracked.is_caption = main.attachment.is_some();
        if composed.requests.len() > 1 {
            tracked.shared_by = composed.requests.iter().map(|request| request.id.clone()).collect();
        }
        // An earlier try may have shown an earlier state, and be what the platform has given back.
        let is_first_ring = !matches!(item.post, Post::Card { .. }) && !item.may_be_posted(held_since);
        let is_sure = !adapter.capabilities.merges_repeats || is_first_ring;
        for rendered in &composed.requests {
            tracked.request = rendered.id.clone();
            tracked.shown = (is_sure || rendered.version == 1).then(|| fingerprint(main, rendered, &tracked));
            copies::record_new(op, &tracked, rendered).await?;
        }
        let Some(posted) = composed.supersedes else { return Ok(()) };
        let team = item.team.as_ref().and_then(|team| op.config.teams.get(team)).cloned();
        let deletion = Draft::new(Post::Delete { request: tracked.request, posted }, Priority::Low).awaited();
        deletion.queue(op, team.as_deref(), item.chat, item.destination.clone()).await
    }
}
