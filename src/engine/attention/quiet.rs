//! Says whether a team is in its quiet hours, and marks their end.

use crate::config::Team;
use crate::domain::{Time, Timer};
use crate::engine::{Op, Result};
use crate::store::{self, Db, values};

/// When the team's quiet time ends, if it is quiet now: its nightly hours, or a spell that someone asked for.
pub async fn until(db: &mut Db, team: &Team, now: Time) -> store::Result<Option<Time>> {
    let asked_for =
        values::team_mode(&team.name).get(db).await?.and_then(|mode| mode.quiet_until).filter(|end| *end > now);
    let nightly = |from| {
        team.quiet_hours.filter(|hours| hours.contains(from, team.zone)).map(|hours| hours.ends_after(from, team.zone))
    };
    Ok(nightly(asked_for.unwrap_or(now)).or(asked_for))
}

/// Like [`until`], and makes sure that the end of the quiet time is marked.
pub async fn hold(op: &mut Op, team: &Team) -> Result<Option<Time>> {
    let end = until(&mut op.tx, team, op.now).await?;
    if let Some(end) = end {
        store::timers::set(&mut op.tx, &Timer::QuietEnds(team.name.clone()), end).await?;
    }
    Ok(end)
}

/// Marks the end of the coming night, for a request that may still wait then.
pub async fn expect_morning(op: &mut Op, team: &Team) -> Result<()> {
    let timer = Timer::QuietEnds(team.name.clone());
    if let Some(hours) = team.quiet_hours
        && store::timers::find(&mut op.tx, &timer).await?.is_none()
    {
        store::timers::set(&mut op.tx, &timer, hours.ends_after(op.now, team.zone)).await?;
    }
    Ok(())
}
