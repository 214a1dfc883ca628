//! Stores files and reads them back a chunk at a time, so that memory doesn't grow with their size.

use std::io;
use std::time::Duration;

use futures::stream::{self, BoxStream, StreamExt};
use sha2::{Digest, Sha256};

use super::{Engine, Op, Result};
use crate::domain::{FileId, FileInfo, Refusal, TeamName, file, later, limits};
use crate::store::Db;
use crate::{secrets, store};

const CHUNK_BYTES: usize = 192 * 1024;
/// A secret that lies across two chunks is found in this much of the first.
const OVERLAP_BYTES: usize = 256;

/// What a small file counts as among the unused, which also bounds their number.
const LEAST_COUNTED: u64 = 64 * 1024;
/// How long an upload waits to be sent with something.
const UNUSED_KEPT: Duration = Duration::from_secs(24 * 3600);
/// For one that a crash has cut off. No body that is still read takes this long over a chunk.
const UNFINISHED_KEPT: Duration = Duration::from_secs(15 * 60);

#[derive(Clone, Copy)]
pub enum Uploader {
    Agent,
    Person,
    /// What it stores is sent at once, such as a tool call that is too long for its card.
    Bridge,
}

/// A file on its way in. Dropping it before it is finished deletes what has been stored.
pub struct Upload<'a> {
    engine: &'a Engine,
    team: &'a TeamName,
    by: Uploader,
    file: FileInfo,
    hash: Sha256,
    chunks: i64,
    unsaved: Vec<u8>,
    overlap: Vec<u8>,
    is_partly_stored: bool,
}

impl<'a> Upload<'a> {
    /// A size that is known beforehand lets a file be refused before any of it is read.
    pub async fn begin(
        engine: &'a Engine,
        team: &'a TeamName,
        by: Uploader,
        name: &str,
        size: Option<u64>,
    ) -> Result<Self> {
        let name = file::name(&secrets::redact(name));
        file::require_size(&name, size.unwrap_or_default())?;
        let file =
            FileInfo { id: FileId::new(), name, media_type: String::new(), size: 0, sha256: String::new(), path: None };
        let (hash, unsaved, overlap) = Default::default();
        let upload = Self { engine, team, by, file, hash, chunks: 0, unsaved, overlap, is_partly_stored: false };
        upload.require_room(&mut *engine.read().await?, size.unwrap_or_default()).await?;
        Ok(upload)
    }

    pub async fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.size += bytes.len() as u64;
        file::require_size(&self.file.name, self.file.size)?;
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
        self.is_partly_stored = false;
        Ok(self.file.clone())
    }

    async fn require_room(&self, db: &mut Db, bytes: u64) -> Result<()> {
        let name = &self.file.name;
        // It is stored in base64, with some overhead.
        if self.engine.store.free_bytes().is_some_and(|free| free < limits::SPARE_DISK_BYTES + bytes * 7 / 5) {
            let detail =
                format!("The bridge's disk has no room for {name}. Go on without it, or free some space there.");
            return Err(Refusal::TooLarge(detail).into());
        }
        let most = match self.by {
            Uploader::Agent => limits::UNUSED_FILE_BYTES,
            Uploader::Person | Uploader::Bridge => {
                limits::UNUSED_FILE_BYTES + limits::FILES as u64 * limits::FILE_BYTES
            }
        };
        if store::files::unused_bytes(db, self.team).await? + bytes > most {
            let detail = format!(
                "{name} would pass the team's limit of {} for files that nothing has been sent with. Name those in \
                 `files` first, or wait: each is deleted after a day.",
                file::spoken_size(most)
            );
            return Err(Refusal::TooMany(detail).into());
        }
        Ok(())
    }

    async fn save_chunk(&mut self, is_last: bool) -> Result<()> {
        let chunk: Vec<u8> = self.unsaved.drain(..CHUNK_BYTES.min(self.unsaved.len())).collect();
        let seen = [&self.overlap[..], &chunk].concat();
        if secrets::appears_in(&String::from_utf8_lossy(&seen)) {
            let detail = format!("{} holds one of the bridge's tokens or keys. Take that out first.", self.file.name);
            return Err(Refusal::invalid("files", detail).into());
        }
        self.overlap = seen[seen.len().saturating_sub(OVERLAP_BYTES)..].into();
        if self.chunks == 0 {
            self.file.media_type = file::media_type(&self.file.name, &chunk).into();
        }
        self.is_partly_stored = true;
        let (FileInfo { id, name, size, .. }, team) = (&self.file, self.team);
        let save = async |op: &mut Op| {
            if self.chunks > 0 && !store::files::has_chunk(&mut op.tx, id, 0).await? {
                return Err(Refusal::invalid("files", format!("{name} took too long to arrive. Send it again.")).into());
            }
            self.require_room(&mut op.tx, chunk.len() as u64).await?;
            let expiry = later(op.now, if is_last { UNUSED_KEPT } else { UNFINISHED_KEPT });
            let stored = (size - self.unsaved.len() as u64).max(LEAST_COUNTED);
            store::files::keep_unused(&mut op.tx, id, team, stored, expiry).await?;
            store::files::put(&mut op.tx, id, team, op.now, is_last.then_some(&self.file)).await?;
            Ok(store::files::add_chunk(&mut op.tx, id, self.chunks, &chunk).await?)
        };
        self.engine.operate(save).await?;
        self.chunks += 1;
        Ok(())
    }
}

impl Drop for Upload<'_> {
    fn drop(&mut self) {
        let (engine, id) = (self.engine.clone(), self.file.id.clone());
        if self.is_partly_stored
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            // If this fails, the sweep does it.
            runtime.spawn(
                async move { engine.operate(async |op| Ok(store::files::remove(&mut op.tx, &id).await?)).await },
            );
        }
    }
}

pub async fn store(engine: &Engine, team: &TeamName, name: &str, content: &[u8]) -> Result<FileInfo> {
    let mut upload = Upload::begin(engine, team, Uploader::Bridge, name, Some(content.len() as u64)).await?;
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
