//! Says whether a team or one of its people is in quiet time, and marks its end.

use chrono_tz::Tz;

use crate::config::{Config, Team};
use crate::domain::{PersonName, QuietHours, Time, Timer};
use crate::engine::{Op, Result};
use crate::store::{self, Db, facts};

/// What makes a team or a person quiet.
struct Calendar<'a> {
    hours: &'a QuietHours,
    zone: Tz,
    /// The end of a spell that was asked for.
    asked_for: Option<Time>,
    end_marker: Timer,
}

impl<'a> Calendar<'a> {
    async fn of_team(db: &mut Db, team: &'a Team) -> store::Result<Self> {
        let asked_for = facts::team_mode(&team.name).get(db).await?.and_then(|mode| mode.quiet_until);
        Ok(Self {
            hours: &team.quiet_hours,
            zone: team.zone,
            asked_for,
            end_marker: Timer::QuietEnds(team.name.clone()),
        })
    }

    async fn of(db: &mut Db, config: &'a Config, team: &'a Team, person: &PersonName) -> store::Result<Self> {
        let of_team = Self::of_team(db, team).await?;
        Ok(Self {
            hours: config.people.get(person).and_then(|own| own.quiet_hours.as_ref()).unwrap_or(of_team.hours),
            zone: config.zone_of(team, person),
            asked_for: of_team.asked_for.max(facts::attention(person).get(db).await?.and_then(|own| own.quiet_until)),
            end_marker: Timer::Wakes(team.name.clone(), person.clone()),
        })
    }

    fn until(&self, now: Time) -> Option<Time> {
        let asked_for = self.asked_for.filter(|end| *end > now);
        self.hours.until(asked_for.unwrap_or(now), self.zone).or(asked_for)
    }

    /// Marks the end of the quiet time that is under way, or else of the next.
    async fn mark_end(&self, op: &mut Op) -> Result<()> {
        let Some(end) = self.until(op.now).or_else(|| Some(self.hours.next(op.now, self.zone)?.end)) else {
            return Ok(());
        };
        // One that is due is about to fire, and must not be put off by a day.
        if store::timers::find(&mut op.tx, &self.end_marker).await?.is_none_or(|(due, _)| due > op.now && due != end) {
            store::timers::set(&mut op.tx, &self.end_marker, end).await?;
        }
        Ok(())
    }
}

/// When the team's quiet time ends, if it is quiet now: its hours, or a spell that someone asked for.
pub async fn until(db: &mut Db, team: &Team, now: Time) -> store::Result<Option<Time>> {
    Ok(Calendar::of_team(db, team).await?.until(now))
}

/// The same for one of its people.
pub async fn until_for(
    db: &mut Db,
    config: &Config,
    team: &Team,
    person: &PersonName,
    now: Time,
) -> store::Result<Option<Time>> {
    Ok(Calendar::of(db, config, team, person).await?.until(now))
}

async fn ends(op: &mut Op, team: &Team, people: &[PersonName]) -> Result<Vec<Option<Time>>> {
    let mut ends = Vec::new();
    for person in people {
        ends.push(until_for(&mut op.tx, &op.config, team, person, op.now).await?);
    }
    Ok(ends)
}

/// When the first of `people` wakes, if all of them are quiet. Without any, it goes by the team.
pub async fn until_any(op: &mut Op, team: &Team, people: &[PersonName]) -> Result<Option<Time>> {
    Ok(match ends(op, team, people).await?.into_iter().min() {
        Some(first) => first,
        None => until(&mut op.tx, team, op.now).await?,
    })
}

/// When the first of those `people` who are quiet wakes.
pub async fn first_to_wake(op: &mut Op, team: &Team, people: &[PersonName]) -> Result<Option<Time>> {
    Ok(ends(op, team, people).await?.into_iter().flatten().min())
}

/// Like [`until`], and makes sure that the end of the quiet time is marked.
pub async fn hold(op: &mut Op, team: &Team) -> Result<Option<Time>> {
    let calendar = Calendar::of_team(&mut op.tx, team).await?;
    if calendar.until(op.now).is_some() {
        calendar.mark_end(op).await?;
    }
    Ok(calendar.until(op.now))
}

/// Marks each member's next morning, for what may still wait then.
pub async fn expect_morning(op: &mut Op, team: &Team) -> Result<()> {
    let config = op.config.clone();
    Calendar::of_team(&mut op.tx, team).await?.mark_end(op).await?;
    for person in &team.members {
        if has_own(op, person).await? {
            Calendar::of(&mut op.tx, &config, team, person).await?.mark_end(op).await?;
        }
    }
    Ok(())
}

/// Whether the person's quiet time may differ from their teams'.
pub async fn has_own(op: &mut Op, person: &PersonName) -> Result<bool> {
    let is_set = op.config.people.get(person).is_some_and(|own| own.zone.is_some() || own.quiet_hours.is_some());
    Ok(is_set || facts::attention(person).get(&mut op.tx).await?.and_then(|own| own.quiet_until) > Some(op.now))
}
