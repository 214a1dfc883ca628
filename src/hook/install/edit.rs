//! A change to one of the user's files, which keeps its indentation, line ends, permissions and links.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};
use serde_json::{Map, Value};

const BOM: &str = "\u{feff}";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("Your home folder is unknown. Set HOME, or use --project.")]
    NoHome,
    #[error("{} can't be understood, so nothing was changed: {cause}.", path.display())]
    Unreadable { path: PathBuf, cause: String },
    #[error("{} can't be written: {cause}.", path.display())]
    Unwritable { path: PathBuf, cause: io::Error },
}

/// What a change gives, or why the file can't be understood.
pub(super) type Parsed<T> = Result<T, String>;
pub(super) type Object = Map<String, Value>;

type Found = Result<Option<Edit>, Error>;

#[derive(derive_more::Display)]
#[display("{}\n  {}", path.display(), changes.join("\n  "))]
pub struct Edit {
    path: PathBuf,
    /// Empty when nothing is left in the file.
    text: String,
    /// Only crewline's own entries, since the rest of the file may hold secrets.
    changes: Vec<String>,
}

impl Edit {
    /// `change` gives the new text and the lines that tell the change. With no such lines, there is no edit.
    pub(super) fn of(path: PathBuf, change: impl FnOnce(&str) -> Parsed<(String, Vec<String>)>) -> Found {
        let unreadable = |cause| Error::Unreadable { path: path.clone(), cause };
        let saved = match fs::read_to_string(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
            read => read.map_err(|error| unreadable(error.to_string()))?,
        };
        let (mut text, changes) = change(&saved.trim_start_matches(BOM).replace("\r\n", "\n")).map_err(unreadable)?;
        if saved.contains("\r\n") {
            text = text.replace('\n', "\r\n");
        }
        if saved.starts_with(BOM) && !text.is_empty() {
            text.insert_str(0, BOM);
        }
        Ok((!changes.is_empty()).then_some(Self { path, text, changes }))
    }

    pub(super) fn of_json(path: PathBuf, change: impl FnOnce(&mut Object) -> Parsed<Vec<String>>) -> Found {
        Self::of(path, |text| {
            let json = if text.trim().is_empty() { "{}" } else { text };
            let parsed = serde_json::from_str(json).map_err(|error| format!("it is not plain JSON ({error})"))?;
            let Value::Object(mut settings) = parsed else { return Err("it is not a JSON object".into()) };
            let changes = change(&mut settings)?;
            if settings.is_empty() {
                return Ok((String::new(), changes));
            }
            let indents = text.lines().filter_map(|line| Some(line.split_once('"')?.0));
            let indent = indents.into_iter().find(|start| !start.is_empty() && start.trim().is_empty()).unwrap_or("  ");
            let mut writer = Serializer::with_formatter(Vec::new(), PrettyFormatter::with_indent(indent.as_bytes()));
            settings.serialize(&mut writer).map_err(|error| error.to_string())?;
            Ok((format!("{}\n", String::from_utf8_lossy(&writer.into_inner())), changes))
        })
    }

    pub fn save(&self) -> Result<(), Error> {
        self.write().map_err(|cause| Error::Unwritable { path: self.path.clone(), cause })
    }

    fn write(&self) -> io::Result<()> {
        // Settings are often links into a repository of dotfiles.
        let path = fs::canonicalize(&self.path).or_else(|_| std::path::absolute(&self.path))?;
        let folder = path.parent().unwrap_or(Path::new("/"));
        if self.text.is_empty() && !self.path.is_symlink() {
            fs::remove_file(&path)?;
            let own = Path::new("skills").join(super::NAME);
            for emptied in
                folder.ancestors().take_while(|folder| folder.ancestors().take(2).any(|above| above.ends_with(&own)))
            {
                drop(fs::remove_dir(emptied));
            }
            return Ok(());
        }
        fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        let is_json = self.path.extension().is_some_and(|extension| extension == "json");
        file.write_all(if self.text.is_empty() && is_json { b"{}\n" } else { self.text.as_bytes() })?;
        if let Ok(existing) = fs::metadata(&path) {
            file.as_file().set_permissions(existing.permissions())?;
        }
        file.as_file().sync_all()?;
        file.persist(&path)?;
        Ok(())
    }
}
