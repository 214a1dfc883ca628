//! An agent's `folders`, in which people may start it.

use std::path::{Component, Path, PathBuf};

use glob::{MatchOptions, Pattern};

use super::checks::resolve;
use crate::domain::distinct;

const MOST_LISTED: usize = 1000;
const VISIBLE: MatchOptions =
    MatchOptions { case_sensitive: true, require_literal_separator: true, require_literal_leading_dot: true };

/// Each entry's path up to its first wildcard, which may pass through links, and the rest of it, which may not.
#[derive(Debug, Default)]
pub struct Folders(Vec<(PathBuf, Pattern)>);

impl Folders {
    pub(super) fn read(base: &Path, entries: &[String]) -> Result<Self, String> {
        let read = |entry: &String| {
            let wildcard = entry.find(['*', '?', '[']);
            let cut = wildcard.map_or(entry.len(), |at| entry[..at].rfind('/').map_or(0, |slash| slash + 1));
            match Pattern::new(entry[cut..].trim_end_matches('/')) {
                Ok(rest) if !entry.contains("**") => Ok((resolve(base, Path::new(&entry[..cut])), rest)),
                Ok(_) => Err(format!("in `{entry}`, write `*` for `**`. What lies under a folder is allowed with it")),
                Err(error) => Err(format!("`{entry}` is not a pattern: {}", error.msg)),
            }
        };
        entries.iter().map(read).collect::<Result<_, _>>().map(Self)
    }

    fn real_roots(&self) -> impl Iterator<Item = (PathBuf, &Pattern)> {
        self.0.iter().filter_map(|(root, rest)| Some((root.canonicalize().ok()?, rest)))
    }

    /// The folder's real path, if that is one of these or lies under one.
    pub fn admit(&self, folder: &Path) -> Option<PathBuf> {
        let real = folder.canonicalize().ok().filter(|real| real.is_dir())?;
        let holds = |(root, rest): (PathBuf, &Pattern)| {
            let depth = Path::new(rest.as_str()).components().count();
            let mut above = real.strip_prefix(root).into_iter().flat_map(Path::ancestors);
            above.any(|path| path.components().count() == depth && rest.matches_path_with(path, VISIBLE))
        };
        self.real_roots().any(holds).then_some(real)
    }

    /// Those that exist now.
    pub fn all(&self) -> Vec<PathBuf> {
        let pattern = |(root, rest): (PathBuf, _)| format!("{}/{rest}", Pattern::escape(&root.to_string_lossy()));
        let found = self.real_roots().flat_map(|entry| glob::glob(&pattern(entry))).flatten().flatten();
        distinct(found.take(MOST_LISTED).filter_map(|folder| self.admit(&folder)))
    }

    /// Those that a person's words name: by their last part in any letter case, or by a path.
    pub fn named(&self, words: &str) -> Vec<PathBuf> {
        let given = Path::new(words);
        if given.components().any(|part| part == Component::ParentDir) {
            return Vec::new();
        }
        let starts = self.0.iter().flat_map(|(root, _)| root.ancestors().take(2));
        let by_path = starts.filter_map(|start| self.admit(&resolve(start, given)));
        let is_named = |folder: &PathBuf| folder.file_name().is_some_and(|name| name.eq_ignore_ascii_case(given));
        distinct(by_path.chain(self.all().into_iter().filter(is_named)))
    }
}
