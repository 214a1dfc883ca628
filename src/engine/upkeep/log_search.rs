//! Goes back through the audit logs of several teams as if they were one.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::audit;
use crate::config::{Team, names};
use crate::domain::requests::selection::EventFilter;
use crate::domain::{Event, Time, limits};
use crate::engine::{Engine, Result};
use crate::store::{self, Db};

pub struct Search {
    teams: Vec<Arc<Team>>,
    filter: EventFilter,
    /// The numbers that are left of each log that has been opened, by its place among the teams.
    unread: BTreeMap<usize, Range<i64>>,
    /// Where an earlier search has left each.
    ends: BTreeMap<usize, i64>,
}

/// It may be short or empty although more follows.
pub struct Page {
    /// The newest first, with their details.
    pub events: Vec<Event>,
    /// The time that the search has got back to, unless it is at its end.
    pub goes_on_from: Option<Time>,
}

struct Match {
    /// Never later than that of the match before it in the same log, even if the clock was set back.
    time: Time,
    log: usize,
    event: Event,
}

impl Search {
    /// `teams` are in order of name. `place` is where an earlier one with the same teams has got to, or empty.
    pub fn new(teams: &[Arc<Team>], filter: EventFilter, place: &str) -> Self {
        let ends = place.split('-').enumerate().filter_map(|(log, end)| Some((log, end.parse().ok()?))).collect();
        Self { teams: teams.into(), filter, unread: BTreeMap::new(), ends }
    }

    pub fn place(&self) -> String {
        let end = |log| self.unread.get(&log).map(|unread| &unread.end).or(self.ends.get(&log)).map(i64::to_string);
        Vec::from_iter((0..self.teams.len()).map(|log| end(log).unwrap_or_default())).join("-")
    }

    pub async fn next(&mut self, engine: &Engine, limit: usize) -> Result<Page> {
        let (mut db, _turn) = engine.store.read_at_length().await?;
        let (mut matches, mut goes_on_from) = (Vec::new(), None);
        for (team, changed_at) in store::teams::last_changed(&mut db, &names(&self.teams), self.teams.len()).await? {
            // This team and those after it have nothing as new as what is at hand.
            if goes_on_from > Some(changed_at) {
                break;
            }
            let Ok(log) = self.teams.binary_search_by(|known| known.name.cmp(&team)) else { continue };
            goes_on_from = goes_on_from.max(self.read(&mut db, log, limit + 1, &mut matches).await?);
            matches.sort_by_key(|found| Reverse(found.time));
            // One that is older than another log's unread part must wait for that.
            let kept = matches.partition_point(|found| Some(found.time) >= goes_on_from).min(limit);
            for Match { time, log, event } in matches.drain(kept..) {
                goes_on_from = goes_on_from.max(Some(time));
                self.unread.entry(log).and_modify(|unread| unread.end = unread.end.max(event.seq + 1));
            }
        }
        let mut events = Vec::from_iter(matches.into_iter().map(|found| found.event));
        for event in &mut events {
            audit::add_details(&mut db, event).await?;
        }
        Ok(Page { events, goes_on_from })
    }

    /// Adds the next matches in one log. Returns the time that it got back to, unless the log is at its end.
    async fn read(&mut self, db: &mut Db, log: usize, limit: usize, matches: &mut Vec<Match>) -> Result<Option<Time>> {
        let (team, end) = (&self.teams[log].name, self.ends.get(&log).copied().unwrap_or(i64::MAX));
        let unread = match self.unread.remove(&log) {
            Some(unread) => unread,
            None => store::events::numbers_within(db, team, &self.filter, end).await?,
        };
        // An index finds a thread's events, however far apart they are.
        let reach = if self.filter.thread.is_some() { i64::MAX } else { limits::EVENTS_SEARCHED };
        let mut looked_at = unread.start.max(unread.end.saturating_sub(reach))..unread.end;
        if !self.filter.terms.is_empty() {
            self.filter.named = store::events::named(db, team, &self.filter, &looked_at).await?;
        }
        let mut time = Time::MAX_UTC;
        for event in store::events::find(db, team, &self.filter, &mut looked_at, limit).await? {
            time = time.min(event.at);
            matches.push(Match { time, log, event });
        }
        self.unread.insert(log, unread.start..looked_at.end);
        if looked_at.end == unread.start {
            return Ok(None);
        }
        let last_read = store::events::after(db, team, None, looked_at.end - 1, 1).await?.pop();
        Ok(Some(last_read.map_or(time, |event| time.min(event.at))))
    }
}
