//! Names of teams, agents, people, rotas and check-ins. They match without regard to case, spaces or hyphens.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

pub const LONGEST_NAME: usize = 64;

#[derive(Clone, Debug, thiserror::Error, PartialEq)]
#[error(
    "{0:?} is not a usable name: use up to {LONGEST_NAME} letters, digits, spaces, hyphens, dots or underscores, \
     starting with a letter or digit"
)]
pub struct BadName(String);

/// What is left of a name once case, spaces, hyphens and the way accents are encoded are set aside.
pub fn match_key(name: &str) -> String {
    match name.is_ascii() {
        true => ascii_key(name).collect(),
        false => name.nfc().filter(counts).flat_map(char::to_lowercase).collect(),
    }
}

fn counts(letter: &char) -> bool {
    !letter.is_whitespace() && *letter != '-'
}

fn ascii_key(name: &str) -> impl Iterator<Item = char> {
    name.bytes().map(|byte| char::from(byte.to_ascii_lowercase())).filter(counts)
}

/// Every lookup in a map of names comes here, and most names need neither Unicode tables nor a copy.
fn compare_keys(one: &str, other: &str) -> Ordering {
    match one.is_ascii() && other.is_ascii() {
        true => ascii_key(one).cmp(ascii_key(other)),
        false => match_key(one).cmp(&match_key(other)),
    }
}

fn checked(name: &str) -> Result<String, BadName> {
    let text: String = if name.is_ascii() { name.trim().into() } else { name.trim().nfc().collect() };
    let allowed =
        |c: char| c.is_alphanumeric() || unicode_normalization::char::is_combining_mark(c) || " -_.'&".contains(c);
    // A leading hyphen would turn `{agent}` in a command into a flag.
    if text.starts_with(char::is_alphanumeric) && text.chars().all(allowed) && text.chars().count() <= LONGEST_NAME {
        Ok(text)
    } else {
        Err(BadName(name.chars().take(2 * LONGEST_NAME).collect()))
    }
}

macro_rules! name_types {
    ($($(#[$doc:meta])* $name:ident,)+) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema, derive_more::Display)]
        #[serde(try_from = "String")]
        #[schema(value_type = String)]
        pub struct $name(String);

        impl $name {
            /// The name as it was written.
            pub fn as_str(&self) -> &str {
                &self.0
            }

            /// The form that is compared, and stored in key columns.
            pub fn key(&self) -> String {
                match_key(&self.0)
            }
        }

        impl FromStr for $name {
            type Err = BadName;
            fn from_str(name: &str) -> Result<Self, BadName> {
                checked(name).map(Self)
            }
        }

        impl TryFrom<String> for $name {
            type Error = BadName;
            fn try_from(name: String) -> Result<Self, BadName> {
                name.parse()
            }
        }


        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                &self.0
            }
        }


        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                self.cmp(other).is_eq()
            }
        }

        impl Eq for $name {}

        impl Ord for $name {
            fn cmp(&self, other: &Self) -> Ordering {
                compare_keys(&self.0, &other.0)
            }
        }

        impl PartialOrd for $name {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                Some(self.cmp(other))
            }
        }

        impl Hash for $name {
            fn hash<H: Hasher>(&self, state: &mut H) {
                self.key().hash(state);
            }
        }
    )+};
}

name_types! {
    /// A team's name.
    TeamName,
    /// An agent's name within its team.
    AgentName,
    /// A person's name, as under `[people]`.
    PersonName,
    /// A check-in's name.
    CheckinName,
    /// A rota's name.
    RotaName,
}

/// Some teams, in the config's order, which is by name.
#[derive(Clone)]
pub struct Teams<'a>(Vec<&'a TeamName>);

impl<'a> Teams<'a> {
    pub fn in_order(names: impl IntoIterator<Item = &'a TeamName>) -> Self {
        let names = Vec::from_iter(names);
        debug_assert!(names.is_sorted());
        Self(names)
    }

    pub fn names(&self) -> &[&'a TeamName] {
        &self.0
    }

