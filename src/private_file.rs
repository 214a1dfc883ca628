//! Writes files that only their owner may read.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::Path;
use std::time::Duration;

use futures::{Stream, TryStreamExt};
use tokio::io::AsyncWriteExt;

/// Replaces the file in one step, so that a reader never sees half of it.
pub fn write(path: &Path, content: &str) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
    file.write_all(content.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

/// Like [`write`], for content that comes in pieces.
pub async fn write_stream(path: &Path, chunks: impl Stream<Item = io::Result<impl AsRef<[u8]>>>) -> io::Result<()> {
    let (file, temporary) = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?.into_parts();
    let (mut file, mut chunks) = (tokio::fs::File::from_std(file), std::pin::pin!(chunks));
    while let Some(chunk) = chunks.try_next().await? {
        file.write_all(chunk.as_ref()).await?;
    }
    file.flush().await?;
    Ok(temporary.persist(path)?)
}

/// A folder that only its owner may enter, and that is deleted when this is dropped.
pub fn temporary_folder(prefix: &str, within: &Path) -> io::Result<tempfile::TempDir> {
    tempfile::Builder::new().prefix(prefix).permissions(PermissionsExt::from_mode(0o700)).tempdir_in(within)
}

/// Makes a folder that only its owner may enter, and deletes the files in it that are older than `kept_for`.
pub fn scratch_folder(folder: &Path, kept_for: Duration) -> io::Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let age = |entry: &fs::DirEntry| entry.metadata().ok()?.modified().ok()?.elapsed().ok();
    let old = fs::read_dir(folder)?.flatten().filter(|entry| age(entry) > Some(kept_for));
    old.for_each(|entry| drop(fs::remove_file(entry.path())));
    Ok(())
}
