//! Backs up the SQLite database, puts a backup in its place, and copies it into PostgreSQL.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use tempfile::NamedTempFile;

use super::StartCause;
use super::state::StateDir;
use crate::config;
use crate::domain::Bearer;
use crate::store::revocations::Present;
use crate::store::{self, Address, StoreError, upkeep};

/// Never replaces a file, and leaves none unless the copy is whole.
pub async fn back_up(server: &config::Server, to: &Path) -> anyhow::Result<()> {
    ensure!(server.database_url().is_none(), "The data is in PostgreSQL. Back it up with `pg_dump --format=custom`");
    let (file, to) = (server.sqlite_file(), std::path::absolute(to)?);
    ensure!(file.is_file(), "There is no database at {}. Check --config and `state_dir`", file.display());
    ensure!(to.symlink_metadata().is_err(), "{} exists. Name a new file", to.display());
    let failed = || format!("The backup {} can't be written", to.display());
    let folder = to.parent().unwrap_or(&to);
    checked_copy(&file, folder).await.with_context(failed)?.persist_noclobber(&to).with_context(failed)?;
    File::open(folder).and_then(|folder| folder.sync_all()).with_context(failed)
}

pub struct Restored {
    /// The folder that now holds the database that was there, if one was.
    pub aside: Option<PathBuf>,
    /// Why that database could not tell what has been revoked.
    pub unreadable: Option<StoreError>,
    /// Valid tokens that may have been revoked since the backup.
    pub in_doubt: Vec<Bearer>,
}

pub async fn restore(server: &config::Server, from: &Path) -> anyhow::Result<Restored> {
    ensure!(server.database_url().is_none(), "The data is in PostgreSQL. Restore it with `pg_restore`");
    let _state = while_stopped(server)?;
    let failed = || format!("{} can't be restored, so nothing was changed", from.display());
    let copy = checked_copy(from, &server.state_dir).await.with_context(failed)?;
    let file = server.sqlite_file();
    let (present, unreadable) = match Present::read(&file).await {
        Ok(present) => (present, None),
        Err(error) => (Present::default(), Some(error)),
    };
    let in_doubt = present.carry_over_to(copy.path()).await.with_context(failed)?;
    copy.as_file().sync_all().with_context(failed)?;
    let aside = set_aside(&file, &server.state_dir).context("The present database can't be moved aside")?;
    copy.persist(&file)?;
    File::open(&server.state_dir)?.sync_all()?;
    Ok(Restored { aside, unreadable, in_doubt })
}

async fn checked_copy(file: &Path, folder: &Path) -> anyhow::Result<NamedTempFile> {
    let copy = NamedTempFile::new_in(folder)?;
    upkeep::snapshot(file, copy.path()).await?;
    upkeep::check_sqlite(copy.path()).await?;
    copy.as_file().sync_all()?;
    Ok(copy)
}

/// Its log goes too, or SQLite would replay that over the backup.
fn set_aside(file: &Path, state_dir: &Path) -> io::Result<Option<PathBuf>> {
    let parts = ["db", "db-wal", "db-shm"].map(|extension| file.with_extension(extension));
    if !parts.iter().any(|part| part.exists()) {
        return Ok(None);
    }
    let aside = tempfile::Builder::new().prefix("before-restore-").tempdir_in(state_dir)?.keep();
    for part in parts.iter().filter(|part| part.exists()) {
        fs::rename(part, aside.join(part.file_name().unwrap_or_default()))?;
    }
    Ok(Some(aside))
}

/// Holds the state folder meanwhile, so that no bridge changes what is being copied. Returns each table's row count.
pub async fn copy_to_postgres(server: &config::Server, url: &str) -> anyhow::Result<BTreeMap<String, u64>> {
    let file = server.sqlite_file();
    ensure!(file.is_file(), "there is no SQLite database at {}. Check `state_dir`", file.display());
    let _state = while_stopped(server)?;
    Ok(store::copy_from_sqlite(&file, &Address::parse(url)?).await?)
}

fn while_stopped(server: &config::Server) -> anyhow::Result<StateDir> {
    StateDir::take(server).map_err(|cause| match cause {
        StartCause::Taken { holder, .. } => anyhow::anyhow!("The bridge is running (process {holder}). Stop it first"),
        other => other.into(),
    })
}
