//! A platform's section, and the tables that have a key for each platform.

use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use chrono_tz::Tz;
use secrecy::SecretString;
use serde::de::{DeserializeSeed, Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use url::Url;

use crate::clock::Clock;
use crate::domain::{Chat, Id, Platform, QuietHours, RoomId, Subject, TopicId, UserId};
use crate::platforms::Settings;
use crate::platforms::{self, Adapter, IdKind, Limits, Messenger, TokenKind};
use crate::secrets;

#[derive(Clone, Debug)]
pub struct Bot {
    pub adapter: &'static dyn Adapter,
    /// By their keys.
    pub token_files: BTreeMap<&'static str, PathBuf>,
    pub api_url: Option<Url>,
    proxy: Option<Proxy>,
    pub limits: Limits,
}

/// It may hold a password.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Proxy(Url);

impl TryFrom<String> for Proxy {
    type Error = &'static str;

    fn try_from(address: String) -> Result<Self, Self::Error> {
        let is_proxy = |url: &Url| url.has_host() && ["socks5h", "socks5", "http", "https"].contains(&url.scheme());
        let url = Url::parse(address.trim()).ok().filter(is_proxy);
        let url = url.ok_or("write `proxy` like \"socks5h://127.0.0.1:1080\" or \"http://proxy.example.com:3128\"")?;
        url.password().into_iter().for_each(secrets::remember);
        Ok(Self(url))
    }
}

impl fmt::Debug for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.host_str().unwrap_or_default())
    }
}

#[derive(Default)]
pub(super) struct BotKeys {
    pub token_files: BTreeMap<&'static str, PathBuf>,
    pub api_url: Option<Url>,
    proxy: Option<Proxy>,
    limits: LimitKeys,
}

