//! What one revision changed.

use similar::{ChangeTag, TextDiff};

use super::request::Request;

/// Comparing lines takes quadratic time at worst, so past this many all between the first change and the last counts.
const MOST_LINES: usize = 4000;

#[derive(Clone, Debug, PartialEq, derive_more::Display)]
pub enum Changed {
    #[display("- {_0}")]
    Removed(String),
    #[display("+ {_0}")]
    Added(String),
}

/// The lines that differ between `revision` and the one before it, the title included.
pub fn of(request: &Request, revision: u32) -> Vec<Changed> {
    let lines = |revision| {
        let (title, body) = request.text_of(revision);
        std::iter::once(title).chain(body.lines()).filter(|line| !line.trim().is_empty()).collect::<Vec<_>>()
    };
    let (old, new) = (lines(revision.saturating_sub(1)), lines(revision));
    let same_start = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
    let (old, new) = (&old[same_start..], &new[same_start..]);
    let same_end = old.iter().rev().zip(new.iter().rev()).take_while(|(old, new)| old == new).count();
    let (old, new) = (&old[..old.len() - same_end], &new[..new.len() - same_end]);
    if old.len() + new.len() > MOST_LINES {
        let removed = old.iter().map(|&line| Changed::Removed(line.into()));
        return removed.chain(new.iter().map(|&line| Changed::Added(line.into()))).collect();
    }
    let changes = |change: similar::Change<&str>| match change.tag() {
        ChangeTag::Equal => None,
        ChangeTag::Delete => Some(Changed::Removed(change.value().into())),
        ChangeTag::Insert => Some(Changed::Added(change.value().into())),
    };
    TextDiff::from_slices(old, new).iter_all_changes().filter_map(changes).collect()
}
