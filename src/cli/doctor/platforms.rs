//! Each bot's token, and what its platform says of it.

use futures::future::join_all;

use super::state::require_private;
use crate::clock::Clock;
use crate::config::{Bot, Config};
use crate::domain::{Finding, Findings, distinct, listed};
use crate::platforms::TokenKind;
use crate::platforms::fault::advice;
use crate::wire::Status;

pub async fn examine(config: &Config, status: Option<&Status>) -> Vec<Finding> {
    let each = config.bots.iter().map(|bot| examine_bot(config, bot, status));
    join_all(each).await.into_iter().flatten().collect()
}

async fn examine_bot(config: &Config, bot: &Bot, status: Option<&Status>) -> Vec<Finding> {
    let platform = bot.platform();
    let origin = |kind: &TokenKind| {
        bot.token_files.get(kind.key).map_or(kind.variable.into(), |file| file.display().to_string())
    };
    let origin = listed(bot.adapter.tokens.iter().map(origin));
    let mut found = Findings::about(format!("{} token", platform.title()));
    let connected =
        status.is_some_and(|status| status.platforms.iter().any(|state| state.platform == platform && state.connected));
    if connected && bot.token_files.is_empty() && bot.settings().is_err() {
        found.warn(format!("the bridge has one and this shell doesn't, so no chat was checked. Set {origin} here too"));
        return found.or(origin);
    }
    bot.token_files.values().for_each(|file| require_private(file, &mut found));
    let inspector = match bot.connect(Clock::system()) {
        Ok(inspector) => inspector,
        Err(cause) if !bot.token_files.is_empty() && bot.settings().is_err() => {
            return found.failed(format!("{cause}. Put the token in `token_file`"));
        }
        Err(cause) => return found.failed(cause),
    };
    let mut all = match inspector.examine_bot(connected).await {
        Ok(more) => found.or(format!("accepted, from {origin}")).into_iter().chain(more).collect::<Vec<_>>(),
        Err(fault) => return found.failed(advice(&fault)),
    };
    let chats = config.teams.values().flat_map(|team| &team.chats).map(|own| own.chat);
    for chat in distinct(chats.filter(|chat| chat.platform == platform)) {
        all.extend(inspector.findings_in(chat).await);
    }
    all
}
