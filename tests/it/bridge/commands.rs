//! The built binary, as a user runs it.

use std::process::Stdio;

use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};

use super::{Bridge, PATIENCE};

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    /// Waits for a command from [`Bridge::spawn`].
    pub async fn of(child: Child) -> Self {
        let output =
            tokio::time::timeout(PATIENCE, child.wait_with_output()).await.expect("the command never ended").unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    /// Checks the exit status, and returns stdout.
    #[track_caller]
    pub fn exits(&self, code: i32) -> &str {
        assert_eq!(self.code, Some(code), "{self:#?}");
        self.stdout.trim_end()
    }
}

impl Bridge {
    /// Runs in the config's folder, which is also its home, with nothing of the tester's environment but `PATH`.
    pub fn confined<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.current_dir(self.dir.path()).kill_on_drop(true);
        // The tester's own Claude Code is never started.
        let path = std::env::var_os("PATH").unwrap();
        let path = std::env::join_paths(
            std::env::split_paths(&path)
                .filter(|folder| folder.ends_with("usr/bin") || !folder.join("claude").exists()),
        )
        .unwrap();
        command.env_clear().env("PATH", path).env("HOME", self.dir.path());
        command.envs(self.environment.clone()).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped())
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.program);
        self.confined(command.args(arguments));
        command
    }

    /// Starts `crewline` with these arguments, quoted as in a shell.
    pub fn spawn(&self, line: &str) -> Child {
        self.command(&[]).args(shlex::split(line).unwrap()).spawn().unwrap()
    }

    pub async fn run(&self, line: &str) -> Ran {
        Ran::of(self.spawn(line)).await
    }

    pub async fn run_with_input(&self, line: &str, input: &str) -> Ran {
        let mut child = self.command(&[]).args(shlex::split(line).unwrap()).stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).await.unwrap();
        Ran::of(child).await
    }
}
