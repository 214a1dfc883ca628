//! A child process, as Linux accounts for it.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

/// The unit of /proc/PID/stat.
const TICK: Duration = Duration::from_millis(10);

/// Killed when dropped.
pub struct Process(Child);

impl Process {
    pub fn spawn(command: &mut Command, log: &Path) -> Result<Self> {
        let log = File::create(log)?;
        // No proxy, token or log level comes in from outside.
        let child = command.env_clear().stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).spawn();
        Ok(Self(child.with_context(|| format!("{} did not start", command.get_program().display()))?))
    }

    pub fn has_ended(&mut self) -> Result<bool> {
        Ok(self.0.try_wait()?.is_some())
    }

    /// Asks it to stop, and waits until it has.
    pub async fn stop(&mut self) -> Result<()> {
        kill(Pid::from_raw(self.0.id().try_into()?), Signal::SIGTERM)?;
        while !self.has_ended()? {
            tokio::time::sleep(TICK).await;
        }
        Ok(())
    }

    fn read(&self, file: &str) -> Result<String> {
        Ok(fs::read_to_string(format!("/proc/{}/{file}", self.0.id()))?)
    }

    /// Resident memory, with the pages of its program and libraries.
    pub fn mebibytes(&self) -> Result<f64> {
        let status = self.read("status")?;
        let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).context("the process has ended")?;
        Ok(resident.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
    }

    /// User and system time of all its threads so far.
    pub fn cpu_time(&self) -> Result<Duration> {
        let stat = self.read("stat")?;
        let (_, after_name) = stat.rsplit_once(')').context("/proc/PID/stat has no name")?;
        let ticks = after_name.split_whitespace().skip(11).take(2).map(str::parse::<u32>);
        Ok(TICK * ticks.sum::<Result<u32, _>>()?)
    }

    /// Returns once it has used no CPU for half a second.
    pub async fn settle(&self) -> Result<()> {
        loop {
            let before = self.cpu_time()?;
            tokio::time::sleep(TICK * 50).await;
            if self.cpu_time()? == before {
                return Ok(());
            }
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        drop(self.0.kill());
        drop(self.0.wait());
    }
}
