//! What replicas tell each other through the database: how their connections are doing, and that the config changed.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{DATABASE_RETRY, Engine, Error};
use crate::domain::connection::Connection;
use crate::domain::ids::ProcessId;
use crate::domain::place::Platform;
use crate::store::{self, Db, Lease, Topic, facts};

/// A busy connection changes with every poll.
const PUBLISH_AT_MOST_EVERY: Duration = Duration::from_millis(250);

/// Every configured platform's connection, whichever replica holds it.
pub async fn connections(engine: &Engine, db: &mut Db) -> store::Result<BTreeMap<Platform, Connection>> {
    let (mut own, mut all) = (engine.health.connections(), BTreeMap::new());
    for platform in engine.config().bots.keys().copied() {
        let mut connection = own.remove(&platform);
        if engine.store.is_shared() && !connection.as_ref().is_some_and(|connection| connection.leased) {
            if Lease::is_taken(db, platform.key()).await? {
                connection = facts::connection(platform).get(db).await?;
            } else if connection.is_none() {
                connection = Some(Connection { problem: Some("no replica holds it".into()), ..Connection::default() });
            }
        }
        all.insert(platform, connection.unwrap_or_default());
    }
    Ok(all)
}

/// Keeps the other replicas told about a connection that this one holds.
pub async fn publish_connection(engine: &Engine, platform: Platform) {
    if !engine.store.is_shared() {
        return;
    }
    let mut published = None;
    loop {
        let current = engine.health.connections().remove(&platform).unwrap_or_default();
        if published.as_ref() == Some(&current) {
            engine.health.changed(platform).await;
            continue;
        }
        let publish = async {
            let mut tx = engine.store.write().await?;
            facts::connection(platform).set(&mut tx, &current).await?;
            tx.commit().await
        };
        published = publish.await.is_ok().then_some(current);
        tokio::time::sleep(PUBLISH_AT_MOST_EVERY).await;
    }
}

/// Has the other replicas read their config files again.
pub async fn ask_for_reload(engine: &Engine) -> store::Result<()> {
    if !engine.store.is_shared() {
        return Ok(());
    }
    let mut tx = engine.store.write().await?;
    tx.wake(Topic::Reload);
    let count = facts::last_reload().get(&mut tx).await?.map_or(0, |(_, count)| count);
    facts::last_reload().set(&mut tx, &(engine.process.clone(), count + 1)).await?;
    tx.commit().await
}

async fn last_reload(engine: &Engine) -> store::Result<Option<(ProcessId, u64)>> {
    facts::last_reload().get(&mut *engine.store.read().await?).await
}

/// Returns a task that reloads whenever another replica asks from now on, also if this one is cut off at the time.
pub async fn follow_reloads(engine: Engine) -> impl Future<Output = ()> {
    let mut changes = engine.store.wakeups.watch(Topic::Reload);
    let mut seen = last_reload(&engine).await.ok().flatten();
    async move {
        loop {
            match reload_if_asked(&engine, &mut seen).await {
                Ok(()) => changes.changed().await,
                Err(_) => tokio::time::sleep(DATABASE_RETRY).await,
            }
        }
    }
}

async fn reload_if_asked(engine: &Engine, seen: &mut Option<(ProcessId, u64)>) -> store::Result<()> {
    let last = last_reload(engine).await?;
    let is_asked = last != *seen && last.as_ref().is_some_and(|(asker, _)| *asker != engine.process);
    // A config that is refused shows in the log and in `status`.
    if is_asked && let Err(Error::Store(error)) = engine.reload().await {
        return Err(error);
    }
    *seen = last;
    Ok(())
}
