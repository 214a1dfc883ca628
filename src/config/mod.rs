//! Reads and checks the TOML file.

mod checkin;
mod checks;
pub mod edit;
mod file;
mod folders;
mod gate;
mod keys;
mod ladder;
mod launch;
mod limits;
mod mistake;
mod paging;
mod platform;
mod rota;
mod team;
mod transcription;
mod zone;

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use chrono_tz::Tz;
use serde::Deserialize;
use url::Url;

pub use self::checkin::Checkin;
pub use self::file::{ConfigError, Search, locate, user_file};
pub use self::gate::Gate;
pub use self::ladder::{Ladder, LadderStep};
pub use self::launch::bridge_files;
pub use self::paging::{Heartbeat, PagerAccount, Watcher};
pub use self::platform::{Bot, Person, TeamChat};
pub use self::team::{Approver, Team, names};
pub use self::zone::Zone;
use crate::domain::{
    Chat, CheckinName, PersonName, Platform, Refusal, Rota, Span, TeamName, UserId, distinct, suggestion,
};
use crate::pagers::Service;
use crate::runner::Transcriber;

/// In every state folder that a bridge has used.
pub const LOCK_FILE: &str = "serve.lock";

/// It has no `Debug`, since the addresses of the database and of proxies may hold passwords.
pub struct Config {
    /// `None` for the built-in defaults.
    pub path: Option<PathBuf>,
    /// Relative paths start here.
    pub base: PathBuf,
    pub server: Server,
    /// The platforms that the file has a section or a chat for.
    pub bots: Vec<Bot>,
    pub pager_accounts: BTreeMap<Service, PagerAccount>,
    pub people: BTreeMap<PersonName, Person>,
    pub rotas: Vec<Arc<Rota>>,
    pub teams: BTreeMap<TeamName, Arc<Team>>,
    pub checkins: BTreeMap<CheckinName, Arc<Checkin>>,
    pub transcriber: Option<Transcriber>,
    /// What is allowed, but probably not meant.
    pub warnings: Vec<String>,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Server {
    pub listen: SocketAddr,
    pub state_dir: PathBuf,
    #[serde(deserialize_with = "public_address")]
    pub public_url: Option<Url>,
    database: Option<String>,
    /// How long finished work is kept. For ever, without it.
    pub retention: Option<Span>,
    pub merge_notices: bool,
    pub heartbeat: Option<Heartbeat>,
}

impl Default for Server {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 7433).into(),
            state_dir: file::own_folder("XDG_STATE_HOME", ".local/state").unwrap_or_else(|| "state".into()),
            public_url: None,
            database: None,
            retention: None,
            merge_notices: true,
            heartbeat: None,
        }
    }
}

impl Server {
    /// `None` means SQLite in the state folder.
    pub fn database_url(&self) -> Option<String> {
        self.database.clone().or_else(|| crate::environment::variable("CREWLINE_DATABASE_URL"))
    }

    pub fn sqlite_file(&self) -> PathBuf {
        self.state_dir.join("crewline.db")
    }

    pub fn agent_token_file(&self) -> PathBuf {
        self.state_dir.join("agent.token")
    }

    pub fn callback_secret_file(&self) -> PathBuf {
        self.state_dir.join("callback.secret")
    }

    pub fn admin_token_file(&self) -> PathBuf {
        self.state_dir.join("admin.token")
    }

    /// Where a running bridge notes its address, for when `listen` leaves the port to the system.
    pub fn address_file(&self) -> PathBuf {
        self.state_dir.join("address")
    }
}

/// How a program on this machine reaches a bridge that listens on `address`.
pub fn local_url(mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() {
            Ipv4Addr::LOCALHOST.into()
        } else {
            std::net::Ipv6Addr::LOCALHOST.into()
        });
    }
    format!("http://{address}")
}

impl Config {
    pub fn team(&self, name: &TeamName) -> Result<Arc<Team>, Refusal> {
        let unknown = || format!("There is no team `{name}`. {}", suggestion(name.as_str(), self.teams.keys()));
        self.teams.get(name).cloned().ok_or_else(|| Refusal::NotFound(unknown()))
    }

    /// Makes the key of every endpoint and pager a secret, before any child could inherit it.
    pub fn hide_keys(&self) {
        self.hide_pagers();
        if let Some(Err(missing)) = self.transcriber.as_ref().map(Transcriber::key) {
            tracing::warn!("{missing}, so voice notes can't be transcribed");
        }
        let of_agents = self.teams.values().flat_map(|team| team.agents.values()).map(|agent| &agent.launch);
        for launch in of_agents.chain(self.checkins.values().map(|checkin| &checkin.launch)).flatten() {
            if let Err(missing) = launch.key() {
                tracing::warn!("{missing}, so the agents that need it will fail");
            }
        }
    }

    pub fn platforms(&self) -> impl Iterator<Item = Platform> {
        self.bots.iter().map(Bot::platform)
    }

    pub fn bot(&self, platform: Platform) -> Option<&Bot> {
        self.bots.iter().find(|bot| bot.platform() == platform)
    }

    pub fn person_with(&self, platform: Platform, user: UserId) -> Option<&PersonName> {
        self.people.iter().find(|(_, person)| person.accounts.get(&platform) == Some(&user)).map(|(name, _)| name)
    }

    pub fn account(&self, person: &PersonName, platform: Platform) -> Option<UserId> {
        self.people.get(person)?.accounts.get(&platform).copied()
    }

    /// The platforms in use where the person has an account: the one that they prefer, and then as the team's chats are listed.
    pub fn platforms_of(&self, team: &Team, person: &PersonName) -> Vec<Platform> {
        let preferred = self.people.get(person).and_then(|person| person.prefer);
        let all = preferred.into_iter().chain(team.chats.iter().map(|chat| chat.chat.platform)).chain(self.platforms());
        distinct(all.filter(|platform| self.bot(*platform).is_some() && self.account(person, *platform).is_some()))
    }

    pub fn direct_chat(&self, person: &PersonName, platform: Platform) -> Option<Chat> {
        Some(Chat::direct(platform, self.account(person, platform)?))
    }

    /// Whose direct chat it is, if it goes by a person's id.
    pub fn owner_of(&self, chat: Chat) -> Option<&PersonName> {
        self.person_with(chat.platform, UserId(chat.room.0))
    }

    /// Those who are on every team that has the rota.
    pub fn stand_ins_for(&self, rota: &Rota) -> Vec<PersonName> {
        let users = || self.teams.values().filter(|team| team.rota(rota.name.as_str()).is_some());
        self.people.keys().filter(|person| users().all(|team| team.members.contains(person))).cloned().collect()
    }

    pub fn zone_of(&self, team: &Team, person: &PersonName) -> Tz {
        self.people.get(person).and_then(|person| person.zone).unwrap_or(team.zone)
    }

    /// The person of that name, spelled as in the file.
    pub fn person_named(&self, name: &str) -> Option<&PersonName> {
        self.people.get_key_value(&name.parse().ok()?).map(|(name, _)| name)
    }
}

fn public_address<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Option<Url>, D::Error> {
    let written = String::deserialize(from)?;
    let parsed = if written.contains("://") {
        written.parse().map_err(|error: url::ParseError| error.to_string())
    } else {
        Err(format!("start it with https://, like \"https://{written}\""))
    };
    parsed.map(Some).map_err(serde::de::Error::custom)
}
