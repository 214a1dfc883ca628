//! A POST: its body, and its `Idempotency-Key`, which commits with the change that it guards.

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, FromRequest, FromRequestParts, Request};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use regex::regex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::caller::Caller;
use super::problem::Result;
use super::response::JsonResponse;
use crate::domain::{Bearer, Refusal, TeamName, limits, sha256, suggestion};
use crate::engine::access::roster::{self, Speaker};
use crate::engine::{self, Engine, Op};
use crate::json;
use crate::store::{StoreError, receipts};
use crate::wire::{FromAgent, Problem};

pub struct Write<T> {
    pub caller: Caller,
    pub input: T,
    key: Option<Key>,
}

struct Key {
    receipt_id: String,
    /// A hash of the route and the body.
    content: String,
}

#[derive(Serialize, Deserialize)]
struct Receipt {
    content: String,
    answer: Box<RawValue>,
}

impl<T: DeserializeOwned> FromRequest<Engine> for Write<T> {
    type Rejection = Response;

    async fn from_request(request: Request, engine: &Engine) -> Result<Self, Response> {
        let (mut parts, body) = request.into_parts();
        let caller = Caller::from_request_parts(&mut parts, engine).await.map_err(IntoResponse::into_response)?;
        let (uri, key) = (parts.uri.clone(), parts.headers.get("idempotency-key").cloned());
        let mut request = Request::from_parts(parts, body);
        DefaultBodyLimit::max(limits::BODY_BYTES).apply(&mut request);
        let bytes = Bytes::from_request(request, engine).await;
        caller.confirm().await.map_err(IntoResponse::into_response)?;
        let body = parse(&bytes.map_err(IntoResponse::into_response)?).map_err(IntoResponse::into_response)?;
        let key = key.filter(|key| !key.is_empty()).map(|key| Key {
            receipt_id: format!("key/{}/{}", caller.bearer.access.scope_key(), sha256(key)),
            content: sha256(format!("{} {}", uri.path(), json::canonical(body.clone()))),
        });
        let input =
            serde_path_to_error::deserialize(body).map_err(|error| Problem::from(explain(&error)).into_response())?;
        Ok(Self { caller, input, key })
    }
}

fn parse(bytes: &[u8]) -> Result<Value> {
    match bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii() {
        [] => Ok(Value::Object(Default::default())),
        bytes => json::parse_exact(bytes, &["metadata", "input"])
            .map_err(|error| Problem::new(StatusCode::BAD_REQUEST, format!("The body is not JSON: {error}."))),
    }
}

fn explain(error: &serde_path_to_error::Error<serde_json::Error>) -> Refusal {
    let field_pattern = regex!("^(missing|unknown) field `([^`]{0,64})[^`]*`(.*)");
    let (path, message) = (error.path().to_string(), error.inner().to_string());
    match field_pattern.captures(&message).map(|found| found.extract().1) {
        Some(["missing", field, _]) => Refusal::invalid(field, format!("`{field}` is missing. Add it to the body.")),
        Some([_, field, known]) => {
            let hint = suggestion(field, known.split('`').skip(1).step_by(2));
            Refusal::invalid(field, format!("There is no field `{field}`. {hint}"))
        }
        None => Refusal::invalid(&path, format!("`{path}`: {}.", message.chars().take(300).collect::<String>())),
    }
}

impl<T> Write<T> {
    /// Runs `change` as one operation. A repeat with the same key gets the first answer instead.
    pub async fn run<Out: Serialize>(
        self,
        change: impl AsyncFnOnce(&mut Op, &Bearer, T) -> engine::Result<Out>,
    ) -> Result<JsonResponse<Out>> {
        let Self { caller, input, key } = self;
        let once = async |op: &mut Op| {
            if let Some(key) = &key
                && let Some(receipt) = receipts::find::<Receipt>(&mut op.tx, &key.receipt_id).await?
            {
                if receipt.content != key.content {
                    let detail = "This Idempotency-Key was used with another body. Use a new key for a new request.";
                    return Err(Refusal::invalid("Idempotency-Key", detail).into());
                }
                return Ok(JsonResponse::other(axum::Json(receipt.answer)));
            }
            let answer = change(op, &caller.bearer, input).await?;
            if let Some(key) = key {
                let receipt =
                    Receipt { content: key.content, answer: to_raw_value(&answer).map_err(StoreError::from)? };
                receipts::add(&mut op.tx, &key.receipt_id, op.now, &receipt).await?;
            }
            Ok(JsonResponse::of(&answer))
        };
        Ok(caller.engine.operate(once).await?)
    }

    /// Like [`Write::run`], as the agent that the body names.
    pub async fn speak<Out: Serialize>(
        self,
        team: TeamName,
        change: impl AsyncFnOnce(&mut Op, &Speaker, T) -> engine::Result<Out>,
    ) -> Result<JsonResponse<Out>>
    where
        T: FromAgent,
    {
        self.run(async move |op, bearer, input| {
            let speaker = roster::speaker(op, bearer, &team, input.sender()).await?;
            roster::note_return(op, &speaker).await?;
            change(op, &speaker, input).await
        })
        .await
    }

    /// For an answer that holds a secret, and so can't be stored.
    pub fn without_receipt(self) -> Self {
        Self { key: None, ..self }
    }
}
