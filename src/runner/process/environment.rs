//! What a child inherits from the bridge, and where its program is found.

use std::collections::BTreeSet;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Once};

use nix::libc::rlim_t;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::unistd::{AccessFlags, access};
use parking_lot::RwLock;

use crate::runner::Failure;
use crate::{platforms, secrets};

static KEY_VARIABLES: RwLock<BTreeSet<OsString>> = RwLock::new(BTreeSet::new());

/// From now on no child inherits this variable, even if its value is too short to look for elsewhere.
pub fn withhold(variable: &str) {
    KEY_VARIABLES.write().insert(variable.into());
}

fn is_secret_variable(name: &OsString) -> bool {
    platforms::token_variables()
        .chain(["CREWLINE_TOKEN", "CREWLINE_DATABASE_URL", "NTFY_TOKEN", "PUSHOVER_TOKEN"])
        .any(|secret| name == secret)
        || KEY_VARIABLES.read().contains(name)
}

/// The bridge's PATH, arranged so that `crewline` means the running binary.
static PATH: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
    let inherited = env::var_os("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
    let own = env::current_exe().ok().and_then(|binary| Some(binary.parent()?.to_owned()));
    with_own_folder(env::split_paths(&inherited).collect(), own)
});

/// The folder goes as late as it can, so that its other programs don't hide the ones the user chose.
fn with_own_folder(mut folders: Vec<PathBuf>, own: Option<PathBuf>) -> Vec<PathBuf> {
    if let Some(own) = own.filter(|own| env::join_paths([own]).is_ok()) {
        let first_rival = folders.iter().position(|folder| is_program(&folder.join("crewline")));
        folders.insert(first_rival.unwrap_or(folders.len()), own);
    }
    folders
}

fn is_program(file: &Path) -> bool {
    file.is_file() && access(file, AccessFlags::X_OK).is_ok()
}

/// The file that `program` means to a child that runs in `cwd`.
pub fn locate(program: &str, cwd: &Path) -> Result<PathBuf, Failure> {
    let candidates = match (program.strip_prefix("~/"), dirs::home_dir()) {
        (Some(rest), Some(home)) => vec![home.join(rest)],
        _ if program.contains('/') => vec![cwd.join(program)],
        _ => PATH.iter().filter(|folder| folder.is_absolute()).map(|folder| folder.join(program)).collect(),
    };
    match candidates.iter().find(|file| is_program(file)).and_then(|file| std::path::absolute(file).ok()) {
        Some(file) => Ok(file),
        None if candidates.iter().any(|file| file.is_file()) => {
            Err(Failure::not_started(program, "it is not executable (chmod +x)"))
        }
        None => Err(Failure::NotFound { program: program.into() }),
    }
}

pub(super) fn inherited(own: impl Iterator<Item = (OsString, OsString)>) -> impl Iterator<Item = (OsString, OsString)> {
    let path = env::join_paths(PATH.iter()).ok().map(|path| ("PATH".into(), path));
    own.filter(|(name, value)| !is_secret_variable(name) && !secrets::appears_in(&value.to_string_lossy())).chain(path)
}

/// Each waiting agent holds a socket and each child up to four descriptors. The usual soft limits are 256 and 1024.
pub fn allow_many_files() {
    const WANTED: rlim_t = 65_536;
    const MOST_ON_MACOS: rlim_t = 10_240;
    let raise = |wanted: rlim_t, soft, hard| setrlimit(Resource::RLIMIT_NOFILE, wanted.min(hard).max(soft), hard);
    static RAISED: Once = Once::new();
    RAISED.call_once(|| {
        if let Ok((soft, hard)) = getrlimit(Resource::RLIMIT_NOFILE)
            && let Err(error) = raise(WANTED, soft, hard).or_else(|_| raise(MOST_ON_MACOS, soft, hard))
        {
            tracing::warn!(%error, "could not raise the limit on open files");
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runner::tests::script;

    #[test]
    fn secrets_are_left_out_by_name_and_by_value() {
        secrets::remember("42:ENV-CANARY");
        let own =
            [("DISCORD_BOT_TOKEN", "unused"), ("HOOK", "https://x/bot42:ENV-CANARY/"), ("ANTHROPIC_API_KEY", "own")];
        let kept = inherited(own.into_iter().map(|(name, value)| (name.into(), value.into())));
        assert_eq!(kept.map(|(name, _)| name).collect::<Vec<_>>(), ["ANTHROPIC_API_KEY", "PATH"]);
    }

    #[test]
    fn the_running_binary_comes_before_another_crewline_and_after_all_else() {
        let older = tempfile::tempdir().unwrap();
        script(older.path(), "crewline", "#!/bin/sh\n");
        let [venv, own, older] = ["/venv".into(), "/own".into(), older.path().to_owned()];
        let path = |folders: &[&PathBuf]| folders.iter().copied().cloned().collect::<Vec<_>>();
        assert_eq!(with_own_folder(path(&[&venv, &older]), Some(own.clone())), path(&[&venv, &own, &older]));
        assert_eq!(with_own_folder(path(&[&venv]), Some(own.clone())), path(&[&venv, &own]));
    }
}
