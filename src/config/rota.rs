//! A `[rotas.NAME]` section.

use std::collections::BTreeMap;

use chrono_tz::Tz;
use serde::Deserialize;

use super::mistake::{Mistake, in_key, spelled};
use super::{Person, Zone};
use crate::domain::attention::rota;
use crate::domain::{PersonName, Rota, RotaName, Span};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RotaKeys {
    people: Vec<PersonName>,
    every: Span,
    /// A string, or TOML's own form of a date and time.
    from: toml::Value,
    timezone: Option<Zone>,
}

impl RotaKeys {
    pub fn read(self, name: RotaName, known: &BTreeMap<PersonName, Person>, zone: Tz) -> Result<Rota, Mistake> {
        if known.keys().any(|person| person.key() == name.key())
            || ["people", "supervisor", "off"].contains(&name.key().as_str())
        {
            return Err(Mistake::at(&[], format!("`{name}` is a person's name or a reserved word. Rename the rota")));
        }
        let people = spelled(&self.people, known).map_err(in_key("people"))?;
        if people.is_empty() {
            return Err(Mistake::at(&["people"], "a rota needs at least one person"));
        }
        if self.every.0.subsec_nanos() > 0 {
            return Err(Mistake::at(&["every"], "give whole seconds or more, like \"7d\""));
        }
        let written = self.from.as_str().map_or_else(|| self.from.to_string(), Into::into);
        let fix = "write the first handover like \"2027-01-04 09:00\". Its zone goes in `timezone`";
        let from = rota::start(&written).ok_or_else(|| Mistake::at(&["from"], fix))?;
        Ok(Rota { name, people, every: self.every, from, zone: self.timezone.map_or(zone, |own| own.0) })
    }
}
