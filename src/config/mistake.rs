//! A mistake in what the file means, and the keys that lead to it.

use std::collections::BTreeMap;

use super::Person;
use crate::domain::{PersonName, suggestion};

pub(super) struct Mistake {
    pub keys: Vec<String>,
    pub detail: String,
}

impl Mistake {
    pub fn at(keys: &[&str], detail: impl ToString) -> Self {
        Self { keys: keys.iter().map(|key| key.to_string()).collect(), detail: detail.to_string() }
    }

    /// For one that was found within the section `[table.name]`.
    pub fn under(self, table: &str, name: impl ToString) -> Self {
        Self { keys: [vec![table.into(), name.to_string()], self.keys].concat(), ..self }
    }
}

/// Makes an error a mistake in this key.
pub(super) fn in_key<E: ToString>(key: &'static str) -> impl Fn(E) -> Mistake {
    move |error| Mistake::at(&[key], error)
}

/// The names as their own sections spell them.
pub(super) fn spelled(names: &[PersonName], people: &BTreeMap<PersonName, Person>) -> Result<Vec<PersonName>, String> {
    let spell = |name: &PersonName| {
        let unknown = || format!("there is no [people.{name}] section. {}", suggestion(name.as_str(), people.keys()));
        people.get_key_value(name).map(|(name, _)| name.clone()).ok_or_else(unknown)
    };
    names.iter().map(spell).collect()
}
