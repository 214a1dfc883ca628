//! Reads the audit log.

use std::sync::Arc;

use crate::config::{Team, names};
use crate::domain::requests::selection::EventFilter;
use crate::domain::{Event, EventKind, PersonName, TeamName, sha256};
use crate::engine::{Engine, Result, Wait};
use crate::secrets;
use crate::store::{self, Db, Topic, facts};
use crate::wire::EventPage;

/// What is wanted of a team's log, from its beginning on.
pub struct Reading {
    pub team: TeamName,
    pub filter: EventFilter,
    pub with_details: bool,
}

/// Those that are wanted of the `limit` events that follow `after`. If none follow, waits until `patience` ends.
pub async fn page(engine: &Engine, wanted: &Reading, after: i64, limit: u32, patience: impl Wait) -> Result<EventPage> {
    let read = async || {
        let mut db = engine.read().await?;
        let last = store::events::last_seq(&mut db, &wanted.team).await?;
        let (after, thread) = (skip_to_times(&mut db, wanted, after, last).await?, wanted.filter.thread.as_ref());
        let mut items = store::events::after(&mut db, &wanted.team, thread, after, limit.into()).await?;
        let next = items.last().map_or(after.max(last), |event| event.seq);
        let last = items.last().map_or(last, |event| event.seq.max(last));
        items.retain(|event| wanted.filter.matches(event));
        for event in items.iter_mut().filter(|_| wanted.with_details) {
            add_details(&mut db, event).await?;
        }
        Ok(EventPage { items, next, last })
    };
    engine.wait_for(Topic::Events(wanted.team.clone()), patience, read, |page| page.next > after).await
}

/// Moves `after` past the events that are outside the filter's times, if the next one is.
async fn skip_to_times(db: &mut Db, Reading { team, filter, .. }: &Reading, after: i64, last: i64) -> Result<i64> {
    if filter.since.or(filter.until).is_none()
        || store::events::after(db, team, None, after, 1).await?.iter().all(|next| filter.has_time(next.at))
    {
        return Ok(after);
    }
    let within = store::events::numbers_within(db, team, filter, i64::MAX).await?;
    Ok(after.max(if after + 1 < within.end { within.start - 1 } else { last }))
}

/// The `after` that leaves the latest `count` of the wanted events to be read.
pub async fn before_latest(engine: &Engine, Reading { team, filter, .. }: &Reading, mut count: usize) -> Result<i64> {
    let (mut db, _turn) = engine.store.read_at_length().await?;
    let mut after = store::events::last_seq(&mut db, team).await?;
    // They are mostly among the very latest, which saves finding where the times begin and end.
    let mut unread = after - 500..after + 1;
    while count > 0 && !unread.is_empty() {
        let found = store::events::find(&mut db, team, filter, &mut unread, count.min(1000)).await?;
        count -= found.len();
        after = found.last().map_or(after, |oldest| oldest.seq - 1);
        if count > 0 && unread.is_empty() {
            unread = store::events::numbers_within(&mut db, team, filter, unread.end).await?;
        }
    }
    Ok(after)
}

/// Fills in the request's title. An approval gets the title and the hash of the very revision that was approved.
pub(super) async fn add_details(db: &mut Db, event: &mut Event) -> Result<()> {
    let Some(id) = event.subject() else { return Ok(()) };
    let title = if event.kind.is_approval() {
        let Some(request) = store::requests::get(db, id).await? else { return Ok(()) };
        let mut revision = request.revision;
        if event.kind == EventKind::Voted && revision > 1 {
            let filter =
                EventFilter { kinds: vec![EventKind::Revised], thread: event.thread.clone(), ..EventFilter::default() };
            let earlier = store::events::find(db, &event.team, &filter, &mut (0..event.seq), usize::MAX).await?;
            revision = 1 + earlier.iter().filter(|revised| revised.request == event.request).count() as u32;
        }
        let text = store::requests::revision(db, &request, revision).await?;
        event.sha256 = Some(sha256(&text.body));
        Some(text.title)
    } else {
        store::requests::summary(db, id).await?.map(|request| request.title)
    };
    event.title = title.map(|title| secrets::redact(&title).into_owned());
    Ok(())
}

/// Those who have been taken off the team, and may be back.
pub async fn former_members(engine: &Engine, team: &TeamName) -> Result<Vec<PersonName>> {
    Ok(facts::former_members(team).get(&mut *engine.read().await?).await?.into_iter().flatten().collect())
}

/// Differs after any event or progress in these teams.
pub async fn version(engine: &Engine, teams: &[Arc<Team>]) -> Result<String> {
    let latest = store::teams::last_changed(&mut *engine.read().await?, &names(teams), 1).await?.pop();
    Ok(latest.map_or(0, |(_, version)| version.timestamp_micros()).to_string())
}

/// The ten of these teams with the latest events, for what needs to be only recent.
pub async fn last_active(engine: &Engine, teams: &[Arc<Team>]) -> Result<Vec<Arc<Team>>> {
    let found = store::teams::last_changed(&mut *engine.read().await?, &names(teams), 10).await?;
    Ok(found.iter().filter_map(|(name, _)| engine.config().team(name).ok()).collect())
}

/// Of these teams, at least those that are paused, or have something undelivered or unacknowledged.
pub async fn with_warnings(engine: &Engine, teams: &[Arc<Team>]) -> Result<Vec<Arc<Team>>> {
    let found = store::teams::with_warnings(&mut *engine.read().await?, &names(teams)).await?;
    Ok(found.iter().filter_map(|name| engine.config().team(name).ok()).collect())
}

/// Ends at the next event in any of these teams, counted from this call. There must be at least one.
pub fn next_event(engine: &Engine, teams: &[Arc<Team>]) -> impl Future<Output = ()> + use<> {
    let mut watches: Vec<_> =
        teams.iter().map(|team| engine.store.wakeups.watch(Topic::Events(team.name.clone()))).collect();
    async move { drop(futures::future::select_all(watches.iter_mut().map(|watch| Box::pin(watch.changed()))).await) }
}

/// The newest first.
pub async fn news(engine: &Engine, team: &TeamName, limit: usize) -> Result<Vec<Event>> {
    Ok(store::events::news(&mut *engine.read().await?, team, limit).await?)
}
