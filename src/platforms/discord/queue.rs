//! Hands events to the handler one at a time and in order, apart from the socket, which must keep beating meanwhile.

use std::collections::HashMap;
use std::sync::Arc;

use serenity::all;
use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio::task::JoinSet;

use super::api::Api;
use super::catch_up;
use super::ids::message_before;
use super::inbound::Act;
use crate::domain::RoomId;
use crate::platforms::Messenger;
use crate::platforms::backoff::stored;
use crate::platforms::{EventHandler, InboundMessage, Message, NotStored, TapAnswer, Watched};

const ROOMS_READ_AT_ONCE: usize = 4;

pub enum Job {
    Message(InboundMessage),
    Act(Act, oneshot::Sender<Result<TapAnswer, NotStored>>),
    NewSession { me: all::UserId },
}

struct Worker<'a> {
    api: &'a Arc<Api>,
    handler: &'a Arc<dyn EventHandler>,
    readers: JoinSet<RoomId>,
    /// New messages in rooms whose missed ones are still being read. Taps and other rooms don't wait for those.
    held: HashMap<RoomId, Vec<InboundMessage>>,
}

pub async fn work(api: &Arc<Api>, handler: &Arc<dyn EventHandler>, mut jobs: mpsc::Receiver<Job>) {
    let mut worker = Worker { api, handler, readers: JoinSet::new(), held: HashMap::new() };
    loop {
        tokio::select! {
            Some(Ok(room)) = worker.readers.join_next() => worker.release(room).await,
            job = jobs.recv() => match job {
                Some(job) => worker.handle(job).await,
                None => return,
            },
        }
    }
}

impl Worker<'_> {
    async fn handle(&mut self, job: Job) {
        match job {
            Job::Message(inbound) => match self.held.get_mut(&inbound.place.room) {
                Some(held) => held.push(inbound),
                None => self.hand_over(inbound).await,
            },
            // Not retried: the person is waiting, and is told to try again.
            Job::Act(Act::Tap(tap), answer) => drop(answer.send(self.handler.tap(tap).await)),
            Job::Act(Act::Command(command), answer) => {
                drop(answer.send(self.handler.command(command).await.map(TapAnswer::Private)));
            }
            Job::NewSession { me } => self.catch_up(me).await,
        }
    }

    async fn catch_up(&mut self, me: all::UserId) {
        self.handler.session_started().await;
        let rooms = stored(&self.api.clock, || self.handler.watched_rooms(message_before)).await;
        self.readers = JoinSet::new();
        let unwatched = |room: &RoomId| rooms.iter().all(|watched| watched.room != *room);
        for room in self.held.keys().copied().filter(unwatched).collect::<Vec<_>>() {
            self.release(room).await;
        }
        let turns = Arc::new(Semaphore::new(ROOMS_READ_AT_ONCE));
        for last in rooms.iter().map(Watched::start) {
            self.held.entry(last.room).or_default();
            let (api, handler, turns) = (self.api.clone(), self.handler.clone(), turns.clone());
            self.readers.spawn(async move {
                catch_up::read_room(&api, &*handler, &turns, me, last).await;
                last.room
            });
        }
    }

    async fn release(&mut self, room: RoomId) {
        for inbound in self.held.remove(&room).unwrap_or_default() {
            self.hand_over(inbound).await;
        }
    }

    async fn hand_over(&self, inbound: InboundMessage) {
        let Some(command) = super::inbound::pasted_link(&inbound) else {
            return stored(&self.api.clock, || self.handler.message(inbound.clone())).await;
        };
        let (place, parts) = (command.place, stored(&self.api.clock, || self.handler.command(command.clone())).await);
        // Only an interaction can be answered in private.
        for part in parts {
            if let Err(fault) =
                Messenger::send(&**self.api, place, &Message { nonce: command.id.clone(), ..part }).await
            {
                tracing::warn!("a pasted /link was not answered: {fault}");
            }
        }
    }
}
