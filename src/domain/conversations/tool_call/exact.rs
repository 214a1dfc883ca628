//! What makes two tool calls the same one, so that a person's yes to the first may stand for the second.

use serde_json::json;
use std::path::{Component, Path};

use super::{Purpose, ToolCall};
use crate::domain::sha256;
use crate::json;

/// Beside a command or an edit, these only describe or number it. For any other tool they may be its arguments.
const DESCRIBING: [&str; 3] = ["description", "call_id", "turn_id"];
/// These say what an edit does within its file. Any other argument might name a second one.
const WITHIN_FILE: [&str; 6] =
    ["new_source", "cell_id", "cell_type", "edit_mode", "allow_multiple", "expected_replacements"];

impl ToolCall {
    /// Of the tool and all that is known of its input, but for words that only describe the call.
    pub fn sha256(&self) -> String {
        let mut input = self.input.clone();
        let is_known = self.purpose != Purpose::Other && (self.command.is_some() || !self.edits.is_empty());
        if let Some(fields) = input.as_object_mut().filter(|_| is_known) {
            let describes =
                |key: &str| DESCRIBING.contains(&key) || (key == "instruction" && self.purpose == Purpose::Edit);
            fields.retain(|key, value| !(value.is_string() && describes(key)));
        }
        let repeats = |title: &&String| {
            self.command
                .as_ref()
                .is_some_and(|it| title.trim_matches('`') == it || self.input["description"] == **title)
        };
        let title = self.title.as_ref().filter(|title| !repeats(title));
        let details: Vec<_> = self.details.iter().map(|detail| without_description(detail)).collect();
        let edits: Vec<_> = self.edits.iter().map(|edit| (&edit.path, &edit.replacements)).collect();
        sha256(json::canonical(json!([self.tool, input, title, details, self.paths, edits])))
    }

    /// Whether all that it does is to edit files under `folder` that aren't hidden, going by their names.
    pub fn only_edits_under(&self, folder: &Path) -> bool {
        // A file that is only named may as well be moved or deleted.
        let is_edited = |path: &String| self.edits.iter().any(|edit| folder.join(&edit.path) == folder.join(path));
        let is_shown = |part: Component| !part.as_os_str().as_encoded_bytes().starts_with(b".");
        let is_under =
            |path| folder.join(path).strip_prefix(folder).is_ok_and(|inside| inside.components().all(is_shown));
        self.purpose == Purpose::Edit
            && !self.names_bridge
            && self.details.is_empty()
            && (self.fields.contains_key("new_source") || self.paths.iter().all(is_edited))
            && self.arguments().all(|(key, _)| WITHIN_FILE.contains(&key.as_str()))
            && self.files().next().is_some()
            && self.files().all(is_under)
    }

    /// Whether a yes to it may last. A title alone may be the same for calls that do different things.
    pub fn can_be_granted(&self) -> bool {
        let is_title = |text: &String| self.title.iter().chain(&self.first_title).any(|it| it.trim() == text.trim());
        let is_told = match self.purpose {
            _ if self.command.is_some() || !self.edits.is_empty() || !self.details.iter().all(is_title) => true,
            _ if self.title.is_none() => !self.tool.is_empty(),
            Purpose::Command | Purpose::Edit => false,
            Purpose::Other => self.arguments().next().is_some(),
        };
        is_told && !self.names_bridge
    }
}

/// Gemini CLI writes the folder in brackets, and then what the model says of the command.
fn without_description(detail: &str) -> &str {
    let is_that = detail.starts_with("[current working directory ") && detail.matches(']').count() == 1;
    detail.find("] (").filter(|_| is_that && detail.ends_with(')')).map_or(detail, |end| &detail[..=end])
}
