//! The files with which an agent could approve its own work, and the tool calls that name them.
//!
//! This stops the ordinary ways to them. Only a separate user is a boundary.

use std::path::{Component, Path, PathBuf};

use regex::{Captures, regex};
use serde_json::Value;

use crate::domain::conversations::tool_call::{Purpose, ToolCall};
use crate::domain::distinct;

/// These count wherever they lie, since a worker or a hook may know of another config than the bridge's.
const FILE_NAMES: [&str; 5] = ["crewline.toml", "crewline.db", "admin.token", "agent.token", "callback.secret"];
/// The commands of `crewline` that make a sign-in link, an account or a token.
pub const ACCESS_COMMANDS: [&str; 3] = ["login", "link", "token"];
/// Links are followed for this many words of a text, since each takes a look at the disk.
const WORDS_RESOLVED: usize = 500;
/// A command may have gone to a folder that it named. A word is looked for in this many of the latest.
const FOLDERS_TRIED: usize = 8;

/// All paths are absolute.
#[derive(Clone, Debug, Default)]
pub struct BridgeFiles {
    /// No agent reads or changes anything under these.
    pub secret_folders: Vec<PathBuf>,
    /// No agent reads or changes these.
    pub secret_files: Vec<PathBuf>,
    /// No agent changes these.
    pub configs: Vec<PathBuf>,
}

impl BridgeFiles {
    /// Each is also listed by the place that its links lead to.
    pub fn new(secret_folder: Option<PathBuf>, secret_files: Vec<PathBuf>, config: Option<PathBuf>) -> Self {
        let spellings = |paths: Vec<PathBuf>| {
            let absolute = paths.iter().filter_map(|path| std::path::absolute(path).ok());
            distinct(absolute.flat_map(|path| [Some(without_dots(&path)), real_path(&path)]).flatten())
        };
        let (secret_folders, mut secret_files) = (spellings(Vec::from_iter(secret_folder)), spellings(secret_files));
        secret_files.retain(|file| !secret_folders.iter().any(|folder| file.starts_with(folder)));
        Self { secret_folders, secret_files, configs: spellings(Vec::from_iter(config)) }
    }

    pub(super) fn secrets(&self) -> impl Iterator<Item = &PathBuf> {
        self.secret_folders.iter().chain(&self.secret_files)
    }

    fn holds(&self, path: &Path) -> bool {
        let is_known = |name: &std::ffi::OsStr| FILE_NAMES.iter().any(|known| name.eq_ignore_ascii_case(known));
        path.file_name().is_some_and(is_known) || self.secrets().chain(&self.configs).any(|own| path.starts_with(own))
    }

    /// Whether a call that runs in `folder` names one of them, or a command that gives access.
    pub fn are_named_in(&self, call: &ToolCall, folder: &Path) -> bool {
        let mut texts: Vec<String> = call.files().map(Into::into).collect();
        // The text that goes into a file may well speak of them.
        if call.purpose != Purpose::Edit || texts.is_empty() {
            let told = call.command.iter().chain(call.title.iter().filter(|_| call.command.is_none()));
            texts.extend(told.chain(&call.details).cloned());
            texts.extend(call.arguments().map(|(_, value)| all_text(value)));
        }
        texts.iter().any(|text| self.are_named_by(text, folder) || gives_access(text))
    }

    fn are_named_by(&self, text: &str, folder: &Path) -> bool {
        let home = dirs::home_dir().unwrap_or_default();
        let (text, mut named) = (expanded(text), Vec::<PathBuf>::new());
        let names = |(index, word): (usize, &str)| {
            let word = Path::new(word);
            let from = |base: &Path| word.strip_prefix("~").map_or_else(|_| base.join(word), |rest| home.join(rest));
            let paths = distinct(named.iter().rev().take(FOLDERS_TRIED).map(|base| from(base)).chain([from(folder)]));
            let real: Vec<_> = paths.iter().filter(|_| index < WORDS_RESOLVED).filter_map(|it| real_path(it)).collect();
            named.extend(real.iter().filter(|path| path.is_dir()).cloned());
            paths.iter().chain(&real).any(|path| self.holds(&without_dots(path)))
        };
        // No word holds such a path whole.
        let with_gaps = self.secrets().chain(&self.configs).map(|own| own.strip_prefix(&home).unwrap_or(own));
        let mut with_gaps = with_gaps.filter_map(Path::to_str).filter(|own| own.contains(ends_word));
        let whole = Some(text.as_str()).filter(|text| !text.is_empty() && !text.contains('\n'));
        whole.into_iter().chain(words(&text)).enumerate().any(names)
            || with_gaps.any(|own| text.replace('\\', "").contains(own))
    }
}

