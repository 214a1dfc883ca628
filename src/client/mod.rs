//! The typed client of the HTTP API, which every front on the bridge shares.

mod endpoint;
mod error;
mod files;
mod waiting;

use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::header::{AUTHORIZATION, CONTENT_TYPE};
use reqwest::{Method, StatusCode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::{Instant, sleep};

use self::endpoint::{Address, Token};
pub use self::endpoint::{Role, is_loopback};
pub use self::error::{Error, Result};
pub use self::files::{launch_folder, saving_folder};
pub use self::waiting::Progress;
use crate::config::Search;
use crate::domain::{RequestId, TeamName, limits, listed};
use crate::json;
use crate::wire::{Action, ActionBody, Empty, Items, Problem, RequestView, Status, TeamView};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// On top of any time that the bridge was asked to wait.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(20);
/// How long to keep trying a bridge that isn't there: enough for a restart, and soon over when it is off.
const PATIENCE_WHEN_ABSENT: Duration = Duration::from_secs(3);
/// How long to keep trying once the bridge may have acted, since only its answer tells whether it did.
const PATIENCE_WHEN_IN_DOUBT: Duration = Duration::from_secs(30);

/// The pairs of a query string.
pub type Query<'a> = [(&'a str, String)];

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    address: Address,
    token: Token,
    role: Role,
    patience_when_absent: Duration,
}

struct ApiRequest<'a> {
    path: &'a str,
    query: &'a Query<'a>,
    /// With one, it is a POST.
    body: Option<Body>,
    /// How long the bridge may hold its answer back.
    wait: Option<Duration>,
    /// How much longer than usual it may take.
    margin: Duration,
}

enum Body {
    /// With the key that makes repeating it harmless.
    Json(Vec<u8>, String),
    File(PathBuf),
}

impl<'a> ApiRequest<'a> {
    fn get(path: &'a str, query: &'a Query<'a>, wait: Option<Duration>) -> Self {
        Self { path, query, body: None, wait, margin: wait.unwrap_or_default() }
    }
    fn post(path: &'a str, body: &impl Serialize) -> Result<Self> {
        let json = serde_json::to_string(body).map_err(|error| Error::Input(error.to_string()))?;
        let json = json::unwrapped(&json).into_owned().into_bytes();
        if json.len() > limits::BODY_BYTES {
            return Err(Error::Input("This is over the limit of 1 MiB. Shorten it, or point to a file.".into()));
        }
        let key = hex::encode(rand::random::<[u8; 16]>());
        Ok(Self { body: Some(Body::Json(json, key)), ..Self::get(path, &[], None) })
    }
}

impl Client {
    /// Takes `CREWLINE_URL` and `CREWLINE_TOKEN`, and the config for whichever is unset. Connects to nothing yet.
    pub fn find(config: Option<&Path>, search: Search, role: Role) -> Result<Self> {
        let (address, token) = endpoint::find(config, search, role)?;
        Self::at(address, token, role)
    }

    /// For the bridge to call its own API on a caller's behalf.
    pub fn given(url: &str, token: &str) -> Result<Self> {
        let url = endpoint::parse_url("`listen`", url)?;
        Self::at(Address::Own(url), Token::Given(token.into()), Role::Agent)
    }

