//! The services that can wake a silenced phone. No code outside this folder speaks to one.

mod command;
pub mod ntfy;
pub mod pushover;

use std::path::Path;

use secrecy::{ExposeSecret, SecretString};
use strum::{Display, IntoStaticStr, VariantArray};

use crate::domain::Platform;
use crate::domain::attention::siren::SirenKey;
use crate::platforms::network::{self, CALL_TIMEOUT};
use crate::platforms::{Fault, Settings};

/// Its name is its key in a person's section.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Service {
    Ntfy,
    Pushover,
    #[strum(serialize = "page")]
    Command,
}

impl Service {
    /// What the outbox knows it by.
    pub fn platform(self) -> Platform {
        Platform::named(self.into())
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Ntfy => "ntfy",
            Self::Pushover => "Pushover",
            Self::Command => "the page command",
        }
    }

    pub fn of(platform: Platform) -> Option<Self> {
        Self::VARIANTS.iter().copied().find(|service| service.platform() == platform)
    }

    pub fn token_variable(self) -> Option<&'static str> {
        match self {
            Self::Ntfy => Some("NTFY_TOKEN"),
            Self::Pushover => Some("PUSHOVER_TOKEN"),
            Self::Command => None,
        }
    }

    pub fn needs_token(self) -> bool {
        self == Self::Pushover
    }
}

/// Where one person is paged. Whoever has it can page them, or read their pages.
#[derive(Clone, Debug)]
pub enum Address {
    Ntfy(SecretString),
    Pushover(SecretString),
    Command(Vec<SecretString>),
}

impl Address {
    /// It takes any value, so that the error for one of the wrong type doesn't quote it.
    pub fn command(written: toml::Value) -> Result<Self, String> {
        let argv = written.try_into::<Vec<String>>().ok().filter(|argv| argv.first().is_some_and(|it| !it.is_empty()));
        let argv = argv.ok_or("`page` is a program and its arguments, like [\"apprise\", \"twilio://…\"]")?;
        Ok(Self::Command(argv.into_iter().map(Into::into).collect()))
    }

    pub fn service(&self) -> Service {
        match self {
            Self::Ntfy(_) => Service::Ntfy,
            Self::Pushover(_) => Service::Pushover,
            Self::Command(_) => Service::Command,
        }
    }

    /// The parts that no log may show. Among a command's arguments, those are the addresses.
    pub fn secrets(&self) -> Vec<&str> {
        match self {
            Self::Ntfy(secret) | Self::Pushover(secret) => vec![secret.expose_secret()],
            Self::Command(argv) => {
                argv.iter().map(ExposeSecret::expose_secret).filter(|it| it.contains("://")).collect()
            }
        }
    }
}

/// What a pager shows. It passes through a third party, so it has titles and never a body.
pub struct Page {
    pub heading: String,
    pub text: String,
    pub link: String,
    /// A later page with the same key is about the same thing.
    pub key: SirenKey,
    /// What the phone sends back to acknowledge it, where the service keeps no record of that.
    pub code: String,
    /// An earlier try may have arrived.
    pub may_repeat: bool,
}

/// The bridge's own account with one service.
pub struct Client {
    service: Service,
    http: reqwest::Client,
    settings: Settings,
}

impl Client {
    pub fn new(service: Service, settings: Settings) -> Result<Self, Fault> {
        let http = network::client(service.title(), &settings).map_err(|error| Fault::Refused(error.to_string()))?;
        Ok(Self { service, http, settings })
    }

    /// Returns a receipt if the service goes on sounding by itself. A command runs in `folder`.
    pub async fn send(&self, to: &Address, page: &Page, folder: &Path) -> Result<Option<String>, Fault> {
        match to {
            Address::Ntfy(topic) => ntfy::send(self, topic, page).await.map(|()| None),
            Address::Pushover(user) => pushover::send(self, user, page).await.map(Some),
            Address::Command(argv) => command::send(argv, page, folder).await.map(|()| None),
        }
    }

    /// Stops and takes away the page with this key, if there is one. Its address may have left the config since.
    pub async fn silence(&self, to: Option<&Address>, key: &SirenKey) -> Result<(), Fault> {
        match (self.service, to) {
            (Service::Pushover, _) => pushover::cancel(self, key).await,
            (_, Some(Address::Ntfy(topic))) => ntfy::clear(self, topic, &key.tag).await,
            _ => Ok(()),
        }
    }

    /// Whether a page to this address would be taken, found out without sending one.
    pub async fn check(&self, to: &Address, folder: &Path) -> Result<(), Fault> {
        match to {
            Address::Ntfy(topic) => ntfy::check(self, topic).await,
            Address::Pushover(user) => pushover::check(self, user).await,
            Address::Command(argv) => command::check(argv, folder),
        }
    }

    fn token(&self) -> Option<&str> {
        self.settings.tokens.first().map(ExposeSecret::expose_secret)
    }

    fn url(&self, usual: &str, path: &str) -> String {
        network::address(self.settings.api_url.as_ref(), usual, path)
    }

    /// The answer's JSON. `explain` words a refusal, given that.
    async fn call(
        &self,
        request: reqwest::RequestBuilder,
        explain: impl FnOnce(&serde_json::Value) -> String,
    ) -> Result<serde_json::Value, Fault> {
        let name = self.service.title();
        let (status, _, body) = network::exchange(name, request.timeout(CALL_TIMEOUT)).await?;
        match (status.as_u16(), serde_json::from_slice(&body)) {
            (200, Ok(answer)) => Ok(answer),
            (429, _) => Err(Fault::Transient(format!("{name} says that its limit on messages is reached"))),
            (400..500, Ok(answer)) => Err(Fault::Refused(network::quoted(&explain(&answer)))),
            _ => Err(network::unexpected(name, status)),
        }
    }
}
