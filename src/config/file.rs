//! Finds the file, parses it, and points at the line that is wrong.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use regex::regex;
use serde::Deserializer;
use toml_edit::{Document, Item};

use super::keys::FileKeys;
use super::mistake::Mistake;
use super::platform::TableReader;
use super::{Config, checks};
use crate::domain::{match_key, suggestion};
use crate::platforms;

const FILE_NAME: &str = "crewline.toml";

/// What stands in for a file on a fresh machine.
const DEFAULTS: &str = "[people.owner]\n[teams.default]\napprovers = [\"owner\"]\n";

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("the config {} can't be read: {cause}. It must be a UTF-8 text file", path.display())]
    Unreadable { path: PathBuf, cause: std::io::Error },
    #[error("{}, line {line}: {detail}", path.display())]
    Wrong { path: PathBuf, line: usize, detail: String },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Search {
    Everywhere,
    /// For commands that run inside other people's repositories.
    NotHere,
}

pub fn user_file() -> Option<PathBuf> {
    own_folder("XDG_CONFIG_HOME", ".config").map(|folder| folder.join(FILE_NAME))
}

/// The same on every system.
pub(super) fn own_folder(variable: &str, in_home: &str) -> Option<PathBuf> {
    let named = std::env::var_os(variable).map(PathBuf::from).filter(|folder| folder.is_absolute());
    Some(named.or_else(|| Some(dirs::home_dir()?.join(in_home)))?.join("crewline"))
}

/// The file to use. One that was asked for is returned whether or not it exists.
pub fn locate(asked_for: Option<&Path>, search: Search) -> Option<PathBuf> {
    let here = (search == Search::Everywhere).then(|| PathBuf::from(FILE_NAME));
    asked_for.map(Path::to_owned).or_else(|| here.into_iter().chain(user_file()).find(|path| path.exists()))
}

impl Config {
    /// Without a path, the built-in defaults.
    pub fn load(path: Option<&Path>) -> Result<Self, ConfigError> {
        let Some(path) = path else { return Self::parse(DEFAULTS, None) };
        let unreadable = |cause| ConfigError::Unreadable { path: path.into(), cause };
        let text = std::fs::read_to_string(path).map_err(unreadable)?;
        Self::parse(&text, Some(&std::path::absolute(path).map_err(unreadable)?))
    }

    /// Reads `text` as if it were the file at `path`.
    pub fn parse(text: &str, path: Option<&Path>) -> Result<Self, ConfigError> {
        let text = text.trim_start_matches('\u{feff}');
        // The line itself is never quoted, since someone may have pasted a token into it.
        let wrong = |span: Option<Range<usize>>, detail: String| ConfigError::Wrong {
            path: path.unwrap_or(Path::new(FILE_NAME)).into(),
            line: 1 + text.bytes().take(span.map_or(0, |span| span.start)).filter(|byte| *byte == b'\n').count(),
            detail,
        };
        let document = Document::parse(text).map_err(|error| wrong(error.span(), explain_syntax(text, &error)))?;
        let keys =
            toml::Deserializer::parse(text).and_then(|file| file.deserialize_map(TableReader(FileKeys::default())));
        let keys = keys.map_err(|error| wrong(error.span(), explain(error.message())))?;
        refuse_duplicates(document.as_item())
            .and_then(|()| checks::assemble(keys, path))
            .map_err(|mistake| wrong(span_of(document.as_item(), &mistake.keys), mistake.detail))
    }
}

fn explain_syntax(text: &str, error: &toml_edit::TomlError) -> String {
    let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
    let line = text.lines().nth(before.matches('\n').count()).unwrap_or_default();
    let hint = match line {
        _ if line.contains(['“', '”', '‘', '’']) => ". Replace the curly quotes with straight ones",
        _ if line.contains('\u{a0}') => ". Replace the no-break space on this line with an ordinary one",
        _ if line.trim_start().starts_with("```") => ". Remove the ``` lines that were copied with it",
        _ => "",
    };
    format!("{}{hint}", error.message())
}

/// Turns serde's list of everything it expected into the likely fix.
fn explain(message: &str) -> String {
    let unknown_pattern = regex!("^unknown (field|variant) `([^`]*)`, expected (.*)");
    let Some(found) = unknown_pattern.captures(message) else {
        let list = message.contains("expected a sequence");
        return format!("{message}{}", if list { ". Write a list, like [\"one\", \"two\"]" } else { "" });
    };
    let (_, [what, written, expected]) = found.extract();
    if written.ends_with("token") {
        let variables = crate::domain::listed(platforms::token_variables());
        return format!("tokens don't go in this file. Use `token_file`, or the variables {variables}");
    }
    let what = if what == "field" { "key" } else { "value" };
    format!("unknown {what} `{written}`. {}", suggestion(written, expected.split('`').skip(1).step_by(2)))
}

fn child<'a>(item: &'a Item, name: &str) -> Option<(&'a toml_edit::Key, &'a Item)> {
    let table = item.as_table_like()?;
    let (key, _) = table.iter().filter(|(key, _)| match_key(key) == match_key(name)).last()?;
    table.get_key_value(key)
}

/// Where the deepest of `keys` that the file has is written.
fn span_of(item: &Item, keys: &[String]) -> Option<Range<usize>> {
    let (first, rest) = keys.split_first()?;
    let (key, item) = child(item, first)?;
    span_of(item, rest).or_else(|| key.span())
}

/// Two spellings of one name would otherwise silently become one entry.
fn refuse_duplicates(root: &Item) -> Result<(), Mistake> {
    let entries = |item: Option<&Item>| -> Vec<String> {
        item.and_then(Item::as_table_like)
            .map_or_else(Vec::new, |table| table.iter().map(|(key, _)| key.into()).collect())
    };
    let teams = entries(root.get("teams"));
    let agent_tables = teams.iter().map(|team| vec!["teams", team, "agents"]);
    for keys in [vec!["people"], vec!["rotas"], vec!["teams"], vec!["checkins"]].into_iter().chain(agent_tables) {
        let mut seen = BTreeMap::new();
        for name in entries(keys.iter().try_fold(root, |item, key| item.get(key))) {
            if let Some(duplicate) = seen.insert(match_key(&name), name.clone()) {
                let detail = format!(
                    "`{name}` and `{duplicate}` are one name, since case, spaces and hyphens don't count. Rename one"
                );
                return Err(Mistake::at(&[keys.as_slice(), &[&name]].concat(), detail));
            }
        }
    }
    Ok(())
}
