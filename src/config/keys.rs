//! The top level of the file.

use std::collections::BTreeMap;

use serde::de::MapAccess;

use super::checkin::CheckinKeys;
use super::platform::{Key, Table, TableReader};
use super::transcription::TranscriptionKeys;
use super::{Bot, PagerAccount, Person, Server, Team, Zone};
use crate::domain::{CheckinName, PersonName, Platform, RotaName, TeamName};
use crate::pagers::Service;

#[derive(Default)]
pub(super) struct FileKeys {
    pub timezone: Option<Zone>,
    pub server: Server,
    pub transcription: Option<TranscriptionKeys>,
    pub bots: BTreeMap<Platform, Bot>,
    pub pager_accounts: BTreeMap<Service, PagerAccount>,
    pub people: BTreeMap<PersonName, Person>,
    pub rotas: BTreeMap<RotaName, super::rota::RotaKeys>,
    pub teams: BTreeMap<TeamName, Team>,
    pub checkins: BTreeMap<CheckinName, CheckinKeys>,
}

impl Table for FileKeys {
    const OTHER_KEYS: &[&str] =
        &["timezone", "server", "people", "rotas", "teams", "checkins", "transcription", "ntfy", "pushover"];

    fn read<'de, A: MapAccess<'de>>(&mut self, key: Key, table: &mut A) -> Result<(), A::Error> {
        match key {
            Key::Platform(adapter) => {
                drop(self.bots.insert(adapter.platform(), table.next_value_seed(TableReader(Bot::new(adapter)))?))
            }
            Key::Other("timezone") => self.timezone = table.next_value()?,
            Key::Other("server") => self.server = table.next_value()?,
            Key::Other("transcription") => self.transcription = table.next_value()?,
            Key::Other("ntfy") => self.pager_accounts.extend([(Service::Ntfy, table.next_value()?)]),
            Key::Other("pushover") => self.pager_accounts.extend([(Service::Pushover, table.next_value()?)]),
            Key::Other("people") => self.people = table.next_value()?,
            Key::Other("rotas") => self.rotas = table.next_value()?,
            Key::Other("teams") => self.teams = table.next_value()?,
            Key::Other(_) => self.checkins = table.next_value()?,
        }
        Ok(())
    }
}
