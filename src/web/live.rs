//! Tells an open page that something has changed. It is a long poll, which passes through proxies that would hold
//! back a stream, and which has the session checked again each time.

use std::sync::Arc;
use std::time::Duration;

use super::error::Result;
use super::visit::Visit;
use crate::engine::upkeep::audit;

/// Within the idle time-out of common proxies.
const LONGEST_WAIT: Duration = Duration::from_secs(25);

/// Answers once the version is no longer `since`, the config is reloaded, or the wait is over.
pub async fn changes(visit: Visit) -> Result<String> {
    if visit.query.get("since") != Some(&visit.version) {
        return Ok(visit.version);
    }
    let engine = &visit.engine;
    let mut configs = engine.configs.subscribe();
    let event = audit::next_event(engine, &visit.teams);
    let current = async || audit::version(engine, &visit.teams).await;
    if visit.query.get("since") == Some(&current().await?) && Arc::ptr_eq(&visit.config, &engine.config()) {
        tokio::select! {
            () = event => {}
            _ = configs.changed() => {}
            _ = tokio::time::timeout(LONGEST_WAIT, engine.stopping.cancelled()) => {}
        }
        visit.confirm().await?;
    }
    Ok(current().await?)
}
