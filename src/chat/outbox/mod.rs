//! Sends what the outbox holds. Each room has a lane of its own, so one dead chat holds up no other.

mod board;
mod compose;
mod copies;
mod edits;
mod lane;
mod lists;
mod mentions;
mod order;
mod pacer;
mod repairs;
mod retries;
mod sends;
mod signin;
mod threads;
pub mod unconfirmed;
mod under_way;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use futures::TryFutureExt;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::sync::broadcast::error::RecvError;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use self::lane::Lane;
use self::pacer::Pacer;
pub use self::under_way::{Tapped, UnderWay};
use crate::domain::{Platform, RoomId, Time};
use crate::engine::delivery::queue;
use crate::engine::{self, DATABASE_RETRY, Duty, Engine, Lease, StoreError};
use crate::platforms::{Adapter, Fault, HeldPlatform, Limits, Messenger};

/// What a platform's lanes share.
struct Outbox {
    engine: Engine,
    adapter: &'static Adapter,
    platform: Platform,
    messenger: Arc<dyn Messenger>,
    pacer: Mutex<Pacer>,
    held_since: Time,
    under_way: UnderWay,
    /// How many messages the platform has taken, which shows that it is not down.
    taken: AtomicU64,
    /// Lanes finish the call that they are making, and end.
    closing: CancellationToken,
}

impl Outbox {
    fn limits(&self, room: RoomId) -> Limits {
        let limits = self.engine.config().bot(self.platform).map_or(self.adapter.capabilities.limits, |bot| bot.limits);
        if self.messenger.counts_minutes(room) { limits } else { Limits { group_per_minute: usize::MAX, ..limits } }
    }
}

/// Why a step did not go through.
#[derive(Debug, thiserror::Error)]
enum StepError {
    #[error(transparent)]
    Platform(#[from] Fault),
    #[error(transparent)]
    Engine(#[from] engine::Error),
}

impl From<StoreError> for StepError {
    fn from(error: StoreError) -> Self {
        Self::Engine(error.into())
    }
}

type StepResult<T = ()> = Result<T, StepError>;

/// Returns once `closing` is cancelled and the calls in flight are recorded. Dropping it stops them at once.
pub async fn run(
    engine: Engine,
    held: HeldPlatform,
    messenger: Arc<dyn Messenger>,
    under_way: UnderWay,
    lease: &Lease,
    closing: CancellationToken,
) {
    let HeldPlatform { adapter, held_since } = held;
    let (platform, mut arrivals) = (adapter.platform(), engine.outbox_arrivals());
    let (pacer, taken) = (Mutex::default(), AtomicU64::new(0));
    let outbox =
        Arc::new(Outbox { engine, adapter, platform, messenger, pacer, held_since, under_way, taken, closing });
    let (mut wakeups, mut lanes) = (HashMap::<RoomId, Arc<Notify>>::new(), JoinSet::new());
    let mut wake = |room| {
        let start = || {
            let wakeup = Arc::new(Notify::new());
            let (shared, own_wakeup, lease) = (outbox.clone(), wakeup.clone(), lease.clone());
            let lane = outbox
                .engine
                .supervise(Duty::Sending, move |_| Lane::new(shared.clone(), room).run(own_wakeup.clone()));
            lanes.spawn(async move { lease.while_held(lane).await });
            wakeup
        };
        wakeups.entry(room).or_insert_with(start).notify_one();
    };
    let serve = async {
        loop {
            match outbox.engine.read().and_then(async |mut db| queue::rooms(&mut db, platform).await).await {
                Ok(rooms) => rooms.into_iter().for_each(&mut wake),
                Err(_) => {
                    tokio::time::sleep(DATABASE_RETRY).await;
                    continue;
                }
            }
            loop {
                match arrivals.recv().await {
                    Ok((of, room)) if of == platform => {
                        wake(room);
                        // In a burst, lanes then start as threads fall free, and not ahead of the callers that wait.
                        tokio::task::yield_now().await;
                    }
                    Ok(_) => {}
                    Err(RecvError::Lagged(_)) => break,
                    Err(RecvError::Closed) => return,
                }
            }
        }
    };
    outbox.closing.run_until_cancelled(serve).await;
    while lanes.join_next().await.is_some() {}
}
