//! Passes what waits on to others, when those who were called go away or off call.

use super::reminders::{self, Callees};
use crate::config::Team;
use crate::domain::{Addressee, Availability, Body, ListItem, Occasion, PersonName, Priority, Request, RingList, Time};
use crate::engine::delivery::bundles;
use crate::engine::delivery::posting::{self, Draft};
use crate::engine::{Op, Result};
use crate::store;

/// `leaving` has just said that they are away.
pub async fn follow(op: &mut Op, team: &Team, leaving: Option<&PersonName>) -> Result<()> {
    let availability = op.availability().await?;
    let mut bundled = match leaving {
        Some(person) => bundles::take_only_for(op, &team.name, person).await?,
        None => Vec::new(),
    };
    for group in store::requests::groups(&mut op.tx, &team.name).await? {
        if is_abandoned(team, &group.oldest, leaving, &availability, op.now) {
            let mut escalations = group.cursor();
            while let Some(request) = escalations.next_whole(&mut op.tx).await? {
                bundled.retain(|entry| entry.request() != Some(&request.id));
                reminders::call_others(op, team, request).await?;
            }
        }
    }
    for entry in &mut bundled {
        entry.people = match &entry.listed {
            ListItem::Request(id) => match store::requests::summary(&mut op.tx, id).await? {
                Some(request) => team.people_to_call(&request, &availability, op.now),
                None => Vec::new(),
            },
            ListItem::News(_) | ListItem::Task(_) => {
                team.ladder(&Addressee::People, Priority::Normal, &availability, op.now).first_called()
            }
        };
    }
    let list = RingList::of(Occasion::Bundle, bundled);
    if list.entries.is_empty() {
        return Ok(());
    }
    posting::to_chats_of_list(op, team, Draft::list(list.clone(), list.people(), Priority::Normal)).await
}

/// Whether it is an escalation that is in the hands of nobody who is still there for it.
fn is_abandoned(
    team: &Team,
    request: &Request<impl Body>,
    leaving: Option<&PersonName>,
    availability: &Availability,
    now: Time,
) -> bool {
    if !request.kind.is_escalation() || request.priority == Priority::Low || !request.waits_for_people() {
        return false;
    }
    if let Some(person) = request.question().and_then(|question| question.acknowledged_by.as_ref()) {
        return Some(person) == leaving || !team.members.contains(person);
    }
    // An ordinary one stays with whoever was called, for as long as they are anywhere on its ladder.
    let responsible = match request.priority {
        Priority::Urgent => team.people_to_call(request, availability, now),
        _ => Callees::of(team, request, availability, now).all(),
    };
    let called = request.question().map(|question| question.called.clone()).filter(|called| !called.is_empty());
    let called = called.unwrap_or_else(|| team.awaited_people(request));
    !called.is_empty() && !responsible.is_empty() && !called.iter().any(|person| responsible.contains(person))
}
