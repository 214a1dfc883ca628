//! A tool call as a permission's text: plain lines and fenced blocks. All of the call is there, and no part of it
//! can open or close a block.

use serde_json::Value;

use super::{FileEdit, Purpose, ToolCall};
use crate::domain::limits::{BODY_BYTES, TEXT_BYTES};
use crate::domain::{distinct, headline, sha256};
use crate::json;

const NAMES_BRIDGE: &str =
    "⚠️ It names the bridge's own files or commands, with which an agent can approve its own work.";

/// Holds all of a call that is too long for a card.
pub const CALL_FILE: &str = "call.txt";

/// Where a call comes from, as far as that is known.
#[derive(Default)]
pub struct Origin {
    pub project: Option<String>,
    pub folder: Option<String>,
    pub session: Option<String>,
    pub teammate: Option<String>,
}

impl Origin {
    pub fn titled(&self, what: &str) -> String {
        let title = self.project.as_ref().map_or(what.into(), |project| format!("{}: {what}", headline(project)));
        if title.trim().is_empty() { "Untitled".into() } else { title }
    }

    /// Tells apart agents that share a name. It is for a text that is read as Markdown.
    pub fn markdown(&self) -> String {
        let parts = [("Teammate", &self.teammate), ("Folder", &self.folder), ("Session", &self.session)];
        let known = parts.iter().filter_map(|(label, value)| Some(format!("{label} {}", code(value.as_ref()?))));
        known.collect::<Vec<_>>().join(" · ")
    }
}

impl ToolCall {
    pub fn body(&self, origin: &Origin) -> String {
        let warning = self.names_bridge.then(|| NAMES_BRIDGE.to_owned());
        let refusal = self.refusal.as_ref().map(|why| format!("⛔ Auto mode refused it: {}", on_one_line(why)));
        let teammate = origin.teammate.as_ref().map(|name| format!("Teammate {}", on_one_line(name)));
        let blocks = warning.into_iter().chain(refusal).chain(self.blocks()).chain(teammate);
        // A fence ends what is before it, so only plain lines need a gap between them.
        let join = |body: String, block: String| {
            let is_fenced = body.ends_with("```") || block.starts_with("```");
            format!("{body}{}{block}", if is_fenced { "\n" } else { "\n\n" })
        };
        json::unwrapped(&blocks.reduce(join).unwrap_or_default()).into_owned()
    }

    /// A call that is too long to send or to show becomes one that points to [`CALL_FILE`], whose text is returned too.
    pub fn fitted(self, origin: &Origin) -> (Self, Option<String>) {
        let (whole, sent) = (self.body(origin), serde_json::json!((&self.input, self.notes())).to_string());
        if whole.len() <= TEXT_BYTES && sent.len() <= BODY_BYTES - TEXT_BYTES {
            return (self, None);
        }
        let hash = sha256(&whole);
        let details =
            vec![format!("This call is too long for a card. All of it is in {CALL_FILE}, whose SHA-256 is {hash}.")];
        let (title, Self { tool, names_bridge, refusal, .. }) = (Some(self.summary()), self);
        (Self { tool, title, details, names_bridge, refusal, ..Self::default() }, Some(whole))
    }

    fn blocks(&self) -> Vec<String> {
        let (mut blocks, mut fields) = (Vec::new(), self.fields.clone());
        match (&self.command, self.purpose) {
            (Some(command), _) => blocks.push(fenced("sh", command)),
            (None, Purpose::Edit) if self.files().next().is_some() => {}
            (None, _) => blocks.extend((!self.tool.is_empty()).then(|| format!("Calls {}", on_one_line(&self.tool)))),
        }
        if self.tool == "apply_patch"
            && let Some(patch) = self.input["command"].as_str()
        {
            fields.shift_remove("command");
            blocks.push(fenced("diff", patch));
        }
        // An agent that sends no input may have the command as its title.
        let lacks_subject = self.command.is_none() && self.edits.is_empty();
        let title = self.title.as_ref().filter(|title| lacks_subject || **title != self.summary());
        let title = title.filter(|title| Some(*title) != self.command.as_ref());
        blocks.extend(title.map(|title| fenced(if self.purpose == Purpose::Command { "sh" } else { "" }, title)));
        blocks.extend(distinct(self.edits.iter().map(edit_block)));
        let touched = self.paths.iter().filter(|path| self.edits.iter().all(|edit| edit.path != **path));
        blocks.extend(touched.map(|path| format!("Touches {}", on_one_line(path))));
        blocks.extend(self.details.iter().map(|detail| fenced("", detail)));
        // Beside a command, it needs no label.
        let is_plain = |said: &&str| self.command.is_some() && on_one_line(said) == *said && !said.contains(['`', '~']);
        if let Some(said) = self.input["description"].as_str().filter(is_plain) {
            fields.shift_remove("description");
            blocks.push(said.into());
        }
        // What is left may matter most, as `dangerouslyDisableSandbox` does.
        blocks.extend(fields.iter().map(field_block));
        blocks.extend(blocks.is_empty().then(|| "The agent does not say what this call does.".into()));
        blocks
    }
}

fn edit_block(edit: &FileEdit) -> String {
    let verb = if edit.replacements.iter().any(|it| it.old.is_none()) { "Writes all of" } else { "Edits" };
    let (path, diff) = (on_one_line(&edit.path), edit.diff());
    format!("{verb} {path}\n{}", if diff.is_empty() { "No line changes.".into() } else { fenced("diff", &diff) })
}

fn field_block((key, value): (&String, &Value)) -> String {
    let is_word = key.starts_with(char::is_alphabetic) && key.chars().all(|c| c.is_alphanumeric() || c == '_');
    let label = if is_word { key.clone() } else { Value::from(key.as_str()).to_string() };
    match value {
        Value::String(text) if text.contains('\n') => format!("{label}:\n{}", fenced("", text)),
        // In quotes, or it would pass for a number or the like.
        Value::String(text) if text.parse::<Value>().is_err() => format!("{label}: {}", on_one_line(text)),
        Value::Array(_) | Value::Object(_) => format!("{label}:\n{}", fenced("json", &format!("{value:#}"))),
        _ => format!("{label}: {value}"),
    }
}

/// As it is, or as a JSON string where a part of it would not be seen.
fn on_one_line(text: &str) -> String {
    let is_plain =
        !text.is_empty() && text.trim() == text && !text.starts_with('"') && !text.contains(char::is_control);
    if is_plain { text.into() } else { Value::from(text).to_string() }
}

/// More backticks than `text` has in a row.
fn backticks(text: &str, at_least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    "`".repeat(at_least.max(longest + 1))
}

pub fn fenced(language: &str, text: &str) -> String {
    // Markdown would take a lone carriage return for a line end, which a shell doesn't.
    let (fence, text) = (backticks(text, 3), text.replace('\r', "␍"));
    format!("{fence}{language}\n{}\n{fence}", text.strip_suffix('\n').unwrap_or(&text))
}

fn code(text: &str) -> String {
    let (ticks, text) = (backticks(text, 1), on_one_line(text));
    let space = if ticks.len() > 1 { " " } else { "" };
    format!("{ticks}{space}{text}{space}{ticks}")
}
