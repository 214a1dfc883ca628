//! Leaves an agent out of check-ins for a while, or skips a whole check-in.

use crate::config::{Config, Team};
use crate::domain::{Event, EventKind, Muted, PersonName, Refusal, Time, Via, stamp};
use crate::engine::access::roster;
use crate::engine::requests::deadline;
use crate::engine::{Engine, Op, Result};
use crate::store::{Db, facts};

/// All that could be muted, the check-ins first.
pub async fn candidates(db: &mut Db, config: &Config, team: &Team) -> Result<Vec<Muted>> {
    let checkins = config.checkins.values().filter(|checkin| checkin.team == team.name);
    let agents = roster::everyone(db, team).await?.into_iter().map(|agent| Muted::Agent(agent.name));
    Ok(checkins.map(|checkin| Muted::Checkin(checkin.name.clone())).chain(agents).collect())
}

pub async fn current(db: &mut Db, team: &Team, now: Time) -> Result<Vec<(Muted, Time)>> {
    let all = facts::team_mode(&team.name).get(db).await?.unwrap_or_default().muted;
    Ok(all.into_iter().filter(|(_, end)| *end > now).collect())
}

/// Both of the above.
pub async fn read(engine: &Engine, team: &Team) -> Result<(Vec<Muted>, Vec<(Muted, Time)>)> {
    let db = &mut *engine.read().await?;
    Ok((candidates(db, &engine.config(), team).await?, current(db, team, engine.clock.now()).await?))
}

/// `length` is like `3d`, `until Friday` or `off`. Returns what to tell the person, after the name.
pub async fn set(
    op: &mut Op,
    team: &Team,
    (by, via): (&PersonName, Via),
    which: &Muted,
    length: &str,
) -> Result<String> {
    let zone = op.config.zone_of(team, by);
    let unclear = || Refusal::invalid("length", "Say how long, like `3d` or `until Friday`, or `off`.");
    let end = match length.trim().to_lowercase().trim_start_matches("for ") {
        "off" => None,
        length => Some(deadline::understand(length, op.now, zone).filter(|end| *end > op.now).ok_or_else(unclear)?),
    };
    let stored = facts::team_mode(&team.name);
    let mut mode = stored.get(&mut op.tx).await?.unwrap_or_default();
    mode.muted.retain(|(other, end)| other != which && *end > op.now);
    mode.muted.extend(end.map(|end| (which.clone(), end)));
    stored.set(&mut op.tx, &mode).await?;
    let what = match (which, end.map(|end| stamp(end, zone))) {
        (Muted::Agent(_), Some(end)) => format!("is left out of check-ins until {end}."),
        (Muted::Checkin(_), Some(end)) => format!("is skipped until {end}."),
        (_, None) => "is no longer muted.".into(),
    };
    op.record(Event::new(EventKind::Muted, &team.name, op.now).by(by, via).saying(format!("{which} {what}"))).await?;
    Ok(what)
}
