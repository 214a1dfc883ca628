//! Starts the bridge's parts, and stops them in order.

pub mod backups;
mod bodies;
mod database;
mod http;
mod process;
mod state;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::net::TcpListener;
use tokio_util::task::TaskTracker;

pub use self::process::run;
use self::state::StateDir;
use crate::clock::Clock;
use crate::config::{self, Config, ConfigError};
use crate::engine::upkeep::timers;
use crate::engine::{self, Duty, Engine};
use crate::store::StoreError;
use crate::{api, callbacks, chat, paging, platforms, web};

/// How long sends in flight and running agents get to end.
const GRACE: Duration = Duration::from_secs(8);

/// Why the bridge did not start. Its text names the cause and the fix.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct StartError(#[from] StartCause);

#[derive(Debug, thiserror::Error)]
enum StartCause {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error("another `crewline serve` (process {holder}) is using {}. Stop it, or set another `state_dir`", dir.display())]
    Taken { dir: PathBuf, holder: String },
    #[error("{path} can't be used: {1}", path = .0.display())]
    File(PathBuf, std::io::Error),
    #[error("can't listen on {0}: {1}. Set another address with `listen` under [server]")]
    Listen(SocketAddr, std::io::Error),
    #[error(transparent)]
    CallbackSecret(#[from] callbacks::BadSecret),
    #[error("the database can't be opened: {0}")]
    Store(#[from] StoreError),
    #[error(transparent)]
    Engine(#[from] engine::Error),
}

/// A running bridge: what `crewline serve` runs, for a program that brings its own clock.
pub struct Server {
    engine: Engine,
    url: String,
    tasks: TaskTracker,
    state: StateDir,
}

impl Server {
    /// Starts from the config file at `config`, and returns once the API answers.
    pub async fn start(config: &Path, clock: Clock) -> Result<Self, StartError> {
        Ok(Self::start_with(Config::load(Some(config)).map_err(StartCause::from)?, clock).await?)
    }

    async fn start_with(config: Config, clock: Clock) -> Result<Self, StartCause> {
        let state = StateDir::take(&config.server)?;
        let signer = callbacks::Signer::load(&config.server.callback_secret_file())?;
        let listen = config.server.listen;
        let listener = TcpListener::bind(listen).await.map_err(|error| StartCause::Listen(listen, error))?;
        let url = config::local_url(listener.local_addr().map_err(|error| StartCause::Listen(listen, error))?);
        let store = database::open(&config.server).await?;
        config.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));

        config.hide_keys();

        let engine = Engine::new(store, clock, config, &url, engine::reactions::react);
        let tasks = TaskTracker::new();
        database::prepare(&engine, &tasks).await?;
        state.note_address(&url)?;

        let (stopping, signer) = (engine.stopping.clone(), Arc::new(signer));
        let until_stopped =
            |work: BoxFuture<'static, ()>| tasks.spawn(stopping.clone().run_until_cancelled_owned(work));
        until_stopped(engine.supervise(Duty::Deadlines, timers::run).boxed());
        until_stopped(engine.supervise(Duty::Callbacks, move |engine| callbacks::run(engine, signer.clone())).boxed());
        until_stopped(engine.supervise(Duty::Paging, paging::run).boxed());
        tasks.spawn(engine.supervise(Duty::Launches, engine::launches::run));
        tasks.spawn(engine.supervise(Duty::Checkins, engine::checkins::run));
        for &adapter in platforms::ALL {
            tasks.spawn(engine.supervise(Duty::Listening, move |engine| chat::connection::keep(engine, adapter)));
        }
        // After the platforms, which are marked as not ready when they begin.
        until_stopped(engine.supervise(Duty::Heartbeat, paging::heartbeat::run).boxed());
        let routes = web::router(engine.clone()).merge(api::router(engine.clone()));
        tasks.spawn(http::serve(listener, routes, stopping));
        tasks.close();
        Ok(Self { engine, url, tasks, state })
    }

    /// Where the API listens, such as `http://127.0.0.1:7433`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Answers the calls that wait, lets sends in flight end, and closes the database.
    pub async fn stop(self) {
        self.engine.stopping.cancel();
        if tokio::time::timeout(GRACE, self.tasks.wait()).await.is_err() {
            tracing::warn!("some work did not end in time. It is stored, and goes on at the next start");
        }
        self.engine.store.close().await;
        drop(self.state);
    }
}
