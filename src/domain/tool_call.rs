//! A tool call as Markdown. All of its input is there, and none of it can act as markup.

use serde_json::{Map, Value};

use super::headline;

const SUBJECT_CHARS: usize = 60;

pub struct Call<'a> {
    pub tool: &'a str,
    pub input: &'a Value,
}

/// Where a call comes from, as far as that is known.
#[derive(Default)]
pub struct Origin {
    pub project: Option<String>,
    pub folder: Option<String>,
    pub session: Option<String>,
    pub teammate: Option<String>,
}

impl Call<'_> {
    /// The tool, and the beginning of what it is used on.
    pub fn summary(&self) -> String {
        let subject = ["command", "file_path", "url"].iter().find_map(|key| self.input[key].as_str());
        opening(&format!("{} {}", self.tool, subject.unwrap_or_default()), SUBJECT_CHARS).trim().into()
    }

    /// The file that it changes, if it is one of Claude Code's editing tools.
    pub fn edited_file(&self) -> Option<&str> {
        let key = match self.tool {
            "Edit" | "Write" => "file_path",
            "NotebookEdit" => "notebook_path",
            _ => return None,
        };
        self.input[key].as_str()
    }

    /// The same before the call and after it, although some of the input changes on the way.
    pub fn identity(&self) -> String {
        if [PLAN_TOOL, QUESTION_TOOL].contains(&self.tool) {
            return self.tool.into();
        }
        let mut subject =
            ["command", "file_path"].iter().find_map(|key| self.input.get(key)).unwrap_or(self.input).clone();
        subject.sort_all_objects();
        format!("{} {subject}", self.tool)
    }
}

pub const PLAN_TOOL: &str = "ExitPlanMode";

pub const QUESTION_TOOL: &str = "AskUserQuestion";

impl Origin {
    pub fn titled(&self, what: &str) -> String {
        let title = self.project.as_ref().map_or(what.into(), |project| format!("{}: {what}", headline(project)));
        if title.trim().is_empty() { "Untitled".into() } else { title }
    }

    /// Tells apart agents that share a name.
    pub fn line(&self) -> String {
        let parts = [("Teammate", &self.teammate), ("Folder", &self.folder), ("Session", &self.session)];
        let known = parts.iter().filter_map(|(label, value)| Some(format!("{label} {}", code(value.as_ref()?))));
        known.collect::<Vec<_>>().join(" · ")
    }
}

/// At most `chars` characters. It cuts between words, since the bridge can't recognise half a secret to hide it.
pub fn opening(text: &str, chars: usize) -> String {
    let Some((cut, _)) = text.char_indices().nth(chars) else { return text.into() };
    format!("{}…", text[..cut].trim_end_matches(|c: char| !c.is_whitespace()))
}

/// The title and the body.
pub fn call(call: &Call, origin: &Origin) -> (String, String) {
    let mut rest = match call.input {
        Value::Object(fields) => fields.clone(),
        other => Map::from_iter([("input".into(), other.clone())]),
    };
    let title = origin.titled(&call.summary());

    let mut blocks = Vec::new();
    match call.tool {
        "Bash" => blocks.extend(take(&mut rest, ["command"]).map(|[command]| fenced("sh", &command))),
        "apply_patch" => blocks.extend(take(&mut rest, ["command"]).map(|[patch]| fenced("diff", &patch))),
        "Edit" => blocks.extend(
            take(&mut rest, ["file_path", "old_string", "new_string"])
                .map(|[path, old, new]| format!("Edits {}\n{}", code(&path), fenced("diff", &diff(&old, &new)))),
        ),
        "Write" => blocks.extend(
            take(&mut rest, ["file_path", "content"])
                .map(|[path, text]| format!("Writes all of {}\n{}", code(&path), fenced("diff", &diff("", &text)))),
        ),
        tool => blocks.push(format!("Calls {}", code(tool))),
    }
    // What is left may matter most, as `dangerouslyDisableSandbox` does.
    blocks.extend(fields(&rest));
    blocks.push(origin.line());
    (title, blocks.join("\n\n").trim_end().into())
}

/// A block for each field of a call's input.
pub fn fields(input: &Map<String, Value>) -> Vec<String> {
    let block = |(key, value): (&String, &Value)| match value {
        Value::String(text) if text.contains('\n') => format!("{}:\n{}", label(key), fenced("", text)),
        Value::String(text) => format!("{}: {}", label(key), code(text)),
        Value::Array(_) | Value::Object(_) => format!("{}:\n{}", label(key), fenced("json", &format!("{value:#}"))),
        other => format!("{}: {}", label(key), code(&other.to_string())),
    };
    input.iter().map(block).collect()
}

/// Removes these fields if every one of them is text.
fn take<const N: usize>(fields: &mut Map<String, Value>, keys: [&str; N]) -> Option<[String; N]> {
    let texts: Vec<_> = keys.iter().map(|key| Some(fields.get(*key)?.as_str()?.to_owned())).collect::<Option<_>>()?;
    fields.retain(|key, _| !keys.contains(&key.as_str()));
    texts.try_into().ok()
}

pub fn diff(old: &str, new: &str) -> String {
    super::diff::of_lines(old, new).iter().map(|change| format!("{}{change}", change.tag())).collect()
}

fn label(key: &str) -> String {
    let is_word = key.starts_with(char::is_alphabetic) && key.chars().all(|c| c.is_alphanumeric() || c == '_');
    if is_word { key.into() } else { code(key) }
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

pub fn code(text: &str) -> String {
    let (ticks, text) = (backticks(text, 1), text.replace('\r', "␍").replace('\n', "␊"));
    let space = if ticks.len() > 1 || text.is_empty() { " " } else { "" };
    format!("{ticks}{space}{text}{space}{ticks}")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use pulldown_cmark::{Event, Parser, Tag, TagEnd};
    use serde_json::json;

    use super::*;
    use crate::domain::seeded;

    fn body(tool: &str, input: Value) -> String {
        call(&Call { tool, input: &input }, &Origin::default()).1
    }

    #[test]
    fn an_edit_is_a_diff_and_no_field_is_left_out() {
        let edit = json!({"file_path": "a.rs", "old_string": "a\nb\n", "new_string": "a\nc", "replace_all": true});
        assert_eq!(body("Edit", edit), "Edits `a.rs`\n```diff\n a\n-b\n+c\n```\n\nreplace_all: `true`");
        assert_eq!(body("Bash", json!({"command": ["ls"]})), "command:\n```json\n[\n  \"ls\"\n]\n```");
        assert_eq!(body("mcp__db__drop", json!(7)), "Calls `mcp__db__drop`\n\ninput: `7`");
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn no_input_breaks_out_of_its_code(command in "x[`~ \n\ra<>#*-]{0,40}x", description in "[` \ra<>#*-]{0,20}") {
            let body = body("Bash", json!({"command": command, "description": description}));
            let events: Vec<_> = Parser::new(&body).collect();
            let end = events.iter().position(|event| *event == Event::End(TagEnd::CodeBlock)).unwrap();
            let text = |event: &Event| if let Event::Text(text) = event { text.to_string() } else { String::new() };
            prop_assert_eq!(events[..end].iter().map(text).collect::<String>(), command.replace('\r', "␍") + "\n");
            let is_one_span =
                matches!(&events[end + 1..], [Event::Start(Tag::Paragraph), Event::Text(_), Event::Code(_), Event::End(_)]);
            prop_assert!(is_one_span, "{events:?}");
        }
    }
}
