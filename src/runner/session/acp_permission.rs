//! An ACP tool call as a card. All that the agent tells of it is there.

use std::path::Path;

use serde_json::Value;

use super::{Permission, rules};
use crate::domain::headline;
use crate::domain::tool_call::{self, code, fenced};

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

pub(super) fn of(call: &Value, folder: &Path) -> Permission {
    let (title, mut input) = (call["title"].as_str().unwrap_or("A tool call"), call["rawInput"].clone());
    let mut paths: Vec<_> =
        list(&call["locations"]).chain(list(&call["content"])).filter_map(|part| part["path"].as_str()).collect();
    paths.extend(
        ["file_path", "filePath", "filepath", "path", "notebook_path"]
            .iter()
            .filter_map(|key| call["rawInput"][key].as_str()),
    );
    let texts: Vec<_> = list(&call["content"]).filter_map(|part| part["content"]["text"].as_str()).collect();
    let mut blocks = Vec::new();
    let rule = match call["kind"].as_str() {
        Some("execute") => {
            let command = match &input["command"] {
                Value::String(command) => Some(command.clone()),
                Value::Array(words) => shlex::try_join(words.iter().filter_map(Value::as_str)).ok(),
                _ => None,
            };
            blocks.push(fenced("sh", command.as_deref().unwrap_or(title)));
            if let (Some(_), Some(fields)) = (&command, input.as_object_mut()) {
                fields.shift_remove("command");
            }
            // An agent that sends no input has the command as its title, and the folder in brackets.
            let place =
                texts.first().and_then(|text| text.split_inclusive(']').next()).filter(|text| text.starts_with('['));
            let exact = command
                .unwrap_or_else(|| format!("{title}{}", place.map(|place| format!("\n{place}")).unwrap_or_default()));
            rules::exact_command(&exact, &input)
                .filter(|_| call["title"].is_string() || !call["rawInput"]["command"].is_null())
        }
        kind => {
            blocks.push(code(title));
            rules::edits(folder, &paths).filter(|_| kind == Some("edit"))
        }
    };
    let diffs: Vec<_> = list(&call["content"]).filter(|part| part["type"] == "diff").collect();
    for diff in &diffs {
        let [path, old, new] = ["path", "oldText", "newText"].map(|key| diff[key].as_str().unwrap_or_default());
        blocks.push(format!("Edits {}\n{}", code(path), fenced("diff", &tool_call::diff(old, new))));
    }
    paths.sort_unstable();
    paths.dedup();
    blocks.extend(
        paths
            .iter()
            .filter(|path| diffs.iter().all(|diff| diff["path"] != **path))
            .map(|path| format!("Touches {}", code(path))),
    );
    blocks.extend(texts.iter().map(|text| fenced("", text)));
    // What a diff has shown is not shown again.
    let is_shown =
        |value: &Value| diffs.iter().any(|diff| ["path", "oldText", "newText"].iter().any(|key| diff[key] == *value));
    match input {
        Value::Null => {}
        Value::Object(fields) => {
            blocks.extend(tool_call::fields(&fields.into_iter().filter(|(_, value)| !is_shown(value)).collect()))
        }
        other => blocks.push(fenced("json", &format!("{other:#}"))),
    }
    let title = Some(headline(title)).filter(|title| !title.is_empty()).unwrap_or_else(|| "A tool call".into());
    Permission { title, body: blocks.join("\n\n"), rule }
}
