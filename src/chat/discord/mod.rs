//! Discord, through its REST API and its gateway.

mod allowance;
mod answers;
mod api;
mod calls;
mod catch_up;
mod commands;
mod connection;
mod errors;
mod inbound;
mod inspecting;
mod limits;
mod listening;
mod outbound;
mod queue;

use std::num::NonZeroU64;
use std::sync::Arc;

use secrecy::SecretString;
use url::Url;

use self::api::Api;
use super::messenger::Fault;
use super::network::SetupError;
use crate::clock::Clock;

pub struct Discord {
    api: Arc<Api>,
}

impl Discord {
    pub fn new(token: &SecretString, api_url: Option<&Url>, clock: Clock) -> Result<Self, SetupError> {
        Ok(Self { api: Arc::new(Api::new(token, api_url, clock)?) })
    }
}

/// serenity's own constructors panic on zero.
fn snowflake<T: From<NonZeroU64>>(id: i64) -> Result<T, Fault> {
    let valid = u64::try_from(id).ok().and_then(NonZeroU64::new);
    valid.map(T::from).ok_or_else(|| Fault::Refused(format!("{id} is not a Discord id. Check the config")))
}
