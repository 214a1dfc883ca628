//! Finds the agents that a check-in runs, and says why each other one doesn't. Every call reads the disk afresh,
//! and blocks while it does.

mod agent_file;
mod files;
mod front_matter;
mod manifest;
mod rules;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use self::agent_file::AgentFile;
pub use self::rules::{Reason, Rules};
use crate::domain::{AgentName, CheckinName};
use crate::runner::Persona;

pub struct Search<'a> {
    /// Where relative globs start.
    pub base: &'a Path,
    pub globs: &'a [String],
    pub data_dir: Option<&'a Path>,
    /// Patterns for names, or for paths when they hold a `/`.
    pub exclude: &'a [String],
    pub checkin: &'a CheckinName,
}

#[derive(Debug, Default)]
pub struct Discovery {
    pub agents: Vec<Found>,
    pub skipped: Vec<Skipped>,
    pub problems: Vec<Problem>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Found {
    pub name: AgentName,
    pub emoji: Option<String>,
    pub description: Option<String>,
    /// Holds the file's path, and goes into the agent's job.
    pub persona: Persona,
}

#[derive(Debug, PartialEq)]
pub struct Skipped {
    pub name: String,
    pub file: PathBuf,
    pub reason: Reason,
}

/// A file, folder or glob that was of no use. It stops nothing else.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct Problem {
    pub path: PathBuf,
    pub cause: String,
}

impl Problem {
    fn at(path: &Path, cause: impl ToString) -> Self {
        Self { path: path.into(), cause: cause.to_string() }
    }
}

pub fn discover(search: &Search) -> Discovery {
    let mut discovery = Discovery::default();
    let paths = files::matching(search.base, search.globs, &mut discovery.problems);
    let files: Vec<_> = paths.into_iter().map(AgentFile::read).collect();
    let rules = Rules::new(search, files.iter().map(|file| file.id.as_str()), &mut discovery.problems);
    for file in files {
        let skipped = |reason| Skipped { name: file.id.clone(), file: file.path.clone(), reason };
        match (rules.reason_to_skip(&file), file.found()) {
            (Some(reason), _) => discovery.skipped.push(skipped(reason)),
            (None, Err(problem)) => discovery.problems.push(problem),
            // Of two agents with one name, the first runs.
            (None, Ok(found)) => match discovery.agents.iter().find(|other| other.name == found.name) {
                Some(first) => discovery.skipped.push(skipped(Reason::Duplicate { first: first.persona.file.clone() })),
                None => discovery.agents.push(found),
            },
        }
    }
    discovery
}

/// One `{data_dir}/*/working.md`.
#[derive(Debug, PartialEq)]
pub struct WorkingNotes {
    /// The folder's name, which need not be that of any known agent.
    pub agent: String,
    pub text: String,
}

/// Every agent's notes in order of name, and the ones that could not be read.
pub fn working_notes(data_dir: &Path) -> (Vec<WorkingNotes>, Vec<Problem>) {
    let (mut notes, mut problems) = (Vec::new(), Vec::new());
    for folder in files::folders(data_dir, &mut problems) {
        match files::read_named(&folder, "working.md") {
            Ok(Some((_, text))) => notes.push(WorkingNotes { agent: files::name_of(&folder), text }),
            Ok(None) => {}
            Err(problem) => problems.push(problem),
        }
    }
    (notes, problems)
}
