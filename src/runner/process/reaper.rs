//! Ends the agents of a process that is killed outright, and so can't end them itself.
//!
//! One small shell outlives it. That is told of each process group, and ends those that are left when its input closes.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use nix::unistd::Pid;
use parking_lot::Mutex;

const SCRIPT: &str = r#"
trap '' HUP INT TERM
groups=' '
while read -r change id; do
    case $change$groups in
        +*) groups="$groups$id " ;;
        -*" $id "*) groups="${groups%% "$id" *} ${groups#* "$id" }" ;;
    esac
done
for id in $groups; do kill -s TERM -- "-$id"; done
[ "$groups" = ' ' ] || sleep 2
for id in $groups; do kill -s KILL -- "-$id"; done
"#;

static REAPER: Mutex<Option<Child>> = Mutex::new(None);

/// Starts `command`, which leads a new group. The shell is started first, since a crash meanwhile would leave the
/// group unwatched.
pub fn spawn(command: &mut tokio::process::Command) -> io::Result<tokio::process::Child> {
    // An empty line starts the shell, or finds that it has died and must be started by the next.
    tell("");
    let leader = command.spawn()?;
    leader.id().inspect(|group| tell(&format!("+ {group}")));
    Ok(leader)
}

/// The system may give an empty group's number to another.
pub fn forget(group: Pid) {
    tell(&format!("- {group}"));
}

fn tell(line: &str) {
    let mut guard = REAPER.lock();
    let told = guard.take().map_or_else(|| shell(SCRIPT).spawn(), Ok).and_then(|shell| {
        shell.stdin.as_ref().ok_or(io::ErrorKind::BrokenPipe)?.write_all(format!("{line}\n").as_bytes())?;
        Ok(shell)
    });
    *guard = told.inspect_err(|error| tracing::warn!(%error, "agents would outlive a crash of this process")).ok();
}

fn shell(script: &str) -> Command {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", script, "crewline-guard"]).env_clear().env("PATH", "/usr/bin:/bin").current_dir("/");
    shell.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    shell
}

/// Deletes `folder` once the result is dropped, or this process is gone.
pub fn remove_when_gone(folder: &std::path::Path) -> io::Result<tokio::process::Child> {
    let mut shell = shell("trap '' HUP INT TERM; read -r _; rm -rf -- \"$1\"");
    shell.arg(std::path::absolute(folder)?);
    tokio::process::Command::from(shell).spawn()
}
