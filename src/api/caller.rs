//! Who is calling, and how long they will wait.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa::openapi::path::{Parameter, ParameterIn};

use super::problem::Result;
use crate::config::Team;
use crate::domain::{Grant, TeamName, limits};
use crate::engine::Engine;
use crate::engine::access::tokens;
use crate::wire::Problem;

/// A call with a valid token.
pub struct Caller {
    pub engine: Engine,
    pub grant: Grant,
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
        let refused = |detail| Problem::new(StatusCode::UNAUTHORIZED, detail);
        let credentials = text_of(&headers, "authorization").split_once(' ');
        let (_, token) = credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).ok_or_else(|| {
            refused(
                "Send `Authorization: Bearer TOKEN`. There is a token in agent.token, in the bridge's state folder.",
            )
        })?;
        let grant = Box::pin(tokens::authenticate(engine, token.trim())).await?;
        let grant =
            grant.ok_or_else(|| refused("This token is unknown or revoked. `crewline token create` makes one."))?;
        Ok(Self { engine: engine.clone(), grant, headers })
    }
}

fn text_of<'a>(headers: &'a HeaderMap, name: &str) -> &'a str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

impl Caller {
    /// Empty when it is absent.
    pub fn header(&self, name: &str) -> &str {
        text_of(&self.headers, name)
    }

    /// The team, if the token is for it.
    pub fn team(&self, name: &TeamName) -> Result<Arc<Team>> {
        self.grant.access.require_team(name)?;
        Ok(self.engine.config().team(name)?)
    }

    /// Ends after `seconds`, or when the bridge stops. It follows the real time, since the caller's time-out does.
    pub async fn patience(&self, seconds: Option<f64>) {
        if let Some(wait) = wait_time(seconds) {
            let _ = tokio::time::timeout(wait, self.engine.stopping.cancelled()).await;
        }
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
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
