//! Gives the room of deleted rows back to the disk.

use std::path::Path;

use rusqlite::Connection;

use crate::domain::limits::SPARE_DISK_BYTES;
use crate::store::Result;

/// Everyday work frees and reuses fewer pages than this, so it moves none.
const FREE_PAGES_KEPT: i64 = 512;
const INCREMENTAL: i64 = 2;

pub fn free_bytes(file: &Path) -> Option<u64> {
    let disk = nix::sys::statvfs::statvfs(file).ok().filter(|disk| disk.blocks() > 0)?;
    u64::try_from(u128::from(disk.blocks_available()) * u128::from(disk.fragment_size())).ok()
}

fn number(sqlite: &Connection, pragma: &str) -> Result<i64> {
    Ok(sqlite.prepare_cached(&format!("PRAGMA {pragma}"))?.query_row([], |row| row.get(0))?)
}

pub(super) fn has_free_pages(sqlite: &Connection) -> Result<bool> {
    Ok(number(sqlite, "freelist_count")? > FREE_PAGES_KEPT && number(sqlite, "auto_vacuum")? == INCREMENTAL)
}

/// One small step, which needs little room itself and keeps no operation waiting long.
pub(super) fn shrink(sqlite: &Connection) -> Result<()> {
    sqlite
        .prepare_cached("PRAGMA incremental_vacuum(256)")?
        .query([])?
        .mapped(|_| Ok(()))
        .collect::<Result<(), _>>()?;
    if !has_free_pages(sqlite)? {
        // The file is cut only by a checkpoint. One that a reader is in the way of is made up for by the next.
        sqlite.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))?;
    }
    Ok(())
}

/// A database from an earlier release can shrink only once it has been written anew. That takes room for two more
/// copies of what it holds, and without that room it waits for a later start.
pub(super) fn make_shrinkable(sqlite: &Connection, file: &Path) -> Result<()> {
    if number(sqlite, "auto_vacuum")? == INCREMENTAL {
        return Ok(());
    }
    let held = (number(sqlite, "page_count")? - number(sqlite, "freelist_count")?) * number(sqlite, "page_size")?;
    if free_bytes(file).is_some_and(|free| free < 2 * held.unsigned_abs() + SPARE_DISK_BYTES / 4) {
        tracing::warn!("the disk has no room to rewrite the database, so it reuses deleted data's space but keeps it");
        return Ok(());
    }
    tracing::info!("rewriting the database once, so that it can give space back");
    // The copy is too large for memory, and there may be no temporary folder.
    sqlite.pragma_update(None, "temp_store_directory", file.parent().unwrap_or(file).to_string_lossy())?;
    let rewritten = sqlite.execute_batch("PRAGMA temp_store = FILE; PRAGMA auto_vacuum = INCREMENTAL; VACUUM");
    sqlite.execute_batch(
        "PRAGMA temp_store_directory = ''; PRAGMA temp_store = MEMORY; PRAGMA wal_checkpoint(TRUNCATE)",
    )?;
    Ok(rewritten?)
}
