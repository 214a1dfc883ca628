//! Looking at a fake, and waiting for it to change. A wait that fails prints the transcript.

use std::time::Duration;

use super::asked::text;
use super::{Call, Fake, Platform, Seen, Spot, Thread, Write};
use crate::fakes::Author;

/// Real time, and only ever spent by a failing test.
const PATIENCE: Duration = Duration::from_secs(60);

impl Fake {
    /// The bot's messages that everyone in their chat can see, oldest first.
    pub fn messages(&self) -> Vec<Seen> {
        self.core.world().messages.iter().filter(|message| message.is_public_post()).cloned().collect()
    }

    /// Those of [`Fake::messages`] in a chat and its threads, or in one thread.
    pub fn messages_in(&self, spot: impl Into<Spot>) -> Vec<Seen> {
        let Spot { room, thread } = spot.into();
        let mut messages = self.messages();
        messages.retain(|message| message.room == room && (thread.is_none() || message.thread == thread));
        messages
    }

    /// Every message by anyone, deleted and ephemeral ones included.
    pub fn everything(&self) -> Vec<Seen> {
        self.everything_after(0)
    }

    /// What [`Fake::everything`] holds past its first `count`.
    pub fn everything_after(&self, count: usize) -> Vec<Seen> {
        self.core.world().messages[count..].to_vec()
    }

    /// In the order in which they took effect.
    pub fn writes(&self) -> Vec<Write> {
        self.core.world().writes.clone()
    }

    /// The message as it is now.
    pub fn current(&self, message: &Seen) -> Seen {
        let world = self.core.world();
        world.messages[world.positions[&(message.room, message.id)]].clone()
    }

    /// How many public messages the bot has posted.
    pub fn sent(&self) -> usize {
        self.core.world().sent
    }

    pub fn threads(&self) -> Vec<Thread> {
        self.core.world().threads.values().cloned().collect()
    }

    /// The thread that a message is in, or that grew from it. On Slack every message has one, which has no name.
    pub fn thread_of(&self, message: &Seen) -> Option<Thread> {
        if self.platform() == Platform::Slack {
            let (id, room) = (message.thread.unwrap_or(message.id), message.room);
            return Some(Thread { id, room, name: String::new(), closed: false, locked: false, members: Vec::new() });
        }
        self.core.world().threads.get(&(message.room, message.thread.unwrap_or(message.id))).cloned()
    }

    /// The names of the registered commands.
    pub fn commands(&self) -> Vec<String> {
        let key = if self.platform() == Platform::Telegram { "command" } else { "name" };
        self.core.world().commands.iter().map(|command| text(&command[key]).to_owned()).collect()
    }

    /// The requests that a correct client would not have made. An earned rate limit starts with `429`.
    pub fn violations(&self) -> Vec<String> {
        self.core.world().violations.clone()
    }

    /// How many calls of a kind arrived, failed ones included.
    pub fn calls(&self, call: Call) -> usize {
        self.core.world().calls.get(&call).copied().unwrap_or(0)
    }

    /// Whether a poll is waiting, or a socket is connected.
    pub fn is_connected(&self) -> bool {
        let world = self.core.world();
        world.updates.is_polled() || world.gateway.is_connected() || world.slack.sockets.working() > 0
    }

    pub fn slack_sockets(&self) -> usize {
        self.core.world().slack.sockets.working()
    }

    /// Whether the bot has confirmed every event. Discord has no confirmations, so there it always has.
    pub fn all_confirmed(&self) -> bool {
        let world = self.core.world();
        world.updates.is_empty() && world.slack.sockets.all_acknowledged()
    }

    pub async fn connected(&self) {
        self.wait_until("the bot to connect", || self.is_connected()).await;
    }

    /// The first of [`Fake::messages`] that matches, now or after a post or an edit. `wanted` must not call the fake.
    pub async fn wait_for(&self, wanted: impl Fn(&Seen) -> bool) -> Seen {
        let mut read = 0;
        self.wait_some("a matching message", || {
            let world = self.core.world();
            let new = &world.touched[std::mem::replace(&mut read, world.touched.len())..];
            new.iter().map(|&at| &world.messages[at]).find(|seen| seen.is_public_post() && wanted(seen)).cloned()
        })
        .await
    }

    pub async fn wait_for_text(&self, text: &str) -> Seen {
        self.wait_for(|message| message.text.contains(text)).await
    }

    /// This message, once it matches.
    pub async fn wait_for_edit(&self, message: &Seen, wanted: impl Fn(&Seen) -> bool) -> Seen {
        self.wait_some("a matching edit", || Some(self.current(message)).filter(&wanted)).await
    }

    /// Returns once the bot has reacted to a person's message.
    pub async fn reacted_to(&self, message: &Seen) {
        self.wait_until("a reaction", || !self.current(message).reactions.is_empty()).await;
    }

    /// The bot's reply to a person's message. On Slack that is the next in its thread, which may be for them alone.
    pub async fn reply_to(&self, message: &Seen) -> Seen {
        if self.platform() == Platform::Slack {
            let thread = self.thread_of(message).map(|thread| thread.id);
            let is_next = |seen: &Seen| seen.author == Author::Bot && seen.thread == thread && seen.id > message.id;
            return self.wait_some("a reply", || self.everything().into_iter().find(is_next)).await;
        }
        self.wait_for(|seen| seen.room == message.room && seen.reply_to == Some(message.id)).await
    }

    pub async fn wait_until(&self, what: &str, mut holds: impl FnMut() -> bool) {
        self.wait_some(what, || holds().then_some(())).await;
    }

    /// Looks again after each change to this fake.
    pub async fn wait_some<T>(&self, what: &str, look: impl FnMut() -> Option<T>) -> T {
        match self.wait_at_most(PATIENCE, look).await {
            Some(found) => found,
            None => panic!(
                "{:?} waited in vain for {what}.\n\n{}\nViolations: {:#?}",
                self.platform(),
                self.transcript_of_last(60),
                self.violations()
            ),
        }
    }

    pub async fn wait_at_most<T>(&self, patience: Duration, mut look: impl FnMut() -> Option<T>) -> Option<T> {
        let mut changes = self.core.changed.subscribe();
        let search = async {
            loop {
                match look() {
                    Some(found) => return found,
                    None => changes.changed().await.expect("the fake holds the sender"),
                }
            }
        };
        tokio::time::timeout(patience, search).await.ok()
    }
}
