//! The state folder and the database.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use nix::unistd::{AccessFlags, access};

use crate::config::Server;
use crate::domain::{Finding, Findings};
use crate::store::{Address, upkeep};

const LEAST_FREE_MIB: u64 = 50;

pub fn require_private(file: &Path, found: &mut Findings) {
    if file.metadata().is_ok_and(|file| file.permissions().mode() & 0o007 != 0) {
        found.fail(format!("every user of this machine may open {0}. Run `chmod o= {0}`", file.display()));
    }
}

pub fn folder(server: &Server) -> Vec<Finding> {
    let (dir, mut found) = (&server.state_dir, Findings::about("State folder"));
    let nearest = dir.ancestors().find(|folder| folder.exists()).unwrap_or(dir);
    if !nearest.is_dir() || access(nearest, AccessFlags::W_OK | AccessFlags::X_OK).is_err() {
        return found
            .failed(format!("{} is not a folder that you may write in. Set another `state_dir`", nearest.display()));
    }
    [server.agent_token_file(), server.admin_token_file()].iter().for_each(|file| require_private(file, &mut found));
    if dir.metadata().is_ok_and(|dir| dir.permissions().mode() & 0o007 != 0) {
        found.warn(format!("other users may be able to read the database. Run `chmod o= {}`", dir.display()));
    }
    if let Ok(disk) = nix::sys::statvfs::statvfs(nearest)
        && u128::from(disk.blocks_available()) * u128::from(disk.fragment_size()) < u128::from(LEAST_FREE_MIB << 20)
    {
        found.fail(format!("its disk has under {LEAST_FREE_MIB} MiB free. Make room, or set `retention`"));
    }
    found.or(dir.display())
}

pub async fn database(server: &Server) -> Vec<Finding> {
    let (file, found) = (server.sqlite_file(), Findings::about("Database"));
    match server.database_url() {
        Some(url) => match async { upkeep::check_postgres(&Address::parse(&url)?).await }.await {
            Ok(()) => found.or("PostgreSQL answers"),
            Err(cause) => found.failed(format!("{cause}. Check the server, and `database` or CREWLINE_DATABASE_URL")),
        },
        None if !file.exists() => found.or("SQLite, which the first start makes"),
        None => match upkeep::check_sqlite(&file).await {
            Ok(()) => found.or("SQLite, and undamaged"),
            Err(cause) => {
                found.failed(format!("{}: {cause}. `crewline restore` puts a backup in its place", file.display()))
            }
        },
    }
}
