//! Hands a socket's events to the handler one at a time and in order, while the socket keeps beating. After a gap it
//! has each chat's history read, and keeps that chat's new messages behind the missed ones.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio::sync::{Semaphore, mpsc};
use tokio::task::JoinSet;

use super::backoff::stored;
use super::history::{Archive, Reader};
use super::{ConnectionState, EventHandler, InboundMessage, tasks};
use crate::clock::{Clock, Uptime};
use crate::domain::Time;
use crate::domain::delivery::connection::WrittenIn;

const LONGEST_QUEUE: usize = 10_000;
const CALLS_AT_ONCE: usize = 4;
/// Past either of these, new messages go ahead of the missed ones.
const LONGEST_HOLD: Duration = Duration::from_secs(60);
const MOST_HELD: usize = 1000;

/// A platform that sends its events over a socket, and forgets those that nobody took.
#[async_trait]
pub trait Source: Archive {
    /// A tap or a command, with the means to answer it.
    type Act: Send;

    /// It is tried once: the person is waiting, and is told to try again. No event waits for what is in `answers`.
    async fn act(self: Arc<Self>, handler: &dyn EventHandler, act: Self::Act, answers: &mut JoinSet<()>);

    /// Adds what an event leaves out about the room that it came from.
    async fn locate(&self, _: &mut InboundMessage) {}
}

/// Tells the platform that a message is stored.
pub type Confirm = Box<dyn FnOnce() + Send + Sync>;

pub enum Job<Act> {
    Message(Box<InboundMessage>, Option<Confirm>),
    Act(Act),
    /// Events may have been missed, and none is from now on.
    NewSession,
    /// The platform answered a heartbeat at this time.
    Alive(Time),
}

struct Worker<S> {
    reader: Arc<Reader<S>>,
    readers: JoinSet<(WrittenIn, bool)>,
    answers: JoinSet<()>,
    /// Replaced with each session, so that an earlier one's reader releases nothing.
    releases: mpsc::UnboundedReceiver<WrittenIn>,
    /// New messages in chats whose missed ones are still being read. Taps and other chats don't wait for those.
    held: HashMap<WrittenIn, Vec<(InboundMessage, Option<Confirm>)>>,
    held_until: Option<Uptime>,
    alive_at: Option<Time>,
}

/// What a listener tells of its socket. It never waits for the database.
pub struct Feed<Act> {
    pub jobs: mpsc::Sender<Job<Act>>,
    states: mpsc::UnboundedSender<ConnectionState>,
}

impl<Act> Feed<Act> {
    pub fn report(&self, state: ConnectionState) {
        drop(self.states.send(state));
    }
}

/// Runs the listener, and passes on what it feeds in.
pub async fn run<S: Source, F: Future>(
    source: Arc<S>,
    handler: Arc<dyn EventHandler>,
    clock: &Clock,
    listen: impl FnOnce(Feed<S::Act>) -> F,
) {
    let ((jobs, queued), (states, mut reports)) = (mpsc::channel(LONGEST_QUEUE), mpsc::unbounded_channel());
    let report_each = async {
        while let Some(state) = reports.recv().await {
            handler.report(state).await;
        }
    };
    let turns = Semaphore::new(CALLS_AT_ONCE);
    let worker = Worker {
        reader: Arc::new(Reader { source, handler: handler.clone(), clock: clock.clone(), turns }),
        readers: JoinSet::new(),
        answers: JoinSet::new(),
        releases: mpsc::unbounded_channel().1,
        held: HashMap::new(),
        held_until: None,
        alive_at: None,
    };
    tokio::join!(listen(Feed { jobs, states }), worker.work(queued), report_each);
}

impl<S: Source> Worker<S> {
    async fn work(mut self, mut jobs: mpsc::Receiver<Job<S::Act>>) {
        loop {
            tokio::select! {
                biased;
                Some(chat) = self.releases.recv() => self.release(chat).await,
                Some(read) = self.readers.join_next() => {
                    if let Some((chat, is_whole)) = tasks::outcome(read) {
                        self.caught_up(chat, is_whole).await;
                    }
                }
                Some(answered) = self.answers.join_next() => tasks::outcome(answered).unwrap_or_default(),
                () = self.reader.clock.sleep_until_any(self.held_until) => {
                    self.held_until = None;
                    self.release_all_but(&[]).await;
                }
                job = jobs.recv() => match job {
                    Some(job) => self.handle(job).await,
                    None => return,
                },
            }
        }
    }

    async fn handle(&mut self, job: Job<S::Act>) {
        let Reader { source, handler, .. } = &*self.reader;
        match job {
            Job::Message(mut inbound, confirm) => {
                source.locate(&mut inbound).await;
                let chat = inbound.written_in(|room| self.held.contains_key(&WrittenIn::Room(room)));
                let Some(held) = self.held.get_mut(&chat) else { return self.hand_over(*inbound, confirm).await };
                held.push((*inbound, confirm));
                if held.len() >= MOST_HELD {
                    self.release(chat).await;
                }
            }
            Job::Act(act) => source.clone().act(&**handler, act, &mut self.answers).await,
            Job::NewSession => self.begin_session().await,
            // A machine that wakes up may read an old answer, so only the next one shows that nothing was missed.
            Job::Alive(now) => {
                if let Some(before) = self.alive_at.replace(now) {
                    handler.heard_until(before).await;
                }
            }
        }
    }

    async fn begin_session(&mut self) {
        self.readers.shutdown().await;
        let reader = self.reader.clone();
        let all = stored(&reader.clock, || reader.handler.session_started()).await;
        self.release_all_but(&Vec::from_iter(all.iter().map(|missed| missed.chat))).await;
        if self.held.values().all(Vec::is_empty) {
            self.held_until = Some(reader.clock.uptime() + LONGEST_HOLD);
        }
        let releases;
        (releases, self.releases) = mpsc::unbounded_channel();
        for missed in all {
            self.held.entry(missed.chat).or_default();
            let (reader, releases) = (reader.clone(), releases.clone());
            self.readers.spawn(async move {
                (missed.chat, reader.catch_up(&missed, || releases.send(missed.chat).unwrap_or_default()).await)
            });
        }
    }

    /// What is held is only in memory, so the gap stays on record until that is stored too.
    async fn caught_up(&mut self, chat: WrittenIn, is_whole: bool) {
        self.release(chat).await;
        stored(&self.reader.clock, || self.reader.handler.caught_up(chat, is_whole)).await;
    }

    async fn release_all_but(&mut self, kept: &[WrittenIn]) {
        for chat in Vec::from_iter(self.held.keys().copied().filter(|chat| !kept.contains(chat))) {
            self.release(chat).await;
        }
    }

    async fn release(&mut self, chat: WrittenIn) {
        for (inbound, confirm) in self.held.remove(&chat).unwrap_or_default() {
            self.hand_over(inbound, confirm).await;
        }
    }

    async fn hand_over(&self, inbound: InboundMessage, confirm: Option<Confirm>) {
        self.reader.source.hand_over(&*self.reader.handler, inbound).await;
        if let Some(confirm) = confirm {
            confirm();
        }
    }
}
