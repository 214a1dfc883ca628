//! Reads the audit log.

use super::{Engine, Result};
use crate::domain::names::TeamName;
use crate::store::{self, Topic};
use crate::wire::EventPage;

/// The events that follow `after`. With none, waits for some until `patience` ends.
pub async fn page(
    engine: &Engine,
    team: &TeamName,
    after: i64,
    limit: u32,
    patience: impl Future<Output = ()>,
) -> Result<EventPage> {
    let read = async || {
        let mut db = engine.store.read().await?;
        let items = store::events::after(&mut db, team, after, limit.into()).await?;
        let next = items.last().map_or(after, |event| event.seq);
        Ok(EventPage { items, next, last: store::events::last_seq(&mut db, team).await? })
    };
    engine.wait_for(Topic::Events(team.clone()), patience, read, |page| !page.items.is_empty()).await
}
