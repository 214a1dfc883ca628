//! The `files`, `file_chunks`, `file_uses` and `unused_files` tables. The bytes are in the database so that backups,
//! copies and replicas have them too.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{Db, Result, StoreError, Tx, sql};
use crate::domain::{FileId, FileInfo, RequestId, TeamName, Time};

/// `file` is `None` until the upload is whole.
pub async fn put(tx: &mut Tx, id: &FileId, team: &TeamName, at: Time, file: Option<&FileInfo>) -> Result<()> {
    let put = "INSERT INTO files (id, team, created_at, data) VALUES ($1, $2, $3, $4)
         ON CONFLICT (id) DO UPDATE SET created_at = $3, data = $4";
    let record = sql::json(&file.map(|file| (team, file)))?;
    sql::write(tx, query!(put, id, team, at, record)).await
}

/// Has it deleted at `expires_at`, unless something is sent with it before.
pub async fn keep_unused(tx: &mut Tx, id: &FileId, team: &TeamName, bytes: u64, expires_at: Time) -> Result<()> {
    let put = "INSERT INTO unused_files (id, team, bytes, expires_at) VALUES ($1, $2, $3, $4)
         ON CONFLICT (id) DO UPDATE SET bytes = $3, expires_at = $4";
    sql::write(tx, query!(put, id, team, bytes as i64, expires_at)).await
}

pub async fn unused_bytes(db: &mut Db, team: &TeamName) -> Result<u64> {
    let select = "SELECT CAST(COALESCE(SUM(bytes), 0) AS BIGINT) FROM unused_files WHERE team = $1";
    Ok(sql::number(db, query!(select, team)).await?.unsigned_abs())
}

pub async fn has_chunk(db: &mut Db, id: &FileId, position: i64) -> Result<bool> {
    sql::exists(db, query!("SELECT 1 FROM file_chunks WHERE file = $1 AND position = $2", id, position)).await
}

pub async fn get(db: &mut Db, id: &FileId) -> Result<Option<(TeamName, FileInfo)>> {
    Ok(sql::first(db, query!("SELECT data FROM files WHERE id = $1", id)).await?.flatten())
}

pub async fn add_chunk(tx: &mut Tx, id: &FileId, position: i64, bytes: &[u8]) -> Result<()> {
    let insert = "INSERT INTO file_chunks (file, position, data) VALUES ($1, $2, $3)";
    sql::write(tx, query!(insert, id, position, BASE64_STANDARD.encode(bytes))).await
}

pub async fn chunk(db: &mut Db, id: &FileId, position: i64) -> Result<Vec<u8>> {
    let select = "SELECT data FROM file_chunks WHERE file = $1 AND position = $2";
    let chunks = sql::rows(db, query!(select, id, position), |row| {
        BASE64_STANDARD.decode(row.text(0)?).map_err(StoreError::from_cause)
    });
    chunks.await?.pop().ok_or_else(|| StoreError::from_cause("the file has been deleted"))
}

pub async fn remove(tx: &mut Tx, id: &FileId) -> Result<()> {
    sql::write(tx, query!("DELETE FROM file_chunks WHERE file = $1", id)).await?;
    sql::write(tx, query!("DELETE FROM unused_files WHERE id = $1", id)).await?;
    sql::write(tx, query!("DELETE FROM files WHERE id = $1", id)).await
}

pub async fn note_use(tx: &mut Tx, id: &FileId, request: Option<&RequestId>, at: Time) -> Result<()> {
    sql::write(tx, query!("DELETE FROM unused_files WHERE id = $1", id)).await?;
    let put = "INSERT INTO file_uses (file, request, at) VALUES ($1, $2, $3)
         ON CONFLICT (file, request) DO UPDATE SET at = $3";
    sql::write(tx, query!(put, id, request.map_or("", RequestId::as_str), at)).await
}
