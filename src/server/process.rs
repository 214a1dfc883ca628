//! `crewline serve` as a process: its runtime and its signals.

use std::path::PathBuf;

use tokio::signal::unix::{SignalKind, signal};

use super::{Server, greeting, logging};
use crate::clock::Clock;
use crate::config::Config;
use crate::engine::upkeep::reload;

/// Runs until SIGTERM or Ctrl-C. Without a path it uses the built-in defaults.
pub fn run(config_path: Option<PathBuf>, json_logs: bool) -> anyhow::Result<()> {
    let config = Config::load(config_path.as_deref())?;
    logging::start(json_logs);
    crate::runner::process::allow_many_files();
    tokio::runtime::Runtime::new()?.block_on(serve(config))
}

async fn serve(config: Config) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let mut hangup = signal(SignalKind::hangup())?;
    // Under `ulimit -f` this signal would end the process. Caught, it leaves a write that fails, as on a full disk.
    let _file_too_large = signal(SignalKind::from_raw(nix::libc::SIGXFSZ))?;
    let server = Server::start_with(config, Clock::system()).await?;
    tracing::info!("crewline {} is listening on {}", env!("CARGO_PKG_VERSION"), server.url());
    greeting::greet(&server.engine).await;
    loop {
        tokio::select! {
            _ = hangup.recv() => drop(reload::here(&server.engine).await),
            _ = terminate.recv() => break,
            _ = interrupt.recv() => break,
        }
    }
    tracing::info!("shutting down");
    server.stop().await;
    Ok(())
}
