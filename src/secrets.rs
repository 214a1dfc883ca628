//! The one place that keeps secrets out of text.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use parking_lot::RwLock;
use regex::Regex;

pub const MASK: &str = "[redacted]";

/// Hiding anything shorter would damage ordinary text.
const SHORTEST: usize = 8;
/// Nobody types a placeholder as long as this.
const LONGEST_WORD: usize = 19;

static KNOWN: RwLock<Vec<String>> = RwLock::new(Vec::new());

/// The bridge's own tokens are known by their shape, since it keeps only their hashes.
static BRIDGE_TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new("crew_[0-9a-f]{48}").expect("a valid pattern"));

/// From now on, [`redact`] hides `secret`.
pub fn remember(secret: &str) {
    // In a token with a colon, the half after it is the secret one, and outlives URL-encoding of the whole.
    let tail = secret.rsplit(':').next().unwrap_or(secret);
    let mut known = KNOWN.write();
    for form in [secret, tail] {
        if !is_word(form) && !known.iter().any(|other| other == form) {
            known.push(form.to_owned());
        }
    }
}

/// Local servers take placeholders for keys, such as `ollama` or `not-needed`, and those occur in ordinary text too.
fn is_word(text: &str) -> bool {
    let is_spelled = |letters: fn(char) -> bool| text.chars().skip(1).all(|c| letters(c) || "-_".contains(c));
    text.len() < SHORTEST
        || (text.len() <= LONGEST_WORD && (is_spelled(char::is_lowercase) || is_spelled(char::is_uppercase)))
}

/// Where the secrets are, in order and without overlap.
pub fn find(text: &str) -> Vec<Range<usize>> {
    let mut found: Vec<_> = BRIDGE_TOKEN.find_iter(text).map(|token| token.range()).collect();
    for secret in KNOWN.read().iter() {
        found.extend(text.match_indices(secret.as_str()).map(|(start, _)| start..start + secret.len()));
    }
    found.sort_by_key(|range| range.start);
    found.dedup_by(|next, earlier| {
        let overlaps = next.start < earlier.end;
        earlier.end = if overlaps { earlier.end.max(next.end) } else { earlier.end };
        overlaps
    });
    found
}

pub fn redact(text: &str) -> Cow<'_, str> {
    let mut text = if text.contains("crew_") { BRIDGE_TOKEN.replace_all(text, MASK) } else { Cow::Borrowed(text) };
    for secret in KNOWN.read().iter() {
        if text.contains(secret.as_str()) {
            text = Cow::Owned(text.replace(secret.as_str(), MASK));
        }
    }
    text
}

pub fn appears_in(text: &str) -> bool {
    matches!(redact(text), Cow::Owned(_))
}
