//! Writes files that only their owner may read.

use std::io::{self, Write};
use std::path::Path;

/// Replaces the file in one step, so that a reader never sees half of it.
pub fn write(path: &Path, content: &str) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
    file.write_all(content.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}
