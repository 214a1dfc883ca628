//! Holds one platform's connection and outbox for as long as the config names that platform.

use std::sync::Arc;

use secrecy::{ExposeSecret, SecretString};

use super::desk::FrontDesk;
use super::discord::Discord;
use super::messenger::Messenger;
use super::outbox;
use super::telegram::Telegram;
use crate::clock::Clock;
use crate::config::Config;
use crate::domain::place::Platform;
use crate::engine::Engine;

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
                    Some(Ok(messenger)) => hold(&engine, platform, messenger, &closing).await,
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

async fn hold(
    engine: &Engine,
    platform: Platform,
    messenger: Arc<dyn Messenger>,
    closing: &tokio_util::sync::CancellationToken,
) {
    engine.health.update(platform, |_| ());
    let desk = Arc::new(FrontDesk::new(engine.clone(), platform));
    let listening = closing.run_until_cancelled(messenger.listen(desk.clone()));
    tokio::join!(listening, outbox::run(engine.clone(), platform, messenger.clone(), closing.clone()));
    desk.close().await;
}
