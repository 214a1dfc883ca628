//! What one revision changed.

use similar::{Algorithm, ChangeTag};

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
    let lines = |revision| {
        let (title, body) = request.text_of(revision);
        std::iter::once(title).chain(body.lines()).filter(|line| !line.trim().is_empty()).collect::<Vec<_>>()
    };
    let (old, new) = (lines(from), lines(to));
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
