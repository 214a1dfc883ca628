//! Finds the place for a message, and opens and closes threads in whatever form a chat has them.

use super::StepResult;
use super::lane::Lane;
use crate::chat::cards::{self, Layout};
use crate::domain::{Destination, OutboxItem, Place, Post, Posted, Queued, RoomId, Thread, ThreadForm, ThreadKey};
use crate::engine::delivery::places::{self, put_thread};
use crate::engine::delivery::{failures, queue};
use crate::engine::requests::views;
use crate::engine::{Op, Result};
use crate::platforms::{Fault, Message, ThreadStart, Threading};
use crate::secrets;
use crate::text::reveal;

pub(super) enum SendTarget {
    To(Place),
    /// The rest of the thread replies to this message.
    StartChain(Place),
    /// The thread will be grown from this message.
    ThreadStart(Place),
    OpenTopic(RoomId, String),
    OpenPost(RoomId, String),
}

impl SendTarget {
    /// Stores the thread that the message began. Returns the message if the item's next step starts from it.
    pub async fn record(&self, op: &mut Op, item: &OutboxItem, posted: Posted) -> Result<Option<Posted>> {
        match (self, item.thread()) {
            (SendTarget::StartChain(place), Some(_)) => {
                put_thread(op, item, Place { reply_to: Some(posted.message), ..*place }, ThreadForm::Replies).await?;
            }
            (SendTarget::OpenPost(..), Some(_)) => {
                put_thread(op, item, Place::room(posted.room), ThreadForm::Own).await?
            }
            (SendTarget::ThreadStart(_) | SendTarget::OpenPost(..), _) => return Ok(Some(posted)),
            _ => {}
        }
        Ok(None)
    }
}

/// What a thread is about.
pub(super) struct ThreadSubject {
    pub name: String,
    /// It deserves a place of its own, where the chat can give it one.
    apart: bool,
    /// It never closes.
    lasts: bool,
}

impl Lane {
    pub(super) async fn thread(&self, item: &OutboxItem) -> StepResult<Option<Thread>> {
        Ok(places::thread(self.engine(), item).await?)
    }

    pub(super) async fn subject(&self, key: &ThreadKey) -> StepResult<ThreadSubject> {
        let (name, apart, lasts) = match key {
            ThreadKey::Named(_, name) => (name.clone(), true, true),
            ThreadKey::Request(id) => match views::get(self.engine(), id).await? {
                Some(request) => (cards::thread_name(&request), request.opens_thread(), request.kind.is_turn()),
                None => (id.to_string(), false, false),
            },
        };
        Ok(ThreadSubject { name: secrets::redact(&reveal(&name)).into(), apart, lasts })
    }

    pub(super) async fn threading(&mut self, item: &OutboxItem) -> StepResult<Threading> {
        let room = self.real_room(item).await?;
        let threading = match self.threading {
            _ if item.chat.topic.is_some() => return Ok(Threading::Replies),
            Some(known) => known,
            None => self.outbox.messenger.threading(room).await?,
        };
        Ok(*self.threading.insert(threading))
    }

    /// The chat itself, outside any thread.
    pub(super) async fn top(&mut self, item: &OutboxItem) -> StepResult<Place> {
        Ok(Place { topic: item.chat.topic, ..Place::room(self.real_room(item).await?) })
    }

    /// Where the message goes. It is labelled with the name of its thread if it must say that.
    pub(super) async fn route(&mut self, item: &OutboxItem, message: &mut Message) -> StepResult<SendTarget> {
        let key = match &item.destination {
            Destination::At(place) => return Ok(SendTarget::To(*place)),
            Destination::Direct => return Ok(SendTarget::To(self.top(item).await?)),
            Destination::Top => return self.route_at_top(item, message).await,
            Destination::Thread(key) => key,
        };
        let top = self.top(item).await?;
        let thread = self.thread(item).await?;
        if let Some(Thread { form, place, .. }) = thread
            && (form == ThreadForm::Own || form == ThreadForm::Replies && place.reply_to.is_some())
        {
            return Ok(SendTarget::To(place));
        }
        let ThreadSubject { name, apart, lasts } = self.subject(key).await?;
        let route = match (thread.map(|thread| thread.form), self.threading(item).await?) {
            (Some(ThreadForm::Labelled), _) => SendTarget::To(top),
            (None, Threading::Posts) => return Ok(SendTarget::OpenPost(top.room, name)),
            (None, Threading::Topics) if apart => return Ok(SendTarget::OpenTopic(top.room, name)),
            (None, Threading::LastingTopics) if lasts => return Ok(SendTarget::OpenTopic(top.room, name)),
            (None, Threading::FromMessage) if apart => SendTarget::ThreadStart(top),
            _ => SendTarget::StartChain(top),
        };
        if !matches!(&item.post, Post::Card { request, .. } if Some(request) == key.request()) {
            cards::notes::label(self.outbox.adapter.markup(), message, &name);
        }
        Ok(route)
    }

