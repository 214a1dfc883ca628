//! A person passes an escalation on to another, who is rung at once.

use super::note_called;
use crate::config::Team;
use crate::domain::{
    Actor, Addressee, Event, EventKind, ListItem, Note, PersonName, Priority, Refusal, Request, Time, stamp,
};
use crate::engine::delivery::pages;
use crate::engine::delivery::posting::{self, Draft};
use crate::engine::happened::Happened;
use crate::engine::{Db, Op, Result};
use crate::store::facts;

/// The team's other people who are not away.
pub async fn candidates(db: &mut Db, team: &Team, asker: &PersonName, now: Time) -> Result<Vec<PersonName>> {
    let mut people = facts::availability().get(db).await?.unwrap_or_default().present(&team.members, now);
    people.retain(|person| person != asker);
    Ok(people)
}

/// All that follows once the request has its new addressee.
pub(super) async fn passed(op: &mut Op, team: &Team, request: &mut Request, by: &Actor) -> Result<()> {
    let Addressee::Person(person) = request.to.clone() else { return Ok(()) };
    if let Some(end) = op.availability().await?.away_until(&person, op.now) {
        let zone = op.config.person_named(by.name()).map_or(team.zone, |asker| op.config.zone_of(team, asker));
        let detail = format!("{person} is away until {}. Choose someone else.", stamp(end, zone));
        return Err(Refusal::Conflict(detail).into());
    }
    note_called(op, team, request).await?;
    op.save(request).await?;
    op.record(Event::about(EventKind::PassedOn, request, op.now).by_actor(by).saying(person.as_str())).await?;
    pages::silence(op, &team.name, &[ListItem::Request(request.id.clone())]).await?;
    let note = Note::new("➡️", by.name(), format!("passed it on to {person}."));
    posting::to_thread(op, team, request, Draft::note(note, Priority::Low)).await?;
    op.react(Happened::NeedsPeopleNow(team, request)).await
}
