//! Lets what was held back go on by itself: launches go back in line, and a check-in runs for the agents that it missed.

use std::time::Duration;

use crate::config::{Checkin, Team};
use crate::domain::{Hold, Run, Time, Timer, Trigger, later};
use crate::engine::delivery::quiet;
use crate::engine::launches::holds;
use crate::engine::{Op, Result, usage};
use crate::store::{self, facts};

const LOOK_AGAIN_AFTER: Duration = Duration::from_secs(5 * 60);

pub async fn release(op: &mut Op) -> Result<()> {
    holds::release(op).await?;
    for checkin in op.config.clone().checkins.values() {
        let (team, stored) = (op.config.team(&checkin.team)?, facts::checkin_memory(&checkin.name));
        let Some(mut memory) = stored.get(&mut op.tx).await?.filter(|memory| !memory.held.is_empty()) else { continue };
        if let Some(time) = put_off_until(op, &team, checkin).await? {
            holds::look_again(op, time).await?;
            continue;
        }
        let mut free = Vec::new();
        for (agent, hold) in std::mem::take(&mut memory.held) {
            match hold {
                // A new day's budget is for that day's own runs.
                Hold::Budget(day) if day != usage::day_of(&team, op.now) => {}
                _ if holds::stands(op, &team, &hold).await? => drop(memory.held.insert(agent, hold)),
                _ => free.push(agent),
            }
        }
        stored.set(&mut op.tx, &memory).await?;
        if !free.is_empty() {
            store::runs::put(&mut op.tx, &Run::new(&checkin.name, &team.name, Trigger::Release(free), op.now)).await?;
        }
    }
    Ok(())
}

/// A run for them would now be skipped, or would be in the way of one that is for all agents.
async fn put_off_until(op: &mut Op, team: &Team, checkin: &Checkin) -> Result<Option<Time>> {
    let slot = store::timers::find(&mut op.tx, &Timer::Checkin(checkin.name.clone(), op.now)).await?;
    let is_busy = slot.is_some_and(|(due, _)| due <= later(op.now, checkin.timeout.0))
        || store::runs::going(&mut op.tx, &checkin.name).await?.is_some()
        || facts::pause(&mut op.tx, &team.name).await?.is_some();
    Ok(if is_busy { Some(later(op.now, LOOK_AGAIN_AFTER)) } else { quiet::until(&mut op.tx, team, op.now).await? })
}
