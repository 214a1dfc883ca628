//! A running bridge with every platform faked. Tests speak to it as agents and people would.

mod calls;
mod chatting;
mod commands;
mod postgres;
mod setup;

use std::ops::Deref;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, Utc};
use crewline::{Clock, Server};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;

pub use self::calls::{Agent, Answer, Caller, id};
use self::chatting::Titles;
pub use self::commands::Ran;
pub use self::postgres::Database;
pub use self::setup::Setup;
use crate::fakes::{Fake, Pagers, Socket};

/// Approvers of the team `shop`. Everyone has the same number on every platform.
pub const ANA: i64 = 501;
pub const BEN: i64 = 502;
/// A member who may not approve.
pub const CY: i64 = 503;
/// Another, who is on the team only where a test says so.
pub const DEE: i64 = 504;
pub const STRANGER: i64 = 777;

/// Passes for a picture.
pub const PNG: &[u8] = b"\x89PNG\r\n\x1a\nthe checkout page";

pub const SECOND: Duration = Duration::from_secs(1);
pub const MINUTE: Duration = Duration::from_secs(60);
pub const HOUR: Duration = Duration::from_secs(3600);

/// Real time, and only ever spent by a failing test.
const PATIENCE: Duration = Duration::from_secs(60);

/// One platform, and the team's chat on it.
#[derive(Clone)]
pub struct Side {
    pub fake: Fake,
    pub room: i64,
    /// Shared by a bridge's sides.
    pub titles: Titles,
}

impl Deref for Side {
    type Target = Fake;
    fn deref(&self) -> &Fake {
        &self.fake
    }
}

enum Running {
    Inside(Server),
    Binary(tokio::process::Child),
}

pub struct Bridge {
    pub clock: Clock,
    pub telegram: Side,
    pub discord: Side,
    pub slack: Side,
    pub pagers: Pagers,
    /// The same across restarts.
    pub url: String,
    /// Dropping the bridge fails the test if a fake was sent something that a correct client would not send.
    pub expects_violations: bool,
    /// Added to that of every command, `serve` included.
    pub environment: Vec<(&'static str, String)>,
    /// The binary that commands run.
    pub program: PathBuf,
    running: Option<Running>,
    /// Keeps other tests from getting its port while it is stopped.
    port: Option<Socket>,
    as_binary: bool,
    dir: tempfile::TempDir,
    /// `None` on SQLite.
    pub database: Option<Arc<Database>>,
}

/// Asks again until there is an answer. It is for what no event announces.
pub async fn eventually<T>(what: &str, mut look: impl AsyncFnMut() -> Option<T>) -> T {
    let search = async {
        loop {
            match look().await {
                Some(found) => return found,
                None => tokio::time::sleep(Duration::from_millis(5)).await,
            }
        }
    };
    tokio::time::timeout(PATIENCE, search).await.unwrap_or_else(|_| panic!("waited in vain for {what}"))
}

impl Bridge {
    /// With the usual [`Setup`].
    pub async fn start() -> Self {
        Setup::new().start().await
    }

    pub fn sides(&self) -> [Side; 3] {
        [self.telegram.clone(), self.discord.clone(), self.slack.clone()]
    }

    /// For what Slack lacks: threads with a name that can close, and replies that name their message.
    pub fn sides_but_slack(&self) -> [Side; 2] {
        [self.telegram.clone(), self.discord.clone()]
    }

    /// A path in the config's folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn write(&self, name: &str, content: &str) {
        setup::write(&self.path(name), content);
    }

    /// Changes the config file, without a reload.
    pub fn edit_config(&self, old: &str, new: &str) {
        let config = self.read("crewline.toml");
        assert!(config.contains(old), "no {old:?} in\n{config}");
        self.write("crewline.toml", &config.replace(old, new));
    }

    pub async fn reload(&self) -> Answer {
        self.admin().post("/v1/reload", serde_json::json!({})).await
    }

    /// The first start. It keeps its port from then on.
    pub async fn launch(&mut self) {
        let port = Socket::reserve();
        self.edit_config("127.0.0.1:0", &port.address().to_string());
        // Only Linux lets the bridge listen on a port that is held for it.
        self.port = cfg!(target_os = "linux").then_some(port);
        self.resume().await;
        self.ready().await;
    }

    /// Starts it again after [`Bridge::stop`] or [`Bridge::kill`], and returns once the API answers.
    pub async fn resume(&mut self) {
        self.running = Some(if self.as_binary {
            drop(std::fs::remove_file(self.path("state/address")));
            let log = std::fs::File::options().create(true).append(true).open(self.path("serve.log")).unwrap();
            let mut child = self.command(&["serve"]).stderr(log).spawn().unwrap();
            let address = async || {
                assert!(child.try_wait().unwrap().is_none(), "serve ended:\n{}", self.read("serve.log"));
                std::fs::read_to_string(self.path("state/address")).ok().filter(|url| !url.is_empty())
            };
            self.url = eventually("the bridge to listen", address).await;
            Running::Binary(child)
        } else {
            let server = Server::start(&self.path("crewline.toml"), self.clock.clone()).await.unwrap();
            self.url = server.url().into();
            Running::Inside(server)
        });
    }

