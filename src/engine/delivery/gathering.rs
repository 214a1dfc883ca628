//! Past their sender's hourly limit, urgent items share one ring for each `patience.urgent_repeat`.

use crate::config::Team;
use crate::domain::attention::ring_list::MOST_ENTRIES;
use crate::domain::{AgentName, Gathered, ListItem, RingList, TeamName, Time, Timer, distinct, later};
use crate::engine::{Op, Result};
use crate::store::{self, Db};

/// When the next gathered ring is due, and what waits for it. `None` if there has been no such ring of late.
pub async fn next(db: &mut Db, team: &TeamName) -> store::Result<Option<(Time, Gathered)>> {
    Ok(match store::timers::find(db, &Timer::Gathered(team.clone(), Box::default())).await? {
        Some((due, Timer::Gathered(_, gathered))) => Some((due, *gathered)),
        _ => None,
    })
}

async fn save(op: &mut Op, team: &Team, gathered: Gathered, due: Time) -> Result<()> {
    Ok(store::timers::set(&mut op.tx, &Timer::Gathered(team.name.clone(), gathered.into()), due).await?)
}

/// Has what comes soon after a ring at `rang_at` wait for the next.
pub async fn begin(op: &mut Op, team: &Team, rang_at: Time) -> Result<()> {
    let due = later(rang_at, team.patience.urgent_repeat.0);
    if due > op.now && next(&mut op.tx, &team.name).await?.is_none() {
        save(op, team, Gathered::default(), due).await?;
    }
    Ok(())
}

/// Keeps the entries of `list` for the next gathered ring. Without one to wait for, they are to ring now. An entry
/// without people is for whoever is first on the ladder by then.
pub(super) async fn holds(op: &mut Op, team: &Team, list: RingList, senders: &[AgentName]) -> Result<bool> {
    let Some((due, mut gathered)) = next(&mut op.tx, &team.name).await? else {
        return begin(op, team, op.now).await.map(|()| false);
    };
    for entry in list.entries {
        // A full list only counts further entries, but none may lose its people or its chats by that.
        let (people, chats) = (gathered.list.people(), gathered.list.chats());
        let has_same_callees = match entry.people.is_empty() {
            true => gathered.list.entries.iter().any(|known| known.people.is_empty()),
            false => entry.people.iter().all(|person| people.contains(person)),
        };
        let is_covered = has_same_callees && entry.chats.iter().all(|chat| chats.contains(chat));
        let is_full = gathered.list.entries.len() >= MOST_ENTRIES;
        match gathered.list.entries.iter_mut().find(|known| entry.is_listed_once() && known.listed == entry.listed) {
            Some(known) => known.add_people(&entry.people),
            None if is_full && !is_covered => gathered.list.entries.insert(0, entry),
            None => gathered.list.add(entry),
        }
    }
    gathered.senders = distinct(gathered.senders.into_iter().chain(senders.iter().cloned()));
    save(op, team, gathered, due).await.map(|()| true)
}

/// Someone has seen it, so the next gathered ring is not for that.
pub async fn forget(op: &mut Op, team: &Team, seen: &ListItem) -> Result<()> {
    let Some((due, mut gathered)) = next(&mut op.tx, &team.name).await? else { return Ok(()) };
    gathered.list.entries.retain(|entry| entry.listed != *seen);
    save(op, team, gathered, due).await
}
