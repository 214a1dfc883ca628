//! Reads JSON from programs that cut text in the middle of a character.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};
use serde::de::DeserializeOwned;

/// An escaped backslash and a whole pair are matched only to be passed over.
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\\\\|\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}|(\\u[dD][89a-fA-F][[:xdigit:]]{2})")
        .expect("a valid pattern")
});

/// Replaces each half of a surrogate pair that stands alone, which JavaScript writes and Rust refuses.
pub fn mended(json: &[u8]) -> Cow<'_, [u8]> {
    if !json.windows(3).any(|bytes| matches!(bytes, [b'\\', b'u', b'd' | b'D'])) {
        return Cow::Borrowed(json);
    }
    let mend = |found: &Captures| if found.get(1).is_some() { br"\ufffd".to_vec() } else { found[0].to_vec() };
    ESCAPE.replace_all(json, mend)
}

pub fn parse<T: DeserializeOwned>(json: impl AsRef<[u8]>) -> serde_json::Result<T> {
    serde_json::from_slice(&mended(json.as_ref()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_lone_surrogate_is_replaced() {
        let read: String = super::parse(r#""\ud83d \ud83d\ude00 \ude00 \\ud83d \ud83d\ud83d\ude00""#).unwrap();
        assert_eq!(read, "\u{fffd} 😀 \u{fffd} \\ud83d \u{fffd}😀");
    }
}
