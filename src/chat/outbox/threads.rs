//! Finds the place for a message, and opens and closes threads in whatever form a chat has them.

use super::Step;
use super::lane::Lane;
use crate::chat::cards;
use crate::chat::messenger::{Fault, Message, ThreadStart, Threading};
use crate::chat::text::reveal;
use crate::domain::place::{Place, Posted, RoomId};
use crate::domain::post::{Parcel, Post, Spot, Thread, ThreadForm, ThreadKey};
use crate::engine::{Op, deliveries};
use crate::store::outbox::Queued;
use crate::{secrets, store};

pub(super) enum Route {
    To(Place),
    /// The rest of the thread replies to this message.
    StartChain(Place),
    /// The thread will be grown from this message.
    Stem(Place),
    OpenTopic(RoomId, String),
    OpenPost(RoomId, String),
}

impl Route {
    /// Stores the thread that the message began. Returns the message if the parcel's next step starts from it.
    pub async fn record(&self, op: &mut Op, parcel: &Parcel, posted: Posted) -> Step<Option<Posted>> {
        match (self, parcel.thread()) {
            (Route::StartChain(place), Some(_)) => {
                put_thread(op, parcel, Place { reply_to: Some(posted.message), ..*place }, ThreadForm::Replies).await?;
            }
            (Route::OpenPost(..), Some(_)) => put_thread(op, parcel, Place::room(posted.room), ThreadForm::Own).await?,
            (Route::Stem(_) | Route::OpenPost(..), _) => return Ok(Some(posted)),
            _ => {}
        }
        Ok(None)
    }
}

pub(super) async fn put_thread(op: &mut Op, parcel: &Parcel, place: Place, form: ThreadForm) -> Step {
    let Some(key) = parcel.thread().cloned() else { return Ok(()) };
    Ok(store::threads::put(&mut op.tx, &Thread { key, chat: parcel.chat, place, form }).await?)
}

/// What a thread is about.
struct Subject {
    name: String,
    /// It deserves a place of its own, where the chat can give it one.
    apart: bool,
}

fn safe_name(name: &str) -> String {
    secrets::redact(&reveal(name)).into()
}

impl Lane {
    pub(super) async fn thread(&self, parcel: &Parcel) -> Step<Option<Thread>> {
        let Some(key) = parcel.thread() else { return Ok(None) };
        Ok(store::threads::get(&mut *self.engine().store.read().await?, key, parcel.chat).await?)
    }

    async fn subject(&self, key: &ThreadKey) -> Step<Subject> {
        let (name, apart) = match key {
            ThreadKey::Named(_, name) => (name.clone(), true),
            ThreadKey::Request(id) => match store::requests::get(&mut *self.engine().store.read().await?, id).await? {
                Some(request) => (cards::thread_name(&request), request.kind.opens_thread()),
                None => (id.to_string(), false),
            },
        };
        Ok(Subject { name: safe_name(&name), apart })
    }

    pub(super) async fn threading(&mut self, parcel: &Parcel) -> Step<Threading> {
        let room = self.real_room(parcel).await?;
        let threading = match self.threading {
            _ if parcel.chat.topic.is_some() => return Ok(Threading::Replies),
            Some(known) => known,
            None => self.outbox.messenger.threading(room).await?,
        };
        Ok(*self.threading.insert(threading))
    }

    /// The chat itself, outside any thread.
    pub(super) async fn top(&mut self, parcel: &Parcel) -> Step<Place> {
        Ok(Place { topic: parcel.chat.topic, ..Place::room(self.real_room(parcel).await?) })
    }

