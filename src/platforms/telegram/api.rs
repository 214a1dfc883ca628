//! Posts teloxide's payloads. Its `Bot` would sleep ten seconds on a server error, discard the error code, and
//! print the token in `Debug`.

use crate::platforms::{Attachment, Download, Fault, Settings};
use reqwest::RequestBuilder;
use reqwest::multipart::Form;
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use teloxide::requests::Payload;

use super::NAME;
use super::errors::ApiError;
use crate::clock::Clock;
use crate::platforms::network::{self, CALL_TIMEOUT, SetupError, UPLOAD_TIMEOUT};

#[derive(Clone)]
pub struct Api {
    client: reqwest::Client,
    /// With a closing slash.
    root: String,
    token: SecretString,
    pub clock: Clock,
}

#[derive(Deserialize)]
struct Success<T> {
    result: T,
}

impl Api {
    pub fn new(settings: &Settings, clock: Clock) -> Result<Self, SetupError> {
        let root = network::address(settings.api_url.as_ref(), "https://api.telegram.org", "");
        Ok(Self { client: network::client(NAME, settings)?, root, token: settings.tokens[0].clone(), clock })
    }

    /// The caller names as little of the result as it needs, so that a new field elsewhere can't fail the call.
    pub async fn call<T: DeserializeOwned>(&self, payload: &(impl Payload + Serialize)) -> Result<T, ApiError> {
        answer(self.post(payload).timeout(CALL_TIMEOUT + payload.timeout_hint().unwrap_or_default()).json(payload))
            .await
    }

    /// `field` is the payload's field that the file stands in for.
    pub async fn upload<T: DeserializeOwned>(
        &self,
        payload: &(impl Payload + Serialize),
        field: &'static str,
        file: &Attachment,
    ) -> Result<T, ApiError> {
        let mut form = Form::new();
        if let Ok(Value::Object(fields)) = serde_json::to_value(payload) {
            for (name, value) in fields.into_iter().filter(|(name, _)| name != field) {
                form = form.text(name, value.as_str().map_or_else(|| value.to_string(), str::to_owned));
            }
        }
        answer(self.post(payload).timeout(UPLOAD_TIMEOUT).multipart(form.part(field, file.to_part()))).await
    }

    /// `path` is what `getFile` gave.
    pub async fn fetch(&self, path: &str) -> Result<Download, Fault> {
        let url = format!("{}file/bot{}/{path}", self.root, self.token.expose_secret());
        network::download(NAME, self.client.get(url)).await
    }

    fn post<P: Payload>(&self, _: &P) -> RequestBuilder {
        let (first, rest) = P::NAME.split_at(1);
        self.client.post(format!("{}bot{}/{}{rest}", self.root, self.token.expose_secret(), first.to_lowercase()))
    }
}

async fn answer<T: DeserializeOwned>(request: RequestBuilder) -> Result<T, ApiError> {
    let (status, _, body) = network::exchange(NAME, request).await?;
    match crate::json::parse(&body) {
        Ok(Success { result }) if status.is_success() => Ok(result),
        _ => Err(ApiError::read(status, &body)),
    }
}