    /// A clean shutdown.
    pub async fn stop(&mut self) {
        self.telegram.expect_repeats();
        match self.running.take() {
            Some(Running::Inside(server)) => server.stop().await,
            Some(Running::Binary(mut child)) => {
                kill(Pid::from_raw(child.id().unwrap() as i32), Signal::SIGTERM).unwrap();
                assert!(child.wait().await.unwrap().success(), "{}", self.read("serve.log"));
            }
            None => return,
        }
        // Until a platform has noticed, it holds on to what people do, to offer it again.
        if self.database.as_ref().is_none_or(|database| Arc::strong_count(database) == 1) {
            for side in [&self.discord, &self.slack] {
                side.wait_at_most(5 * SECOND, || (!side.is_connected()).then_some(())).await;
            }
        }
    }

    /// The process of a bridge that was set up with [`Setup::binary`].
    pub fn pid(&self) -> Pid {
        let Some(Running::Binary(child)) = &self.running else { panic!("only a running binary is a process") };
        Pid::from_raw(child.id().unwrap() as i32)
    }

    pub fn signal(&self, signal: Signal) {
        kill(self.pid(), signal).unwrap();
    }

    /// `kill -9`, for a bridge that was set up with [`Setup::binary`].
    pub async fn kill(&mut self) {
        let Some(Running::Binary(mut child)) = self.running.take() else {
            panic!("only a running binary can be killed")
        };
        child.kill().await.unwrap();
    }

    pub async fn restart(&mut self) {
        self.stop().await;
        self.resume().await;
        self.ready().await;
    }

    pub async fn ready(&self) {
        eventually("/readyz", async || (self.anyone().get("/readyz").await.status == 200).then_some(())).await;
        for platform in self.status().await["platforms"].as_array().unwrap() {
            self.sides().iter().find(|side| platform["platform"] == side.name()).unwrap().connected().await;
        }
    }

    pub async fn status(&self) -> Value {
        self.admin().get("/v1/status").await.ok()
    }

    /// The next deadline, once those that are due have fired, and how many messages are still to be sent.
    async fn outlook(&self) -> (Option<DateTime<Utc>>, i64) {
        let look = async || {
            let status = self.status().await;
            let next: Option<DateTime<Utc>> = serde_json::from_value(status["next_deadline"].clone()).unwrap();
            let queues = ["platforms", "pagers"].into_iter().flat_map(|key| status[key].as_array()).flatten();
            let pending = queues.map(|queue| queue["pending"].as_i64().unwrap());
            next.is_none_or(|next| next > self.clock.now()).then(|| (next, pending.sum()))
        };
        eventually("deadlines to fire", look).await
    }

    /// Waits, with the clock standing still, until all that is due has been sent. Use it to show that nothing else is.
    pub async fn settle(&self) {
        eventually("the outbox to empty", async || (self.outlook().await.1 == 0).then_some(())).await;
    }

    /// Moves the clock, and waits only for what falls due. For a time when a platform is down.
    pub async fn fire_deadlines_after(&self, time: Duration) {
        self.clock.advance(time);
        self.outlook().await;
    }

    /// Returns once the bridge has noted why a send failed, and so has begun its wait.
    pub async fn send_failed(&self, side: &Side) {
        let noted = async || side.entry(&self.status().await["platforms"])["send_error"].as_str().map(drop);
        eventually("a send to fail", noted).await;
    }

    /// Like [`Bridge::settle`], but moves the clock a second at a time, for retries and pacing.
    pub async fn drain(&self) {
        let step = async || {
            let empty = self.outlook().await.1 == 0;
            self.clock.advance(if empty { Duration::ZERO } else { SECOND });
            empty.then_some(())
        };
        eventually("the outbox to drain", step).await;
    }

    /// Lets time pass, stopping at each deadline on the way until what it caused has been sent.
    pub async fn pass(&self, time: Duration) {
        let end = self.clock.now() + time;
        self.settle().await;
        while self.clock.now() < end {
            let stop = self.outlook().await.0.map_or(end, |next| next.min(end));
            self.clock.advance((stop - self.clock.now()).to_std().unwrap());
            self.settle().await;
        }
    }
}

impl Drop for Bridge {
    fn drop(&mut self) {
        assert!(
            std::thread::panicking() || self.expects_violations || self.pagers.violations().is_empty(),
            "{:?}",
            self.pagers.violations()
        );
        for side in self.sides() {
            if std::thread::panicking() {
                eprintln!("{:?}\n{}{:#?}", side.platform(), side.transcript_of_last(30), side.violations());
            } else if !self.expects_violations {
                assert_eq!(side.violations(), Vec::<String>::new(), "on {:?}", side.platform());
            }
        }
    }
}
