//! Hands events to the desk one at a time and in order, apart from the socket, which must keep beating meanwhile.

use std::collections::HashMap;
use std::sync::Arc;

use serenity::all;
use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio::task::JoinSet;

use super::api::Api;
use super::catch_up;
use super::inbound::Act;
use crate::chat::backoff;
use crate::chat::hearing::{Desk, Heard, TapAnswer, Unstored};
use crate::clock::Clock;
use crate::domain::place::RoomId;

const ROOMS_READ_AT_ONCE: usize = 4;

pub enum Job {
    Heard(Heard),
    Act(Act, oneshot::Sender<Result<TapAnswer, Unstored>>),
    NewSession { me: all::UserId },
}

struct Worker<'a> {
    api: &'a Arc<Api>,
    desk: &'a Arc<dyn Desk>,
    readers: JoinSet<RoomId>,
    /// New messages in rooms whose missed ones are still being read. Taps and other rooms don't wait for those.
    held: HashMap<RoomId, Vec<Heard>>,
}

pub async fn work(api: &Arc<Api>, desk: &Arc<dyn Desk>, mut jobs: mpsc::Receiver<Job>) {
    let mut worker = Worker { api, desk, readers: JoinSet::new(), held: HashMap::new() };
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
            Job::Heard(heard) => match self.held.get_mut(&heard.place.room) {
                Some(held) => held.push(heard),
                None => self.hear(heard).await,
            },
            // Not retried: the person is waiting, and is told to try again.
            Job::Act(Act::Tap(tap), answer) => drop(answer.send(self.desk.tap(tap).await)),
            Job::Act(Act::Command(command), answer) => {
                let parts = self.desk.command(command).await;
                drop(answer.send(parts.map(|parts| TapAnswer::Private { parts, buttons: Vec::new() })));
            }
            Job::NewSession { me } => self.catch_up(me).await,
        }
    }

    async fn catch_up(&mut self, me: all::UserId) {
        self.desk.session_started().await;
        let rooms = stored(&self.api.clock, || self.desk.watched_rooms()).await;
        self.readers = JoinSet::new();
        let unwatched = |room: &RoomId| rooms.iter().all(|watched| watched.room != *room);
        for room in self.held.keys().copied().filter(unwatched).collect::<Vec<_>>() {
            self.release(room).await;
        }
        let turns = Arc::new(Semaphore::new(ROOMS_READ_AT_ONCE));
        for last in rooms {
            self.held.entry(last.room).or_default();
            let (api, desk, turns) = (self.api.clone(), self.desk.clone(), turns.clone());
            self.readers.spawn(async move {
                catch_up::read_room(&api, &*desk, &turns, me, last).await;
                last.room
            });
        }
    }

    async fn release(&mut self, room: RoomId) {
        for heard in self.held.remove(&room).unwrap_or_default() {
            self.hear(heard).await;
        }
    }

    async fn hear(&self, heard: Heard) {
        stored(&self.api.clock, || self.desk.hear(heard.clone())).await;
    }
}

/// Discord offers nothing twice, so the desk is asked until it succeeds.
pub async fn stored<T, F>(clock: &Clock, mut ask: impl FnMut() -> F) -> T
where
    F: Future<Output = Result<T, Unstored>>,
{
    let mut failures = 0u32;
    loop {
        match ask().await {
            Ok(answer) => return answer,
            Err(Unstored) if failures == 0 => {}
            Err(Unstored) => clock.sleep(backoff::after(failures)).await,
        }
        failures = failures.saturating_add(1);
    }
}
