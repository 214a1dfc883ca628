//! Who is looking, what they may see, and the fields that they send.

use std::str::FromStr;
use std::sync::Arc;

use axum::extract::{Form, FromRequest, FromRequestParts, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use chrono_tz::Tz;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::OnceCell;
use url::form_urlencoded;

use super::cookies;
use super::error::{PageError, Result};
use super::submission::Refused;
use crate::config::{Config, Team};
use crate::domain::requests::summary::Group;
use crate::domain::{Actor, Credential, CredentialKind, FileInfo, PersonName, TeamName, Time, Via, sha256};
use crate::engine::Engine;
use crate::engine::access::sessions;
use crate::engine::conversations::{SpokenIn, Words};
use crate::engine::requests::decisions::Visitor;
use crate::engine::requests::views;
use crate::engine::upkeep::audit;

/// The names and values of a query or a form.
#[derive(Clone, Default, Serialize)]
pub struct Fields(Vec<(String, String)>);

impl Fields {
    pub async fn of_form(request: Request) -> Result<Self> {
        let read = Form::<Vec<(String, String)>>::from_request(request, &()).await;
        let mut form = Self::default();
        for (name, value) in read.map_err(|rejection| PageError::unreadable_form(rejection.status()))?.0 {
            form.add(name, &value);
        }
        Ok(form)
    }

    /// A browser sends every line end as CRLF.
    pub fn add(&mut self, name: String, value: &str) {
        self.0.push((name, value.replace("\r\n", "\n")));
    }

    pub fn remove(&mut self, name: &str) {
        self.0.retain(|(key, _)| key != name);
    }

    /// The fields that hold a person's own words, each with its name.
    pub fn typed(&self) -> impl Iterator<Item = (&str, &str)> {
        let holds_words = |name: &str| name.starts_with("text") || ["title", "body", "due", "reason"].contains(&name);
        let fields = self.0.iter().map(|(name, value)| (name.as_str(), value.trim()));
        fields.filter(move |(name, value)| holds_words(name) && !value.is_empty())
    }

    pub fn all<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    /// A filter of a list. It is `None` when it is left empty, and refused when it is wrong.
    pub fn filter<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let Some(value) = self.get(name).map(str::trim).filter(|value| !value.is_empty()) else { return Ok(None) };
        let detail = format!("The address has a wrong `{name}`.");
        let wrong = |_| PageError::new(StatusCode::UNPROCESSABLE_ENTITY, "No such filter", detail);
        serde_json::from_value(value.into()).map(Some).map_err(wrong)
    }

    pub fn parsed<T: FromStr>(&self, name: &str) -> Option<T> {
        self.get(name)?.parse().ok()
    }
}

/// A request from someone who is signed in. It is checked against the config every time.
pub struct Visit {
    pub engine: Engine,
    pub config: Arc<Config>,
    pub now: Time,
    pub session: Credential,
    /// Never empty.
    pub teams: Vec<Arc<Team>>,
    /// The one of `teams` that the address asks for, else the first.
    pub team: Arc<Team>,
    pub query: Fields,
    /// What a form must carry. Only the holder of the session's secret can know it.
    pub csrf: String,
    /// Read before anything that the page shows, so that a change in between is not missed.
    pub version: String,
    pub toast: Option<String>,
    /// The form that this page answers, if it was turned down.
    pub refused: Option<Refused>,
    waiting: OnceCell<Vec<Group>>,
}

impl FromRequestParts<Engine> for Visit {
    type Rejection = PageError;

