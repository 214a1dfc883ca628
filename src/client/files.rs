//! Uploads the files that an agent attaches, and saves those that it is sent.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use futures::TryStreamExt;

use super::endpoint::Address;
use super::{ApiRequest, Body, Client, Error, Result};
use crate::domain::conversations::tool_call::CALL_FILE;
use crate::domain::{FileId, FileInfo, Refusal, TeamName, file};
use crate::environment::variable;
use crate::wire::RequestView;
use crate::{config, private_file};

/// The time that a file gets to pass, on top of that for an answer.
const TO_TRANSFER: Duration = Duration::from_secs(120);
const SAVED_FOR: Duration = Duration::from_secs(7 * 24 * 3600);

/// The working folder of an agent that the bridge or a worker started.
pub fn launch_folder() -> Option<PathBuf> {
    variable("CREWLINE_FOLDER").map(PathBuf::from)
}

/// The file's real path, if it may be attached.
fn admit(path: &Path, within: Option<&Path>) -> Result<PathBuf> {
    let refused = |why: String| Error::Input(format!("{} can't be attached: {why}.", path.display()));
    let real = path.canonicalize().map_err(|error| refused(error.to_string()))?;
    if let Some(folder) = within.filter(|folder| !folder.canonicalize().is_ok_and(|folder| real.starts_with(folder))) {
        return Err(refused(format!("it is outside the working folder, {}", folder.display())));
    }
    // By its lock, since an agent with an address and a token has no config that names it.
    if real.ancestors().any(|folder| folder.join(config::LOCK_FILE).exists()) {
        return Err(refused("it is in the bridge's state folder".into()));
    }
    let about = real.metadata().map_err(|error| refused(error.to_string()))?;
    if !about.is_file() {
        return Err(refused("it is not a file".into()));
    }
    file::require_size(&path.display().to_string(), about.len()).map_err(as_input)?;
    Ok(real)
}

fn as_input(refusal: Refusal) -> Error {
    Error::Input(refusal.to_string())
}

impl Client {
    /// Checks all of the files before it sends any. With `within`, each must lie under that folder.
    pub async fn upload(&self, team: &TeamName, paths: &[PathBuf], within: Option<&Path>) -> Result<Vec<FileId>> {
        file::require_count(paths.len()).map_err(as_input)?;
        let admitted: Vec<_> = paths.iter().map(|path| admit(path, within)).collect::<Result<_>>()?;
        let (route, mut ids) = (format!("/v1/teams/{team}/files"), Vec::new());
        for (given, real) in paths.iter().zip(admitted) {
            let query = [("name", file::name(&given.to_string_lossy()))];
            let body = Some(Body::File(real));
            let call = ApiRequest { body, margin: TO_TRANSFER, ..ApiRequest::get(&route, &query, None) };
            ids.push(self.persist::<FileInfo>(&call).await?.id);
        }
        Ok(ids)
    }

    /// Uploads the file that holds a tool call which is too long for its card.
    pub async fn upload_call(&self, team: &TeamName, whole: Option<&str>) -> Result<Vec<FileId>> {
        self.upload_made(team, Vec::from_iter(whole.map(|text| (CALL_FILE.into(), text.into())))).await
    }

    /// Uploads files that are on no disk, each with its name.
    pub async fn upload_made(&self, team: &TeamName, files: Vec<(String, Vec<u8>)>) -> Result<Vec<FileId>> {
        let (unwritten, mut ids) = (|error| Error::Input(format!("A file can't be written: {error}.")), Vec::new());
        for (name, content) in files {
            let folder = private_file::temporary_folder("crewline-", &std::env::temp_dir()).map_err(unwritten)?;
            std::fs::write(folder.path().join(&name), content).map_err(unwritten)?;
            ids.extend(self.upload(team, &[folder.path().join(name)], None).await?);
        }
        Ok(ids)
    }

    /// Saves the files that came with the outcome and the comments, and notes their paths.
    pub async fn save_answers(&self, request: &mut RequestView) {
        let of_outcome = request.outcome.iter_mut().flat_map(|outcome| &mut outcome.files);
        self.save(of_outcome.chain(request.comments.iter_mut().flat_map(|comment| &mut comment.files)).collect()).await;
    }

    /// Notes each file's path. One that can't be saved is left without, and costs nobody the words that came with it.
    pub async fn save(&self, files: Vec<&mut FileInfo>) {
        // The bridge's own disk is of no use to a caller elsewhere.
        if files.is_empty() || matches!(self.address, Address::Own(_)) {
            return;
        }
        let Some(folder) = saving_folder() else { return };
        for file in files {
            let path = folder.join(file.local_name());
            if path.metadata().is_ok_and(|saved| saved.len() == file.size)
                || self.download(&file.id, &path).await.is_some()
            {
                file.path = Some(path.display().to_string());
            }
        }
    }

    async fn download(&self, id: &FileId, to: &Path) -> Option<()> {
        let call =
            ApiRequest { path: &format!("/v1/files/{id}"), query: &[], body: None, wait: None, margin: TO_TRANSFER };
        let content = self.send(&call).await.ok()?.bytes_stream().map_err(io::Error::other);
        private_file::write_stream(to, content).await.ok()
    }
}

/// It is not in the state folder, so that an agent which may read there can read no token.
pub fn saving_folder() -> Option<PathBuf> {
    let folder = dirs::cache_dir()?.join("crewline").join("files");
    private_file::scratch_folder(&folder, SAVED_FOR).ok().map(|()| folder)
}
