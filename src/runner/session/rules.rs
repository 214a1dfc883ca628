//! The rules that a person may allow for a session. Two calls fall under one rule only if it reads the same for both.

use std::path::{Component, Path};

use serde_json::{Map, Value, json};

use crate::domain::conversations::tool_call::{Purpose, ToolCall};
use crate::domain::limits::RULE_CHARS;
use crate::json;
use crate::runner::bridge_files::real_path;

/// What follows a command in its rule.
const WITH: &str = "\nwith ";
/// These say what an edit does within its file. Any other argument might name a second one.
const WITHIN_FILE: [&str; 6] =
    ["new_source", "cell_id", "cell_type", "edit_mode", "allow_multiple", "expected_replacements"];
/// An agent reads what it may do from these, although they aren't hidden.
const AGENT_SETTINGS: [&str; 7] =
    ["opencode.json", "opencode.jsonc", "kilo.json", "kilo.jsonc", "crush.json", "openclaw.json", "mcp.json"];

pub fn covering(call: &ToolCall, folder: &Path) -> Option<String> {
    let rule = match call.purpose {
        _ if call.names_bridge => None,
        Purpose::Command => exact_command(call),
        Purpose::Edit => edits(call, folder),
        Purpose::Other => None,
    }?;
    (rule.chars().count() <= RULE_CHARS && crate::secrets::redact(&rule) == rule.as_str()).then_some(rule)
}

fn exact_command(call: &ToolCall) -> Option<String> {
    let copy = |(key, value): (&String, &Value)| (key.clone(), value.clone());
    let is_title = |text: &String| call.title.iter().chain(&call.first_title).any(|title| title.trim() == text.trim());
    // Where it isn't known which part is the command, any might be. A title alone may be the same for all.
    let (heading, subject, input): (_, _, Map<_, _>) = match &call.command {
        Some(command) => ("This exact command", command, call.arguments().map(copy).collect()),
        None if call.details.iter().all(is_title) => return None,
        None => ("This exact call", call.title.as_ref()?, call.fields.clone()),
    };
    let is_news = |text: &&String| {
        text.trim_matches('`') != subject && (call.command.is_none() || call.input["description"] != **text)
    };
    let details: Vec<_> = call.details.iter().map(|text| without_description(text)).collect();
    let parts = [
        ("tool", json!(Some(&call.tool).filter(|tool| !["", "Bash"].contains(&tool.as_str())))),
        ("title", json!(call.title.as_ref().filter(is_news))),
        ("input", json!(input)),
        ("details", json!(details)),
        ("paths", json!(call.paths)),
    ];
    let told = parts.into_iter().filter(|(_, part)| ![Value::Null, json!({}), json!([])].contains(part));
    let rest: String = told.map(|(name, part)| format!("{WITH}{name} {}", json::canonical(part))).collect();
    let subject = json::unwrapped(subject);
    (!subject.contains(WITH) && call.edits.is_empty()).then(|| format!("{heading}: {subject}{rest}"))
}

/// Gemini CLI writes the folder in brackets, and then what the model says of the command.
fn without_description(detail: &str) -> &str {
    let is_that = detail.starts_with("[current working directory ") && detail.matches(']').count() == 1;
    detail.find("] (").filter(|_| is_that && detail.ends_with(')')).map_or(detail, |end| &detail[..=end])
}

fn edits(call: &ToolCall, folder: &Path) -> Option<String> {
    let folder = folder.canonicalize().ok()?;
    // A file that is only named may as well be moved or deleted.
    let is_edited = |path: &String| call.edits.iter().any(|edit| folder.join(&edit.path) == folder.join(path));
    let covers = call.details.is_empty()
        && (call.fields.contains_key("new_source") || call.paths.iter().all(is_edited))
        && call.arguments().all(|(key, _)| WITHIN_FILE.contains(&key.as_str()))
        && call.files().next().is_some()
        && call.files().all(|path| is_plain_file_under(&folder, &folder.join(path)));
    covers.then(|| format!("Edits under {}, except to hidden files and folders and agents' settings", folder.display()))
}

