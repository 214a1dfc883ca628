//! Stores files and reads them back a chunk at a time, so that memory doesn't grow with their size.

use std::io;

use futures::stream::{self, BoxStream, StreamExt};
use sha2::{Digest, Sha256};

use super::{Engine, Op, Result};
use crate::domain::{FileId, FileInfo, Refusal, TeamName, file};
use crate::{secrets, store};

const CHUNK_BYTES: usize = 192 * 1024;
/// A secret that lies across two chunks is found in this much of the first.
const OVERLAP_BYTES: usize = 256;

/// A file on its way in. One that is never finished is deleted with the unused ones.
pub struct Upload<'a> {
    engine: &'a Engine,
    team: &'a TeamName,
    file: FileInfo,
    hash: Sha256,
    chunks: i64,
    unsaved: Vec<u8>,
    overlap: Vec<u8>,
}

impl<'a> Upload<'a> {
    /// A size that is known beforehand lets a file be refused before any of it is read.
    pub fn begin(engine: &'a Engine, team: &'a TeamName, name: &str, size: Option<u64>) -> Result<Self> {
        let name = file::name(&secrets::redact(name));
        file::require_size(&name, size.unwrap_or_default())?;
        let file =
            FileInfo { id: FileId::new(), name, media_type: String::new(), size: 0, sha256: String::new(), path: None };
        Ok(Self { engine, team, file, hash: Sha256::new(), chunks: 0, unsaved: Vec::new(), overlap: Vec::new() })
    }

    pub async fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.size += bytes.len() as u64;
        if let Err(refusal) = file::require_size(&self.file.name, self.file.size) {
            return self.refuse(refusal).await;
        }
        self.hash.update(bytes);
        self.unsaved.extend_from_slice(bytes);
        while self.unsaved.len() > CHUNK_BYTES {
            self.save_chunk(false).await?;
        }
        Ok(())
    }

    pub async fn finish(mut self) -> Result<FileInfo> {
        if self.file.size == 0 {
            return Err(Refusal::invalid("files", format!("{} is empty.", self.file.name)).into());
        }
        self.file.sha256 = hex::encode(self.hash.finalize_reset());
        self.save_chunk(true).await?;
        Ok(self.file)
    }

    async fn save_chunk(&mut self, is_last: bool) -> Result<()> {
        let chunk: Vec<u8> = self.unsaved.drain(..CHUNK_BYTES.min(self.unsaved.len())).collect();
        self.overlap.extend_from_slice(&chunk);
        if secrets::appears_in(&String::from_utf8_lossy(&self.overlap)) {
            let detail = format!("{} holds one of the bridge's tokens or keys. Take that out first.", self.file.name);
            return self.refuse(Refusal::invalid("files", detail)).await;
        }
        self.overlap.drain(..self.overlap.len().saturating_sub(OVERLAP_BYTES));
        if self.chunks == 0 {
            self.file.media_type = file::media_type(&self.file.name, &chunk).into();
        }
        self.engine
            .operate(async |op| {
                store::files::put(&mut op.tx, &self.file.id, self.team, op.now, is_last.then_some(&self.file)).await?;
                store::files::add_chunk(&mut op.tx, &self.file.id, self.chunks, &chunk).await?;
                self.chunks += 1;
                Ok(())
            })
            .await
    }

    async fn refuse(&self, refusal: Refusal) -> Result<()> {
        self.engine.operate(async |op| Ok(store::files::remove(&mut op.tx, &self.file.id).await?)).await?;
        Err(refusal.into())
    }
}

pub async fn store(engine: &Engine, team: &TeamName, name: &str, content: &[u8]) -> Result<FileInfo> {
    let mut upload = Upload::begin(engine, team, name, Some(content.len() as u64))?;
    upload.write(content).await?;
    upload.finish().await
}

/// The file, and the team that it belongs to.
pub async fn find(engine: &Engine, id: &FileId) -> Result<Option<(TeamName, FileInfo)>> {
    Ok(store::files::get(&mut *engine.read().await?, id).await?)
}

pub fn content(engine: &Engine, file: &FileInfo) -> BoxStream<'static, io::Result<Vec<u8>>> {
    let start = (engine.clone(), file.id.clone(), 0, file.size);
    let chunks = stream::try_unfold(start, async |(engine, id, position, left)| {
        if left == 0 {
            return Ok(None);
        }
        let mut db = engine.read().await.map_err(io::Error::other)?;
        let chunk = store::files::chunk(&mut db, &id, position).await.map_err(io::Error::other)?;
        let left = left.saturating_sub(chunk.len() as u64);
        Ok(Some((chunk, (engine, id, position + 1, left))))
    });
    chunks.boxed()
}

/// About the first `limit` bytes of a text file. `None` for a file of another kind.
pub async fn text(engine: &Engine, file: &FileInfo, limit: usize) -> Result<Option<String>> {
    let (db, mut bytes) = (&mut *engine.read().await?, Vec::new());
    for position in 0..limit.min(file.size as usize).div_ceil(CHUNK_BYTES) {
        bytes.extend(store::files::chunk(db, &file.id, position as i64).await?);
    }
    bytes.truncate(limit);
    Ok((!bytes.contains(&0)).then(|| String::from_utf8_lossy(&bytes).into_owned()))
}

/// Writes the file into `folder`, and notes its path.
pub async fn save_in(engine: &Engine, folder: &std::path::Path, file: &mut FileInfo) -> io::Result<()> {
    let path = folder.join(file.local_name());
    crate::private_file::write_stream(&path, content(engine, file)).await?;
    file.path = Some(path.display().to_string());
    Ok(())
}

/// The team's files that a caller named, each once.
pub async fn named(op: &mut Op, team: &TeamName, ids: &[FileId]) -> Result<Vec<FileInfo>> {
    file::require_count(ids.len())?;
    let mut files: Vec<FileInfo> = Vec::new();
    for id in ids {
        let found = store::files::get(&mut op.tx, id).await?.filter(|(owner, _)| owner == team);
        let detail = || format!("This team has no file `{id}`. Upload it to /v1/teams/{team}/files first.");
        let (_, file) = found.ok_or_else(|| Refusal::invalid("files", detail()))?;
        files.extend((!files.contains(&file)).then_some(file));
    }
    Ok(files)
}
