//! Holds one platform's connection and outbox for as long as the config names that platform, and no other replica
//! holds it.

use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::inbound::Inbound;
use super::outbox;
use crate::config::Config;
use crate::domain::Platform;
use crate::engine::delivery::connections;
use crate::engine::{Engine, Lease};
use crate::platforms::{Adapter, HeldPlatform, Messenger, Settings};

const ASK_FOR_LEASE_EVERY: Duration = Duration::from_millis(500);

/// A reload that changes none of this leaves the connection alone.
fn settings(config: &Config, platform: Platform) -> Option<Result<Settings, String>> {
    Some(config.bot(platform)?.settings().map_err(|error| error.to_string()))
}

/// Marks the platform as not ready at once, and returns the task that runs until the bridge stops.
pub fn keep(engine: Engine, adapter: &'static Adapter) -> impl Future<Output = ()> {
    let (platform, mut configs) = (adapter.platform(), engine.configs.subscribe());
    if engine.config().bot(platform).is_some() {
        engine.health.update(platform, |_| ());
    }
    async move {
        while !engine.stopping.is_cancelled() {
            let config = configs.borrow_and_update().clone();
            let current = settings(&config, platform);
            let closing = engine.stopping.child_token();
            let held = || HeldPlatform { adapter, held_since: engine.clock.now() };
            let outdated = async {
                while configs.changed().await.is_ok() && settings(&engine.config(), platform) == current {}
                closing.cancel();
            };
            let serve = async {
                match config.bot(platform).map(|bot| bot.connect(engine.clock.clone())) {
                    Some(Ok(messenger)) => {
                        if let Some(lease) = closing.run_until_cancelled(await_lease(&engine, platform)).await
                            && lease.while_held(hold(&engine, held(), messenger, &lease, &closing)).await.is_none()
                        {
                            tracing::warn!(%platform, "stopped sending and listening, since this replica lost the database");
                        }
                        closing.cancel();
                    }
                    Some(Err(problem)) => {
                        tracing::error!(%platform, "{problem}");
                        engine.health.update(platform, |connection| connection.problem = Some(problem.to_string()));
                    }
                    None => {}
                }
            };
            tokio::join!(serve, closing.run_until_cancelled(outdated));
            engine.health.release(platform);
        }
    }
}

async fn await_lease(engine: &Engine, platform: Platform) -> Lease {
    loop {
        if let Some(lease) = connections::lease(engine, platform).await {
            return lease;
        }
        // A replica that stands by is ready.
        engine.health.release(platform);
        tokio::time::sleep(ASK_FOR_LEASE_EVERY).await;
    }
}

async fn hold(
    engine: &Engine,
    held: HeldPlatform,
    messenger: Arc<dyn Messenger>,
    lease: &Lease,
    closing: &CancellationToken,
) {
    let platform = held.adapter.platform();
    engine.health.update(platform, |connection| connection.leased = true);
    let under_way = outbox::UnderWay::default();
    let handler = Arc::new(Inbound::new(engine.clone(), held, messenger.clone(), under_way.clone()));
    tokio::join!(
        closing.run_until_cancelled(connections::publish(engine, platform)),
        closing.run_until_cancelled(handler.clone().listen()),
        closing.run_until_cancelled(handler.pass_on_waiting()),
        outbox::run(engine.clone(), held, messenger.clone(), under_way, lease, closing.clone()),
    );
    handler.close().await;
}
