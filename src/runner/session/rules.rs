//! The rules that a person may allow for a session. Two calls fall under one rule only if it reads the same for both.

use std::path::{Component, Path};

use serde_json::Value;

use crate::domain::limits::RULE_CHARS;

/// What a model says about a command, which changes nothing about it.
const REMARKS: [&str; 5] = ["command", "description", "timeout", "call_id", "turn_id"];

/// `input` may hold more that matters, such as the folder that it runs in.
pub fn exact_command(command: &str, input: &Value) -> Option<String> {
    let mut rest: Value = input
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(key, _)| !REMARKS.contains(&key.as_str()))
        .map(|(key, value)| (key, value.clone()))
        .collect();
    rest.sort_all_objects();
    let rest =
        if rest.as_object().is_some_and(|rest| !rest.is_empty()) { format!("\nwith {rest}") } else { String::new() };
    shown_whole(format!("This exact command: {command}{rest}")).filter(|_| !command.trim().is_empty())
}

pub fn edits(folder: &Path, paths: &[&str]) -> Option<String> {
    let folder = folder.canonicalize().ok()?;
    let covers = !paths.is_empty() && paths.iter().all(|path| is_plain_file_under(&folder, &folder.join(path)));
    shown_whole(format!("Edits under {}, except to hidden files and folders", folder.display())).filter(|_| covers)
}

fn shown_whole(rule: String) -> Option<String> {
    Some(rule).filter(|rule| rule.chars().count() <= RULE_CHARS && crate::secrets::redact(rule) == rule.as_str())
}

/// Hidden ones hold Git's hooks and the agents' own settings, so an edit there could allow anything.
fn is_plain_file_under(folder: &Path, path: &Path) -> bool {
    let Some(existing) = path.ancestors().find(|part| part.symlink_metadata().is_ok()) else { return false };
    let real = existing.canonicalize().ok().zip(path.strip_prefix(existing).ok()).map(|(real, rest)| real.join(rest));
    let is_plain =
        |part: Component| matches!(part, Component::Normal(name) if !name.to_string_lossy().starts_with('.'));
    !path.starts_with(folder.join("~"))
        && real.is_some_and(|real| real.strip_prefix(folder).is_ok_and(|inside| inside.components().all(is_plain)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn edits_are_covered_only_where_they_really_land_in_the_folder() {
        let (folder, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        std::os::unix::fs::symlink(outside.path(), folder.path().join("out")).unwrap();
        std::os::unix::fs::symlink(outside.path().join("missing"), folder.path().join("dangling")).unwrap();
        let inside = folder.path().join("src/new.rs");
        assert!(edits(folder.path(), &["a.txt", inside.to_str().unwrap()]).is_some());
        for path in
            ["../a", "new/../../a", "out/a", "dangling", ".git/hooks/pre-commit", "src/.env", "/etc/hosts", "~/a"]
        {
            assert_eq!(edits(folder.path(), &["a.txt", path]), None, "{path}");
        }
        assert_eq!(edits(folder.path(), &[]), None);
    }

    #[test]
    fn a_command_is_the_same_whatever_is_said_of_it_but_not_wherever_it_runs() {
        let rule = |input| exact_command("rm -rf build", &input).unwrap();
        assert_eq!(rule(json!({"description": "Tidy"})), "This exact command: rm -rf build");
        assert_ne!(rule(json!({"cwd": "/"})), rule(json!({})));
        assert_eq!(exact_command(&"x".repeat(RULE_CHARS), &json!({})), None);
    }
}
