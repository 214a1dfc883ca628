//! How each platform's connection is doing, whichever replica holds it.

use std::borrow::Borrow;
use std::sync::Arc;
use std::time::Duration;

use crate::config::Team;
use crate::domain::{Connection, Platform};
use crate::engine::Engine;
use crate::store::{self, Db, Lease, facts};

/// A busy connection changes with every poll.
const PUBLISH_AT_MOST_EVERY: Duration = Duration::from_millis(250);

/// Every configured platform's connection, whichever replica holds it.
pub async fn all(engine: &Engine, db: &mut Db) -> store::Result<Vec<(Platform, Connection)>> {
    let mut all = Vec::new();
    for platform in engine.config().platforms() {
        let mut connection = engine.health.connection(platform);
        if engine.store.is_shared() && !connection.as_ref().is_some_and(|connection| connection.leased) {
            if Lease::is_taken(db, platform.key()).await? {
                connection = facts::connection(platform).get(db).await?;
            } else if connection.is_none() {
                connection = Some(Connection { problem: Some("no replica holds it".into()), ..Connection::default() });
            }
        }
        let mut connection = connection.unwrap_or_default();
        let missed = store::messages::listening::get(db, platform).await?.limitation();
        connection.limitation =
            connection.limitation.into_iter().chain(missed).reduce(|one, other| format!("{one}. {other}"));
        all.push((platform, connection));
    }
    Ok(all)
}

/// Keeps the other replicas told about a connection that this one holds.
pub async fn publish(engine: &Engine, platform: Platform) {
    if !engine.store.is_shared() {
        return;
    }
    let (mut published, mut changes) = (None, engine.health.watch());
    loop {
        let current = engine.health.connection(platform).unwrap_or_default();
        if published.as_ref() == Some(&current) {
            let _ = changes.changed().await;
            continue;
        }
        let publish = engine.operate(async |op| Ok(facts::connection(platform).set(&mut op.tx, &current).await?));
        published = publish.await.is_ok().then_some(current);
        tokio::time::sleep(PUBLISH_AT_MOST_EVERY).await;
    }
}

/// Why the last call to one of the team's own chats failed, if it did.
pub fn send_error<'a>(team: &Team, platform: Platform, connection: &'a Connection) -> Option<&'a String> {
    if connection.room_errors.is_empty() {
        return None;
    }
    let mut own_chats = team.chats.iter().filter(|own| own.chat.platform == platform);
    own_chats.find_map(|own| connection.room_errors.get(&own.chat.room.to_string()))
}

/// What keeps messages from the teams' own chats just now, in words for their people.
pub async fn outages(engine: &Engine, db: &mut Db, teams: &[impl Borrow<Team> + Sync]) -> store::Result<Vec<String>> {
    let mut outages = Vec::new();
    for (platform, connection) in all(engine, db).await? {
        if connection.problem_at(engine.clock.now()).is_some() {
            outages.push(format!("{} is not connected", platform.title()));
        } else if teams.iter().any(|team| send_error(team.borrow(), platform, &connection).is_some()) {
            outages.push(format!("The last message to a {} chat did not go through", platform.title()));
        }
    }
    Ok(outages)
}

pub async fn outages_of(engine: &Engine, teams: &[Arc<Team>]) -> store::Result<Vec<String>> {
    outages(engine, &mut *engine.read().await?, teams).await
}

/// The right to serve the platform, unless another replica has it or the database is away.
pub async fn lease(engine: &Engine, platform: Platform) -> Option<store::Lease> {
    engine.store.lease(platform.key()).await.ok().flatten()
}