    pub fn contains(&self, team: &TeamName) -> bool {
        self.0.binary_search(&team).is_ok()
    }
}

/// A person may add or own what an agent can.
impl From<&PersonName> for AgentName {
    fn from(person: &PersonName) -> Self {
        Self(person.0.clone())
    }
}

impl AgentName {
    /// The sender of what the bridge itself writes to agents.
    pub fn bridge() -> Self {
        Self("crewline".into())
    }

    /// These words mean something else wherever an agent's name can stand.
    pub fn is_reserved(&self) -> bool {
        ["crewline", "people", "all"].contains(&self.key().as_str())
    }
}

/// The bridge itself.
impl Default for AgentName {
    fn default() -> Self {
        Self::bridge()
    }
}

/// The team that exists when  the config names none.
impl Default for TeamName {
    fn default() -> Self {
        Self("default".into())
    }
}

impl Default for CheckinName {
    fn default() -> Self {
        Self("default".into())
    }
}

/// The known names, the likeliest meaning of `wanted` first.
pub fn nearest<T: AsRef<str>>(wanted: &str, known: impl IntoIterator<Item = T>) -> Vec<T> {
    let wanted = match_key(wanted);
    let mut scored: Vec<_> =
        known.into_iter().map(|name| (strsim::jaro_winkler(&wanted, &match_key(name.as_ref())), name)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().map(|(_, name)| name).collect()
}

/// A sentence that points from a wrong name to the right ones.
pub fn suggestion<T: AsRef<str>>(wanted: &str, known: impl IntoIterator<Item = T>) -> String {
    const LISTED: usize = 8;
    const CLOSE: f64 = 0.8;
    let names = nearest(wanted, known);
    let listed: Vec<_> = names.iter().take(LISTED).map(|name| format!("`{}`", name.as_ref())).collect();
    let more = if names.len() > LISTED { ", …" } else { "" };
    match names.first() {
        None => "There are none yet.".into(),
        Some(best) if strsim::jaro_winkler(&match_key(wanted), &match_key(best.as_ref())) < CLOSE => {
            format!("Use one of {}{more}.", listed.join(", "))
        }
        Some(_) if names.len() == 1 => format!("Did you mean {}?", listed[0]),
        Some(_) => format!("Did you mean {}? Others: {}{more}.", listed[0], listed[1..].join(", ")),
    }
}

/// `ana`, `ana and ben`, `ana, ben and cy`.
pub fn listed<T: fmt::Display>(names: impl IntoIterator<Item = T>) -> String {
    let names: Vec<_> = names.into_iter().map(|name| name.to_string()).collect();
    match names.split_last() {
        None => "nobody".into(),
        Some((only, [])) => only.clone(),
        Some((last, rest)) => format!("{} and {last}", rest.join(", ")),
    }
}

pub fn capitalised(words: &str) -> String {
    let mut letters = words.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// `1 task`, `3 tasks`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn agent(name: &str) -> AgentName {
        name.parse().unwrap()
    }

    #[test]
    fn case_spaces_hyphens_and_accent_encoding_are_ignored() {
        assert_eq!(agent("Technical Lead"), agent("technical-lead"));
        assert_eq!(agent("Zoe\u{308}"), agent("zoë"));
        assert_ne!(agent("Tech Lead"), agent("technical-lead"));
    }

    #[test]
    fn names_that_could_act_as_flags_markup_or_paths_are_refused() {
        for name in ["", "--help", "a/b", "<b>", "a\nb", "a\u{202e}b", &"x".repeat(65)] {
            assert!(name.parse::<AgentName>().is_err(), "{name:?}");
        }
    }

    #[test]
    fn a_typo_points_to_the_name_that_was_meant() {
        assert_eq!(suggestion("reveiwer", ["planner", "reviewer"]), "Did you mean `reviewer`? Others: `planner`.");
        assert_eq!(suggestion("zzz", ["planner"]), "Use one of `planner`.");
    }
}
