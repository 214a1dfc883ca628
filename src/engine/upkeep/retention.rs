//! Deletes finished work that is older than `retention`. Open work is never touched.

use std::time::Duration;

use crate::domain::{Timer, earlier, later};
use crate::engine::access::sessions;
use crate::engine::{Op, Result};
use crate::store;

const EVERY: Duration = Duration::from_secs(3600);

/// How long an `Idempotency-Key` is remembered. A platform repeats an event for a day at most.
const RECEIPTS_KEPT: Duration = Duration::from_secs(7 * 24 * 3600);

/// One that is resumed after this long gets a new name and thread.
const DESK_SESSIONS_KEPT: Duration = Duration::from_secs(7 * 24 * 3600);
/// How long an upload waits to be sent with something.
const UNUSED_FILES_KEPT: Duration = Duration::from_secs(24 * 3600);

pub async fn schedule(op: &mut Op) -> Result<()> {
    if store::timers::find(&mut op.tx, &Timer::Prune).await?.is_none() {
        store::timers::set(&mut op.tx, &Timer::Prune, later(op.now, EVERY)).await?;
    }
    Ok(())
}

pub async fn prune(op: &mut Op) -> Result<()> {
    store::receipts::prune(&mut op.tx, earlier(op.now, RECEIPTS_KEPT)).await?;
    store::claims::prune(&mut op.tx, op.now).await?;
    sessions::sweep(op).await?;
    store::desk_sessions::prune(&mut op.tx, earlier(op.now, DESK_SESSIONS_KEPT)).await?;
    store::runs::prune_voices(&mut op.tx).await?;
    if let Some(retention) = op.config.server.retention {
        let cutoff = earlier(op.now, retention.0);
        let requests = store::requests::prune(&mut op.tx, cutoff).await?;
        let events = store::events::prune(&mut op.tx, cutoff).await?;
        store::tasks::prune(&mut op.tx, cutoff).await?;
        let runs = store::runs::prune(&mut op.tx, cutoff).await?;
        store::files::prune_uses(&mut op.tx, cutoff).await?;
        if requests > 0 {
            store::messages::prune(&mut op.tx).await?;
            store::threads::prune(&mut op.tx).await?;
            store::callbacks::prune(&mut op.tx).await?;
            store::conversations::prune(&mut op.tx, cutoff).await?;
        }
        tracing::debug!(requests, events, runs, "pruned");
    }
    let unused_kept = op.config.server.retention.map_or(UNUSED_FILES_KEPT, |kept| kept.0.min(UNUSED_FILES_KEPT));
    store::files::prune(&mut op.tx, earlier(op.now, unused_kept)).await?;
    schedule(op).await
}
