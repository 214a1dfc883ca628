//! `crewline serve` as a process: its runtime, its log, its greeting and its signals.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

use super::Server;
use crate::clock::Clock;
use crate::config::Config;
use crate::domain::PersonName;
use crate::engine::access::sessions;
use crate::engine::upkeep::reload;
use crate::engine::{self, Engine};
use crate::secrets;

/// Runs until SIGTERM or Ctrl-C. Without a path it uses the built-in defaults.
pub fn run(config_path: Option<PathBuf>, json_logs: bool) -> anyhow::Result<()> {
    let config = Config::load(config_path.as_deref())?;
    start_logging(json_logs);
    crate::runner::process::allow_many_files();
    give_memory_back();
    // Each read hands its thread's tasks to another, so a run of reads would otherwise start hundreds.
    tokio::runtime::Builder::new_multi_thread().max_blocking_threads(32).enable_all().build()?.block_on(serve(config))
}

/// By default glibc gives each thread a heap of its own, and after one large block has been freed it keeps all later
/// ones. Either way the process would stay at its peak for good.
fn give_memory_back() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: these only set some of the allocator's numbers, and no other thread has been started yet.
    unsafe {
        nix::libc::mallopt(nix::libc::M_ARENA_MAX, 2);
        nix::libc::mallopt(nix::libc::M_MMAP_THRESHOLD, 512 * 1024);
        nix::libc::mallopt(nix::libc::M_TRIM_THRESHOLD, 2 << 20);
    }
}

async fn serve(config: Config) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let mut hangup = signal(SignalKind::hangup())?;
    // Under `ulimit -f` this signal would end the process. Caught, it leaves a write that fails, as on a full disk.
    let _file_too_large = signal(SignalKind::from_raw(nix::libc::SIGXFSZ))?;
    let server = Server::start_with(config, Clock::system()).await?;
    tracing::info!("crewline {} is listening on {}", env!("CARGO_PKG_VERSION"), server.url());
    greet(&server.engine).await;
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

/// Standard error, with secrets taken out of every line, whichever library wrote it.
/// The subscriber writes each event in one piece, so a secret is never cut in two.
struct Redacted;

impl Write for Redacted {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        // A full disk or a closed pipe must not stop the bridge.
        drop(io::stderr().write_all(secrets::redact(&String::from_utf8_lossy(line)).as_bytes()));
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn start_logging(json: bool) {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("error,crewline=info"));
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(|| Redacted);
    if json { logs.json().init() } else { logs.with_target(false).with_ansi(io::stderr().is_terminal()).init() }
}

/// What `crewline serve` says first: how to get into the web inbox, and something to try.
async fn greet(engine: &Engine) {
    let (config, url) = (engine.config(), sessions::inbox_url(engine));
    let person = sole_person(&config);
    // Output that isn't a terminal is a log, and a link must reach none.
    if let Some(person) = person.filter(|_| io::stdout().is_terminal())
        && show_link(engine, &url, person).await.is_ok()
    {
        return;
    }
    let name = person.map_or("PERSON".into(), |person| quoted(person.as_str()));
    tracing::info!("the web inbox is at {url}. `crewline login {name}` gives a link to sign in");
}

async fn show_link(engine: &Engine, url: &str, person: &PersonName) -> engine::Result<()> {
    let offer = engine.operate(async |op| sessions::ask_as_admin(op, url, person).await).await?;
    let greeting = format!(
        "\n  Sign in to the web inbox as {person}. The link works once, within {}:\n\n    {}\n\n\
         \x20 Then ask for an approval from another terminal, and answer in the browser:\n\n    {}\n\n\
         \x20 For a new link, run `crewline login {}`.\n",
        offer.expires_in,
        offer.url.unwrap_or_default(),
        first_command(&engine.config()),
        quoted(person.as_str()),
    );
    // A terminal that has gone away is no reason to stop the bridge.
    let _ = writeln!(io::stdout(), "{greeting}");
    Ok(())
}

/// Among several people there is no telling who is at the terminal.
fn sole_person(config: &Config) -> Option<&PersonName> {
    let person = config.people.keys().next().filter(|_| config.people.len() == 1)?;
    (sessions::accounts(config, person).is_empty() && !sessions::teams_of(config, person).is_empty()).then_some(person)
}

fn first_command(config: &Config) -> String {
    let mut words = vec!["crewline plan".to_owned()];
    words.extend(config.path.iter().map(|path| format!("--config {}", quoted(&path.to_string_lossy()))));
    let team = config.teams.values().find(|team| !team.approvers.is_empty());
    words.extend(team.filter(|_| config.teams.len() > 1).map(|team| format!("--team {}", quoted(team.name.as_str()))));
    let agent = team.and_then(|team| team.agents.keys().next()).map_or("coder", |agent| agent.as_str());
    words.push(format!("--as {} --title 'Say hello' --body 'Print a greeting.' && echo Hello", quoted(agent)));
    words.join(" ")
}

fn quoted(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}
