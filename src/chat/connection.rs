//! Holds one platform's connection and outbox for as long as the config names that platform, and no other replica
//! holds it.

use std::sync::Arc;
use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use tokio_util::sync::CancellationToken;

use super::desk::FrontDesk;
use super::discord::Discord;
use super::messenger::Messenger;
use super::outbox;
use super::telegram::Telegram;
use crate::clock::Clock;
use crate::config::Config;
use crate::domain::place::Platform;
use crate::engine::{Engine, replicas};
use crate::store::Lease;

const ASK_FOR_LEASE_EVERY: Duration = Duration::from_millis(500);

/// What a connection is made from. A reload that changes none of it leaves the connection alone.
#[derive(PartialEq)]
struct Credentials {
    token: Result<String, String>,
    api_url: Option<url::Url>,
}

fn credentials(config: &Config, platform: Platform) -> Option<Credentials> {
    let bot = config.bots.get(&platform)?;
    let token = bot.token(platform).map(|token| token.expose_secret().to_owned()).map_err(|error| error.to_string());
    Some(Credentials { token, api_url: bot.api_url.clone() })
}

fn messenger(platform: Platform, credentials: &Credentials, clock: Clock) -> Result<Arc<dyn Messenger>, String> {
    let (token, api_url) = (SecretString::from(credentials.token.clone()?), credentials.api_url.as_ref());
    Ok(match platform {
        Platform::Telegram => Arc::new(Telegram::new(&token, api_url, clock).map_err(|error| error.to_string())?),
        Platform::Discord => Arc::new(Discord::new(&token, api_url, clock).map_err(|error| error.to_string())?),
    })
}

/// Marks the platform as not ready at once, and returns the task that runs until the bridge stops.
pub fn keep(engine: Engine, platform: Platform) -> impl Future<Output = ()> {
    let mut configs = engine.configs.subscribe();
    if engine.config().bots.contains_key(&platform) {
        engine.health.update(platform, |_| ());
    }
    async move {
        while !engine.stopping.is_cancelled() {
            let current = credentials(&configs.borrow_and_update(), platform);
            let closing = engine.stopping.child_token();
            let outdated = async {
                while configs.changed().await.is_ok() && credentials(&engine.config(), platform) == current {}
                closing.cancel();
            };
            let serve = async {
                match current.as_ref().map(|current| messenger(platform, current, engine.clock.clone())) {
                    Some(Ok(messenger)) => {
                        if let Some(lease) = closing.run_until_cancelled(await_lease(&engine, platform)).await
                            && lease.guard(hold(&engine, platform, messenger, &lease, &closing)).await.is_none()
                        {
                            tracing::warn!(%platform, "stopped sending and listening, since this replica lost the database");
                        }
                        closing.cancel();
                    }
                    Some(Err(problem)) => {
                        tracing::error!(%platform, "{problem}");
                        engine.health.update(platform, |connection| connection.problem = Some(problem));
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
        if let Ok(Some(lease)) = engine.store.lease(platform.key()).await {
            return lease;
        }
        // A replica that stands by is ready.
        engine.health.release(platform);
        tokio::time::sleep(ASK_FOR_LEASE_EVERY).await;
    }
}

async fn hold(
    engine: &Engine,
    platform: Platform,
    messenger: Arc<dyn Messenger>,
    lease: &Lease,
    closing: &CancellationToken,
) {
    engine.health.update(platform, |connection| connection.leased = true);
    let held_since = engine.clock.now();
    let desk = Arc::new(FrontDesk::new(engine.clone(), platform, held_since));
    tokio::join!(
        closing.run_until_cancelled(replicas::publish_connection(engine, platform)),
        closing.run_until_cancelled(messenger.listen(desk.clone())),
        outbox::run(engine.clone(), platform, messenger.clone(), lease, held_since, closing.clone()),
    );
    desk.close().await;
}
