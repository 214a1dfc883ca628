//! The one place that keeps secrets out of text.

use std::borrow::Cow;
use std::sync::{LazyLock, PoisonError, RwLock};

use regex::Regex;

pub const MASK: &str = "[redacted]";

/// Hiding anything shorter would damage ordinary text.
const SHORTEST: usize = 6;

static KNOWN: RwLock<Vec<String>> = RwLock::new(Vec::new());

/// The bridge's own tokens are known by their shape, since it keeps only their hashes.
static BRIDGE_TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new("crew_[0-9a-f]{48}").expect("a valid pattern"));

/// From now on, [`redact`] hides `secret`.
pub fn remember(secret: &str) {
    // In a token with a colon, the half after it is the secret one, and outlives URL-encoding of the whole.
    let tail = secret.rsplit(':').next().unwrap_or(secret);
    let mut known = KNOWN.write().unwrap_or_else(PoisonError::into_inner);
    for form in [secret, tail] {
        if form.len() >= SHORTEST && !known.iter().any(|other| other == form) {
            known.push(form.to_owned());
        }
    }
}

pub fn redact(text: &str) -> Cow<'_, str> {
    let mut text = if text.contains("crew_") { BRIDGE_TOKEN.replace_all(text, MASK) } else { Cow::Borrowed(text) };
    for secret in KNOWN.read().unwrap_or_else(PoisonError::into_inner).iter() {
        if text.contains(secret.as_str()) {
            text = Cow::Owned(text.replace(secret.as_str(), MASK));
        }
    }
    text
}

pub fn appears_in(text: &str) -> bool {
    matches!(redact(text), Cow::Owned(_))
}
