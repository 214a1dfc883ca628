//! A tool call, as a hook, an MCP client or an ACP agent tells of it.

mod card;
mod edit;
mod exact;
mod notes;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

pub use self::card::{CALL_FILE, Origin, fenced};
pub use self::edit::{FileEdit, Replacement};
pub use self::notes::CallNotes;
use crate::json;

pub const PLAN_TOOL: &str = "ExitPlanMode";
pub const QUESTION_TOOL: &str = "AskUserQuestion";

const SUBJECT_CHARS: usize = 60;
/// What a model or its program says about a call, which changes nothing about it.
const REMARKS: [&str; 5] = ["description", "instruction", "timeout", "call_id", "turn_id"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Command,
    /// It changes files, and does nothing else.
    Edit,
    #[default]
    Other,
}

/// Every part of `input` is also in one of the fields after it, which are what a card shows and a rule covers.
#[derive(Clone, Debug, Default)]
pub struct ToolCall {
    /// Empty if the agent gives only a title.
    pub tool: String,
    pub purpose: Purpose,
    pub input: Value,
    pub command: Option<String>,
    pub edits: Vec<FileEdit>,
    /// The other files that it touches.
    pub paths: Vec<String>,
    /// The rest of the input.
    pub fields: Map<String, Value>,
    /// The agent's own heading for it.
    pub title: Option<String>,
    /// The heading that it had before. Where it may say what is run, it is among the details too.
    pub first_title: Option<String>,
    /// Whatever else the agent tells of it.
    pub details: Vec<String>,
    /// It names the bridge's own files, or a command that signs someone in.
    pub names_bridge: bool,
    /// Why Claude Code's auto mode has refused it.
    pub refusal: Option<String>,
    /// Its agent says that it only reads.
    pub only_reads: bool,
}

impl ToolCall {
    /// A call of Claude Code or Codex, whose tools are known by their names.
    pub fn named(tool: &str, input: &Value) -> Self {
        let purpose = match tool {
            "Bash" => Purpose::Command,
            "Edit" | "MultiEdit" | "Write" | "NotebookEdit" => Purpose::Edit,
            _ => Purpose::Other,
        };
        Self { only_reads: tool == "Read", ..Self::new(tool, purpose, input) }
    }

    pub fn new(tool: &str, purpose: Purpose, input: &Value) -> Self {
        let fields = match input {
            Value::Null => Map::new(),
            Value::Object(fields) => fields.clone(),
            other => Map::from_iter([("input".into(), other.clone())]),
        };
        let mut call = Self { tool: tool.into(), purpose, input: input.clone(), fields, ..Self::default() };
        if purpose == Purpose::Command {
            call.command = command_line(&input["command"]);
            call.fields.retain(|key, _| call.command.is_none() || key != "command");
        } else if let Some(edit) = FileEdit::take(&mut call.fields, purpose == Purpose::Edit) {
            call.edits.push(edit);
        } else if purpose == Purpose::Edit {
            call.paths.extend(edit::take_path(&mut call.fields));
        }
        call
    }

    /// Every file that it is known to change or touch.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.edits.iter().map(|edit| edit.path.as_str()).chain(self.paths.iter().map(String::as_str))
    }

    /// The one file that it reads, if that is all it does.
    pub fn file_read(&self) -> Option<&std::path::Path> {
        let given = self.arguments().filter_map(|(_, value)| value.as_str());
        let named = crate::domain::distinct(given.chain(self.files()));
        let is_plain =
            self.edits.is_empty() && self.arguments().all(|(_, value)| !value.is_array() && !value.is_object());
        matches!(named[..], [_] if self.only_reads && is_plain).then(|| named[0].as_ref())
    }

    /// The fields that can change what it does.
    pub fn arguments(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.fields.iter().filter(|(key, _)| !REMARKS.contains(&key.as_str()))
    }

    /// Its title, or else the tool and the beginning of what it is used on.
    pub fn summary(&self) -> String {
        if let Some(title) = self.title.as_deref().map(crate::domain::headline).filter(|title| !title.is_empty()) {
            return title;
        }
        let named = ["command", "file_path", "url"].iter().find_map(|key| self.input[key].as_str());
        let subject = self.command.as_deref().or(named).or(self.files().next());
        opening(&format!("{} {}", self.tool, json::unwrapped(subject.unwrap_or_default())), SUBJECT_CHARS).trim().into()
    }

    /// The same before the call and after it, although some of the input changes on the way.
    pub fn identity(&self) -> String {
        if [PLAN_TOOL, QUESTION_TOOL].contains(&self.tool.as_str()) {
            return self.tool.clone();
        }
        let subject = ["command", "file_path"].iter().find_map(|key| self.input.get(key)).unwrap_or(&self.input);
        format!("{} {}", self.tool, json::canonical(subject.clone()))
    }
}

/// From a line, or from a list of words in which a number is a word too.
fn command_line(command: &Value) -> Option<String> {
    let word = |word: &Value| match word {
        Value::String(text) => Some(json::unwrapped(text).into()),
        Value::Number(_) | Value::Bool(_) => Some(word.to_string()),
        _ => None,
    };
    let line = match command {
        Value::String(line) => line.clone(),
        Value::Array(words) => {
            let words: Vec<_> = words.iter().map(word).collect::<Option<_>>()?;
            shlex::try_join(words.iter().map(String::as_str)).ok()?
        }
        _ => return None,
    };
    (!line.trim().is_empty()).then_some(line)
}

/// At most `chars` characters. It cuts between words, since the bridge can't recognise half a secret to hide it.
pub fn opening(text: &str, chars: usize) -> String {
    let Some((cut, _)) = text.char_indices().nth(chars) else { return text.into() };
    format!("{}…", text[..cut].trim_end_matches(|c: char| !c.is_whitespace()))
}
