//! Compares two lists of texts. Every comparison comes here, since `similar` adds 200 KB of code for each type of input.

use std::time::{Duration, Instant};

use similar::{Algorithm, Change, DiffableStr, capture_diff_slices_deadline};

/// Past this, a text that was rewritten throughout is compared more coarsely.
const LONGEST_COMPARISON: Duration = Duration::from_secs(1);

/// Each piece of both, as kept, removed or added.
pub fn of_pieces<'a>(algorithm: Algorithm, old: &[&'a str], new: &[&'a str]) -> Vec<Change<&'a str>> {
    let steps = capture_diff_slices_deadline(algorithm, old, new, Some(Instant::now() + LONGEST_COMPARISON));
    steps.iter().flat_map(|step| step.iter_changes(old, new)).collect()
}

/// The lines keep their endings.
pub fn of_lines<'a>(old: &'a str, new: &'a str) -> Vec<Change<&'a str>> {
    of_pieces(Algorithm::Myers, &old.tokenize_lines(), &new.tokenize_lines())
}
