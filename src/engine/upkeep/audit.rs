//! Reads the audit log.

use std::sync::Arc;

use crate::config::Team;
use crate::domain::requests::selection::EventFilter;
use crate::domain::{Event, TeamName};
use crate::engine::{Engine, Result, Wait};
use crate::store::{self, Topic};
use crate::wire::EventPage;

/// The events that follow `after`. With none, waits for some until `patience` ends.
pub async fn page(engine: &Engine, team: &TeamName, after: i64, limit: u32, patience: impl Wait) -> Result<EventPage> {
    let read = async || {
        let mut db = engine.read().await?;
        let items = store::events::after(&mut db, team, after, limit.into()).await?;
        let next = items.last().map_or(after, |event| event.seq);
        Ok(EventPage { items, next, last: store::events::last_seq(&mut db, team).await? })
    };
    engine.wait_for(Topic::Events(team.clone()), patience, read, |page| !page.items.is_empty()).await
}

/// The newest first.
pub async fn before(
    engine: &Engine,
    team: &TeamName,
    filter: &EventFilter,
    seq: i64,
    limit: usize,
) -> Result<Vec<Event>> {
    let (mut db, _turn) = engine.store.read_at_length().await?;
    Ok(store::events::before(&mut db, team, filter, seq, limit).await?)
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