/// Reads a platform's section, which has a key for each of its tokens.
pub(super) struct BotSection(pub &'static dyn Adapter);

impl<'de> DeserializeSeed<'de> for BotSection {
    type Value = BotKeys;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<BotKeys, D::Error> {
        input.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for BotSection {
    type Value = BotKeys;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a table")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut table: A) -> Result<BotKeys, A::Error> {
        let all: Vec<_> = self.0.tokens().iter().map(|kind| kind.key).chain(["api_url", "proxy", "limits"]).collect();
        let known = |key: String| {
            let found = all.iter().copied().find(|known| *known == key);
            found.ok_or_else(|| format!("unknown field `{key}`, expected `{}`", all.join("` `")))
        };
        let mut keys = BotKeys::default();
        while let Some(key) = table.next_key_seed(checked(known))? {
            match key {
                "api_url" => keys.api_url = table.next_value()?,
                "proxy" => keys.proxy = table.next_value()?,
                "limits" => keys.limits = table.next_value()?,
                token => drop(keys.token_files.insert(token, table.next_value()?)),
            }
        }
        Ok(keys)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct LimitKeys {
    chat_per_second: Option<NonZeroUsize>,
    group_per_minute: Option<NonZeroUsize>,
    total_per_second: Option<NonZeroUsize>,
}

#[derive(Debug, thiserror::Error)]
pub enum TokenError {
    #[error("there is no {} {name}. Set {variable}, or `{key}` under [{platform}]", platform.title())]
    Missing { platform: Platform, name: &'static str, variable: &'static str, key: &'static str },
    #[error("the token file {path} can't be read: {1}", path = .0.display())]
    Unreadable(PathBuf, std::io::Error),
}

impl Bot {
    pub(super) fn new(adapter: &'static dyn Adapter, BotKeys { token_files, api_url, proxy, limits }: BotKeys) -> Self {
        let usual = adapter.capabilities().limits;
        let limits = Limits {
            chat_per_second: limits.chat_per_second.map_or(usual.chat_per_second, usize::from),
            group_per_minute: limits.group_per_minute.map_or(usual.group_per_minute, usize::from),
            total_per_second: limits.total_per_second.map_or(usual.total_per_second, usize::from),
        };
        Self { adapter, token_files, api_url, proxy, limits }
    }

    pub fn platform(&self) -> Platform {
        self.adapter.platform()
    }

    /// Read on demand, so that commands which only talk to the bridge never hold it.
    pub fn settings(&self) -> Result<Settings, TokenError> {
        let tokens = self.adapter.tokens().iter().map(|kind| self.token(kind)).collect::<Result<_, _>>()?;
        Ok(Settings { tokens, api_url: self.api_url.clone(), proxy: self.proxy.clone().map(|proxy| proxy.0) })
    }

    fn token(&self, &TokenKind { name, variable, key, .. }: &TokenKind) -> Result<SecretString, TokenError> {
        let text = match self.token_files.get(key) {
            Some(file) => std::fs::read_to_string(file).map_err(|error| TokenError::Unreadable(file.clone(), error))?,
            None => std::env::var(variable).unwrap_or_default(),
        };
        let token = text.trim_start_matches('\u{feff}').trim();
        if token.is_empty() {
            return Err(TokenError::Missing { platform: self.platform(), name, variable, key });
        }
        secrets::remember(token);
        Ok(token.into())
    }

    pub fn connect(&self, clock: Clock) -> anyhow::Result<Arc<dyn Messenger>> {
        Ok(self.adapter.connect(&self.settings()?, clock)?)
    }
}

/// A table with a key for each platform. Serde can't derive that and still point at the line of an unknown key.
pub(super) trait PlatformTable: Default {
    const OTHER_KEYS: &[&str] = &[];

    fn read<'de, A: MapAccess<'de>>(&mut self, key: Key, table: &mut A) -> Result<(), A::Error>;
}

pub(super) enum Key {
    Platform(&'static dyn Adapter),
    Other(&'static str),
}

/// Reads into the table that it holds.
pub(super) struct TableReader<T>(pub T);

impl<'de, T: PlatformTable> Visitor<'de> for TableReader<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a table")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut table: A) -> Result<T, A::Error> {
        let known = |key: String| {
            let platform = platforms::ALL.iter().find(|adapter| adapter.platform().key() == key);
            let other = T::OTHER_KEYS.iter().find(|other| **other == key).map(|other| Key::Other(other));
            platform.map(|adapter| Key::Platform(*adapter)).or(other).ok_or_else(|| {
                let (platforms, others) = (platforms::each("` `", Adapter::platform), T::OTHER_KEYS.iter());
                others
                    .fold(format!("unknown field `{key}`, expected `{platforms}`"), |all, key| format!("{all} `{key}`"))
            })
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

fn next_id<'de, A: MapAccess<'de>>(table: &mut A, adapter: &dyn Adapter, kind: IdKind) -> Result<Id, A::Error> {
    table.next_value_seed(checked(|written| adapter.read_id(kind, &written)))
}

/// A `[people.NAME]` section.
#[derive(Clone, Debug, Default)]
pub struct Person {
    pub accounts: BTreeMap<Platform, UserId>,
    /// Where they are rung.
    pub prefer: Option<Platform>,
    pub zone: Option<Tz>,
    /// In place of their teams'.
    pub quiet_hours: Option<QuietHours>,
}

impl PlatformTable for Person {
    const OTHER_KEYS: &[&str] = &["prefer", "timezone", "quiet_hours"];

    fn read<'de, A: MapAccess<'de>>(&mut self, key: Key, table: &mut A) -> Result<(), A::Error> {
        let platform = |name: String| {
            let found = platforms::names().find(|platform| platform.key().eq_ignore_ascii_case(name.trim()));
            found.ok_or_else(|| format!("`prefer` is `{}`", platforms::each("` or `", Adapter::platform)))
        };
        match key {
            Key::Platform(adapter) => {
                self.accounts.extend([(adapter.platform(), UserId(next_id(table, adapter, IdKind::User)?))])
            }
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
    rooms: Vec<(&'static dyn Adapter, RoomId)>,
    topic: Option<toml::Value>,
    kinds: Option<Vec<Subject>>,
}

impl PlatformTable for ChatKeys {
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
        let topic = topic.map(|topic| adapter.read_id(IdKind::Topic, &topic).map(TopicId)).transpose();
        Ok(Self { chat: Chat { platform: adapter.platform(), room, topic: topic.map_err(D::Error::custom)? }, kinds })
    }
}
