//! Catches up on one chat: reads what people wrote or edited there while nobody was listening.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio::sync::Semaphore;

use super::backoff::{self, stored};
use super::{EventHandler, Fault, InboundMessage, Messenger, Missed};
use crate::clock::Clock;
use crate::domain::delivery::connection::{Written, WrittenIn};
use crate::domain::{MessageId, RoomId, Time, earlier};

/// How far this machine's clock may be ahead of a platform's.
pub const CLOCK_SKEW: Duration = Duration::from_secs(10 * 60);
/// Of one room or thread.
pub const MOST_MESSAGES: usize = 20_000;
/// Of one chat.
pub const MOST_THREADS: usize = 1000;

/// Of one call, which comes to half a minute of server errors.
const MOST_TRIES: u32 = 8;
/// A fault that may pass is reported once this many attempts on the whole chat have met one.
const ATTEMPTS_BEFORE_REPORT: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_secs(30);
const LONGEST_PAUSE: Duration = Duration::from_secs(10 * 60);

/// This many looks for edits are made at once. The rest are spread out, since sends share the platform's limits.
const PROMPT_REREADS: usize = 10;
const BETWEEN_REREADS: Duration = Duration::from_secs(3);

/// A platform whose chats have a history to read.
#[async_trait]
pub trait Archive: Messenger + 'static {
    /// Returns once the message is stored.
    async fn hand_over(&self, handler: &dyn EventHandler, inbound: InboundMessage);

    /// Adds what was written during the gap, in a chat's room and in its threads.
    async fn read(&self, room: RoomId, reading: &mut Reading<'_>) -> Result<(), Fault>;

    /// Adds the messages of a place from `first` on, for their edits. Returns the last one, if it stopped before the end.
    async fn reread(&self, first: Written, reading: &mut Reading<'_>) -> Result<Option<MessageId>, Fault>;
}

/// One attempt to read a chat, and what it has found.
pub struct Reading<'a> {
    pub missed: &'a Missed,
    /// It stopped at one of the limits.
    pub is_cut_short: bool,
    clock: &'a Clock,
    turns: &'a Semaphore,
    found: Vec<InboundMessage>,
}

impl Reading<'_> {
    pub async fn call<T, F: Future<Output = Result<T, Fault>>>(&self, call: impl Fn() -> F) -> Result<T, Fault> {
        let in_turn = || async {
            let _turn = self.turns.acquire().await;
            call().await
        };
        backoff::try_up_to(MOST_TRIES, self.clock, in_turn).await
    }

    /// Whether something that happened then, by the platform's clock, may have been missed.
    pub fn is_in_gap(&self, time: Option<Time>) -> bool {
        time.is_some_and(|time| time >= earlier(self.missed.since, CLOCK_SKEW))
    }

    /// Takes a message as it reads now. If it was both written and edited in the gap, the handler knows which is news.
    pub fn add(&mut self, inbound: InboundMessage) {
        if self.is_in_gap(inbound.fragment.sent_at) {
            self.found.push(InboundMessage { edited_at: None, ..inbound.clone() });
        }
        if self.is_in_gap(inbound.edited_at) {
            self.found.push(inbound);
        }
    }
}

/// Shared by the chats of one session.
pub struct Reader<S> {
    pub source: Arc<S>,
    pub handler: Arc<dyn EventHandler>,
    pub clock: Clock,
    /// Bounds the calls that all chats have under way.
    pub turns: Semaphore,
}

impl<S: Archive> Reader<S> {
    /// Tries for as long as the handler wants it to. New messages needn't wait once `release` has been called.
    /// Returns whether all was within the limits.
    pub async fn catch_up(&self, missed: &Missed, release: impl Fn()) -> bool {
        let (mut attempts, mut pause) = (0, FIRST_PAUSE);
        loop {
            let (clock, turns) = (&self.clock, &self.turns);
            let mut reading = Reading { missed, is_cut_short: false, clock, turns, found: Vec::new() };
            let fault = match self.attempt(&mut reading, &release).await {
                Ok(()) => return !reading.is_cut_short,
                Err(fault) => fault,
            };
            attempts += 1;
            let next_attempt = clock.uptime() + pause;
            // While the whole platform fails, a note would arrive only when everything can be read again.
            let is_reported =
                !fault.is_transient() || (attempts >= ATTEMPTS_BEFORE_REPORT && self.source.probe().await.is_ok());
            if is_reported && !stored(clock, || self.handler.cannot_read(missed.chat, &fault)).await {
                return true;
            }
            clock.sleep_until(next_attempt).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    async fn attempt(&self, reading: &mut Reading<'_>, release: &impl Fn()) -> Result<(), Fault> {
        let mut left = reading.missed.written.clone();
        let read = self.read(reading, &mut left).await;
        self.hand_over(reading).await;
        release();
        read?;
        while !left.is_empty() {
            self.clock.sleep(BETWEEN_REREADS).await;
            self.reread_next(reading, &mut left).await?;
            self.hand_over(reading).await;
        }
        Ok(())
    }

    async fn read(&self, reading: &mut Reading<'_>, left: &mut Vec<Written>) -> Result<(), Fault> {
        let room = match reading.missed.chat {
            WrittenIn::Room(room) => room,
            WrittenIn::Direct(user) => reading.call(|| self.source.direct_room(user)).await?,
        };
        unless_gone(self.source.read(room, reading).await)?;
        for _ in 0..PROMPT_REREADS {
            self.reread_next(reading, left).await?;
        }
        Ok(())
    }

    /// Looks again at the place that was last written in, and takes what that covers out of `left`.
    async fn reread_next(&self, reading: &mut Reading<'_>, left: &mut Vec<Written>) -> Result<(), Fault> {
        let Some(latest) = left.first().copied() else { return Ok(()) };
        let is_beside = |other: &Written| (other.room, other.topic) == (latest.room, latest.topic);
        let first = left.iter().copied().filter(is_beside).min_by_key(|other| other.message).unwrap_or(latest);
        let last = unless_gone(self.source.reread(first, reading).await)?;
        left.retain(|other| !is_beside(other) || last.is_some_and(|last| other.message > last.max(first.message)));
        Ok(())
    }

    /// In the order in which they were written.
    async fn hand_over(&self, reading: &mut Reading<'_>) {
        let (mut found, mut seen) = (std::mem::take(&mut reading.found), HashSet::new());
        found.retain(|it| seen.insert((it.place.room, it.fragment.message, it.edited_at)));
        found.sort_by_key(|it| it.fragment.message);
        for inbound in found {
            self.source.hand_over(&*self.handler, inbound).await;
        }
    }
}

/// A room that was deleted has nothing to read.
pub fn unless_gone<T: Default>(read: Result<T, Fault>) -> Result<T, Fault> {
    match read {
        Err(Fault::PlaceGone(_)) => Ok(T::default()),
        read => read,
    }
}
