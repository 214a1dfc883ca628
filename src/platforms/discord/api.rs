//! Sends serenity's requests. Its `Http` either sleeps through rate limits and ignores `api_url`, or drops the
//! headers that tell of them.

use std::collections::HashMap;
use std::sync::OnceLock;

use reqwest::multipart::Form;
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serenity::all::UserId;
use serenity::http::{LightMethod, Request, Route};
use tokio::sync::Mutex;
use url::Url;

use super::NAME;
use super::channels::Channel;
use super::errors::ApiError;
use super::ids::snowflake;
use super::limits::RateLimiter;
use crate::clock::Clock;
use crate::domain::RoomId;
use crate::platforms::mentions::Names;
use crate::platforms::network::{self, CALL_TIMEOUT, SetupError, UPLOAD_TIMEOUT};
use crate::platforms::{Attachment, Download, Fault, Settings};

const MOST_KNOWN: usize = 10_000;
const FILE_HOSTS: [&str; 2] = ["cdn.discordapp.com", "media.discordapp.net"];

type Answer<T> = Result<T, ApiError>;

pub struct Api {
    pub client: reqwest::Client,
    limits: RateLimiter,
    pub token: SecretString,
    pub api_url: Option<Url>,
    pub clock: Clock,
    /// Known from the first session on.
    pub me: OnceLock<UserId>,
    channels: Mutex<HashMap<RoomId, Channel>>,
    pub names: Names,
}

impl Api {
    pub fn new(settings: &Settings, clock: Clock) -> Result<Self, SetupError> {
        let token = settings.tokens[0].expose_secret().trim_start_matches("Bot ").into();
        let (client, api_url) = (network::client(NAME, settings)?, settings.api_url.clone());
        let (limits, me, channels, names) = Default::default();
        Ok(Self { client, limits, token, api_url, clock, me, channels, names })
    }

    pub async fn get<T: DeserializeOwned>(&self, route: Route<'_>) -> Answer<T> {
        self.execute(Request::new(route, LightMethod::Get)).await
    }

    pub async fn call<T: DeserializeOwned>(
        &self,
        method: LightMethod,
        route: Route<'_>,
        body: &impl Serialize,
    ) -> Answer<T> {
        let body = serde_json::to_vec(body).map_err(unbuildable)?;
        self.execute(Request::new(route, method).body(Some(body))).await
    }

    pub async fn post<T: DeserializeOwned>(
        &self,
        route: Route<'_>,
        body: &impl Serialize,
        file: Option<&Attachment>,
    ) -> Answer<T> {
        let Some(file) = file else { return self.call(LightMethod::Post, route, body).await };
        let payload = serde_json::to_string(body).map_err(unbuildable)?;
        let form = Form::new().text("payload_json", payload).part("files[0]", file.to_part());
        self.send(Request::new(route, LightMethod::Post), Some(form)).await
    }

    /// Discord is asked only once.
    pub async fn channel(&self, room: RoomId) -> Result<Channel, Fault> {
        if let Some(known) = self.channels.lock().await.get(&room) {
            return Ok(*known);
        }
        let channel = self.get(Route::Channel { channel_id: snowflake(room.0)? }).await?;
        self.remember(room, channel).await;
        Ok(channel)
    }

    pub async fn remember(&self, room: RoomId, channel: Channel) {
        let mut known = self.channels.lock().await;
        if known.len() >= MOST_KNOWN {
            known.clear();
        }
        known.insert(room, channel);
    }

    /// An attachment's address is signed, so it takes no token. Only Discord's own hosts are asked.
    pub async fn fetch(&self, address: &str) -> Result<Download, Fault> {
        let is_discords = |url: &Url| match &self.api_url {
            Some(api) if api.host() == url.host() => true,
            _ => url.scheme() == "https" && url.domain().is_some_and(|host| FILE_HOSTS.contains(&host)),
        };
        let url = Url::parse(address)
            .ok()
            .filter(is_discords)
            .ok_or_else(|| Fault::Refused("it is not on Discord's servers".into()))?;
        network::download(NAME, self.client.get(url)).await
    }

    pub async fn execute<T: DeserializeOwned>(&self, request: Request<'_>) -> Answer<T> {
        self.send(request, None).await
    }

    async fn send<T: DeserializeOwned>(&self, request: Request<'_>, form: Option<Form>) -> Answer<T> {
        let bucket = RateLimiter::bucket(*request.method_ref(), request.route_ref());
        if let Some(bucket) = &bucket {
            self.limits.admit(bucket, self.clock.uptime())?;
        }
        let authorization = format!("Bot {}", self.token.expose_secret());
        let request =
            request.build(&self.client, &authorization, self.api_url.as_ref().map(Url::as_str)).map_err(unbuildable)?;

        let request = match form {
            None => request.timeout(CALL_TIMEOUT),
            // serenity's own forms hold a whole file in memory. It has taken this request for one with no body.
            Some(form) => {
                let mut bare = request.build().map_err(unbuildable)?;
                bare.headers_mut().remove(reqwest::header::CONTENT_LENGTH);
                reqwest::RequestBuilder::from_parts(self.client.clone(), bare).multipart(form).timeout(UPLOAD_TIMEOUT)
            }
        };
        let (status, headers, body) = network::exchange(NAME, request).await?;
        let result = match crate::json::parse(if body.is_empty() { &b"null"[..] } else { &body }) {
            Ok(answer) if status.is_success() => Ok(answer),
            _ => Err(ApiError::read(status, &headers, &body)),
        };
        if let Some(bucket) = bucket {
            let fault = result.as_ref().err().map(|failure| &failure.fault);
            self.limits.learn(bucket, &headers, fault, self.clock.uptime());
        }
        result
    }
}

fn unbuildable(error: impl std::error::Error) -> Fault {
    Fault::Refused(format!("the call to Discord could not be put together ({})", network::root_cause(&error)))
}
