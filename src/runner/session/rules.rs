//! The rule that covers a session's edits in its folder. Any other call is granted only exactly as it was asked.

use std::path::{Component, Path};

use crate::domain::conversations::tool_call::ToolCall;
use crate::domain::limits::RULE_CHARS;
use crate::runner::bridge_files::real_path;

/// An agent reads what it may do from these, although they aren't hidden.
const AGENT_SETTINGS: [&str; 7] =
    ["opencode.json", "opencode.jsonc", "kilo.json", "kilo.jsonc", "crush.json", "openclaw.json", "mcp.json"];

pub fn covering(call: &ToolCall, folder: &Path) -> Option<String> {
    let (named, folder) = (std::path::absolute(folder).ok()?, folder.canonicalize().ok()?);
    let covers = (call.only_edits_under(&named) || call.only_edits_under(&folder))
        && call.files().all(|path| is_plain_file_under(&folder, &folder.join(path)));
    let rule = format!("Edits under {}, except to hidden files and folders and agents' settings", folder.display());
    (covers && rule.chars().count() <= RULE_CHARS).then_some(rule)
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
    use serde_json::json;

    use super::*;
    use crate::domain::conversations::tool_call::Purpose;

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
}
