//! A child's process group, which never outlives this handle by more than a short grace.

use std::io;
use std::process::ExitStatus;
use std::time::Duration;

use nix::sys::signal::{Signal, killpg};
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::Pid;
use tokio::process::Child;
use tokio::runtime::Handle;

use super::reaper;

/// From TERM to KILL. This is the machine's time and not the bridge's clock, since processes live in it.
const GRACE: Duration = Duration::from_secs(2);
const AFTER_KILL: Duration = Duration::from_millis(500);
const POLL: Duration = Duration::from_millis(20);

pub struct Group(Option<Members>);

impl Group {
    /// `leader` must have been started by [`reaper::spawn`].
    pub fn led_by(leader: Child) -> Self {
        let id = leader.id().and_then(|id| id.try_into().ok()).map(Pid::from_raw);
        Self(Some(Members { leader, id }))
    }

    pub async fn leader_exit(&mut self) -> io::Result<ExitStatus> {
        self.0.as_mut().ok_or(io::ErrorKind::NotFound)?.leader.wait().await
    }

    pub async fn end(mut self) {
        if let Some(members) = &mut self.0 {
            members.end().await;
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if let (Some(mut members), Ok(runtime)) = (self.0.take(), Handle::try_current())
            && members.id.is_some()
        {
            runtime.spawn(async move { members.end().await });
        }
    }
}

struct Members {
    leader: Child,
    /// Forgotten once the group is empty, as the system may then give the number to another.
    id: Option<Pid>,
}

impl Members {
    async fn end(&mut self) {
        for (signal, patience) in [(Signal::SIGTERM, GRACE), (Signal::SIGKILL, AFTER_KILL)] {
            self.signal(Some(signal));
            if tokio::time::timeout(patience, self.all_gone()).await.is_ok() {
                break;
            }
        }
        self.id.take().into_iter().for_each(reaper::forget);
    }

    async fn all_gone(&mut self) {
        let _ = self.leader.wait().await;
        while let Some(id) = self.id {
            // As process 1 of a container, the bridge inherits the orphans and has to reap them.
            let orphans = Pid::from_raw(-id.as_raw());
            while waitpid(orphans, Some(WaitPidFlag::WNOHANG)).is_ok_and(|status| status.pid().is_some()) {}
            self.signal(None);
            if self.id.is_some() {
                tokio::time::sleep(POLL).await;
            }
        }
    }

    /// With `None`, only finds out whether anyone is left.
    fn signal(&mut self, signal: Option<Signal>) {
        self.id.take_if(|id| killpg(*id, signal).is_err()).into_iter().for_each(reaper::forget);
    }
}

/// Reached with members left only when the runtime is going away, and no one could wait out the grace.
impl Drop for Members {
    fn drop(&mut self) {
        self.signal(Some(Signal::SIGKILL));
        self.id.into_iter().for_each(reaper::forget);
    }
}
