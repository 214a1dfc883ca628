//! A text in an editor. Secrets and hidden characters show as markers, and what is left alone is kept as it was.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use similar::{Algorithm, ChangeTag};

use super::visible::{hidden_in, marker};
use crate::domain::diff;
use crate::domain::output::without_colours;
use crate::secrets;

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\[redacted( [0-9]+)?\]|⟨U\+[0-9A-F]{4,6}⟩|\r\n|[[:alnum:]]+|(?s:.)").expect("a valid pattern")
});

/// Colour codes are not shown, and an edited text is stored without them.
pub struct Editable<'a>(Cow<'a, str>);

impl<'a> Editable<'a> {
    pub fn new(stored: &'a str) -> Self {
        Self(without_colours(stored))
    }

    pub fn shown(&self) -> String {
        Tokens::new(&self.0).shown()
    }

    /// What to store for the editor's content. `None` if that is as it was shown.
    pub fn edited(&self, typed: &str) -> Option<String> {
        Tokens::new(&self.0).edited(typed)
    }
}

struct Tokens<'a> {
    /// The blank space before the text, which an editor doesn't show.
    margin: &'a str,
    /// Each token as it is shown, and as it is stored.
    tokens: Vec<(Cow<'a, str>, &'a str)>,
}

impl<'a> Tokens<'a> {
    fn new(stored: &'a str) -> Self {
        let is_margin = |c: char| c.is_ascii_whitespace() || c == '\u{feff}';
        let start = stored.len() - stored.trim_start_matches(is_margin).len();
        let text = stored[start..].trim_end_matches(|c: char| c.is_ascii_whitespace());
        let mut editable = Self { margin: &stored[..start], tokens: Vec::new() };
        let (mut done, mut masks) = (0, HashMap::new());
        for secret in secrets::find(text) {
            editable.add_open(&text[done..secret.start]);
            done = secret.end;
            // Each secret has a marker of its own, so that no edit can put one in another's place.
            let mask = if masks.is_empty() { secrets::MASK.into() } else { format!("[redacted {}]", masks.len() + 1) };
            editable.tokens.push((masks.entry(&text[secret.clone()]).or_insert(mask).clone().into(), &text[secret]));
        }
        editable.add_open(&text[done..]);
        editable
    }

    fn add_open(&mut self, text: &'a str) {
        let mut hidden = hidden_in(text).peekable();
        for token in TOKEN.find_iter(text) {
            self.tokens.push(match hidden.next_if(|(at, _)| *at == token.start()) {
                Some((_, character)) => (marker(character).into(), token.as_str()),
                None if token.as_str() == "\r\n" => ("\n".into(), "\n"),
                None => (token.as_str().into(), token.as_str()),
            });
        }
    }

    fn shown(&self) -> String {
        self.tokens.iter().map(|(shown, _)| &**shown).collect()
    }

    fn edited(&self, typed: &str) -> Option<String> {
        let typed = typed.trim_ascii();
        if typed == self.shown() {
            return None;
        }
        let old: Vec<&str> = self.tokens.iter().map(|(shown, _)| &**shown).collect();
        let new: Vec<&str> = TOKEN.find_iter(typed).map(|token| token.as_str()).collect();
        let mut stored = self.margin.to_owned();
        let mut moved: HashMap<_, _> = self.tokens.iter().map(|(shown, stored)| (&**shown, *stored)).collect();
        // A marker that the text itself spells out stands for nothing.
        moved
            .extend(self.tokens.iter().filter(|(shown, stored)| shown == stored).map(|(_, stored)| (*stored, *stored)));
        for change in diff::of_pieces(Algorithm::Patience, &old, &new) {
            stored += match (change.tag(), change.old_index()) {
                (ChangeTag::Delete, _) => "",
                (_, Some(kept)) => self.tokens[kept].1,
                (_, None) => moved.get(change.value()).copied().unwrap_or(change.value()),
            };
        }
        Some(stored)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_marker_that_is_left_alone_keeps_what_it_stands_for() {
        let (first, second) = (format!("crew_{}", "a".repeat(48)), format!("crew_{}", "b".repeat(48)));
        let stored = format!("old={first}\r\nnew={second}\r\nrm a\u{200b}b c\u{202e}\r\n");
        let editable = Editable::new(&stored);
        assert_eq!(editable.shown(), "old=[redacted]\nnew=[redacted 2]\nrm a⟨U+200B⟩b c⟨U+202E⟩");
        assert_eq!(editable.edited(&editable.shown()), None);
        let edited = editable.edited("new=[redacted 2]\nrm -i a⟨U+200B⟩b c\nold=[redacted]");
        assert_eq!(edited, Some(format!("new={second}\nrm -i a\u{200b}b c\nold={first}")));
    }

    #[test]
    fn colours_are_no_part_of_the_text() {
        let editable = Editable::new("\x1b[31m- a\x1b[0m");
        assert_eq!((editable.shown().as_str(), editable.edited("- a")), ("- a", None));
        assert_eq!(editable.edited("- b").unwrap(), "- b");
    }

    proptest! {
        #![proptest_config(crate::domain::seeded())]

        #[test]
        fn words_that_are_added_change_nothing_else(middle in r"(a|é| |\r\n|\r|\n|\u{200b}|\u{202e}|👩\u{200d}💻|\[redacted\]|⟨U\+200B⟩){0,30}") {
            let stored = format!("Start {middle} end");
            let editable = Editable::new(&stored);
            prop_assert_eq!(editable.shown(), crate::text::clean(&stored));
            prop_assert_eq!(editable.edited(&format!("First! {}", editable.shown())), Some(format!("First! {stored}").replace("\r\n", "\n")));
        }
    }
}
