//! Keeps what reaches people silently just after a ring, until their time is up.

use std::time::Duration;

use crate::domain::attention::ring_list::MOST_ENTRIES;
use crate::domain::{Attention, Bundle, ListEntry, PersonName, RingList, TeamName, Time, Timer, later};
use crate::engine::{Op, Result};
use crate::store::{self, facts};

/// Someone who has just answered is looking at the chat, and needs this long to get to the next card.
const STILL_LOOKING: Duration = Duration::from_secs(10);

/// The person has answered, so the next thing rings at once, and what came silently rings if they now leave it.
pub async fn end_for(op: &mut Op, person: &PersonName) -> Result<()> {
    let stored = facts::attention(person);
    if let Some(attention) = stored.get(&mut op.tx).await?.filter(|attention| attention.rung_at.is_some()) {
        stored.set(&mut op.tx, &Attention { rung_at: None, ..attention }).await?;
    }
    let (config, bundling) = (op.config.clone(), store::bundles::teams(&mut op.tx).await?);
    for team in bundling.iter().filter_map(|name| config.teams.get(name)).filter(|team| team.members.contains(person)) {
        let mut bundle = facts::bundle(&team.name).get(&mut op.tx).await?.unwrap_or_default();
        if let Some(due) = bundle.due.get_mut(person) {
            *due = later(op.now, STILL_LOOKING.min(team.patience.bundle.0));
            save(op, &team.name, &bundle, None).await?;
        }
    }
    Ok(())
}

/// `waiting` has each person, and when their time is up.
pub(super) async fn add(op: &mut Op, team: &TeamName, list: RingList, waiting: Vec<(PersonName, Time)>) -> Result<()> {
    if waiting.is_empty() {
        return Ok(());
    }
    let mut bundle = facts::bundle(team).get(&mut op.tx).await?.unwrap_or_default();
    let people: Vec<_> = waiting.iter().map(|(person, _)| person.clone()).collect();
    for entry in list.entries {
        keep(op, team, &mut bundle, &ListEntry { people: people.clone(), ..entry }).await?;
    }
    let due_before = bundle.next_due();
    for (person, end) in waiting {
        bundle.due.entry(person).or_insert(end);
    }
    save(op, team, &bundle, due_before).await
}

/// Takes out the people whose time is up, and what is for them.
pub async fn take_due(op: &mut Op, team: &TeamName) -> Result<(Vec<PersonName>, RingList)> {
    let now = op.now;
    take(op, team, |_, due| due <= now).await.map(|(people, list, _)| (people, list))
}

/// Takes the person out, and returns what was waiting for them alone.
pub async fn take_only_for(op: &mut Op, team: &TeamName, person: &PersonName) -> Result<Vec<ListEntry>> {
    let (_, mut list, others) = take(op, team, |other, _| other == person).await?;
    list.entries.retain(|entry| others.iter().all(|other| other.listed != entry.listed));
    Ok(list.entries)
}

/// Also returns the entries that remain.
async fn take(
    op: &mut Op,
    team: &TeamName,
    leaving: impl Fn(&PersonName, Time) -> bool,
) -> Result<(Vec<PersonName>, RingList, Vec<ListEntry>)> {
    let mut bundle = facts::bundle(team).get(&mut op.tx).await?.unwrap_or_default();
    let mut entries = store::bundles::take(&mut op.tx, team).await?;
    let (people, list) = bundle.take(&mut entries, leaving);
    for (position, entry) in entries.iter().enumerate() {
        store::bundles::add(&mut op.tx, team, position, entry).await?;
    }
    save(op, team, &bundle, None).await?;
    Ok((people, list, entries))
}

async fn keep(op: &mut Op, team: &TeamName, bundle: &mut Bundle, entry: &ListEntry) -> Result<()> {
    if entry.is_listed_once() && store::bundles::has(&mut op.tx, team, entry).await? {
        return Ok(());
    }
    if bundle.kept < MOST_ENTRIES {
        store::bundles::add(&mut op.tx, team, bundle.kept, entry).await?;
        bundle.kept += 1;
    } else {
        bundle.more += 1;
    }
    Ok(())
}

async fn save(op: &mut Op, team: &TeamName, bundle: &Bundle, timer_at: Option<Time>) -> Result<()> {
    if let Some(due) = bundle.next_due().filter(|due| Some(*due) != timer_at) {
        store::timers::set(&mut op.tx, &Timer::Bundle(team.clone()), due).await?;
    }
    Ok(facts::bundle(team).set(&mut op.tx, bundle).await?)
}
