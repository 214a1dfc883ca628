//! Telegram, through the Bot API.

mod api;
mod calls;
mod errors;
mod inbound;
mod inspecting;
mod listening;

use secrecy::SecretString;
use url::Url;

use self::api::Api;
use super::network::SetupError;
use crate::clock::Clock;

pub struct Telegram {
    api: Api,
    clock: Clock,
}

impl Telegram {
    pub fn new(token: &SecretString, api_url: Option<&Url>, clock: Clock) -> Result<Self, SetupError> {
        Ok(Self { api: Api::new(token, api_url)?, clock })
    }
}
