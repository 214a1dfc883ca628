//! Tells an open page that something has changed. It is a long poll, which passes through proxies that would hold
//! back a stream, and which has the session checked again each time.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::select_all;

use super::trouble::Result;
use super::visit::Visit;
use crate::config::Team;
use crate::store::{self, Db, Topic};

/// Within the idle time-out of common proxies.
const LONGEST_WAIT: Duration = Duration::from_secs(25);

/// Differs after any event in these teams.
pub async fn version(db: &mut Db, teams: &[Arc<Team>]) -> store::Result<String> {
    let mut numbers = Vec::new();
    for team in teams {
        numbers.push(store::events::last_seq(db, &team.name).await?.to_string());
    }
    Ok(numbers.join("-"))
}

/// Answers once the version is no longer `since`, the config is reloaded, or the wait is over.
pub async fn changes(visit: Visit) -> Result<String> {
    let engine = &visit.engine;
    let mut configs = engine.configs.subscribe();
    let watch = |team: &Arc<Team>| engine.store.wakeups.watch(Topic::Events(team.name.clone()));
    let mut watches: Vec<_> = visit.teams.iter().map(watch).collect();
    let current = async || version(&mut *engine.store.read().await?, &visit.teams).await;
    if visit.query.get("since") == Some(&current().await?) && Arc::ptr_eq(&visit.config, &engine.config()) {
        tokio::select! {
            _ = select_all(watches.iter_mut().map(|watch| watch.changed().boxed())) => {}
            _ = configs.changed() => {}
            _ = tokio::time::timeout(LONGEST_WAIT, engine.stopping.cancelled()) => {}
        }
    }
    Ok(current().await?)
}
