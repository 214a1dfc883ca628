//! The state folder: its lock, and the files that let local commands find the bridge.

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use super::StartCause;
use crate::domain::Access;
use crate::domain::access::token::new_token;
use crate::engine::Engine;
use crate::engine::access::tokens;
use crate::{config, private_file};

/// Held for as long as the bridge runs. The system releases it however the process ends.
pub struct StateDir {
    lock: File,
    address_file: PathBuf,
}

fn at(path: &Path) -> impl Fn(io::Error) -> StartCause {
    move |error| StartCause::File(path.into(), error)
}

impl StateDir {
    pub fn take(server: &config::Server) -> Result<Self, StartCause> {
        let dir = &server.state_dir;
        DirBuilder::new().recursive(true).mode(0o700).create(dir).map_err(at(dir))?;
        let path = dir.join(config::LOCK_FILE);
        let mut lock =
            OpenOptions::new().write(true).create(true).truncate(false).mode(0o600).open(&path).map_err(at(&path))?;
        match lock.try_lock() {
            Ok(()) => lock.set_len(0).and_then(|()| write!(lock, "{}", std::process::id())).map_err(at(&path))?,
            Err(TryLockError::WouldBlock) => {
                return Err(StartCause::Taken {
                    dir: dir.clone(),
                    holder: fs::read_to_string(&path).unwrap_or_default(),
                });
            }
            Err(TryLockError::Error(error)) => return Err(at(&path)(error)),
        }
        Ok(Self { lock, address_file: server.address_file() })
    }

    pub fn note_address(&self, url: &str) -> Result<(), StartCause> {
        fs::write(&self.address_file, url).map_err(at(&self.address_file))
    }
}

impl Drop for StateDir {
    fn drop(&mut self) {
        drop(fs::remove_file(&self.address_file));
        // A child that is being started shares the descriptor for a moment, so closing it may not be enough.
        drop(self.lock.unlock());
    }
}

/// Writes the two built-in tokens where they are missing or revoked, and makes them valid.
pub async fn prepare_tokens(engine: &Engine) -> Result<(), StartCause> {
    let server = &engine.config().server;
    // The files come first, so that while the database is away local commands are told that, and not of a missing file.
    let mut active = Vec::new();
    for (path, access) in [(server.agent_token_file(), Access::Agents), (server.admin_token_file(), Access::Admin)] {
        let token = match fs::read_to_string(&path) {
            Ok(text) if !text.trim().is_empty() => text.trim().to_owned(),
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(at(&path)(error)),
            _ => write_new_token(&path)?,
        };
        active.push((path, access, token));
    }
    for (path, access, token) in active {
        let label = path.file_name().unwrap_or_default().to_string_lossy();
        if !engine.operate(async |op| tokens::adopt(op, &token, access.clone(), &label).await).await? {
            let token = write_new_token(&path)?;
            engine.operate(async |op| tokens::adopt(op, &token, access, &label).await).await?;
        }
    }
    Ok(())
}

fn write_new_token(path: &Path) -> Result<String, StartCause> {
    let token = new_token();
    private_file::write(path, &format!("{token}\n")).map_err(at(path))?;
    Ok(token)
}
