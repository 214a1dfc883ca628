//! Reads the audit log.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use crate::config::{Team, names};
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
    let within = store::events::numbers_within(db, team, filter).await?;
    Ok(after.max(if after + 1 < within.end { within.start - 1 } else { last }))
}

/// The `after` that leaves the latest `count` of the wanted events to be read.
pub async fn before_latest(engine: &Engine, wanted: &Reading, mut count: usize) -> Result<i64> {
    let (mut db, _turn) = engine.store.read_at_length().await?;
    let last = store::events::last_seq(&mut db, &wanted.team).await?;
    // They are mostly among the very latest, which saves finding where the times begin and end.
    let recent = store::events::find(&mut db, &wanted.team, &wanted.filter, last - 500..last + 1, count).await?;
    if let Some(oldest) = recent.last().filter(|_| recent.len() == count) {
        return Ok(oldest.seq - 1);
    }
    let mut unread = store::events::numbers_within(&mut db, &wanted.team, &wanted.filter).await?;
    let mut after = last;
    while count > 0
        && let found =
            store::events::find(&mut db, &wanted.team, &wanted.filter, unread.clone(), count.min(1000)).await?
        && let Some(oldest) = found.last()
    {
        (count, unread.end, after) = (count - found.len(), oldest.seq, oldest.seq - 1);
    }
    Ok(after)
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
pub struct Search {
    teams: Vec<Arc<Team>>,
    filter: EventFilter,
    /// Those that have been read in, by their place among the teams.
    logs: BTreeMap<usize, Log>,
    /// Where an earlier search has left each.
    ends: BTreeMap<usize, i64>,
}

#[derive(Clone)]
struct Log {
    filter: EventFilter,
    unread: Range<i64>,
}

impl Search {
    /// `teams` are in order of name. `place` is where an earlier one with the same teams has got to, or empty.
    pub fn new(teams: &[Arc<Team>], filter: EventFilter, place: &str) -> Self {
        let ends = place.split('-').enumerate().filter_map(|(at, end)| Some((at, end.parse().ok()?))).collect();
        Self { teams: teams.into(), filter, logs: BTreeMap::new(), ends }
    }

    pub fn place(&self) -> String {
        let end = |at| self.logs.get(&at).map(|log| &log.unread.end).or(self.ends.get(&at)).map(i64::to_string);
        Vec::from_iter((0..self.teams.len()).map(|at| end(at).unwrap_or_default())).join("-")
    }

    async fn open(&self, db: &mut Db, at: usize) -> Result<Log> {
        let (mut filter, team) = (self.filter.clone(), &self.teams[at].name);
        if !filter.terms.is_empty() {
            filter.named = store::requests::named(db, team, &filter.terms).await?;
        }
        let mut unread = store::events::numbers_within(db, team, &filter).await?;
        unread.end = self.ends.get(&at).map_or(unread.end, |end| unread.end.min(*end));
        Ok(Log { filter, unread })
    }

    /// The newest first, with their details. It is empty only at the end.
    pub async fn next(&mut self, engine: &Engine, limit: usize) -> Result<Vec<Event>> {
        let (mut db, _turn) = engine.store.read_at_length().await?;
        let (mut queues, mut latest) = (Vec::new(), Vec::new());
        for (team, changed_at) in store::teams::last_changed(&mut db, &names(&self.teams), self.teams.len()).await? {
            // This team and those after it have nothing as new as what is at hand.
            if latest.get(limit.saturating_sub(1)).is_some_and(|Reverse(time)| *time > changed_at) {
                break;
            }
            let Ok(at) = self.teams.binary_search_by(|known| known.name.cmp(&team)) else { continue };
            let mut log = match self.logs.remove(&at) {
                Some(log) => log,
                None => self.open(&mut db, at).await?,
            };
            let found = store::events::find(&mut db, &team, &log.filter, log.unread.clone(), limit).await?;
            log.unread.end = found.first().map_or(0, |newest| newest.seq + 1);
            latest.extend(found.iter().map(|event| Reverse(event.at)));
            latest.sort();
            latest.truncate(limit);
            self.logs.insert(at, log);
            queues.push((at, VecDeque::from(found)));
            for (_, queue) in queues.iter_mut().filter(|_| latest.len() == limit) {
                while queue.pop_back_if(|event| Some(&Reverse(event.at)) > latest.last()).is_some() {}
            }
        }
        let mut merged = Vec::new();
        while merged.len() < limit
            && let Some((at, queue)) = queues.iter_mut().max_by_key(|(_, queue)| queue.front().map(|event| event.at))
            && let Some(mut event) = queue.pop_front()
        {
            self.logs.entry(*at).and_modify(|log| log.unread.end = event.seq);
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
