//! Deletes finished work that is older than `retention`. Open work is never touched.

use std::time::Duration;

use strum::VariantArray;

use crate::domain::{Timer, earlier, later};
use crate::engine::access::sessions;
use crate::engine::{Op, Result, Time};
use crate::store::sweeps::{self, Table};
use crate::store::{self, facts};

const EVERY: Duration = Duration::from_secs(3600);

/// How long an `Idempotency-Key` is remembered. A platform repeats an event for a day at most.
const RECEIPTS_KEPT: Duration = Duration::from_secs(7 * 24 * 3600);

/// One that is resumed after this long gets a new name and thread.
const DESK_SESSIONS_KEPT: Duration = Duration::from_secs(7 * 24 * 3600);

pub async fn schedule(op: &mut Op) -> Result<()> {
    if store::timers::find(&mut op.tx, &Timer::Prune).await?.is_none() {
        store::timers::set(&mut op.tx, &Timer::Prune, later(op.now, EVERY)).await?;
    }
    Ok(())
}

/// Takes one small step, and has the timer fire again at once until the sweep is through.
pub async fn prune(op: &mut Op) -> Result<()> {
    let Some((table, from)) = facts::sweep().get(&mut op.tx).await?.flatten() else {
        store::claims::prune(&mut op.tx, op.now).await?;
        store::grants::prune(&mut op.tx, op.now).await?;
        sessions::sweep(op).await?;
        store::desk_sessions::prune(&mut op.tx, earlier(op.now, DESK_SESSIONS_KEPT)).await?;
        store::runs::prune_voices(&mut op.tx).await?;
        return go_on(op, Some((Table::VARIANTS[0], Time::UNIX_EPOCH))).await;
    };
    let retention = op.config.server.retention.map(|kept| kept.0);
    let kept = match table {
        Table::Receipts => Some(RECEIPTS_KEPT),
        Table::UnusedFiles => Some(Duration::ZERO),
        _ => retention,
    };
    let rest = match kept {
        Some(kept) => sweeps::step(&mut op.tx, table, from, earlier(op.now, kept)).await?,
        None => None,
    };
    let next_table = Table::VARIANTS.iter().skip_while(|other| **other != table).nth(1);
    go_on(op, rest.map(|from| (table, from)).or(next_table.map(|next| (*next, Time::UNIX_EPOCH)))).await
}

async fn go_on(op: &mut Op, place: Option<(Table, Time)>) -> Result<()> {
    facts::sweep().set(&mut op.tx, &place).await?;
    Ok(store::timers::set(&mut op.tx, &Timer::Prune, if place.is_some() { op.now } else { later(op.now, EVERY) })
        .await?)
}
