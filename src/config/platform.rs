//! The `[telegram]`, `[discord]` and `[people]` sections.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use secrecy::SecretString;
use serde::Deserialize;
use url::Url;

use crate::domain::place::{Platform, UserId};
use crate::secrets;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Bot {
    pub token_file: Option<PathBuf>,
    pub api_url: Option<Url>,
    limits: LimitOverrides,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct LimitOverrides {
    chat_per_second: Option<NonZeroUsize>,
    group_per_minute: Option<NonZeroUsize>,
    total_per_second: Option<NonZeroUsize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    pub chat_per_second: usize,
    pub group_per_minute: usize,
    pub total_per_second: usize,
}

#[derive(Debug, thiserror::Error)]
pub enum TokenError {
    #[error("there is no {name} token. Set {variable}, or `token_file` under [{0}]", name = .0.title(), variable = Bot::token_variable(*.0))]
    Missing(Platform),
    #[error("the token file {path} can't be read: {1}", path = .0.display())]
    Unreadable(PathBuf, std::io::Error),
}

impl Bot {
    pub fn token_variable(platform: Platform) -> &'static str {
        match platform {
            Platform::Telegram => "TELEGRAM_BOT_TOKEN",
            Platform::Discord => "DISCORD_BOT_TOKEN",
        }
    }

    /// Read on demand, so that commands which only talk to the bridge never hold it.
    pub fn token(&self, platform: Platform) -> Result<SecretString, TokenError> {
        let text = match &self.token_file {
            Some(file) => std::fs::read_to_string(file).map_err(|error| TokenError::Unreadable(file.clone(), error))?,
            None => std::env::var(Self::token_variable(platform)).unwrap_or_default(),
        };
        let token = text.trim_start_matches('\u{feff}').trim();
        if token.is_empty() {
            return Err(TokenError::Missing(platform));
        }
        secrets::remember(token);
        Ok(token.into())
    }

    pub fn limits(&self, platform: Platform) -> Limits {
        let (per_minute, in_total) = match platform {
            Platform::Telegram => (20, 30),
            Platform::Discord => (60, 50),
        };
        let chat_per_second = self.limits.chat_per_second.map_or(1, usize::from);
        Limits {
            chat_per_second,
            group_per_minute: self.limits.group_per_minute.map_or(per_minute, usize::from),
            total_per_second: self.limits.total_per_second.map_or(in_total, usize::from),
        }
    }
}

/// A platform's id, written as a number or a string.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "toml::Value")]
pub(super) struct Id(pub i64);

impl TryFrom<toml::Value> for Id {
    type Error = String;
    fn try_from(value: toml::Value) -> Result<Self, String> {
        let id = value.as_integer().or_else(|| value.as_str()?.trim().parse().ok()).filter(|id| *id != 0);
        id.map(Self).ok_or_else(|| format!("{value} is not a numeric id. `crewline link` finds ids for you"))
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Person {
    telegram: Option<Id>,
    discord: Option<Id>,
}

impl Person {
    pub fn on(&self, platform: Platform) -> Option<UserId> {
        let id = match platform {
            Platform::Telegram => self.telegram,
            Platform::Discord => self.discord,
        };
        id.map(|id| UserId(id.0))
    }
}
