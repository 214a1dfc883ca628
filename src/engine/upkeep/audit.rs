//! Reads the audit log.

use std::collections::{HashSet, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use crate::config::Team;
use crate::domain::requests::selection::{EventFilter, SearchTerms};
use crate::domain::{Event, EventKind, PersonName, RequestId, TeamName, sha256};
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
        let mut items = store::events::after(&mut db, &wanted.team, after, limit.into()).await?;
        let next = items.last().map_or(after, |event| event.seq);
        items.retain(|event| wanted.filter.matches(event));
        for event in items.iter_mut().filter(|_| wanted.with_details) {
            add_details(&mut db, event).await?;
        }
        Ok(EventPage { items, next, last: store::events::last_seq(&mut db, &wanted.team).await? })
    };
    engine.wait_for(Topic::Events(wanted.team.clone()), patience, read, |page| page.next > after).await
}

/// Fills in the request's title. An approval gets the title and the hash of the very revision that was approved.
async fn add_details(db: &mut Db, event: &mut Event) -> Result<()> {
    let Some(id) = event.subject() else { return Ok(()) };
    let title = if event.kind.is_approval() {
        let Some(request) = store::requests::get(db, id).await? else { return Ok(()) };
        let mut revision = request.revision;
        if event.kind == EventKind::Voted && revision > 1 {
            let filter =
                EventFilter { kinds: vec![EventKind::Revised], thread: event.thread.clone(), ..EventFilter::default() };
            let earlier = store::events::find(db, &event.team, &filter, 0..event.seq, usize::MAX).await?;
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

/// Goes back through the logs of several teams as if they were one.
#[derive(Clone)]
pub struct Search(Vec<Log>);

#[derive(Clone)]
struct Log {
    team: TeamName,
    filter: EventFilter,
    unread: Range<i64>,
}

impl Search {
    /// `place` is where an earlier one with the same teams has got to, or empty.
    pub async fn new(engine: &Engine, teams: &[Arc<Team>], filter: EventFilter, place: &str) -> Result<Self> {
        let (mut db, _turn) = engine.store.read_at_length().await?;
        let (mut logs, mut ends) = (Vec::new(), place.split('-'));
        for team in teams {
            let (mut filter, team) = (filter.clone(), team.name.clone());
            if !filter.terms.is_empty() {
                filter.named = store::requests::named(&mut db, &team, &filter.terms).await?;
            }
            let mut unread = store::events::numbers_within(&mut db, &team, &filter).await?;
            unread.end = ends.next().and_then(|end| end.parse().ok()).map_or(unread.end, |end| unread.end.min(end));
            logs.push(Log { team, filter, unread });
        }
        Ok(Self(logs))
    }

    pub fn place(&self) -> String {
        Vec::from_iter(self.0.iter().map(|log| log.unread.end.to_string())).join("-")
    }

    /// The newest first, with their details. It is empty only at the end.
    pub async fn next(&mut self, engine: &Engine, limit: usize) -> Result<Vec<Event>> {
        let (mut db, _turn) = engine.store.read_at_length().await?;
        let (mut queues, mut merged) = (Vec::new(), Vec::new());
        for log in &mut self.0 {
            let found = store::events::find(&mut db, &log.team, &log.filter, log.unread.clone(), limit).await?;
            log.unread.end = found.first().map_or(0, |newest| newest.seq + 1);
            queues.push((log, VecDeque::from(found)));
        }
        while merged.len() < limit
            && let Some((log, queue)) = queues.iter_mut().max_by_key(|(_, queue)| queue.front().map(|event| event.at))
            && let Some(mut event) = queue.pop_front()
        {
            log.unread.end = event.seq;
            add_details(&mut db, &mut event).await?;
            merged.push(event);
        }
        Ok(merged)
    }
}

/// The team's requests that have a comment with these terms.
pub async fn commented_with(engine: &Engine, team: &TeamName, terms: &SearchTerms) -> Result<HashSet<RequestId>> {
    const AT_ONCE: usize = 500;
    let (mut db, _turn) = engine.store.read_at_length().await?;
    let filter = EventFilter { kinds: vec![EventKind::Comment], terms: terms.clone(), ..EventFilter::default() };
    let (mut requests, mut end) = (HashSet::new(), i64::MAX);
    while let found = store::events::find(&mut db, team, &filter, 0..end, AT_ONCE).await?
        && let Some(oldest) = found.last()
    {
        end = oldest.seq;
        requests.extend(found.into_iter().filter_map(|comment| comment.request));
    }
    Ok(requests)
}

/// Those who have been taken off the team, and may be back.
pub async fn former_members(engine: &Engine, team: &TeamName) -> Result<Vec<PersonName>> {
    Ok(facts::former_members(team).get(&mut *engine.read().await?).await?.into_iter().flatten().collect())
}

/// Differs after any event or progress in these teams.
pub async fn version(engine: &Engine, teams: &[Arc<Team>]) -> Result<String> {
    let (mut db, mut numbers) = (engine.read().await?, Vec::new());
    for team in teams {
        let progress = store::facts::progress_count(&team.name).get(&mut db).await?.unwrap_or_default();
        numbers.push((store::events::last_seq(&mut db, &team.name).await?.unsigned_abs() + progress).to_string());
    }
    Ok(numbers.join("-"))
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
