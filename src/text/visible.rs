//! Makes characters that would hide, or hide others, plain to see.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use unicode_segmentation::UnicodeSegmentation;

use crate::secrets;

/// A match of one character is a hidden one. A longer match is a sequence that needs its invisible part.
static HIDDEN_OR_NEEDED: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x)
        \r\n
        # The flags of England, Scotland and Wales. Other runs of tags can spell anything.
        | \x{1F3F4}\x{E0067}\x{E0062}
          (?: \x{E0065}\x{E006E}\x{E0067} | \x{E0073}\x{E0063}\x{E0074} | \x{E0077}\x{E006C}\x{E0073} ) \x{E007F}
        | [0-9\#*] \x{FE0F} \x{20E3}
        | \p{ExtPict} [\p{EMod}\x{FE0F}]? (?: \x{200D} \p{ExtPict} [\p{EMod}\x{FE0F}]? )+
        | \p{ExtPict} [\x{FE0E}\x{FE0F}]
        | [ [\p{scx=Arab}\p{Syrc}\p{Nkoo}\p{Mong}\x{0900}-\x{0DFF}\p{Tibt}\p{Mymr}\p{Khmr}] -- \p{DI} ]
          [\x{200C}\x{200D}]
        | [\p{Mong} -- \p{DI}] [\x{180B}-\x{180F}]
        | [ [\p{DI}\p{Cc}\p{Zl}\p{Zp}\x{FFF9}-\x{FFFB}\x{13430}-\x{1343F}] -- [\n\t] ]";
    Regex::new(pattern).expect("a valid pattern")
});

/// Writes invisible, control and direction-changing characters as `⟨U+202E⟩`. Line ends and tabs stay.
pub fn reveal(text: &str) -> Cow<'_, str> {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\n' | b'\t')) {
        return Cow::Borrowed(text);
    }
    let (mut shown, mut done) = (String::new(), 0);
    for found in HIDDEN_OR_NEEDED.find_iter(text) {
        if let Ok(hidden) = found.as_str().parse::<char>() {
            shown += &text[done..found.start()];
            shown += &format!("⟨U+{:04X}⟩", u32::from(hidden));
            done = found.end();
        }
    }
    if done == 0 { Cow::Borrowed(text) } else { Cow::Owned(shown + &text[done..]) }
}

/// One line of at most `max_chars` characters, the ellipsis included. Secrets go first: half of one can't be found.
pub fn clip(text: &str, max_chars: usize) -> String {
    let line = clean_line(text).split_whitespace().collect::<Vec<_>>().join(" ");
    if line.chars().count() <= max_chars {
        return line;
    }
    let Some(mut left) = max_chars.checked_sub(1) else { return String::new() };
    let mut kept = String::new();
    for grapheme in line.graphemes(true) {
        let Some(rest) = left.checked_sub(grapheme.chars().count()) else { break };
        left = rest;
        kept += grapheme;
    }
    format!("{}…", kept.trim_end())
}

/// A file's text with plain line ends, no secret and nothing hidden.
pub fn clean(text: &str) -> String {
    let text = text.strip_prefix('\u{FEFF}').unwrap_or(text);
    reveal(&secrets::redact(text)).replace("\r\n", "\n")
}

pub(super) fn clean_line(text: &str) -> String {
    reveal(&secrets::redact(text).replace("\r\n", " ").replace(['\r', '\n'], " ")).into_owned()
}