    fn at(address: Address, token: Token, role: Role) -> Result<Self> {
        let builder = reqwest::Client::builder()
            // Reading the system's authorities takes longer than the rest of a hook's work.
            .tls_built_in_native_certs(!address.is_on_this_machine() || address.current().scheme() == "https")
            .user_agent(concat!("crewline/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT);
        let builder = if address.is_on_this_machine() { builder.no_proxy() } else { builder };
        let http =
            builder.build().map_err(|error| Error::from_transport(endpoint::shown(&address.current()), error))?;
        Ok(Self { http, address, token, role, patience_when_absent: PATIENCE_WHEN_ABSENT })
    }

    /// One that tries a bridge which isn't there for longer.
    pub fn patient(&self, patience_when_absent: Duration) -> Self {
        Self { patience_when_absent, ..self.clone() }
    }

    /// Names and ids may be formatted straight into `path`: their types admit nothing that would end a segment.
    pub async fn get<T: DeserializeOwned>(&self, path: &str, query: &Query<'_>) -> Result<T> {
        self.persist(&ApiRequest::get(path, query, None)).await
    }

    /// Takes effect once, however often it has to be sent.
    pub async fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T> {
        self.persist(&ApiRequest::post(path, body)?).await
    }

    pub async fn request(&self, id: &RequestId) -> Result<RequestView> {
        self.get(&format!("/v1/requests/{id}"), &[]).await
    }

    pub async fn act(&self, id: &RequestId, action: Action, body: &ActionBody) -> Result<RequestView> {
        self.post(&format!("/v1/requests/{id}/{action}"), body).await
    }

    pub async fn status(&self) -> Result<Status> {
        self.get("/v1/status", &[]).await
    }

    pub async fn reload(&self) -> Result<()> {
        self.post::<Empty>("/v1/reload", &Empty {}).await.map(drop)
    }

    /// The teams that the token covers.
    pub async fn teams(&self) -> Result<Vec<TeamName>> {
        let teams: Items<TeamView> = self.get("/v1/teams", &[]).await?;
        Ok(teams.items.into_iter().map(|team| team.name).collect())
    }

    /// The team that was named, else the only one that the token covers.
    pub async fn team(&self, named: Option<TeamName>) -> Result<TeamName> {
        if let Some(team) = named {
            return Ok(team);
        }
        match self.teams().await?.as_slice() {
            [only] => Ok(only.clone()),
            [] => Err(Error::Input("This token's team is no longer in the bridge's config.".into())),
            teams => Err(Error::Input(format!(
                "The bridge has the teams {}. Choose one with --team or CREWLINE_TEAM.",
                listed(teams)
            ))),
        }
    }

    /// Tries for a bounded time.
    async fn persist<T: DeserializeOwned>(&self, call: &ApiRequest<'_>) -> Result<T> {
        let (started, mut in_doubt, mut failures) = (Instant::now(), false, 0);
        loop {
            let error = match self.attempt(call).await {
                Err(error) if error.is_transient() => error,
                result => return result,
            };
            in_doubt |= matches!(call.body, Some(Body::Json(..))) && matches!(error, Error::Unavailable { .. });
            if started.elapsed() >= if in_doubt { PATIENCE_WHEN_IN_DOUBT } else { self.patience_when_absent } {
                return Err(if in_doubt { Error::InDoubt(Box::new(error)) } else { error });
            }
            sleep(pause_after(failures)).await;
            failures += 1;
        }
    }

    async fn attempt<T: DeserializeOwned>(&self, call: &ApiRequest<'_>) -> Result<T> {
        let response = self.send(call).await?;
        let address = endpoint::shown(response.url());
        let body = response.bytes().await.map_err(|error| Error::from_transport(address.clone(), error))?;
        serde_json::from_slice(&body).map_err(|error| Error::NotABridge { address, cause: error.to_string() })
    }

    /// Returns a success whose body is yet to be read.
    async fn send(&self, call: &ApiRequest<'_>) -> Result<reqwest::Response> {
        let mut url = self.address.current();
        let address = endpoint::shown(&url);
        url.set_path(&format!("{}{}", url.path().trim_end_matches('/'), call.path));
        let mut request = self
            .http
            .request(if call.body.is_some() { Method::POST } else { Method::GET }, url)
            .header(AUTHORIZATION, self.token.header()?)
            .query(call.query)
            .timeout(ANSWER_TIMEOUT + call.margin);
        if let Some(wait) = call.wait {
            request = request.query(&[("wait", wait.as_secs())]);
        }
        request = match &call.body {
            Some(Body::Json(json, key)) => {
                request.header(CONTENT_TYPE, "application/json").header("Idempotency-Key", key).body(json.clone())
            }
            Some(Body::File(path)) => {
                let unreadable = |error| Error::Input(format!("{} can't be read: {error}.", path.display()));
                request.body(tokio::fs::File::open(path).await.map_err(unreadable)?)
            }
            None => request,
        };

        let lost = |error| Error::from_transport(address.clone(), error);
        let response = request.send().await.map_err(lost)?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let body = response.bytes().await.map_err(lost)?;
        Err(self.refusal(address, status, serde_json::from_slice(&body).ok()))
    }

    fn refusal(&self, address: String, status: StatusCode, problem: Option<Problem>) -> Error {
        let bad_token =
            status == StatusCode::UNAUTHORIZED || (status == StatusCode::FORBIDDEN && self.role == Role::Admin);
        match problem {
            _ if status.is_server_error() => Error::Unavailable {
                address,
                cause: problem.map_or(format!("HTTP {status}"), |problem| problem.detail),
            },
            Some(problem) if bad_token => Error::TokenRefused { origin: self.token.origin(), detail: problem.detail },
            Some(problem) => Error::Refused(problem),
            None => Error::NotABridge { address, cause: format!("HTTP {status}") },
        }
    }
}

/// Stays short, so that a decision made just after a restart is heard at once.
fn pause_after(failures: u32) -> Duration {
    (Duration::from_millis(50) * 2u32.pow(failures.min(5))).min(Duration::from_secs(1))
}
