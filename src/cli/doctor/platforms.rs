//! Each bot's token, and what its platform says of it.

use futures::future::join_all;

use super::state::require_private;
use crate::clock::Clock;
use crate::config::{Bot, Config};
use crate::domain::{Finding, Findings};
use crate::platforms::fault::advice;
use crate::wire::Status;

pub async fn examine(config: &Config, status: Option<&Status>) -> Vec<Finding> {
    let each = config.bots.iter().map(|bot| examine_bot(config, bot, status));
    join_all(each).await.into_iter().flatten().collect()
}

async fn examine_bot(config: &Config, bot: &Bot, status: Option<&Status>) -> Vec<Finding> {
    let (platform, variable) = (bot.platform(), bot.adapter.token_help().variable);
    let mut found = Findings::about(format!("{} token", platform.title()));
    let connected =
        status.is_some_and(|status| status.platforms.iter().any(|state| state.platform == platform && state.connected));
    if connected && bot.token_file.is_none() && bot.token().is_err() {
        found.warn(format!(
            "the bridge has one and this shell doesn't, so no chat was checked. Set {variable} here too"
        ));
        return found.or(variable);
    }
    bot.token_file.iter().for_each(|file| require_private(file, &mut found));
    let inspector = match bot.connect(Clock::system()) {
        Ok(inspector) => inspector,
        Err(cause) if bot.token_file.is_some() => {
            return found.failed(format!("{cause}. Put the token in `token_file`"));
        }
        Err(cause) => return found.failed(cause),
    };
    let mut chats = Vec::new();
    for chat in config.teams.values().flat_map(|team| &team.chats).map(|own| own.chat) {
        if chat.platform == platform && !chats.contains(&chat) {
            chats.push(chat);
        }
    }
    match inspector.examine(&chats).await {
        Ok(more) => {
            let origin = bot.token_file.as_deref().map_or(variable.into(), |file| file.display().to_string());
            found.or(format!("accepted, from {origin}")).into_iter().chain(more).collect()
        }
        Err(fault) => found.failed(advice(&fault)),
    }
}
