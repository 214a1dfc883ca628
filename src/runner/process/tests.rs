//! Tests of running and stopping a child process.

use std::future::pending;
use std::path::Path;

use nix::sys::stat::Mode;
use nix::unistd::mkfifo;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::unix::pipe;

use super::*;
use crate::runner::tests::strings;

/// Holds the `line` pipe and stdout for far longer than any test waits, and ignores TERM.
const STUBBORN_CHILD: &str = "(trap '' TERM; exec 3>line; echo up >&3; : >up; exec sleep 120) &";

fn shell(script: &str, cwd: &Path) -> Process {
    let argv = strings(&["sh", "-c", script]);
    Process { argv, stdin: Vec::new(), cwd: cwd.into(), env: Vec::new(), keep: Keep::All(1024) }
}

/// A named pipe, `line`, on which a script speaks to the test. It closes when the last process that holds it dies.
struct Line(BufReader<pipe::Receiver>);

impl Line {
    fn new() -> (TempDir, Self) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("line");
        mkfifo(&path, Mode::S_IRWXU).unwrap();
        (folder, Self(BufReader::new(pipe::OpenOptions::new().open_receiver(path).unwrap())))
    }

    /// Empty once it has closed.
    async fn next(&mut self) -> String {
        let mut said = String::new();
        let read = tokio::time::timeout(Duration::from_secs(60), self.0.read_line(&mut said));
        read.await.expect("a process still holds the line").unwrap();
        said.trim().into()
    }

    async fn then_stop(&mut self) -> Stop {
        assert_eq!(self.next().await, "up");
        Stop::Shutdown
    }
}

#[tokio::test]
async fn a_stop_ends_children_that_ignore_term() {
    let (folder, mut line) = Line::new();
    let result = shell(&format!("{STUBBORN_CHILD} wait"), folder.path()).run(line.then_stop()).await;
    assert_eq!(result.unwrap_err(), Stop::Shutdown.into());
    assert_eq!(line.next().await, "");
}

#[tokio::test]
async fn a_stopped_program_may_tidy_up_first() {
    let (folder, mut line) = Line::new();
    let script = "exec 3>line; trap 'seq 100000 >&2; echo tidied >&3; exit' TERM; echo up >&3; while :; do :; done";
    shell(script, folder.path()).run(line.then_stop()).await.unwrap_err();
    assert_eq!(line.next().await, "tidied");
}

#[tokio::test]
async fn a_dropped_run_ends_its_children() {
    let (folder, mut line) = Line::new();
    tokio::select! {
        result = shell(&format!("{STUBBORN_CHILD} wait"), folder.path()).run(pending()) => panic!("{result:?}"),
        said = line.next() => assert_eq!(said, "up"),
    }
    assert_eq!(line.next().await, "");
}

#[tokio::test]
async fn children_end_with_the_runtime() {
    let (folder, mut line) = Line::new();
    let process = shell(&format!("{STUBBORN_CHILD} wait"), folder.path());
    let runtime = tokio::runtime::Runtime::new().unwrap();
    runtime.spawn(process.run(pending()));
    assert_eq!(line.next().await, "up");
    runtime.shutdown_background();
    assert_eq!(line.next().await, "");
}

#[tokio::test]
async fn an_answer_counts_though_a_child_was_left_behind() {
    let (folder, mut line) = Line::new();
    let script = format!("{STUBBORN_CHILD} until [ -e up ]; do :; done; echo done");
    assert_eq!(shell(&script, folder.path()).run(pending()).await.unwrap().text(), "done");
    assert_eq!([line.next().await, line.next().await], ["up", ""]);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_daemon_that_left_the_group_cannot_hold_the_run_open() {
    let folder = tempfile::tempdir().unwrap();
    let script = "setsid sh -c 'echo $$; : >up; exec sleep 120' & until [ -e up ]; do :; done";
    let daemon = shell(script, folder.path()).run(pending()).await.unwrap().text().parse().unwrap();
    nix::sys::signal::kill(nix::unistd::Pid::from_raw(daemon), Signal::SIGKILL)
        .expect("the run ended before the daemon");
}

#[tokio::test]
async fn nothing_starts_once_the_stop_has_come() {
    let process = Process { argv: strings(&["no-such-program"]), ..shell("", Path::new("/")) };
    assert_eq!(process.run(async { Stop::Asked }).await.unwrap_err(), Stop::Asked.into());
}

#[tokio::test]
async fn a_log_keeps_its_last_whole_lines_and_audio_keeps_its_bytes() {
    let log = Process { keep: Keep::Last(16), ..shell("seq 100000; seq 100000 >&2; exit 1", Path::new("/")) };
    let output = log.run(pending()).await.unwrap();
    assert_eq!(output.text(), "99999\n100000");
    assert!(output.stderr.len() <= STDERR_BYTES && output.stderr.ends_with("\n100000"));
    let audio = shell(r"printf '\377\000\r\n'", Path::new("/")).run(pending()).await.unwrap();
    assert_eq!(audio.stdout, b"\xff\0\r\n");
}

#[tokio::test]
async fn the_running_binary_is_on_the_path() {
    let binary = std::env::current_exe().unwrap();
    let script = format!("command -v {}", binary.file_name().unwrap().display());
    assert_eq!(Path::new(&shell(&script, Path::new("/")).run(pending()).await.unwrap().text()), binary);
}

#[tokio::test]
async fn two_hundred_programs_run_at_once() {
    let (folder, mut line) = Line::new();
    let (all_up, stop) = tokio::sync::watch::channel(false);
    let runs = (0..200).map(|_| {
        let mut stop = stop.clone();
        let stop = async move { stop.changed().await.map(|()| Stop::Asked).unwrap() };
        shell("exec 3>line; echo up >&3; exec sleep 120", folder.path()).run(stop)
    });
    let count = async {
        for _ in 0..200 {
            assert_eq!(line.next().await, "up");
        }
        all_up.send_replace(true);
    };
    let (results, ()) = tokio::join!(futures::future::join_all(runs), count);
    assert!(results.into_iter().all(|result| result.unwrap_err() == Stop::Asked.into()));
    assert_eq!(line.next().await, "");
}
