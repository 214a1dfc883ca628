//! Hands envelopes to the handler in order, and acknowledges each once it is stored.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::api::Api;
use super::socket::Envelope;
use super::{answers, catch_up, ids, inbound};
use crate::domain::{Posted, RoomId, UserId};
use crate::platforms::backoff::stored;
use crate::platforms::{Command, EventHandler, InboundMessage, Messenger, OwnMessage, Sender};

/// For a call that an envelope waits on, out of the three seconds that Slack allows.
const LOOK_UP_WITHIN: Duration = Duration::from_millis(1500);
/// In each room. The rest are not acknowledged, and so come again.
const MOST_HELD: usize = 1000;

#[expect(clippy::large_enum_variant, reason = "nearly every job is an envelope")]
pub enum Job {
    /// With the bot's own id.
    Envelope(Envelope, UserId),
    /// A new socket is open.
    CatchUp,
}

struct Worker<'a> {
    api: &'a Arc<Api>,
    handler: &'a Arc<dyn EventHandler>,
    readers: JoinSet<RoomId>,
    /// New messages in rooms whose missed ones are still being read. Taps and other rooms don't wait for those.
    held: HashMap<RoomId, Vec<(Envelope, InboundMessage)>>,
    answers: JoinSet<()>,
}

pub async fn work(api: &Arc<Api>, handler: &Arc<dyn EventHandler>, mut jobs: mpsc::Receiver<Job>) {
    let mut worker = Worker { api, handler, readers: JoinSet::new(), held: HashMap::new(), answers: JoinSet::new() };
    loop {
        tokio::select! {
            Some(Ok(room)) = worker.readers.join_next() => worker.release(room).await,
            Some(_) = worker.answers.join_next() => {}
            job = jobs.recv() => match job {
                Some(Job::Envelope(envelope, me)) => worker.handle(envelope, me).await,
                Some(Job::CatchUp) => worker.catch_up().await,
                None => return,
            },
        }
    }
}

impl Worker<'_> {
    /// Taps and commands are tried once: the person is waiting, and is told to try again.
    async fn handle(&mut self, envelope: Envelope, me: UserId) {
        let api = self.api.clone();
        match envelope.kind.as_str() {
            "events_api" if let Some(inbound) = inbound::event(&envelope.payload["event"], me) => {
                match self.held.get_mut(&inbound.place.room) {
                    Some(held) => held.extend((held.len() < MOST_HELD).then_some((envelope, inbound))),
                    None => self.hand_over(envelope, inbound).await,
                }
            }
            "interactive" if let Some(tap) = inbound::tap(&envelope.payload) => {
                let answer = self.handler.tap(tap.clone()).await;
                self.answers.spawn(answers::to_tap(api, envelope, tap, answer));
            }
            "slash_commands" if let Some(command) = inbound::command(&envelope.payload) => {
                let answer =
                    self.handler.command(Command { direct: self.is_with_bot(&command).await, ..command }).await;
                self.answers.spawn(answers::to_command(api, envelope, answer));
            }
            _ => envelope.acknowledge(None),
        }
    }

    /// A command also works in a direct chat between two people, where the bot can't write.
    async fn is_with_bot(&self, command: &Command) -> bool {
        let (Sender::User(user), true) = (command.sender, inbound::is_direct(command.place.room)) else { return false };
        timeout(LOOK_UP_WITHIN, self.api.direct_room(user)).await == Ok(Ok(command.place.room))
    }

    async fn catch_up(&mut self) {
        let rooms = stored(&self.api.clock, || self.handler.watched_rooms(ids::message_before)).await;
        self.readers = JoinSet::new();
        let unwatched = |room: &RoomId| rooms.iter().all(|watched| watched.room != *room);
        for room in self.held.keys().copied().filter(unwatched).collect::<Vec<_>>() {
            self.release(room).await;
        }
        for watched in rooms {
            self.held.entry(watched.room).or_default();
            let (api, handler) = (self.api.clone(), self.handler.clone());
            self.readers.spawn(async move {
                catch_up::read_room(&api, &*handler, watched).await;
                watched.room
            });
        }
    }

    async fn release(&mut self, room: RoomId) {
        for (envelope, inbound) in self.held.remove(&room).unwrap_or_default() {
            self.hand_over(envelope, inbound).await;
        }
    }

    async fn hand_over(&self, envelope: Envelope, mut inbound: InboundMessage) {
        if let Some(message) = inbound.place.reply_to.filter(|_| inbound.replied_to_own.is_some()) {
            let first = Posted { room: inbound.place.room, message };
            if !stored(&self.api.clock, || self.handler.is_on_record(first)).await {
                inbound.replied_to_own = self.shown_by(first).await.or(inbound.replied_to_own);
            }
        }
        stored(&self.api.clock, || self.handler.message(inbound.clone())).await;
        envelope.acknowledge(None);
    }

    async fn shown_by(&self, Posted { room, message }: Posted) -> Option<OwnMessage> {
        let fields = json!({"channel": room, "ts": message, "limit": 1});
        let thread = timeout(LOOK_UP_WITHIN, self.api.call("conversations.replies", &fields)).await.ok()?.ok()?;
        Some(inbound::own_message(&thread["messages"][0]))
    }
}
