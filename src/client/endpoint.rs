//! Finds the bridge's address and a token for it.

use std::path::{Path, PathBuf};

use reqwest::header::HeaderValue;
use url::{Host, Url};

use super::{Error, Result};
use crate::config::{self, Config, Search, Server};
use crate::environment::variable;

const URL_VARIABLE: &str = "CREWLINE_URL";
const TOKEN_VARIABLE: &str = "CREWLINE_TOKEN";

/// Which of the state folder's tokens to use when the environment has none.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Agent,
    Admin,
}

#[derive(Clone)]
pub(super) enum Address {
    Given(Url),
    /// The bridge that this process runs.
    Own(Url),
    /// A bridge on this machine, which may come back from a restart on another port.
    Local {
        noted_in: PathBuf,
        configured: Url,
    },
}

impl Address {
    fn of(server: &Server) -> Result<Self> {
        let configured = parse_url("`listen`", &config::local_url(server.listen))?;
        Ok(Self::Local { noted_in: server.address_file(), configured })
    }

    pub fn current(&self) -> Url {
        match self {
            Self::Given(url) | Self::Own(url) => url.clone(),
            Self::Local { noted_in, configured } => {
                let noted = std::fs::read_to_string(noted_in).ok().and_then(|url| url.trim().parse().ok());
                noted.unwrap_or_else(|| configured.clone())
            }
        }
    }

    pub fn is_on_this_machine(&self) -> bool {
        match self {
            Self::Given(url) => is_loopback(url),
            Self::Own(_) | Self::Local { .. } => true,
        }
    }
}

#[derive(Clone)]
pub(super) enum Token {
    Given(String),
    /// Read at each use, since a bridge that is just starting has yet to write it.
    File(PathBuf),
}

impl Token {
    pub fn header(&self) -> Result<HeaderValue> {
        let token = match self {
            Self::Given(token) => token.clone(),
            Self::File(path) => {
                std::fs::read_to_string(path).map_err(|cause| Error::NoToken { path: path.clone(), cause })?
            }
        };
        let bearer = format!("Bearer {}", token.trim_start_matches('\u{feff}').trim());
        let mut header = HeaderValue::try_from(bearer)
            .map_err(|_| Error::Input(format!("{} must hold one token and nothing else.", self.origin())))?;
        header.set_sensitive(true);
        Ok(header)
    }

    /// Where it came from, for messages.
    pub fn origin(&self) -> String {
        match self {
            Self::Given(_) => TOKEN_VARIABLE.into(),
            Self::File(path) => path.display().to_string(),
        }
    }
}

pub(super) fn find(asked_for: Option<&Path>, search: Search, role: Role) -> Result<(Address, Token)> {
    let url = variable(URL_VARIABLE).map(|url| parse_url(URL_VARIABLE, &url)).transpose()?;
    let load = || Ok(Config::load(config::locate(asked_for, search).as_deref())?.server);
    choose(url, variable(TOKEN_VARIABLE), role, load)
}

fn choose(
    url: Option<Url>,
    token: Option<String>,
    role: Role,
    load: impl FnOnce() -> Result<Server>,
) -> Result<(Address, Token)> {
    match (url, token) {
        (Some(url), Some(token)) => Ok((Address::Given(url), Token::Given(token))),
        (None, Some(token)) => Ok((Address::of(&load()?)?, Token::Given(token))),
        (url, None) => {
            let server = load()?;
            let own = Address::of(&server)?;
            let address = match url {
                Some(url) if server.public_url.as_ref() == Some(&url) => Address::Given(url),
                Some(url) if !is_spelling_of(&url, &own.current()) => return Err(Error::ForeignAddress(shown(&url))),
                _ => own,
            };
            let file = if role == Role::Admin { server.admin_token_file() } else { server.agent_token_file() };
            Ok((address, Token::File(file)))
        }
    }
}

/// The error leaves the text out, since a token may have been put in the wrong variable.
pub(super) fn parse_url(origin: &str, text: &str) -> Result<Url> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| Error::Input(format!("{origin} is not an address like http://127.0.0.1:7433.")))
}

/// Without any password that the address holds.
pub(super) fn shown(url: &Url) -> String {
    url.origin().ascii_serialization()
}

fn is_spelling_of(url: &Url, own: &Url) -> bool {
    let same_host = url.host() == own.host() || (url.domain() == Some("localhost") && is_loopback(own));
    same_host && url.scheme() == own.scheme() && url.port() == own.port()
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(ip)) => ip.is_loopback() || ip.is_unspecified(),
        Some(Host::Ipv6(ip)) => ip.to_canonical().is_loopback() || ip.is_unspecified(),
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(state: &Path, url: Option<&str>, role: Role) -> Result<(Address, Token)> {
        let text = "[server]\nlisten = '0.0.0.0:7500'\nstate_dir = '.'\npublic_url = 'https://crew.example.com'";
        let load = || Ok(Config::parse(text, Some(&state.join("crewline.toml")))?.server);
        choose(url.map(|url| url.parse().unwrap()), None, role, load)
    }

    #[test]
    fn both_variables_make_the_config_needless() {
        let url = "http://127.0.0.1:9".parse().ok();
        let (address, token) = choose(url, Some("t".into()), Role::Agent, || panic!("read the config")).unwrap();
        assert_eq!((address.current().port(), token.origin().as_str()), (Some(9), TOKEN_VARIABLE));
    }

    #[test]
    fn a_token_from_a_file_goes_only_to_its_own_bridge() {
        let state = tempfile::tempdir().unwrap();
        for own in ["http://127.0.0.1:7500", "http://localhost:7500/", "https://crew.example.com"] {
            let (_, token) = chosen(state.path(), Some(own), Role::Admin).unwrap();
            assert!(token.origin().ends_with("admin.token"), "{own}");
        }
        for other in ["http://127.0.0.1:7501", "http://127.0.0.2:7500", "http://crew.example.com"] {
            assert!(matches!(chosen(state.path(), Some(other), Role::Agent), Err(Error::ForeignAddress(_))), "{other}");
        }
    }

    #[test]
    fn the_address_follows_a_bridge_that_restarts_on_another_port() {
        let state = tempfile::tempdir().unwrap();
        let (address, _) = chosen(state.path(), None, Role::Agent).unwrap();
        assert_eq!(shown(&address.current()), "http://127.0.0.1:7500");
        std::fs::write(state.path().join("address"), "http://127.0.0.1:41000\n").unwrap();
        assert_eq!(shown(&address.current()), "http://127.0.0.1:41000");
    }
}
