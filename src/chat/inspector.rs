//! Asks a platform about the bot and its rights. It only reads, and neither polls nor opens the gateway, so a running
//! bridge never notices.

use async_trait::async_trait;
use secrecy::SecretString;
use url::Url;

use super::discord::Discord;
use super::messenger::Fault;
use super::network::SetupError;
use super::telegram::Telegram;
use crate::clock::Clock;
use crate::config::Config;
use crate::domain::finding::Finding;
use crate::domain::place::{Chat, Platform};
use crate::wire::BotAccount;

#[async_trait]
pub trait Inspector: Send + Sync {
    async fn account(&self) -> Result<BotAccount, Fault>;

    /// The bot's own settings, and then its rights in each chat. An error means that the bot can't be used at all.
    async fn examine(&self, chats: &[Chat]) -> Result<Vec<Finding>, Fault>;
}

pub fn new(platform: Platform, token: &SecretString, api_url: Option<&Url>) -> Result<Box<dyn Inspector>, SetupError> {
    Ok(match platform {
        Platform::Telegram => Box::new(Telegram::new(token, api_url, Clock::system())?),
        Platform::Discord => Box::new(Discord::new(token, api_url, Clock::system())?),
    })
}

pub fn configured(config: &Config, platform: Platform) -> anyhow::Result<Box<dyn Inspector>> {
    let bot = config.bots.get(&platform).cloned().unwrap_or_default();
    Ok(new(platform, &bot.token(platform)?, bot.api_url.as_ref())?)
}

/// What to tell someone who ran a check that met this fault.
pub fn advice(fault: &Fault) -> String {
    match fault {
        Fault::Limited { .. } | Fault::InDoubt(_) => format!("{fault}. Try again shortly"),
        _ => fault.to_string(),
    }
}