    /// Where threads are folded away, a long card that people must decide goes in the chat itself, part by part. Any
    /// thread that it needs then hangs on the message with its buttons.
    pub(super) async fn route_in_sight(
        &mut self,
        item: &OutboxItem,
        layout: &Layout,
    ) -> StepResult<Option<SendTarget>> {
        let is_long_card = layout.main > 0 && layout.messages[layout.main].prominent && item.thread().is_some();
        if !self.outbox.adapter.capabilities.folds_threads || !is_long_card {
            return Ok(None);
        }
        let is_root =
            item.progress.sent == layout.main && item.thread().and_then(ThreadKey::request) == item.post.request();
        let (top, starts_thread) = (self.top(item).await?, is_root && self.thread(item).await?.is_none());
        Ok(Some(if starts_thread { SendTarget::StartChain(top) } else { SendTarget::To(top) }))
    }

    /// A forum channel takes no plain messages, so there each one starts a post, and its parts follow inside.
    pub(super) async fn route_at_top(&mut self, item: &OutboxItem, message: &Message) -> StepResult<SendTarget> {
        let top = self.top(item).await?;
        Ok(match item.progress.thread_start {
            Some(post) => SendTarget::To(Place::room(post.room)),
            None if self.outbox.adapter.has_forums() && self.threading(item).await? == Threading::Posts => {
                let words = message.text.first_lines(2).0.to_plain();
                let name =
                    words.lines().map(|line| line.trim_start_matches(['>', '│', ' '])).collect::<Vec<_>>().join(" ");
                // Only a voice note has no words of its own.
                SendTarget::OpenPost(top.room, if name.trim().is_empty() { "🎙 Voice note".into() } else { name })
            }
            None => SendTarget::To(top),
        })
    }

    /// Grows it from the message that `chain` replies to, or else makes a topic. Without the right to do that, the
    /// thread becomes a reply chain there.
    pub(super) async fn open_thread(&mut self, queued: &mut Queued, name: &str, chain: Place) -> StepResult {
        let room = chain.room;
        let start = chain.reply_to.map_or(ThreadStart::Topic, |message| ThreadStart::From(Posted { room, message }));
        let (place, form, repair) = match self.call(self.messenger().open_thread(room, name, start)).await {
            Ok(place) => (place, ThreadForm::Own, None),
            Err(fault @ (Fault::ThreadRefused(_) | Fault::MessageGone)) => {
                self.threading = None;
                (chain, ThreadForm::Replies, Some(format!("used replies in place of a thread, since {fault}")))
            }
            Err(fault) => return Err(fault.into()),
        };
        let progress = &mut queued.item.progress;
        (progress.thread_start, progress.doubts, progress.uncertain) = (None, 0, false);
        self.keep(async |op| {
            put_thread(op, &queued.item, place, form).await?;
            if let Some(how) = &repair {
                failures::repaired(op, &queued.item, how).await?;
            }
            Ok(queue::update(&mut op.tx, queued).await?)
        })
        .await
    }

    pub(super) async fn close_thread(&mut self, queued: &Queued) -> StepResult {
        let thread = self.thread(&queued.item).await?.filter(|thread| thread.form == ThreadForm::Own);
        if let Some(Thread { key: ThreadKey::Request(root), place, .. }) = thread
            && !places::has_waiting(self.engine(), &root).await?
        {
            match self.call(self.messenger().close_thread(place)).await {
                Err(fault) if fault.is_transient() => return Err(fault.into()),
                Err(fault) => tracing::debug!(%fault, "a finished thread stays open"),
                Ok(()) => {}
            }
        }
        self.keep(async |op| Ok(queue::remove(&mut op.tx, queued).await?)).await
    }
}
