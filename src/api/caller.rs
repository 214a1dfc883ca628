//! Who is calling, and how long they will wait.

use std::sync::Arc;
use std::time::Duration;

use axum::BoxError;
use axum::body::{Body, Bytes};
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use futures::future::BoxFuture;
use futures::{FutureExt, Stream, TryStreamExt};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa::openapi::path::{Parameter, ParameterIn};

use super::problem::Result;
use crate::config::Team;
use crate::domain::{Bearer, TeamName, limits};
use crate::engine::access::tokens;
use crate::engine::{self, Engine};
use crate::wire::{Problem, header_text};

const NO_TOKEN: &str =
    "Send `Authorization: Bearer TOKEN`. There is a token in agent.token, in the bridge's state folder.";

/// A call with a valid token.
pub struct Caller {
    pub engine: Engine,
    pub bearer: Bearer,
    headers: HeaderMap,
}

impl FromRequestParts<Engine> for Caller {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, engine: &Engine) -> Result<Self> {
        // A clone would keep the connection's read buffer for as long as the caller waits.
        let copy = |(name, value): (&HeaderName, &HeaderValue)| {
            Some((name.clone(), HeaderValue::from_bytes(value.as_bytes()).ok()?))
        };
        let headers: HeaderMap = parts.headers.iter().filter_map(copy).collect();
        let token = bearer(&headers).ok_or_else(|| Problem::new(StatusCode::UNAUTHORIZED, NO_TOKEN))?;
        let bearer = authenticate(engine, token).await?;
        Ok(Self { engine: engine.clone(), bearer, headers })
    }
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = header_text(headers, "authorization").split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

async fn authenticate(engine: &Engine, token: &str) -> Result<Bearer> {
    Box::pin(tokens::authenticate(engine, token)).await?.ok_or_else(bad_token)
}

fn bad_token() -> Problem {
    Problem::new(StatusCode::UNAUTHORIZED, "This token is unknown or revoked. `crewline token create` makes one.")
}

impl Caller {
    /// Empty when it is absent.
    pub fn header(&self, name: &str) -> &str {
        header_text(&self.headers, name)
    }

    /// The team, if the token is for it.
    pub fn team(&self, name: &TeamName) -> Result<Arc<Team>> {
        self.bearer.access.require_team(name)?;
        Ok(self.engine.config().team(name)?)
    }

    pub fn token(&self) -> &str {
        bearer(&self.headers).unwrap_or_default()
    }

    /// Checks the token again. A caller can make a call last for as long as it likes, and may be revoked meanwhile.
    pub async fn confirm(&self) -> Result<()> {
        authenticate(&self.engine, self.token()).await.map(drop)
    }

    /// Runs `read` with a patience that ends after `seconds`, or when the bridge stops. It follows the real time, since
    /// the caller's time-out does.
    pub async fn wait<T, F: Future<Output = engine::Result<T>>>(
        &self,
        seconds: Option<f64>,
        read: impl FnOnce(BoxFuture<'static, ()>) -> F,
    ) -> Result<T> {
        let Some(time) = wait_time(seconds) else { return Ok(read(Box::pin(async {})).await?) };
        let patience = tokio::time::timeout(time, self.engine.stopping.clone().cancelled_owned());
        self.while_valid(read(Box::pin(patience.map(drop)))).await
    }

    /// Gives up on `read` as soon as the token ends.
    pub async fn while_valid<T>(&self, read: impl Future<Output = engine::Result<T>>) -> Result<T> {
        let found = tokio::select! {
            found = read => found?,
            ended = tokens::ended(&self.engine, &self.bearer.id, self.token()) => {
                return Err(ended.map_or_else(Problem::from, |()| bad_token()));
            }
        };
        // News can overtake the word that the token has ended.
        self.confirm().await.map(|()| found)
    }

    /// A body that breaks off once the token has ended.
    pub fn streamed<T: Into<Bytes> + Send + 'static, E: Into<BoxError> + 'static>(
        self,
        pieces: impl Stream<Item = Result<T, E>> + Send + 'static,
    ) -> Body {
        let caller = Arc::new(self);
        Body::from_stream(pieces.map_err(Into::<BoxError>::into).and_then(move |piece| {
            let caller = caller.clone();
            async move { caller.confirm().await.map(|()| piece).map_err(|problem| problem.detail.into()) }
        }))
    }
}

#[derive(Deserialize, IntoParams)]
pub struct Wait {
    /// Seconds to wait for news, at most 300.
    pub wait: Option<f64>,
}

#[derive(Deserialize)]
pub struct NoQuery {}

impl IntoParams for NoQuery {
    fn into_params(_: impl Fn() -> Option<ParameterIn>) -> Vec<Parameter> {
        Vec::new()
    }
}

/// `None` for a caller that won't wait at all.
pub fn wait_time(seconds: Option<f64>) -> Option<Duration> {
    Duration::try_from_secs_f64(seconds?.min(limits::LONGEST_WAIT_SECONDS as f64)).ok().filter(|wait| !wait.is_zero())
}
