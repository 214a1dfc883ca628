//! What one revision changed.

use similar::{Algorithm, ChangeTag};

use super::FileInfo;
use super::output::without_colours;
use super::request::Request;

/// Comparing lines takes quadratic time at worst, so past this many all between the first change and the last counts.
const MOST_LINES: usize = 4000;

#[derive(Clone, Debug, PartialEq, derive_more::Display)]
pub enum Changed {
    #[display("- {_0}")]
    Removed(String),
    #[display("+ {_0}")]
    Added(String),
    /// A line that stays, shown for its neighbours' sake.
    #[display("  {_0}")]
    Same(String),
    #[display("…")]
    Skipped,
}

/// The lines that differ between `revision` and the one before it, the title included.
pub fn of(request: &Request, revision: u32) -> Vec<Changed> {
    let mut lines = between(request, revision.saturating_sub(1), revision);
    lines.retain(Changed::is_change);
    lines
}

impl Changed {
    pub fn is_change(&self) -> bool {
        matches!(self, Self::Removed(_) | Self::Added(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, derive_more::Display)]
pub enum FileChange {
    Changed,
    Added,
    Removed,
}

/// The names of the files that differ between two revisions. A file is known by its content, since each revision
/// uploads its own.
pub fn files(request: &Request, from: u32, to: u32) -> Vec<(FileChange, &str)> {
    let (mut gone, mut changes) = (Vec::from_iter(request.files_of(from)), Vec::new());
    let mut take = |is_it: &dyn Fn(&FileInfo) -> bool| gone.iter().position(|old| is_it(old)).map(|at| gone.remove(at));
    let mut new = Vec::from_iter(request.files_of(to));
    new.retain(|file| take(&|old| old.name == file.name && old.sha256 == file.sha256).is_none());
    for file in new {
        let change = take(&|old| old.name == file.name).map_or(FileChange::Added, |_| FileChange::Changed);
        changes.push((change, file.name.as_str()));
    }
    changes.extend(gone.iter().map(|old| (FileChange::Removed, old.name.as_str())));
    changes
}

/// What to say of two revisions in which no line differs.
pub fn sameness(request: &Request, from: u32, to: u32) -> String {
    match (request.text_of(from) == request.text_of(to), files(request, from, to).is_empty()) {
        (true, true) => format!("Unchanged since revision {from}"),
        (true, false) => format!("The same text as revision {from}, with other files"),
        (false, _) => format!("The same words as revision {from}, with other spacing or colours"),
    }
}

/// What differs between two revisions, with the lines around each change.
pub fn between(request: &Request, from: u32, to: u32) -> Vec<Changed> {
    const CONTEXT: usize = 2;
    let all = every_line(request, from, to);
    let is_near =
        |at: usize| all[at.saturating_sub(CONTEXT)..all.len().min(at + CONTEXT + 1)].iter().any(Changed::is_change);
    let mut shown: Vec<_> =
        all.iter().enumerate().map(|(at, line)| if is_near(at) { line.clone() } else { Changed::Skipped }).collect();
    shown.dedup_by(|a, b| *a == Changed::Skipped && a == b);
    shown
}

fn every_line(request: &Request, from: u32, to: u32) -> Vec<Changed> {
    let text = |revision| {
        let (title, body) = request.text_of(revision);
        without_colours(&format!("{title}\n{body}")).into_owned()
    };
    let texts = [text(from), text(to)];
    let [old, new] = texts.each_ref().map(|text| Vec::from_iter(text.lines().filter(|line| !line.trim().is_empty())));
    let start = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
    let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(old, new)| old == new).count();
    let (removed, added) = (&old[start..old.len() - end], &new[start..new.len() - end]);
    let each =
        |lines: &[&str], kind: fn(String) -> Changed| Vec::from_iter(lines.iter().map(|&line| kind(line.into())));
    let middle = if removed.len() + added.len() > MOST_LINES {
        [each(removed, Changed::Removed), each(added, Changed::Added)].concat()
    } else {
        let line = |change: similar::Change<&str>| match change.tag() {
            ChangeTag::Equal => Changed::Same(change.value().into()),
            ChangeTag::Delete => Changed::Removed(change.value().into()),
            ChangeTag::Insert => Changed::Added(change.value().into()),
        };
        super::diff::of_pieces(Algorithm::Myers, removed, added).into_iter().map(line).collect()
    };
    [each(&old[..start], Changed::Same), middle, each(&old[old.len() - end..], Changed::Same)].concat()
}
