//! The programs that a hook depends on: this one, and the agent that starts it.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, io};

/// Earlier ones ignore a hook's `args`, and so would run crewline without a verb.
const OLDEST_CLAUDE: [u32; 3] = [2, 1, 139];

/// The path by which this program was started. A package manager keeps that link, and moves what is behind it.
pub fn own_path() -> io::Result<PathBuf> {
    let real = env::current_exe()?.canonicalize()?;
    let (called, folders) =
        (PathBuf::from(env::args_os().next().unwrap_or_default()), env::var_os("PATH").unwrap_or_default());
    let on_path =
        env::split_paths(&folders).filter(|folder| folder.is_absolute()).map(|folder| folder.join(super::NAME));
    let as_typed = std::path::absolute(&called).ok().filter(|_| called.components().count() > 1);
    // A path through `..` would last only as long as the folder that it was typed in.
    let as_typed =
        as_typed.and_then(|path| match path.components().any(|part| part == std::path::Component::ParentDir) {
            true => Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?)),
            false => Some(path),
        });
    let leads_here = |path: &PathBuf| path.canonicalize().is_ok_and(|found| found == real);
    Ok(as_typed.into_iter().chain(on_path).find(leads_here).unwrap_or(real))
}

/// What to tell someone whose Claude Code can't run the hooks.
pub fn claude_is_too_old() -> Option<String> {
    let output = Command::new("claude").arg("--version").stdin(Stdio::null()).output().ok()?;
    let version = String::from_utf8_lossy(&output.stdout).split_whitespace().next()?.to_owned();
    let numbers = version.split('.').map(str::parse).collect::<Result<Vec<u32>, _>>().ok()?;
    let oldest = OLDEST_CLAUDE.map(|number| number.to_string()).join(".");
    (numbers[..] < OLDEST_CLAUDE[..]).then(|| {
        format!("Claude Code {version} is too old for these hooks, which need {oldest} or later. Run `claude update`.")
    })
}
