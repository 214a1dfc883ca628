//! What a tool call changes in one file, and the diff that shows it.

use std::fmt::Write as _;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use similar::{Algorithm, ChangeTag};

use crate::domain::diff;

/// Around each change.
const CONTEXT_LINES: usize = 3;
/// Replacing every match can make a text of any size.
const LARGEST_RESULT: usize = 4 * 1024 * 1024;

const PATH_KEYS: [&str; 5] = ["file_path", "filePath", "filepath", "path", "notebook_path"];
const TEXT_KEYS: [[&str; 2]; 4] =
    [["old_string", "new_string"], ["oldString", "newString"], ["oldText", "newText"], ["old_str", "new_str"]];
const EVERY_MATCH_KEYS: [&str; 2] = ["replace_all", "replaceAll"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileEdit {
    pub path: String,
    /// Made one after another.
    pub replacements: Vec<Replacement>,
    /// What the file holds now, if that is known and may be shown.
    pub before: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Replacement {
    /// `None` stands for the whole file.
    pub old: Option<String>,
    pub new: String,
    pub is_for_every_match: bool,
}

pub(super) fn take_path(fields: &mut Map<String, Value>) -> Option<String> {
    let key = PATH_KEYS.into_iter().find(|key| fields.get(*key).is_some_and(Value::is_string))?;
    fields.shift_remove(key)?.as_str().map(Into::into)
}

impl Replacement {
    pub fn new(old: Option<String>, new: String) -> Self {
        Self { old, new, is_for_every_match: false }
    }

    fn take(fields: &mut Map<String, Value>) -> Option<Self> {
        let keys = TEXT_KEYS.iter().find(|keys| keys.iter().all(|key| fields.get(*key).is_some_and(Value::is_string)));
        let [old, new] = keys?.map(|key| fields.shift_remove(key)?.as_str().map(String::from));
        let flag = EVERY_MATCH_KEYS.into_iter().find(|key| fields.get(*key).is_some_and(Value::is_boolean));
        let is_for_every_match = flag.and_then(|key| fields.shift_remove(key)).is_some_and(|flag| flag == true);
        Some(Self { old, new: new?, is_for_every_match })
    }

    /// `None` unless the list holds nothing but replacements.
    fn listed(list: &Value) -> Option<Vec<Self>> {
        let whole = |item: &Value| {
            let mut fields = item.as_object()?.clone();
            Self::take(&mut fields).filter(|_| fields.is_empty())
        };
        list.as_array().filter(|items| !items.is_empty())?.iter().map(whole).collect()
    }

    /// `None` unless it is certain where it lands.
    fn applied_to(&self, text: &str) -> Option<String> {
        let Some(old) = self.old.as_ref().filter(|old| *old != text) else { return Some(self.new.clone()) };
        let matches = if old.is_empty() { 0 } else { text.matches(old).count() };
        let is_placed = matches == 1 || (matches > 1 && self.is_for_every_match);
        (is_placed && matches.saturating_mul(self.new.len()) <= LARGEST_RESULT).then(|| text.replace(old, &self.new))
    }
}

impl FileEdit {
    /// Takes an edit out of a call's input, or leaves that whole. Only in a call that `writes` is `content` a file's text.
    pub(super) fn take(fields: &mut Map<String, Value>, writes: bool) -> Option<Self> {
        let mut rest = fields.clone();
        let path = take_path(&mut rest)?;
        let replacements = match Replacement::take(&mut rest) {
            Some(one) => vec![one],
            None if rest.contains_key("edits") => Replacement::listed(&rest.shift_remove("edits")?)?,
            None => vec![Replacement::new(None, rest.shift_remove("content").filter(|_| writes)?.as_str()?.into())],
        };
        *fields = rest;
        Some(Self { path, replacements, before: None })
    }

    /// The file before and after, if every replacement has its place in it.
    fn whole_texts(&self) -> Option<(String, String)> {
        let before = self.before.as_ref()?;
        // The tools match a file with CRLF against a text without.
        let is_in_lf = |it: &Replacement| it.old.as_ref().is_some_and(|old| !old.contains('\r'));
        let before = if self.replacements.iter().all(is_in_lf) { before.replace("\r\n", "\n") } else { before.clone() };
        let apply = |text: String, it: &Replacement| it.applied_to(&text).filter(|text| text.len() <= LARGEST_RESULT);
        let after = self.replacements.iter().try_fold(before.clone(), apply)?;
        Some((before, after))
    }

    /// Where the file is known, each change has its line's number and the lines around it.
    pub(super) fn diff(&self) -> String {
        if let Some((before, after)) = self.whole_texts() {
            return hunks(&before, &after, true);
        }
        let alone = |it: &Replacement| {
            let heading = if it.is_for_every_match { "@@ at every match @@\n" } else { "" };
            format!("{heading}{}", hunks(it.old.as_deref().unwrap_or_default(), &it.new, false))
        };
        self.replacements.iter().map(alone).collect::<Vec<_>>().join("@@ … @@\n")
    }
}

fn hunks(old: &str, new: &str, is_whole_file: bool) -> String {
    let [old_lines, new_lines] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let lines = diff::of_pieces(Algorithm::Myers, &old_lines, &new_lines);
    let is_near_change = |index: usize| {
        let around = index.saturating_sub(CONTEXT_LINES)..lines.len().min(index + CONTEXT_LINES + 1);
        lines[around].iter().any(|line| line.tag() != ChangeTag::Equal)
    };
    // Otherwise a line that only gains or loses its end would read the same twice.
    let ends_differ = !old.is_empty() && !new.is_empty() && old.ends_with('\n') != new.ends_with('\n');
    let (mut shown, mut number, mut follows_gap) = (String::new(), 1, true);
    for (index, line) in lines.iter().enumerate() {
        let is_shown = is_near_change(index);
        match is_shown && follows_gap {
            true if is_whole_file => drop(writeln!(shown, "@@ line {number} @@")),
            true if !shown.is_empty() => shown.push_str("@@ … @@\n"),
            _ => {}
        }
        if is_shown {
            let end = match line.value().ends_with('\n') {
                true => "",
                false if ends_differ => "\n\\ No line end\n",
                false => "\n",
            };
            let _ = write!(shown, "{}{}{end}", line.tag(), line.value());
        }
        follows_gap = !is_shown;
        number += usize::from(line.tag() != ChangeTag::Insert);
    }
    shown
}
