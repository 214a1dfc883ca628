//! Opens the database that the config names, and gets it ready for callers.

use tokio_util::task::TaskTracker;

use super::{StartCause, state};
use crate::config;
use crate::engine::upkeep::{liveness, reload};
use crate::engine::{self, Engine};
use crate::store::{self, Address, Location, Store};

pub(super) async fn open(server: &config::Server) -> store::Result<Store> {
    Store::open(match server.database_url() {
        Some(url) => Location::Postgres(Address::parse(&url)?),
        None => Location::Sqlite(server.sqlite_file()),
    })
    .await
}

/// If the database is away, the bridge starts all the same, and this goes on behind it.
pub(super) async fn prepare(engine: &Engine, tasks: &TaskTracker) -> Result<(), StartCause> {
    match try_to_prepare(engine).await {
        Err(StartCause::Store(error) | StartCause::Engine(engine::Error::Store(error))) if error.is_outage() => {
            tasks.spawn(engine.stopping.clone().run_until_cancelled_owned(prepare_when_back(engine.clone())));
        }
        other => other?,
    }
    if engine.store.is_shared() {
        let follow = reload::follow_reloads(engine.clone()).await;
        tasks.spawn(engine.stopping.clone().run_until_cancelled_owned(follow));
    }
    Ok(())
}

async fn try_to_prepare(engine: &Engine) -> Result<(), StartCause> {
    state::prepare_tokens(engine).await?;
    engine.operate(liveness::tell_of_downtime).await?;
    reload::adopt_config(engine).await?;
    engine.health.set_prepared();
    Ok(())
}

async fn prepare_when_back(engine: Engine) {
    while let Err(error) = try_to_prepare(&engine).await {
        if engine.store.ping().await.is_ok() {
            tracing::warn!(%error, "the start is held up");
        }
        tokio::time::sleep(engine::DATABASE_RETRY).await;
    }
}
