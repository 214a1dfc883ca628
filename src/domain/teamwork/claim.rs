//! An exclusive hold on a file, a folder or a named section.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;
use utoipa::ToSchema;

use crate::domain::sha256;
use crate::domain::{AgentName, ClaimId, TeamName, match_key};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Claim {
    pub id: ClaimId,
    pub team: TeamName,
    /// The holder.
    pub from: AgentName,
    /// A path, or `PATH#SECTION`, as it was written.
    pub resource: String,
    pub expires_at: DateTime<Utc>,
}

/// A resource with the ways of spelling it set aside. Where two spellings might mean one file, they do: a needless
/// conflict costs less than a missed one.
#[derive(Debug, PartialEq)]
pub struct Resource {
    path: Vec<String>,
    section: Option<String>,
}

impl Resource {
    pub fn read(text: &str) -> Self {
        // A folder may be called `C#`, so a `#` that ends a part of the path starts no section.
        let starts_section = |(at, _): &(usize, &str)| {
            !text[at + 1..].trim_start_matches('#').starts_with(['/', '\\']) && at + 1 < text.len()
        };
        let (path, section) =
            text.match_indices('#').find(starts_section).map_or((text, ""), |(at, _)| text.split_at(at));
        let mut parts = Vec::new();
        for part in path.split(['/', '\\']).map(str::trim) {
            match part {
                "" | "." => {}
                ".." => drop(parts.pop()),
                // A pattern holds the whole folder that it is in.
                _ if part.contains('*') => return Self { path: parts, section: None },
                _ => parts.push(part.nfc().flat_map(char::to_lowercase).collect()),
            }
        }
        Self {
            path: parts,
            section: Some(match_key(section.trim_start_matches('#'))).filter(|section| !section.is_empty()),
        }
    }

    /// A key for each folder on the way to it, from the top down to its own path. Each is the start of the next.
    pub fn path_keys(&self) -> Vec<String> {
        let longer = |key: &mut String, part| {
            *key += &sha256(part)[..8];
            Some(key.clone())
        };
        [String::new()].into_iter().chain(self.path.iter().scan(String::new(), longer)).collect()
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.holds(other) || other.holds(self)
    }

    fn holds(&self, other: &Self) -> bool {
        if self.section.is_some() { self == other } else { other.path.starts_with(&self.path) }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn overlap(a: &str, b: &str) -> bool {
        Resource::read(a).overlaps(&Resource::read(b))
    }

    #[test]
    fn a_folder_holds_its_files_and_a_file_its_sections() {
        for (a, b) in [
            ("src", "src/api/mod.rs"),
            ("README.md", "readme.md#Usage"),
            ("./src/../docs/", "/docs\\a.md"),
            ("src/*.rs", "src/a.rs"),
        ] {
            assert!(overlap(a, b), "{a} {b}");
        }
        assert!(overlap("src/C#/", "src/C#/a.cs") && overlap("src/C#", "src/C#/a.cs#Main"));
        assert!(overlap("guide.md#Getting started", "guide.md#getting-started"));
        for (a, b) in [("src/api", "src/api2"), ("a.md#One", "a.md#Two"), ("a.md#One", "b.md#One"), ("#intro", "src")] {
            assert!(!overlap(a, b), "{a} {b}");
        }
    }

    proptest! {
        #![proptest_config(crate::domain::seeded())]

        #[test]
        fn spelling_never_hides_a_conflict(parts in prop::collection::vec("[a-c]{1,2}", 1..4), inside in "[a-c/#]{0,6}") {
            let respelled = format!("./{}\\{inside}", parts.join("//").to_uppercase());
            prop_assert!(overlap(&parts.join("/"), &respelled) && overlap(&respelled, &parts.join("/")));
        }
    }
}
