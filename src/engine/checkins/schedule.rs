//! Schedules are timers. A slot's run is stored in the transaction that sets the next timer, so it happens once.

use std::time::Duration;

use super::conclusion;
use crate::config::Checkin;
use crate::domain::{CheckinName, Run, RunState, Time, Timer, Trigger, between, earlier};
use crate::engine::{Op, Result};
use crate::store;

/// A run that starts within this of its slot is not called late.
const ON_TIME: Duration = Duration::from_secs(60);

/// Points each check-in's timer at its next slot. One that is overdue stays, and catches up.
pub async fn adopt(op: &mut Op) -> Result<()> {
    for checkin in op.config.clone().checkins.values() {
        let stored = store::timers::find(&mut op.tx, &Timer::Checkin(checkin.name.clone(), op.now)).await?;
        if stored.is_none_or(|(due, _)| due > op.now) {
            set_next(op, checkin).await?;
        }
    }
    Ok(())
}

async fn set_next(op: &mut Op, checkin: &Checkin) -> Result<()> {
    let zone = op.config.team(&checkin.team)?.zone;
    let next = checkin.schedule.as_ref().and_then(|schedule| schedule.next_after(op.now, zone));
    let timer = Timer::Checkin(checkin.name.clone(), next.unwrap_or(op.now));
    match next {
        Some(slot) => Ok(store::timers::set(&mut op.tx, &timer, slot).await?),
        None => Ok(store::timers::cancel(&mut op.tx, &timer).await?),
    }
}

/// Of all the slots from `first` until now, only the latest can run. A backlog is recorded as one miss.
pub async fn fire(op: &mut Op, name: &CheckinName, first: Time) -> Result<()> {
    let Some(checkin) = op.config.checkins.get(name).cloned() else { return Ok(()) };
    set_next(op, &checkin).await?;
    let (zone, just_before) = (op.config.team(&checkin.team)?.zone, earlier(first, Duration::from_secs(1)));
    let Some(schedule) = &checkin.schedule else { return Ok(()) };
    let Some(first) = schedule.next_after(just_before, zone) else { return Ok(()) };
    let Some(latest) = schedule.last_due(just_before, op.now, zone) else { return Ok(()) };

    let is_in_time = between(latest, op.now) <= checkin.catch_up.0.max(ON_TIME);
    if first < latest || !is_in_time {
        record(op, &checkin, first, Some(RunState::Missed)).await?;
    }
    if is_in_time {
        let overlaps = store::runs::going(&mut op.tx, name).await?.is_some();
        record(op, &checkin, latest, overlaps.then_some(RunState::Overlap)).await?;
    }
    Ok(())
}

async fn record(op: &mut Op, checkin: &Checkin, slot: Time, skipped: Option<RunState>) -> Result<()> {
    // The machine's clock may have been set back over a slot that has run.
    if store::runs::has_slot(&mut op.tx, &checkin.name, slot).await? {
        return Ok(());
    }
    let trigger = Trigger::Schedule { slot, late: skipped.is_none() && between(slot, op.now) > ON_TIME };
    let mut run = Run::new(&checkin.name, &checkin.team, trigger, op.now);
    match skipped {
        Some(state) => conclusion::end(op, &mut run, state).await,
        None => Ok(store::runs::put(&mut op.tx, &run).await?),
    }
}
