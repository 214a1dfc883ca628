//! A platform's section, and the tables that have a key for each platform.

use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use chrono_tz::Tz;
use secrecy::SecretString;
use serde::de::{DeserializeSeed, Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use url::Url;

use crate::clock::Clock;
use crate::domain::{Chat, Id, Platform, QuietHours, RoomId, Subject, TopicId, UserId};
use crate::pagers::{Address, ntfy, pushover};
use crate::platforms::{self, Adapter, IdKind, Limits, Messenger, Settings, TokenKind};
use crate::secrets;

#[derive(Clone)]
pub struct Bot {
    pub adapter: &'static Adapter,
    /// By their keys.
    pub token_files: BTreeMap<&'static str, PathBuf>,
    pub api_url: Option<Url>,
    /// It may hold a password.
    proxy: Option<Url>,
    pub limits: Limits,
}

pub(super) fn proxy_url(address: String) -> Result<Url, String> {
    let is_proxy = |url: &Url| url.has_host() && ["socks5h", "socks5", "http", "https"].contains(&url.scheme());
    let url = Url::parse(address.trim()).ok().filter(is_proxy);
    let url = url.ok_or("write `proxy` like \"socks5h://127.0.0.1:1080\" or \"http://proxy.example.com:3128\"")?;
    url.password().into_iter().for_each(secrets::remember);
    Ok(url)
}

impl Table for Bot {
    fn keys(&self) -> Vec<Key> {
        let of_tokens = self.adapter.tokens.iter().map(|kind| kind.key);
        of_tokens.chain(["api_url", "proxy", "limits"]).map(Key::Other).collect()
    }

    fn read<'de, A: MapAccess<'de>>(&mut self, key: Key, table: &mut A) -> Result<(), A::Error> {
        match key {
            Key::Other("api_url") => self.api_url = table.next_value()?,
            Key::Other("proxy") => self.proxy = Some(table.next_value_seed(checked(proxy_url))?),
            Key::Other("limits") => self.limits = table.next_value::<LimitKeys>()?.or(self.limits),
            Key::Other(token) => drop(self.token_files.insert(token, table.next_value()?)),
            Key::Platform(_) => {}
        }
        Ok(())
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct LimitKeys {
    chat_per_second: Option<NonZeroUsize>,
    group_per_minute: Option<NonZeroUsize>,
    total_per_second: Option<NonZeroUsize>,
}

impl LimitKeys {
    fn or(self, usual: Limits) -> Limits {
        Limits {
            chat_per_second: self.chat_per_second.map_or(usual.chat_per_second, usize::from),
            group_per_minute: self.group_per_minute.map_or(usual.group_per_minute, usize::from),
            total_per_second: self.total_per_second.map_or(usual.total_per_second, usize::from),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum TokenError {
    #[error("there is no {} {name}. Set {variable}, or `{key}` under [{platform}]", platform.title())]
    Missing { platform: Platform, name: &'static str, variable: &'static str, key: &'static str },
    #[error("the token file {path} can't be read: {1}", path = .0.display())]
    Unreadable(PathBuf, std::io::Error),
}

/// From the file if there is one, and otherwise from the variable.
pub(super) fn read_token(file: Option<&Path>, variable: &str) -> Result<Option<SecretString>, TokenError> {
    let text = match file {
        Some(file) => std::fs::read_to_string(file).map_err(|error| TokenError::Unreadable(file.into(), error))?,
        None => std::env::var(variable).unwrap_or_default(),
    };
    let token = crate::environment::bare(&text);
    secrets::remember(token);
    Ok((!token.is_empty()).then(|| token.into()))
}

impl Bot {
    pub(super) fn new(adapter: &'static Adapter) -> Self {
        Self { adapter, token_files: BTreeMap::new(), api_url: None, proxy: None, limits: adapter.capabilities.limits }
    }

    pub fn platform(&self) -> Platform {
        self.adapter.platform()
    }

    /// Read on demand, so that commands which only talk to the bridge never hold it.
    pub fn settings(&self) -> Result<Settings, TokenError> {
        let tokens = self.adapter.tokens.iter().map(|kind| self.token(kind)).collect::<Result<_, _>>()?;
        Ok(Settings { tokens, api_url: self.api_url.clone(), proxy: self.proxy.clone() })
    }

    fn token(&self, &TokenKind { name, variable, key, .. }: &TokenKind) -> Result<SecretString, TokenError> {
        let token = read_token(self.token_files.get(key).map(PathBuf::as_path), variable)?;
        token.ok_or(TokenError::Missing { platform: self.platform(), name, variable, key })
    }

    pub fn connect(&self, clock: Clock) -> anyhow::Result<Arc<dyn Messenger>> {
        Ok((self.adapter.connect)(&self.settings()?, clock)?)
    }
}

/// A table whose keys depend on the platforms. Serde can't derive that and still point at the line of an unknown key.
pub(super) trait Table {
    const OTHER_KEYS: &[&str] = &[];

    fn keys(&self) -> Vec<Key> {
        let of_platforms = platforms::ALL.iter().copied().map(Key::Platform);
        of_platforms.chain(Self::OTHER_KEYS.iter().copied().map(Key::Other)).collect()
    }

    fn read<'de, A: MapAccess<'de>>(&mut self, key: Key, table: &mut A) -> Result<(), A::Error>;
}

#[derive(Clone, Copy, derive_more::Display)]
pub(super) enum Key {
    #[display("{}", _0.platform())]
    Platform(&'static Adapter),
    Other(&'static str),
}

/// Reads into the table that it holds.
pub(super) struct TableReader<T>(pub T);

impl<'de, T: Table> DeserializeSeed<'de> for TableReader<T> {
    type Value = T;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<T, D::Error> {
        input.deserialize_map(self)
    }
}

impl<'de, T: Table> Visitor<'de> for TableReader<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a table")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut table: A) -> Result<T, A::Error> {
        let keys = self.0.keys();
        let known = |key: String| {
            let expected = || keys.iter().map(|key| format!(" `{key}`")).collect::<String>();
            let found = keys.iter().copied().find(|known| known.to_string() == key);
            found.ok_or_else(|| format!("unknown field `{key}`, expected{}", expected()))
        };
        while let Some(key) = table.next_key_seed(checked(known))? {
            self.0.read(key, &mut table)?;
        }
        Ok(self.0)
    }
}

/// Checks a key or a value as it is read, so that an error gets its line.
struct Checked<In, F>(F, std::marker::PhantomData<In>);

fn checked<In, Out, F: FnOnce(In) -> Result<Out, String>>(check: F) -> Checked<In, F> {
    Checked(check, std::marker::PhantomData)
}

impl<'de, In: Deserialize<'de>, Out, F: FnOnce(In) -> Result<Out, String>> DeserializeSeed<'de> for Checked<In, F> {
    type Value = Out;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Out, D::Error> {
        self.0(In::deserialize(input)?).map_err(D::Error::custom)
    }
}

fn next_id<'de, A: MapAccess<'de>>(table: &mut A, adapter: &Adapter, kind: IdKind) -> Result<Id, A::Error> {
    table.next_value_seed(checked(|written| (adapter.read_id)(kind, &written)))
}

/// A `[people.NAME]` section.
#[derive(Clone, Debug, Default)]
pub struct Person {
    pub accounts: BTreeMap<Platform, UserId>,
    pub pagers: Vec<Address>,
    /// Where they are rung.
    pub prefer: Option<Platform>,
    pub zone: Option<Tz>,
    /// In place of their teams'.
    pub quiet_hours: Option<QuietHours>,
}

impl Table for Person {
    const OTHER_KEYS: &[&str] = &["prefer", "timezone", "quiet_hours", "ntfy", "pushover", "page"];

    fn read<'de, A: MapAccess<'de>>(&mut self, key: Key, table: &mut A) -> Result<(), A::Error> {
        let platform = |name: String| {
            let found = platforms::names().find(|platform| platform.key().eq_ignore_ascii_case(name.trim()));
            found.ok_or_else(|| format!("`prefer` is `{}`", platforms::each("` or `", Adapter::platform)))
        };
        match key {
            Key::Platform(adapter) => {
                self.accounts.extend([(adapter.platform(), UserId(next_id(table, adapter, IdKind::User)?))])
            }
            Key::Other("ntfy") => self.pagers.push(Address::Ntfy(table.next_value_seed(checked(ntfy::topic))?)),
            Key::Other("pushover") => {
                self.pagers.push(Address::Pushover(table.next_value_seed(checked(pushover::user_key))?))
            }
            Key::Other("page") => self.pagers.push(table.next_value_seed(checked(Address::command))?),
            Key::Other("prefer") => self.prefer = Some(table.next_value_seed(checked(platform))?),
            Key::Other("timezone") => self.zone = Some(table.next_value::<super::Zone>()?.0),
            Key::Other(_) => self.quiet_hours = table.next_value()?,
        }
        Ok(())
    }
}

impl<'de> Deserialize<'de> for Person {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(TableReader(Self::default()))
    }
}

/// One of a team's `chats`.
#[derive(Clone, Debug)]
pub struct TeamChat {
    pub chat: Chat,
    pub kinds: Option<Vec<Subject>>,
}

impl TeamChat {
    pub fn takes(&self, subject: Subject) -> bool {
        self.kinds.as_ref().map_or(subject != Subject::Message, |kinds| kinds.contains(&subject))
    }
}

#[derive(Default)]
struct ChatKeys {
    rooms: Vec<(&'static Adapter, RoomId)>,
    topic: Option<toml::Value>,
    kinds: Option<Vec<Subject>>,
}

impl Table for ChatKeys {
    const OTHER_KEYS: &[&str] = &["topic", "kinds"];

    fn read<'de, A: MapAccess<'de>>(&mut self, key: Key, table: &mut A) -> Result<(), A::Error> {
        match key {
            Key::Platform(adapter) => self.rooms.push((adapter, RoomId(next_id(table, adapter, IdKind::Room)?))),
            Key::Other("topic") => self.topic = table.next_value()?,
            Key::Other(_) => self.kinds = table.next_value()?,
        }
        Ok(())
    }
}

impl<'de> Deserialize<'de> for TeamChat {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let ChatKeys { rooms, topic, kinds } = input.deserialize_map(TableReader(ChatKeys::default()))?;
        let [(adapter, room)] = rooms[..] else {
            let (keys, first) = (platforms::each("` or `", Adapter::platform), platforms::ALL[0].platform());
            return Err(D::Error::custom(format!("a chat has either `{keys}`, like {{ {first} = -1001234567890 }}")));
        };
        let topic = topic.map(|topic| (adapter.read_id)(IdKind::Topic, &topic).map(TopicId)).transpose();
        Ok(Self { chat: Chat { platform: adapter.platform(), room, topic: topic.map_err(D::Error::custom)? }, kinds })
    }
}