/// Without quotes, and with the variables that lead to the bridge's folders filled in as a shell would.
fn expanded(text: &str) -> String {
    let variable = regex!(r"\$\{?(XDG_[A-Z_]+)(?:(?::?[-=]([^}]*))?\})?");
    let value = |found: &Captures| {
        let set = std::env::var(&found[1]).ok().filter(|value| !value.is_empty());
        set.unwrap_or_else(|| found.get(2).map_or("", |default| default.as_str()).into())
    };
    let text = text.replace("${HOME}", "~").replace("$HOME", "~").replace("cd;", "cd ~;").replace("cd &&", "cd ~ &&");
    variable.replace_all(&text, value).replace(['"', '\''], "")
}

fn ends_word(c: char) -> bool {
    c.is_whitespace() || "\"'`=:,;|&<>()[]{}\\@".contains(c)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(ends_word).filter(|word| !word.is_empty())
}

fn all_text(value: &Value) -> String {
    let parts: Vec<_> = match value {
        Value::String(text) => return text.clone(),
        Value::Array(items) => items.iter().map(all_text).collect(),
        Value::Object(fields) => fields.iter().flat_map(|(key, value)| [key.clone(), all_text(value)]).collect(),
        _ => Vec::new(),
    };
    parts.join(" ")
}

/// After an option there is no telling its value from the command, so any later word counts.
fn gives_access(text: &str) -> bool {
    let (mut follows_program, mut follows_option) = (false, false);
    words(text).any(|word| {
        let is_verb = follows_program || follows_option;
        follows_option |= follows_program && word.starts_with('-');
        follows_program = word.rsplit('/').next() == Some("crewline");
        is_verb && ACCESS_COMMANDS.contains(&word)
    })
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(plain.pop()),
            other => plain.push(other),
        }
    }
    plain
}

/// Where a path leads, although its end may not exist yet. `None` for a link that leads nowhere.
pub(super) fn real_path(path: &Path) -> Option<PathBuf> {
    let existing = path.ancestors().find(|part| part.symlink_metadata().is_ok())?;
    let (real, rest) = (existing.canonicalize().ok()?, path.strip_prefix(existing).ok()?);
    Some(real.components().chain(rest.components()).collect())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn they_are_found_from_a_folder_named_earlier_and_through_a_variable() {
        let root = tempfile::tempdir().unwrap();
        std::fs::create_dir_all(root.path().join("local/state/crewline")).unwrap();
        let names = |state: PathBuf, command: &str| {
            let call = ToolCall::named("Bash", &json!({"command": command}));
            BridgeFiles::new(Some(state.join("crewline")), Vec::new(), None).are_named_in(&call, root.path())
        };
        for (command, is_named) in [
            ("cd local/state && cat crewline/*", true),
            ("cd local; cd state; cat crewline/*", true),
            ("tar -C local -c state/crewline", true),
            ("cd local && crewline status", false),
        ] {
            assert_eq!(names(root.path().join("local/state"), command), is_named, "{command}");
        }
        let usual = dirs::home_dir().unwrap().join(".local/state");
        assert!(names(usual.clone(), "cd; cat .local/state/crewline/*"));
        assert!(!names(dirs::home_dir().unwrap(), "cd local && crewline status"));
        let state = std::env::var_os("XDG_STATE_HOME").filter(|set| !set.is_empty()).map_or(usual, Into::into);
        assert!(names(state, "cat ${XDG_STATE_HOME:-$HOME/.local/state}/crewline/*"));
    }

    #[test]
    fn they_are_found_however_a_call_spells_them_and_other_calls_pass() {
        let root = tempfile::tempdir().unwrap();
        let (state, work) = (root.path().join("my state"), root.path().join("work"));
        [&state, &work].into_iter().for_each(|folder| std::fs::create_dir(folder).unwrap());
        std::os::unix::fs::symlink(&state, work.join("shortcut")).unwrap();
        let in_home = dirs::home_dir().unwrap().join("bot.txt");
        let files = BridgeFiles::new(Some(state.clone()), vec![in_home], Some(work.join("team.toml")));
        let names = |tool, input| files.are_named_in(&ToolCall::named(tool, &input), &work);
        for command in [
            &format!("grep -r crew_ '{}'", state.display()),
            "python3 -c \"print(open('x/admin.token').read())\"",
            "ls shortcut/",
            "cat \"$HOME\"/bot.txt",
            "echo x >>./new/../team.toml",
            "sh -c 'crewline login'",
            "/usr/bin/crewline --config 'a b' token create",
        ] {
            assert!(names("Bash", json!({"command": command})), "{command}");
        }
        assert!(names("Read", json!({"file_path": "../my state/address"})));
        assert!(names("mcp__shell__run", json!({"argv": ["crewline", "link"]})));
        for command in ["crewline notify 'The login link is broken'", "cat team.toml.md ..", "gh auth login", ""] {
            assert!(!names("Bash", json!({"command": command, "description": "Not admin.token"})), "{command}");
        }
        assert!(!names("Write", json!({"file_path": "README.md", "content": "Run crewline login"})));
    }
}
