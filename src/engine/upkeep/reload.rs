//! Reloads the config, on this replica and on the others.

use std::sync::Arc;

use super::retention;
use crate::config::{self, Config, Search};
use crate::domain::{ProcessId, Refusal};
use crate::engine::access::{changes, grants, sessions};
use crate::engine::attention::on_call;
use crate::engine::{DATABASE_RETRY, Duty, Engine, Error, Result, checkins, requests};
use crate::store::{self, Topic, facts};

/// Reads the config file again. A bad one leaves the last good config in place.
pub async fn here(engine: &Engine) -> Result<()> {
    // A bridge that started without a file takes up the one that `crewline init` has since written.
    let path = config::locate(engine.config().path.as_deref(), Search::Everywhere);
    let loaded = Config::load(path.as_deref()).map_err(|error| error.to_string());
    engine.health.set_config_error(loaded.as_ref().err().cloned());
    let config = loaded.map_err(|error| {
        tracing::error!(error, "the config was not reloaded, and the last good one stays");
        Refusal::invalid("config", format!("{error}. The last good config stays in use."))
    })?;
    config.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    config.hide_keys();
    engine.configs.send_replace(Arc::new(config));
    tracing::info!("reloaded the config");
    adopt_config(engine).await
}

/// Brings the stored state in line with the config.
pub async fn adopt_config(engine: &Engine) -> Result<()> {
    store::upgrade::run(&engine.store).await?;
    checkins::enrol_discovered(engine).await?;
    engine
        .operate(async |op| {
            for team in op.config.clone().teams.keys() {
                store::timers::release(&mut op.tx, team).await?;
            }
            retention::schedule(op).await?;
            checkins::recover(op, engine).await?;
            checkins::schedule::adopt(op).await?;
            checkins::held::release(op).await?;
            changes::review(op).await?;
            grants::review(op).await?;
            on_call::review(op).await?;
            requests::plans::recount(op).await?;
            sessions::sweep(op).await
        })
        .await
}

/// Has the other replicas read their config files again.
pub async fn on_other_replicas(engine: &Engine) -> Result<()> {
    if !engine.store.is_shared() {
        return Ok(());
    }
    engine
        .operate(async |op| {
            op.tx.wake(Topic::Reload);
            let count = facts::last_reload().get(&mut op.tx).await?.map_or(0, |(_, count)| count);
            Ok(facts::last_reload().set(&mut op.tx, &(engine.process.clone(), count + 1)).await?)
        })
        .await
}

async fn last_reload(engine: &Engine) -> store::Result<Option<(ProcessId, u64)>> {
    facts::last_reload().get(&mut *engine.read().await?).await
}

/// Returns a task that reloads whenever another replica asks from now on, also if this one is cut off at the time.
pub async fn follow_reloads(engine: Engine) -> impl Future<Output = ()> {
    let mut changes = engine.store.wakeups.watch(Topic::Reload);
    let mut seen = last_reload(&engine).await.ok().flatten();
    async move {
        loop {
            match engine.contain(Duty::Reloads, Box::pin(reload_if_asked(&engine, &mut seen))).await {
                Some(Ok(())) => changes.changed().await,
                Some(Err(_)) | None => tokio::time::sleep(DATABASE_RETRY).await,
            }
        }
    }
}

async fn reload_if_asked(engine: &Engine, seen: &mut Option<(ProcessId, u64)>) -> store::Result<()> {
    let last = last_reload(engine).await?;
    let is_asked = last != *seen && last.as_ref().is_some_and(|(asker, _)| *asker != engine.process);
    // A config that is refused shows in the log and in `status`.
    if is_asked && let Err(Error::Store(error)) = here(engine).await {
        return Err(error);
    }
    *seen = last;
    Ok(())
}
