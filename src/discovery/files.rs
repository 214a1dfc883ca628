//! Finding and reading files, in whatever letter case and line ends they were saved.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};

use super::Problem;
use crate::domain::limits::BODY_BYTES;

/// Each matching file once, however many globs or links lead to it.
pub fn matching(base: &Path, globs: &[String], problems: &mut Vec<Problem>) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for glob in globs {
        let (root, glob) = match (glob.strip_prefix("~/"), dirs::home_dir()) {
            (Some(rest), Some(home)) => (home, rest),
            _ => (base.to_owned(), glob.as_str()),
        };
        let pattern = Path::new(&Pattern::escape(&root.to_string_lossy())).join(glob);
        let any_case = MatchOptions { case_sensitive: false, ..MatchOptions::new() };
        let before = files.len() + problems.len();
        match glob::glob_with(&pattern.to_string_lossy(), any_case) {
            Err(error) => problems.push(Problem::at(&root.join(glob), error.msg)),
            Ok(entries) => entries.for_each(|entry| match entry {
                // Hidden files are editors' locks and macOS's `._` companions.
                Ok(path) if path.is_dir() || name_of(&path).starts_with('.') => {}
                Ok(path) => files.push(path),
                Err(error) => problems.push(Problem::at(error.path(), error.error())),
            }),
        }
        if files.len() + problems.len() == before {
            problems.push(Problem::at(&root.join(glob), "no file matches"));
        }
    }
    let mut seen = HashSet::new();
    files.retain(|file| seen.insert(file.canonicalize().unwrap_or_else(|_| file.clone())));
    files
}

pub fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>, Problem> {
    let listed = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut entries: Vec<_> = listed.map_err(|error| Problem::at(folder, error))?;
    entries.sort();
    Ok(entries)
}

pub fn folders(parent: &Path, problems: &mut Vec<Problem>) -> Vec<PathBuf> {
    let entries = entries(parent).map_err(|problem| problems.push(problem)).unwrap_or_default();
    entries.into_iter().filter(|entry| entry.is_dir()).collect()
}

/// The path and text of the file with that name, if `folder` has one.
pub fn read_named(folder: &Path, name: &str) -> Result<Option<(PathBuf, String)>, Problem> {
    // Capitals sort first, so the last match is the exact one if there are several.
    let file = entries(folder)?.into_iter().rfind(|entry| name_of(entry).eq_ignore_ascii_case(name));
    file.map(|file| read(&file).map(|text| (file, text))).transpose()
}

/// The text, with plain line ends and no BOM.
pub fn read(file: &Path) -> Result<String, Problem> {
    let bytes = || -> io::Result<_> {
        // Opening a named pipe would wait for ever.
        if !fs::metadata(file)?.is_file() {
            return Err(io::Error::other("not a regular file"));
        }
        let mut bytes = Vec::new();
        if File::open(file)?.take(BODY_BYTES as u64 + 1).read_to_end(&mut bytes)? > BODY_BYTES {
            return Err(io::Error::other(format!("larger than {} KiB", BODY_BYTES / 1024)));
        }
        Ok(bytes)
    };
    let bytes = bytes().map_err(|error| Problem::at(file, error))?;
    let text = Some(String::from_utf8_lossy(&bytes)).filter(|text| !text.contains('\0'));
    let text = text.ok_or_else(|| Problem::at(file, "not UTF-8 text. Save it as UTF-8"))?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}
