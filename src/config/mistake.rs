//! A mistake in what the file means, and the keys that lead to it.

use std::collections::BTreeMap;

use super::Person;
use crate::domain::{PersonName, suggestion};

pub(super) struct Mistake {
    pub keys: Vec<String>,
    pub detail: String,
}

impl Mistake {
    pub fn at(keys: &[&str], detail: impl Into<String>) -> Self {
        Self { keys: keys.iter().map(|key| key.to_string()).collect(), detail: detail.into() }
    }
}

/// The names as their own sections spell them.
pub(super) fn spelled(names: &[PersonName], people: &BTreeMap<PersonName, Person>) -> Result<Vec<PersonName>, String> {
    let spell = |name: &PersonName| {
        let unknown = || format!("there is no [people.{name}] section. {}", suggestion(name.as_str(), people.keys()));
        people.get_key_value(name).map(|(name, _)| name.clone()).ok_or_else(unknown)
    };
    names.iter().map(spell).collect()
}