    async fn from_request_parts(parts: &mut Parts, engine: &Engine) -> Result<Self> {
        let (config, now) = (engine.config(), engine.clock.now());
        let signed_out = || PageError::signed_out().forwarding(parts.method.is_safe()).wanting(parts);
        let secret = cookies::session(&parts.headers, parts.extensions.get()).ok_or_else(signed_out)?;
        let session = sessions::find(engine, CredentialKind::Session, &secret).await?.ok_or_else(signed_out)?;
        let teams = sessions::teams_of(&config, &session.person);
        let query = form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes());
        let query = Fields(query.into_owned().collect());
        let asked_for = query.get("team").map(|name| name.parse::<TeamName>().ok());
        let wanted = |team: &&Arc<Team>| asked_for.as_ref().is_none_or(|name| name.as_ref() == Some(&team.name));
        Ok(Self {
            team: teams.iter().find(wanted).ok_or_else(PageError::not_found)?.clone(),
            version: audit::version(engine, &teams).await?,
            csrf: sha256(format!("csrf/{secret}")),
            toast: cookies::toast(&parts.headers),
            refused: None,
            engine: engine.clone(),
            waiting: OnceCell::new(),
            config,
            now,
            session,
            teams,
            query,
        })
    }
}

impl Visit {
    pub fn person(&self) -> &PersonName {
        &self.session.person
    }

    /// Checks the session again, after a wait or a form that may have taken any time to arrive.
    pub async fn confirm(&self) -> Result<()> {
        sessions::with_hash(&self.engine, &self.session.hash).await?.map(drop).ok_or_else(PageError::signed_out)
    }

    pub fn is_own(&self, form: &Fields) -> bool {
        // Hashed, so that the time that the comparison takes says nothing.
        form.get("csrf").map(sha256) == Some(sha256(&self.csrf))
    }

    pub async fn check_form(&self, form: &Fields) -> Result<()> {
        if !self.is_own(form) {
            let detail = "That form is from an earlier sign-in. Go back, reload the page and try again.";
            return Err(PageError::new(StatusCode::FORBIDDEN, "Not done", detail));
        }
        self.confirm().await
    }

    pub fn actor(&self) -> Actor {
        Actor::Person { name: self.person().clone(), via: Via::Web }
    }

    pub fn visitor(&self) -> Visitor {
        Visitor { person: Some(self.person().clone()), account: String::new(), via: Via::Web }
    }

    pub fn words(&self, text: String, files: Vec<FileInfo>) -> Words {
        Words {
            person: self.person().clone(),
            via: Via::Web,
            spoken_in: SpokenIn::Elsewhere,
            text,
            files,
            context: None,
        }
    }

    pub fn team_named(&self, name: &TeamName) -> Option<&Arc<Team>> {
        self.config.teams.get(name).filter(|team| team.members.contains(self.person()))
    }

    /// For a page that shows all the person's teams unless the address names one.
    pub fn teams_asked_for(&self) -> &[Arc<Team>] {
        if self.query.get("team").is_some() { std::slice::from_ref(&self.team) } else { &self.teams }
    }

    /// What waits for people, in all the person's teams.
    pub async fn waiting(&self) -> Result<&[Group]> {
        Ok(self.waiting.get_or_try_init(|| views::groups(&self.engine, &self.teams)).await?)
    }

    /// This page's address, with `changed` in place of the fields of those names. An empty value takes one out.
    pub fn href_with(&self, path: &str, changed: &[(&str, &str)]) -> String {
        let is_kept = |name: &str| changed.iter().all(|(other, _)| *other != name);
        let kept =
            self.query.0.iter().map(|(name, value)| (name.as_str(), value.as_str())).filter(|(name, _)| is_kept(name));
        let fields = kept.chain(changed.iter().copied()).filter(|(_, value)| !value.is_empty());
        address(path, fields)
    }

    pub fn zone(&self) -> Tz {
        self.config.zone_of(&self.team, self.person())
    }

    /// The address of a page that shows one team.
    pub fn href(&self, path: &str, team: &TeamName, more: &[(&str, &str)]) -> String {
        let team = (self.teams.len() > 1).then_some(("team", team.as_str()));
        address(path, team.into_iter().chain(more.iter().copied()))
    }
}

fn address<'a>(path: &str, fields: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
    if query.is_empty() { path.into() } else { format!("{path}?{query}") }
}
