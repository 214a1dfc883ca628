//! The `[ntfy]` and `[pushover]` sections, and the server's `heartbeat`.

use std::path::PathBuf;
use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Deserializer};
use url::Url;

use super::mistake::Mistake;
use super::platform::{proxy_url, read_token};
use super::{Config, Team};
use crate::domain::{PersonName, Span};
use crate::pagers::{Address, Client, Service, ntfy};
use crate::platforms::{Fault, Settings};

/// ntfy.sh takes 250 messages a day. This gap leaves over half of them for real pages.
const SHORTEST_ON_PUBLIC_SERVER: Span = Span::minutes(15);

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PagerAccount {
    pub api_url: Option<Url>,
    pub token_file: Option<PathBuf>,
    #[serde(deserialize_with = "proxy")]
    proxy: Option<Url>,
}

fn proxy<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Url>, D::Error> {
    proxy_url(String::deserialize(from)?).map(Some).map_err(serde::de::Error::custom)
}

#[derive(Clone, Deserialize)]
#[serde(try_from = "HeartbeatKeys")]
pub struct Heartbeat {
    pub watcher: Watcher,
    pub every: Duration,
}

#[derive(Clone)]
pub enum Watcher {
    /// It is pinged, and raises its own alarm when the pings stop.
    Url(SecretString),
    /// A page to this topic keeps being put off.
    Ntfy(SecretString),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct HeartbeatKeys {
    url: Option<String>,
    ntfy: Option<String>,
    every: Option<Span>,
}

impl TryFrom<HeartbeatKeys> for Heartbeat {
    type Error = String;

    fn try_from(HeartbeatKeys { url, ntfy, every }: HeartbeatKeys) -> Result<Self, String> {
        let is_web = |url: &str| Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
        let (watcher, usual) = match (url, ntfy) {
            (Some(url), None) if is_web(&url) => (Watcher::Url(url.trim().into()), Span::minutes(1)),
            (Some(_), None) => return Err("start the heartbeat's `url` with http:// or https://".into()),
            (None, Some(topic)) => (Watcher::Ntfy(ntfy::topic(topic)?), Span::minutes(20)),
            _ => return Err("a heartbeat has either `url` or `ntfy`".into()),
        };
        match every.unwrap_or(usual).0 {
            every if (Duration::from_secs(1)..=ntfy::LONGEST_DELAY / 3).contains(&every) => Ok(Self { watcher, every }),
            _ => Err("a heartbeat's `every` is between 1s and 1d".into()),
        }
    }
}

impl Watcher {
    pub fn secret(&self) -> &str {
        let (Self::Url(secret) | Self::Ntfy(secret)) = self;
        secret.expose_secret()
    }
}

impl Config {
    pub fn pagers_of(&self, person: &PersonName) -> &[Address] {
        self.people.get(person).map_or(&[], |person| &person.pagers)
    }

    pub fn pager(&self, person: &PersonName, service: Service) -> Option<&Address> {
        self.pagers_of(person).iter().find(|address| address.service() == service)
    }

    pub fn hide_pagers(&self) {
        let of_pagers = self.people.values().flat_map(|person| &person.pagers).flat_map(Address::secrets);
        of_pagers.chain(self.server.heartbeat.iter().map(|it| it.watcher.secret())).for_each(crate::secrets::remember);
    }

    /// Whether anything can ring the person. Only an emergency goes to a pager.
    pub fn can_ring(&self, team: &Team, person: &PersonName, is_urgent: bool) -> bool {
        !self.platforms_of(team, person).is_empty() || is_urgent && !self.pagers_of(person).is_empty()
    }

    /// The token is read on demand, so that commands which only talk to the bridge never hold it.
    pub fn pager_settings(&self, service: Service) -> Result<Settings, Fault> {
        let PagerAccount { api_url, token_file, proxy } =
            self.pager_accounts.get(&service).cloned().unwrap_or_default();
        let variable = service.token_variable().unwrap_or_default();
        let token = read_token(token_file.as_deref(), variable).map_err(|error| Fault::Refused(error.to_string()))?;
        if token.is_none() && service.needs_token() {
            let name = service.title();
            return Err(Fault::Refused(format!(
                "there is no {name} token. Set {variable}, or `token_file` under [{service}]"
            )));
        }
        Ok(Settings { tokens: Vec::from_iter(token), api_url, proxy })
    }

    pub fn pager_client(&self, service: Service) -> Result<Client, Fault> {
        Client::new(service, self.pager_settings(service)?)
    }

    pub(super) fn check_paging(&self) -> Result<(), Mistake> {
        let mut owners = Vec::new();
        for (name, address) in
            self.people.iter().flat_map(|(name, it)| it.pagers.iter().map(move |pager| (name, pager)))
        {
            let own = (address.service(), address.secrets());
            // An acknowledgement there would not say whose it is.
            if let Some((other, _)) = owners.iter().find(|(_, other)| *other == own && own.0 != Service::Command) {
                let detail = format!("`{other}` has this too. A pager belongs to one person");
                return Err(Mistake::at(&["people", name.as_str(), own.0.into()], detail));
            }
            owners.push((name, own));
        }
        let api_url = self.pager_accounts.get(&Service::Ntfy).and_then(|account| account.api_url.as_ref());
        let is_public = api_url.is_none_or(|url| url.origin().ascii_serialization() == ntfy::PUBLIC_SERVER);
        match &self.server.heartbeat {
            Some(Heartbeat { watcher: Watcher::Ntfy(_), every })
                if is_public && *every < SHORTEST_ON_PUBLIC_SERVER.0 =>
            {
                let detail = format!(
                    "ntfy.sh takes 250 messages a day, which real pages need. Set `every` to {SHORTEST_ON_PUBLIC_SERVER} or more"
                );
                Err(Mistake::at(&["server", "heartbeat"], detail))
            }
            _ => Ok(()),
        }
    }
}