/// Hidden ones hold Git's hooks and the agents' own settings, so an edit there could allow anything.
fn is_plain_file_under(folder: &Path, path: &Path) -> bool {
    let is_plain = |part: Component| {
        // A shell or the agent may expand these, or read them as an address.
        matches!(part, Component::Normal(name) if name.to_str().is_some_and(|name| !name.starts_with(['.', '~']) && !name.ends_with(':')))
    };
    let Some(real) = real_path(path).filter(|real| !real.is_dir()) else { return false };
    let mut names = [path, &real].into_iter().filter_map(Path::file_name);
    !names.any(|name| AGENT_SETTINGS.iter().any(|known| name.eq_ignore_ascii_case(known)))
        && real.strip_prefix(folder).is_ok_and(|inside| inside.components().all(is_plain))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn edits_are_covered_only_where_they_really_land_in_the_folder() {
        let (folder, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        std::os::unix::fs::symlink(outside.path(), folder.path().join("out")).unwrap();
        std::os::unix::fs::symlink(outside.path().join("missing"), folder.path().join("dangling")).unwrap();
        let rule = |paths: &[&str]| {
            let write = |path| ToolCall::named("Write", &json!({"path": path, "content": ""})).edits;
            let edits = paths.iter().flat_map(write).collect();
            covering(&ToolCall { purpose: Purpose::Edit, edits, ..ToolCall::default() }, folder.path())
        };
        assert!(rule(&["a.txt", folder.path().join("src/new.rs").to_str().unwrap()]).is_some());
        for path in ["../a", "new/../../a", "out/a", "dangling", ".git/config", "src/.env", "/a", "~/a", "file:///a"] {
            assert_eq!(rule(&["a.txt", path]), None, "{path}");
        }
        std::fs::create_dir(folder.path().join("docs")).unwrap();
        for paths in [&[][..], &["docs"], &[folder.path().to_str().unwrap()], &["opencode.json"], &["a/OpenCode.jsonc"]]
        {
            assert_eq!(rule(paths), None, "{paths:?}");
        }
        let cell = ToolCall::named("NotebookEdit", &json!({"notebook_path": "a.ipynb", "new_source": "1"}));
        assert!(covering(&cell, folder.path()).is_some());
    }

    #[test]
    fn a_command_is_the_same_whatever_is_said_of_it_but_not_wherever_it_runs() {
        let rule = |input| exact_command(&ToolCall::named("Bash", &input)).unwrap();
        assert_eq!(rule(json!({"command": "make", "description": "Build"})), "This exact command: make");
        assert_eq!(
            rule(json!({"command": "make", "cwd": "/"})),
            "This exact command: make\nwith input {\"cwd\":\"/\"}"
        );
        let long = ToolCall::named("Bash", &json!({"command": "x".repeat(RULE_CHARS)}));
        assert_eq!(covering(&long, Path::new("/")), None);
    }

    proptest! {
        #![proptest_config(crate::domain::seeded())]

        #[test]
        fn calls_that_differ_in_any_part_share_no_rule(
            parts in prop::array::uniform5("[ab]"),
            (changed, other) in (0..5usize, r#"(a|b|\nwith |input |"|\{\}){1,4}"#),
            key in "command|cmd",
        ) {
            let rule = |[subject, cwd, title, detail, path]: [String; 5]| {
                let call = ToolCall::new("", Purpose::Command, &json!({key.clone(): subject, "cwd": cwd}));
                let details = vec![format!("run {detail}")];
                exact_command(&ToolCall { title: Some(title), details, paths: vec![path], ..call })
            };
            let mut second = parts.clone();
            second[changed] = other;
            prop_assert!(rule(parts.clone()).is_some());
            prop_assert_eq!(rule(parts.clone()) == rule(second.clone()), parts == second);
        }
    }
}
