//! Whom a message rings at the moment when it is sent, which may be long after it was queued.

use super::quiet;
use crate::config::Config;
use crate::domain::{OutboxItem, PersonName, Priority, Ring, RingId, TeamName, Time, distinct};
use crate::engine::{Op, Result};
use crate::store::{self, Db, facts, receipts};

#[derive(Clone, Debug, PartialEq)]
pub enum Sound {
    None,
    /// It has nobody in particular to reach.
    Everyone,
    For(Vec<PersonName>),
}

impl Sound {
    /// For one message that stands for two.
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::For(people), Self::For(others)) => Self::For(distinct(people.into_iter().chain(others))),
            (Self::None, sound) | (sound, Self::None) => sound,
            _ => Self::Everyone,
        }
    }
}

fn receipt(call: &RingId, person: Option<&PersonName>) -> String {
    format!("rung/{call}/{}", person.map(PersonName::key).unwrap_or_default())
}

fn team_receipt(team: &TeamName, call: &RingId) -> String {
    format!("rang/{}/{call}", team.key())
}

/// Each of the people whom a copy calls, or `None` for whoever is in its chat.
pub(super) fn called(people: &[PersonName]) -> impl Iterator<Item = Option<&PersonName>> {
    people.iter().map(Some).chain(people.is_empty().then_some(None))
}

pub(super) async fn note_arrival(
    op: &mut Op,
    team: &TeamName,
    call: &RingId,
    people: &[PersonName],
    has_rung: bool,
) -> Result<()> {
    for id in called(people).map(|person| receipt(call, person)).chain(has_rung.then(|| team_receipt(team, call))) {
        receipts::add(&mut op.tx, &id, op.now, &()).await?;
    }
    Ok(())
}

/// Whether the call has rung anyone.
pub async fn has_rung(db: &mut Db, team: &TeamName, call: &RingId) -> store::Result<bool> {
    Ok(receipts::find::<()>(db, &team_receipt(team, call)).await?.is_some())
}

/// Unless it is urgent, this leaves out whoever has been rung by another route or has gone quiet since.
pub async fn of(db: &mut Db, config: &Config, item: &OutboxItem, now: Time) -> Result<Sound> {
    let team = item.team.as_ref().and_then(|team| config.teams.get(team));
    let (team, call, people) = match (item.priority, &item.ring, team) {
        (Priority::Low, ..) | (_, Ring::Silent, _) => return Ok(Sound::None),
        (.., None) => return Ok(Sound::Everyone),
        (_, Ring::For { call, is_spare: true, .. }, Some(team)) if has_rung(db, &team.name, call).await? => {
            return Ok(Sound::None);
        }
        (_, Ring::For { call, people, .. }, Some(team)) => (team, Some(call), people.clone()),
        (_, Ring::ByPriority, Some(team)) => {
            (team, None, facts::availability().get(db).await?.unwrap_or_default().callable(&team.members, now))
        }
    };
    let mut left = Vec::new();
    for person in called(&people) {
        let is_urgent = item.priority == Priority::Urgent;
        let is_quiet = match person {
            _ if is_urgent => false,
            Some(person) => quiet::until_for(db, config, team, person, now).await?.is_some(),
            None => quiet::until(db, team, now).await?.is_some(),
        };
        let was_rung = match call.filter(|_| !is_urgent || item.progress.has_list) {
            Some(call) => receipts::find::<()>(db, &receipt(call, person)).await?.is_some(),
            None => false,
        };
        left.extend((!is_quiet && !was_rung).then(|| person.cloned()));
    }
    Ok(match left.into_iter().collect::<Option<Vec<_>>>() {
        None => Sound::Everyone,
        Some(people) if people.is_empty() => Sound::None,
        Some(people) => Sound::For(people),
    })
}
