//! Makes characters that would hide, or hide others, plain to see.

use std::borrow::Cow;

use regex::regex;
use unicode_segmentation::UnicodeSegmentation;

use crate::domain::output::without_colours;
use crate::secrets;

/// Each hidden character, after its place.
pub(super) fn hidden_in(text: &str) -> impl Iterator<Item = (usize, char)> {
    // A match of one character is a hidden one. A longer match is a sequence that needs its invisible part.
    let hidden_or_needed = regex!(
        r"(?x)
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
        # Scripts without spaces mark where words end, and some ideographs come in variants.
        | [ [\p{Thai}\p{Laoo}\p{Khmr}\p{Mymr}\p{Tibt}] -- \p{DI} ] \x{200B}
        | \p{Han} [\x{FE00}-\x{FE02}\x{E0100}-\x{E011F}]
        # Beside right-to-left words, a direction mark only settles where the punctuation goes.
        | [ [\p{scx=Hebr}\p{scx=Arab}\p{Syrc}\p{Thaa}\p{Nkoo}] -- \p{DI} ] [\p{P}\x20]{0,2} [\x{200E}\x{200F}\x{061C}]
        | [\x{200F}\x{061C}] [ [\p{scx=Hebr}\p{scx=Arab}\p{Syrc}\p{Thaa}\p{Nkoo}] -- \p{DI} ] [\x{200C}\x{200D}]?
        | [ [\p{DI}\p{Cc}\p{Zl}\p{Zp}\x{FFF9}-\x{FFFB}\x{13430}-\x{1343F}] -- [\n\t] ]"
    );
    hidden_or_needed.find_iter(text).filter_map(|found| Some((found.start(), found.as_str().parse().ok()?)))
}

pub(super) fn marker(hidden: char) -> String {
    format!("⟨U+{:04X}⟩", u32::from(hidden))
}

/// Leaves out colour codes, and marks every other hidden character.
pub fn reveal(text: &str) -> String {
    mark_hidden(&without_colours(text)).into_owned()
}

/// Writes invisible, control and direction-changing characters as `⟨U+202E⟩`. Line ends and tabs stay.
fn mark_hidden(text: &str) -> Cow<'_, str> {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\n' | b'\t')) {
        return Cow::Borrowed(text);
    }
    let (mut shown, mut done) = (String::new(), 0);
    for (at, hidden) in hidden_in(text) {
        shown += &text[done..at];
        shown += &marker(hidden);
        done = at + hidden.len_utf8();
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

/// A file's text with plain line ends, no colour codes, no secret and nothing hidden.
pub fn clean(text: &str) -> String {
    exact(&without_colours(text))
}

/// Like [`clean`], for what will be run. A shell reads the `;` in a colour code, so those are marked too.
pub fn exact(text: &str) -> String {
    let text = text.strip_prefix('\u{FEFF}').unwrap_or(text);
    mark_hidden(&secrets::redact(text)).replace("\r\n", "\n")
}

pub(super) fn clean_line(text: &str) -> String {
    let line = secrets::redact(&without_colours(text)).replace("\r\n", " ").replace(['\r', '\n'], " ");
    mark_hidden(&line).into_owned()
}
