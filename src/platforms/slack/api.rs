//! Calls the Web API. Everything goes as a form, since several methods take no JSON.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;
use reqwest::StatusCode;
use reqwest::header::{HeaderMap, RETRY_AFTER};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use tokio::sync::OnceCell;
use url::Url;

use super::errors::ApiError;
use super::{APP_TOKEN_PREFIX, BOT_TOKEN_PREFIX, NAME, ids};
use crate::Clock;
use crate::clock::Uptime;
use crate::domain::UserId;
use crate::platforms::mentions::Names;
use crate::platforms::network::{self, CALL_TIMEOUT, DEFAULT_WAIT, SetupError};
use crate::platforms::reading::text;
use crate::platforms::{Fault, Scope, Settings};

const SWAPPED: &str = "the two Slack tokens are swapped. The bot token starts with xoxb-, and the app token with xapp-";

type Answer<T = Value> = Result<T, ApiError>;

pub struct Api {
    pub client: reqwest::Client,
    pub bot_token: SecretString,
    app_token: SecretString,
    api_url: Option<Url>,
    pub clock: Clock,
    /// Slack limits each method by itself, for the whole workspace.
    limited_until: Mutex<HashMap<&'static str, Uptime>>,
    identity: OnceCell<Identity>,
    pub names: Names,
}

pub struct Identity {
    pub user: UserId,
    pub name: String,
    /// The workspace's address, with a closing slash.
    pub workspace: String,
    pub scopes: Vec<String>,
}

impl Api {
    pub fn new(settings: &Settings, clock: Clock) -> Result<Self, SetupError> {
        let (bot_token, app_token) = (settings.tokens[0].clone(), settings.tokens[1].clone());
        if bot_token.expose_secret().starts_with(APP_TOKEN_PREFIX)
            || app_token.expose_secret().starts_with(BOT_TOKEN_PREFIX)
        {
            return Err(SetupError::Mistake(SWAPPED));
        }
        let (client, api_url) = (network::client(NAME, settings)?, settings.api_url.clone());
        Ok(Self {
            client,
            bot_token,
            app_token,
            api_url,
            clock,
            limited_until: Mutex::default(),
            identity: OnceCell::new(),
            names: Names::default(),
        })
    }

    /// A field that is null is left out.
    pub async fn call(&self, method: &'static str, fields: &Value) -> Answer {
        Ok(self.call_with((&self.bot_token, "bot token"), method, fields).await?.0)
    }

    /// It holds a ticket for one connection, and so is never logged.
    pub async fn socket_address(&self) -> Result<Url, Fault> {
        let (answer, _) = self.call_with((&self.app_token, "app token"), "apps.connections.open", &json!({})).await?;
        text(&answer["url"]).parse().map_err(|_| unreadable())
    }

    pub async fn identity(&self) -> Result<&Identity, Fault> {
        let ask = async || {
            let (answer, headers) = self.call_with((&self.bot_token, "bot token"), "auth.test", &json!({})).await?;
            let scopes = headers.get("x-oauth-scopes").and_then(|scopes| scopes.to_str().ok()).unwrap_or_default();
            Ok(Identity {
                user: UserId(ids::of(&answer["user_id"]).ok_or_else(unreadable)?),
                name: text(&answer["user"]).into(),
                workspace: text(&answer["url"]).into(),
                scopes: scopes.split(',').map(|scope| scope.trim().into()).collect(),
            })
        };
        self.identity.get_or_try_init(ask).await
    }

    /// An address that Slack gave out. Tokens and people's files go to its own hosts alone.
    pub fn own_address(&self, address: &str) -> Result<Url, Fault> {
        let is_slacks = |url: &Url| match &self.api_url {
            Some(api) if api.origin() == url.origin() => true,
            _ => url.scheme() == "https" && url.domain().is_some_and(is_slack_host),
        };
        Url::parse(address).ok().filter(is_slacks).ok_or_else(|| Fault::Refused("it is not on Slack's servers".into()))
    }

    async fn call_with(
        &self,
        (token, name): (&SecretString, &str),
        method: &'static str,
        fields: &Value,
    ) -> Answer<(Value, HeaderMap)> {
        let limited = |wait| ApiError::from(Fault::Limited { scope: Scope::Route, wait });
        let wait = self.limited_until.lock().get(method).map(|until| *until - self.clock.uptime());
        if let Some(wait) = wait.filter(|wait| !wait.is_zero()) {
            return Err(limited(wait));
        }
        let written = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
        let given = fields.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        let form: Vec<(_, String)> = given.map(|(name, value)| (name, written(value))).collect();
        let address = network::address(self.api_url.as_ref(), "https://slack.com", &format!("api/{method}"));
        let request = self.client.post(address).bearer_auth(token.expose_secret()).form(&form);

        let (status, headers, body) = network::exchange(NAME, request.timeout(CALL_TIMEOUT)).await?;
        let answer: Value = crate::json::parse(&body).unwrap_or_default();
        if status == StatusCode::TOO_MANY_REQUESTS || matches!(text(&answer["error"]), "ratelimited" | "rate_limited") {
            let seconds = headers.get(RETRY_AFTER).and_then(|wait| wait.to_str().ok()?.parse().ok());
            let wait = seconds.map_or(DEFAULT_WAIT, Duration::from_secs);
            self.limited_until.lock().insert(method, self.clock.uptime() + wait);
            return Err(limited(wait));
        }
        match answer["ok"].as_bool() {
            Some(true) if status.is_success() => Ok((answer, headers)),
            Some(false) if !status.is_server_error() => Err(ApiError::read(&answer, name)),
            _ => Err(network::unexpected(NAME, status).into()),
        }
    }
}

fn is_slack_host(host: &str) -> bool {
    [".slack.com", ".slack-files.com", ".slack-edge.com"].iter().any(|domain| format!(".{host}").ends_with(domain))
}

pub fn unreadable() -> Fault {
    network::unexpected(NAME, StatusCode::OK)
}

/// For an address that Slack gave out, whose answer is only its status.
pub async fn deliver(request: reqwest::RequestBuilder) -> Result<(), Fault> {
    let status = request.send().await.map_err(|error| network::unanswered(NAME, error))?.status();
    if status.is_success() { Ok(()) } else { Err(network::unexpected(NAME, status)) }
}
