//! A folder for people's files, which lasts only as long as the program that is to read them.

use std::io;
use std::path::Path;

use tempfile::TempDir;

use super::process::remove_when_gone;
use crate::private_file::temporary_folder;

/// It is deleted when this is dropped, and also when this process is killed outright.
pub struct AttachmentFolder {
    folder: TempDir,
    _remover: tokio::process::Child,
}

impl AttachmentFolder {
    pub fn within(parent: &Path) -> io::Result<Self> {
        let folder = temporary_folder(".crewline-", parent)?;
        let _remover = remove_when_gone(folder.path())?;
        // It may lie in a project, whose agent commits all that it finds.
        std::fs::write(folder.path().join(".gitignore"), "*\n")?;
        Ok(Self { folder, _remover })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}
