//! Writes the commands in the bridge's own words as people type them on each platform.

use regex::{Captures, regex};

use crate::domain::Note;
use crate::platforms::Adapter;

pub fn spelled(adapter: &Adapter, words: &str) -> String {
    // A path has a second slash.
    let command = regex!(r"(?m)(^|[ `])/([a-z]+\b)(/?)");
    let prefix = adapter.capabilities.command_prefix;
    let spell = |found: &Captures| match found.extract() {
        (_, [before, name, ""]) => format!("{before}{prefix}{name}"),
        (path, _) => path.into(),
    };
    command.replace_all(words, spell).into()
}

/// For the bridge's answer to a person. What it quotes of others has been through `literal`, and so is left alone.
pub fn spelled_note(adapter: &Adapter, note: &Note) -> Note {
    Note { what: spelled(adapter, &note.what), body: spelled(adapter, &note.body), ..note.clone() }
}
