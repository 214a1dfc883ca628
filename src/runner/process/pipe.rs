//! A program that stays up, and exchanges lines of JSON with us.

use std::time::Duration;

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::ChildStdout;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::group::Group;
use super::{Capture, Keep, LAST_READ, Output, Process, STDERR_BYTES, outputs};
use crate::runner::Failure;
use crate::runner::failure::readable;

/// A line may echo a prompt with its pictures.
const LINE_BYTES: usize = 32 * 1024 * 1024;
/// For a program to save its session once its input has ended.
const TO_EXIT: Duration = Duration::from_secs(1);

pub struct Pipe {
    group: Group,
    /// A task writes these, so that a program which doesn't read can't keep us from reading.
    input: mpsc::UnboundedSender<String>,
    output: BufReader<ChildStdout>,
    line: Vec<u8>,
    stderr: Option<AbortOnDropHandle<Vec<u8>>>,
}

impl Process {
    pub(in crate::runner) fn start(self) -> Result<Pipe, Failure> {
        let (group, mut stdin, stdout, stderr) = self.spawn(std::process::Stdio::piped())?;
        let (input, mut lines) = mpsc::unbounded_channel::<String>();
        tokio::spawn(async move {
            while let Some(line) = lines.recv().await
                && stdin.write_all(line.as_bytes()).await.is_ok()
            {}
        });
        let stderr = tokio::spawn(async {
            let mut capture = Capture::new(stderr, Keep::Last(STDERR_BYTES));
            drop(capture.read().await);
            capture.kept()
        });
        let stderr = Some(AbortOnDropHandle::new(stderr));
        Ok(Pipe { group, input, output: BufReader::new(stdout), line: Vec::new(), stderr })
    }
}

/// Where Claude Code and ACP put a call's input, which people see and the agent gets back.
const TOOL_INPUTS: [&str; 3] = ["request.input", "params.toolCall.rawInput", "params.update.rawInput"];

impl Pipe {
    /// A program that has gone shows in [`Pipe::receive`].
    pub fn send(&self, message: &Value) {
        drop(self.input.send(format!("{}\n", crate::json::unwrapped(&message.to_string()))));
    }

    pub fn is_alive(&mut self) -> bool {
        futures::FutureExt::now_or_never(self.group.leader_exit()).is_none()
    }

    /// The next JSON object, past whatever else it prints. Nothing is lost if this is dropped.
    pub async fn receive(&mut self) -> Result<Value, Failure> {
        loop {
            let room = LINE_BYTES.saturating_sub(self.line.len());
            let mut output = (&mut self.output).take(room as u64);
            let read = tokio::select! {
                biased;
                read = output.read_until(b'\n', &mut self.line) => read,
                // A child of its own may hold the pipe open.
                () = async { drop(self.group.leader_exit().await); tokio::time::sleep(LAST_READ).await } => Ok(0),
            };
            match read {
                _ if room == 0 => return Err(Failure::TooLong { limit: LINE_BYTES }),
                Ok(0) | Err(_) => return Err(self.cause_of_exit().await),
                Ok(_) if self.line.len() >= LINE_BYTES => {}
                Ok(_) => {
                    let line = outputs::shortened(std::mem::take(&mut self.line));
                    if let Ok(message @ Value::Object(_)) = crate::json::parse_exact(line, &TOOL_INPUTS) {
                        return Ok(message);
                    }
                }
            }
        }
    }

    async fn cause_of_exit(&mut self) -> Failure {
        let status = tokio::time::timeout(TO_EXIT, self.group.leader_exit()).await.ok().and_then(Result::ok);
        let stderr = match self.stderr.take() {
            Some(task) => tokio::time::timeout(LAST_READ, task).await.ok().and_then(Result::ok).unwrap_or_default(),
            None => Vec::new(),
        };
        let stderr = readable(&String::from_utf8_lossy(&stderr));
        let failure = status.and_then(|status| Output { status, stdout: Vec::new(), stderr }.successful().err());
        failure.unwrap_or_else(|| Failure::reported("it ended without an answer"))
    }

    /// Ends its input, and then everything in its process group.
    pub async fn close(self) {
        let Self { mut group, input, .. } = self;
        drop(input);
        drop(tokio::time::timeout(TO_EXIT, group.leader_exit()).await);
        group.end().await;
    }
}