    /// Where the message goes, and the name of its thread if it must say that.
    pub(super) async fn route(&mut self, parcel: &Parcel, message: &Message) -> Step<(Route, Option<String>)> {
        let key = match &parcel.spot {
            Spot::At(place) => return Ok((Route::To(*place), None)),
            Spot::Direct => return Ok((Route::To(self.top(parcel).await?), None)),
            Spot::Top => return Ok((self.route_at_top(parcel, message).await?, None)),
            Spot::Thread(key) => key,
        };
        let top = self.top(parcel).await?;
        let thread = self.thread(parcel).await?;
        match thread {
            Some(Thread { form: ThreadForm::Own, place, .. }) => return Ok((Route::To(place), None)),
            Some(Thread { form: ThreadForm::Replies, place, .. }) if place.reply_to.is_some() => {
                return Ok((Route::To(place), None));
            }
            _ => {}
        }
        let Subject { name, apart } = self.subject(key).await?;
        let names_itself = matches!(&parcel.post, Post::Card { request, .. } if Some(request) == key.request());
        let label = (!names_itself).then(|| name.clone());
        Ok(match (thread.map(|thread| thread.form), self.threading(parcel).await?) {
            (Some(ThreadForm::Labelled), _) => (Route::To(top), label),
            (None, Threading::Posts) => (Route::OpenPost(top.room, name), None),
            (None, Threading::Topics) if apart => (Route::OpenTopic(top.room, name), None),
            (None, Threading::FromMessage) if apart => (Route::Stem(top), label),
            _ => (Route::StartChain(top), label),
        })
    }

    /// A forum channel takes no plain messages, so there each one starts a post, and its parts follow inside.
    async fn route_at_top(&mut self, parcel: &Parcel, message: &Message) -> Step<Route> {
        let top = self.top(parcel).await?;
        Ok(match parcel.progress.stem {
            Some(post) => Route::To(Place::room(post.room)),
            None if parcel.chat.platform.has_forum_channels() && self.threading(parcel).await? == Threading::Posts => {
                let words = message.text.first_lines(2).0.to_plain();
                Route::OpenPost(
                    top.room,
                    words.lines().map(|line| line.trim_start_matches(['>', '│', ' '])).collect::<Vec<_>>().join(" "),
                )
            }
            None => Route::To(top),
        })
    }

    pub(super) async fn open_topic(&mut self, queued: &mut Queued, room: RoomId, name: &str) -> Step {
        self.open(queued, room, name, ThreadStart::Topic, Place::room(room)).await
    }

    pub(super) async fn grow_thread(&mut self, queued: &mut Queued, stem: Posted) -> Step {
        let name = match queued.parcel.thread() {
            Some(key) => self.subject(key).await?.name,
            None => String::new(),
        };
        let chain = Place { reply_to: Some(stem.message), ..Place::room(stem.room) };
        self.open(queued, stem.room, &name, ThreadStart::From(stem), chain).await
    }

    /// Without the right to open it, the thread becomes a reply chain at `chain`.
    async fn open(
        &mut self,
        queued: &mut Queued,
        room: RoomId,
        name: &str,
        start: ThreadStart<'_>,
        chain: Place,
    ) -> Step {
        let messenger = self.outbox.messenger.clone();
        let (place, form, detour) = match self.call(messenger.open_thread(room, name, start)).await {
            Ok(place) => (place, ThreadForm::Own, None),
            Err(fault @ (Fault::ThreadRefused(_) | Fault::MessageGone)) => {
                self.threading = None;
                (chain, ThreadForm::Replies, Some(format!("used replies in place of a thread, since {fault}")))
            }
            Err(fault) => return Err(fault.into()),
        };
        let progress = &mut queued.parcel.progress;
        (progress.stem, progress.doubts, progress.uncertain) = (None, 0, false);
        self.keep(|| async {
            let mut op = self.engine().begin().await?;
            put_thread(&mut op, &queued.parcel, place, form).await?;
            if let Some(how) = &detour {
                deliveries::repaired(&mut op, &queued.parcel, how).await?;
            }
            store::outbox::update(&mut op.tx, queued).await?;
            Ok(op.commit().await?)
        })
        .await
    }

    pub(super) async fn close_thread(&mut self, queued: &Queued) -> Step {
        let thread = self.thread(&queued.parcel).await?.filter(|thread| thread.form == ThreadForm::Own);
        if let Some(Thread { key: ThreadKey::Request(root), place, .. }) = thread
            && !store::requests::thread_has_waiting(&mut *self.engine().store.read().await?, &root).await?
        {
            let messenger = self.outbox.messenger.clone();
            match self.call(messenger.close_thread(place)).await {
                Err(fault) if fault.passes() => return Err(fault.into()),
                Err(fault) => tracing::debug!(%fault, "a finished thread stays open"),
                Ok(()) => {}
            }
        }
        self.keep(|| self.finish(queued)).await
    }
}
