//! Runs one program within bounds: no shell, its own process group, limited output, none of the bridge's secrets.

mod environment;
mod group;
mod outputs;
mod pipe;
mod reaper;
#[cfg(test)]
mod tests;

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::pin::pin;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use futures::future::{FusedFuture, FutureExt};
use nix::sys::signal::Signal;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};

pub use self::environment::{allow_many_files, locate, withhold};
use self::group::Group;
pub(super) use self::pipe::Pipe;
pub(super) use self::reaper::remove_when_gone;
use super::failure::{Failure, Stop, last_words, readable};

const STDERR_BYTES: usize = 16 * 1024;

/// How long the pipes may stay open once the group has ended. Only a process that left the group can hold them.
const LAST_READ: Duration = Duration::from_millis(500);

/// How many bytes of stdout are kept.
#[derive(Clone, Copy, Debug)]
pub enum Keep {
    /// More than this ends the program, with [`Failure::TooLong`].
    All(usize),
    /// Earlier lines are dropped, as suits a log.
    Last(usize),
}

/// It has no `Debug`, since `env` may hold a token.
pub struct Process {
    pub argv: Vec<String>,
    pub stdin: Vec<u8>,
    /// A relative program is found from here too.
    pub cwd: PathBuf,
    /// Added to the bridge's own environment.
    pub env: Vec<(String, String)>,
    pub keep: Keep,
}

/// What a program left, however it exited.
#[derive(Debug)]
pub struct Output {
    pub status: ExitStatus,
    /// As written, so not redacted. For anything but audio and the like, use [`Output::text`].
    pub stdout: Vec<u8>,
    /// Its last lines, redacted.
    pub stderr: String,
}

impl Output {
    /// Stdout, redacted.
    pub fn text(&self) -> String {
        readable(&String::from_utf8_lossy(&self.stdout))
    }

    /// Fails unless the program exited with 0.
    pub fn successful(self) -> Result<Self, Failure> {
        if self.status.success() {
            return Ok(self);
        }
        let said = if self.stderr.is_empty() { last_words(&self.text()) } else { last_words(&self.stderr) };
        let signal = self.status.signal().and_then(|number| Signal::try_from(number).ok());
        Err(match self.status.code() {
            Some(code) => Failure::Exit { code, said },
            None => Failure::Killed { signal: signal.map_or("a signal", Signal::as_str).into(), said },
        })
    }
}

impl Process {
    /// Runs the program until it exits or `stop` completes. Either way, and also when this future is dropped,
    /// everything in its process group is ended.
    pub async fn run(self, stop: impl Future<Output = Stop>) -> Result<Output, Failure> {
        let mut stop = pin!(stop);
        if let Some(why) = stop.as_mut().now_or_never() {
            return Err(why.into());
        }
        let (mut group, mut stdin, stdout, stderr) = self.spawn(Stdio::piped())?;
        let mut out = Capture::new(Some(stdout), self.keep);
        let mut err = Capture::new(stderr, Keep::Last(STDERR_BYTES));

        let feed = async {
            // A program is free to leave its input unread.
            let _ = stdin.write_all(&self.stdin).await;
            drop(stdin);
            Ok(())
        };
        let status = tokio::select! {
            biased;
            status = group.leader_exit() => status.map_err(|error| self.not_started(&error)),
            why = stop => Err(why.into()),
            Err(failure) = async { tokio::try_join!(feed, out.read(), err.read()) } => Err(failure),
        };

        // Reading goes on meanwhile, or a full pipe would hold up a program that is on its way out.
        let mut ended = pin!(group.end().fuse());
        let read = tokio::select! {
            read = async { tokio::try_join!(out.read(), err.read()) } => read.map(drop),
            () = ended.as_mut().then(|()| tokio::time::sleep(LAST_READ)) => Ok(()),
        };
        if !ended.is_terminated() {
            ended.await;
        }
        let status = status?;
        read?;
        Ok(Output { status, stdout: out.kept(), stderr: readable(&String::from_utf8_lossy(&err.kept())) })
    }

    /// Starts a program whose input and output are the caller's to use. Its errors go where ours do.
    pub fn attach(self) -> Result<(Group, ChildStdin, ChildStdout), Failure> {
        let (group, input, output, _) = self.spawn(Stdio::inherit())?;
        Ok((group, input, output))
    }

    fn program(&self) -> &str {
        self.argv.first().map_or("", String::as_str)
    }

    fn spawn(&self, stderr: Stdio) -> Result<(Group, ChildStdin, ChildStdout, Option<ChildStderr>), Failure> {
        allow_many_files();
        let mut command = Command::new(locate(self.program(), &self.cwd)?);
        command.args(self.argv.iter().skip(1)).current_dir(&self.cwd).process_group(0);
        command.env_clear().envs(environment::inherited(std::env::vars_os())).envs(self.env.iter().cloned());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr);
        let mut child = reaper::spawn(&mut command).map_err(|error| self.not_started(&error))?;
        let (pipes, stderr) = (child.stdin.take().zip(child.stdout.take()), child.stderr.take());
        let group = Group::led_by(child);
        let (stdin, stdout) = pipes.ok_or_else(|| self.not_started(&io::ErrorKind::BrokenPipe.into()))?;
        Ok((group, stdin, stdout, stderr))
    }

    fn not_started(&self, error: &io::Error) -> Failure {
        let reason = match error.kind() {
            _ if !self.cwd.is_dir() => format!("there is no folder {}", self.cwd.display()),
            // The program itself was found a moment ago.
            io::ErrorKind::NotFound => "its #! line names a missing interpreter, or ends in CRLF".into(),
            io::ErrorKind::ArgumentListTooLong => "the text is too long for an argument; pass it on stdin".into(),
            _ if error.raw_os_error() == Some(nix::libc::ENOEXEC) => "it is not a program, or lacks a #! line".into(),
            _ => error.to_string(),
        };
        Failure::not_started(self.program(), reason)
    }
}

/// One pipe and what was read from it. Reading can be interrupted and taken up again.
struct Capture<R> {
    pipe: Option<R>,
    keep: Keep,
    bytes: Vec<u8>,
}

impl<R: AsyncRead + Unpin> Capture<R> {
    fn new(pipe: Option<R>, keep: Keep) -> Self {
        Self { pipe, keep, bytes: Vec::new() }
    }

    async fn read(&mut self) -> Result<(), Failure> {
        while let Some(pipe) = &mut self.pipe {
            if !matches!(pipe.read_buf(&mut self.bytes).await, Ok(1..)) {
                self.pipe = None;
            }
            match self.keep {
                Keep::All(limit) if self.bytes.len() > limit => {
                    self.pipe = None;
                    return Err(Failure::TooLong { limit });
                }
                // One byte over the limit stays, which tells `kept` that something was dropped.
                Keep::Last(limit) if self.bytes.len() / 2 > limit => {
                    drop(self.bytes.drain(..self.bytes.len() - limit - 1))
                }
                Keep::All(_) | Keep::Last(_) => {}
            }
        }
        Ok(())
    }

    fn kept(mut self) -> Vec<u8> {
        let (Keep::All(limit) | Keep::Last(limit)) = self.keep;
        let Some(cut) = self.bytes.len().checked_sub(limit + 1) else { return self.bytes };
        // Cutting inside a word could leave half a secret, which redaction would miss.
        let rest = self.bytes[cut..].trim_ascii_end();
        let gap = rest.iter().position(|byte| *byte == b'\n').or_else(|| rest.iter().position(u8::is_ascii_whitespace));
        gap.map_or_else(Vec::new, |gap| self.bytes.split_off(cut + gap + 1))
    }
}
