//! A revision's text, and what differs between two.

use similar::{Algorithm, ChangeTag};

use crate::domain::FileInfo;
use crate::domain::output::without_colours;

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

/// What one revision said. A request holds only the current body, so the store makes these.
pub struct RevisionText {
    pub number: u32,
    pub title: String,
    pub body: String,
    pub files: Vec<FileInfo>,
}

pub struct Comparison {
    pub from: RevisionText,
    pub to: RevisionText,
}

impl Comparison {
    /// The names of the files that differ. A file is known by its content, since each revision
    /// uploads its own.
    pub fn files(&self) -> Vec<(FileChange, &str)> {
        let (mut gone, mut changes) = (Vec::from_iter(&self.from.files), Vec::new());
        let mut take =
            |is_it: &dyn Fn(&FileInfo) -> bool| gone.iter().position(|old| is_it(old)).map(|at| gone.remove(at));
        let mut new = Vec::from_iter(&self.to.files);
        new.retain(|file| take(&|old| old.name == file.name && old.sha256 == file.sha256).is_none());
        for file in new {
            let change = take(&|old| old.name == file.name).map_or(FileChange::Added, |_| FileChange::Changed);
            changes.push((change, file.name.as_str()));
        }
        changes.extend(gone.iter().map(|old| (FileChange::Removed, old.name.as_str())));
        changes
    }

    /// What to say of two revisions in which no line differs.
    pub fn sameness(&self) -> String {
        let from = self.from.number;
        match ((&self.from.title, &self.from.body) == (&self.to.title, &self.to.body), self.files().is_empty()) {
            (true, true) => format!("Unchanged since revision {from}"),
            (true, false) => format!("The same text as revision {from}, with other files"),
            (false, _) => format!("The same words as revision {from}, with other spacing or colours"),
        }
    }

    /// The lines that differ, the title included, with those around each change.
    pub fn lines(&self) -> Vec<Changed> {
        const CONTEXT: usize = 2;
        let all = self.every_line();
        let is_near =
            |at: usize| all[at.saturating_sub(CONTEXT)..all.len().min(at + CONTEXT + 1)].iter().any(Changed::is_change);
        let mut shown: Vec<_> = all
            .iter()
            .enumerate()
            .map(|(at, line)| if is_near(at) { line.clone() } else { Changed::Skipped })
            .collect();
        shown.dedup_by(|a, b| *a == Changed::Skipped && a == b);
        shown
    }

    fn every_line(&self) -> Vec<Changed> {
        let texts =
            [&self.from, &self.to].map(|it| without_colours(&format!("{}\n{}", it.title, it.body)).into_owned());
        let [old, new] =
            texts.each_ref().map(|text| Vec::from_iter(text.lines().filter(|line| !line.trim().is_empty())));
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
            crate::domain::diff::of_pieces(Algorithm::Myers, removed, added).into_iter().map(line).collect()
        };
        [each(&old[..start], Changed::Same), middle, each(&old[old.len() - end..], Changed::Same)].concat()
    }
}
