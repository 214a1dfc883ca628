//! Who is left out of a check-in.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use glob::Pattern;
use unicode_normalization::UnicodeNormalization;

use super::agent_file::AgentFile;
use super::{Problem, Search, files, manifest};
use crate::domain::{listed, match_key};

const IDLE_ROLES: [&str; 3] = ["orchestrator", "utility", "test"];

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Reason {
    #[error("it has the check-in's own name")]
    OwnName,
    #[error("a team agent, which runs on its own schedule")]
    Team,
    #[error("a test agent")]
    Test,
    #[error("dedicated to {team}")]
    Dedicated { team: String },
    #[error("its role is {role}")]
    Role { role: String },
    #[error("excluded by `{pattern}`")]
    Excluded { pattern: String },
    #[error("{} has the same name", first.display())]
    Duplicate { first: PathBuf },
    #[error("not an agent: it has no `name` in its front matter")]
    NotAnAgent,
}

pub struct Rules<'a> {
    search: &'a Search<'a>,
    /// From a member's match key to its team.
    dedicated: HashMap<String, String>,
}

impl<'a> Rules<'a> {
    /// Reads the manifest of each team among `agents`.
    pub fn new<'n>(search: &'a Search, agents: impl Iterator<Item = &'n str>, problems: &mut Vec<Problem>) -> Self {
        let teams: Vec<_> = agents.filter(|id| is_team(id)).collect();
        let data_dir = search.data_dir.filter(|_| !teams.is_empty());
        let mut dedicated = HashMap::new();
        for folder in data_dir.map(|data_dir| files::folders(data_dir, problems)).unwrap_or_default() {
            // The folder of `realtor-team` may also be called `realtor`.
            let name = key(&files::name_of(&folder));
            if let Some(team) = teams.iter().find(|team| matches!(key(team).strip_prefix(&name), Some("" | "team"))) {
                dedicated.extend(dedicated_in(&folder, problems).iter().map(|member| (key(member), team.to_string())));
            }
        }
        Self { search, dedicated }
    }

    pub(super) fn reason_to_skip(&self, file: &AgentFile) -> Option<Reason> {
        let by_title = || self.dedicated.get(&key(manifest::member(&file.get("name")?))).cloned();
        let pattern = || self.search.exclude.iter().find(|pattern| self.excludes(pattern, &file.path)).cloned();
        (file.is_other_document().then_some(Reason::NotAnAgent))
            .or_else(|| self.reason_to_skip_name(&file.id, file.get("role").as_deref()))
            .or_else(|| by_title().map(|team| Reason::Dedicated { team }))
            .or_else(|| pattern().map(|pattern| Reason::Excluded { pattern }))
    }

    /// The rules that need no file, which also hold for an agent that the config declares.
    pub fn reason_to_skip_name(&self, name: &str, role: Option<&str>) -> Option<Reason> {
        let pattern = || self.search.exclude.iter().find(|pattern| key(pattern) == key(name) || matches(pattern, name));
        ((key(name) == key(self.search.checkin.as_str())).then_some(Reason::OwnName))
            .or_else(|| is_team(name).then_some(Reason::Team))
            .or_else(|| hyphenated(name).starts_with("test-").then_some(Reason::Test))
            .or_else(|| self.dedicated.get(&key(name)).cloned().map(|team| Reason::Dedicated { team }))
            .or_else(|| role?.split(',').find_map(idle_role).map(|role| Reason::Role { role }))
            .or_else(|| pattern().cloned().map(|pattern| Reason::Excluded { pattern }))
    }

    fn excludes(&self, pattern: &str, file: &Path) -> bool {
        if pattern.contains('/') {
            let relative = file.strip_prefix(self.search.base).unwrap_or(file);
            return matches(pattern, &relative.to_string_lossy()) || matches(pattern, &file.to_string_lossy());
        }
        matches(pattern, &files::name_of(file))
    }
}

/// In a wildcard pattern a hyphen counts, or `home-*` would catch `homework`.
fn matches(pattern: &str, text: &str) -> bool {
    Pattern::new(&hyphenated(pattern)).is_ok_and(|glob| glob.matches(&hyphenated(text)))
}

/// A team need not have a manifest.
fn dedicated_in(folder: &Path, problems: &mut Vec<Problem>) -> Vec<String> {
    let read = files::read_named(folder, "team-manifest.md").map_err(|problem| problems.push(problem));
    let Ok(Some((path, text))) = read else { return Vec::new() };
    let Some(roster) = manifest::roster(&text) else {
        problems.push(Problem::at(&path, "no Team Roster table with Agent and Type columns"));
        return Vec::new();
    };
    if !roster.unclear.is_empty() {
        let cause = format!("the Type of {} is neither dedicated nor shared", listed(&roster.unclear));
        problems.push(Problem::at(&path, cause));
    }
    roster.dedicated
}

/// The whole role has to match: a `utility bill tracker` has work to do.
fn idle_role(role: &str) -> Option<String> {
    Some(manifest::words(role).collect::<String>()).filter(|role| IDLE_ROLES.contains(&role.as_str()))
}

fn is_team(name: &str) -> bool {
    hyphenated(name).ends_with("-team")
}

/// `Venue Scout` and `venue_scout` as `venue-scout`.
fn hyphenated(name: &str) -> String {
    name.trim().nfc().flat_map(char::to_lowercase).map(|c| if c == ' ' || c == '_' { '-' } else { c }).collect()
}

fn key(name: &str) -> String {
    match_key(&hyphenated(name))
}
