//! A tool call on its way to the bridge: its tool and input, and beside them what only the agent's side knows.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{FileEdit, Purpose, ToolCall};
use crate::domain::distinct;

/// These add to what a card shows of the input, and hide none of it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CallNotes {
    purpose: Purpose,
    title: Option<String>,
    first_title: Option<String>,
    details: Vec<String>,
    paths: Vec<String>,
    edits: Vec<FileEdit>,
    names_bridge: bool,
    refusal: Option<String>,
    pub project: Option<String>,
    pub teammate: Option<String>,
    pub home: Option<String>,
}

impl ToolCall {
    pub fn notes(&self) -> CallNotes {
        let Self { purpose, title, first_title, details, paths, edits, names_bridge, refusal, .. } = self.clone();
        CallNotes { purpose, title, first_title, details, paths, edits, names_bridge, refusal, ..CallNotes::default() }
    }

    pub fn noted(tool: &str, input: &Value, notes: CallNotes) -> Self {
        let CallNotes { purpose, title, first_title, details, paths, mut edits, names_bridge, refusal, .. } = notes;
        let call = Self::new(tool, purpose, input);
        let is_left_out =
            |own: &FileEdit| !edits.iter().any(|it| (&it.path, &it.replacements) == (&own.path, &own.replacements));
        let left_out: Vec<_> = call.edits.into_iter().filter(is_left_out).collect();
        edits.splice(..0, left_out);
        let paths = distinct(call.paths.into_iter().chain(paths));
        Self { title, first_title, details, paths, edits, names_bridge, refusal, ..call }
    }
}
