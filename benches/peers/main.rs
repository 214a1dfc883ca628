//! Runs crewline beside Alertmanager and a python-telegram-bot relay, and holds it to its targets.
//!
//! `cargo bench --bench peers -- burst start` runs only those measures. docs/performance.md has the method.

mod burst;
mod contender;
mod everyday;
#[path = "../../tests/it/fakes/mod.rs"]
pub mod fakes;
mod history;
mod idle;
mod latency;
mod process;
mod samples;
mod setups;
mod stage;
mod start;
mod table;
mod waiters;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};

use self::table::Row;

#[derive(Clone, Copy, ValueEnum)]
enum Measure {
    /// Memory and CPU over an idle minute
    Idle,
    /// Start to ready
    Start,
    /// Submit to arrival, and tap to woken agent
    Latency,
    /// Submit to arrival, with the database in memory-backed storage
    InMemory,
    /// Throughput, and the memory that it leaves
    Burst,
    /// 10,000 agents waiting at once
    Waiters,
    /// 1,000,000 stored events against 10,000
    History,
}

#[derive(Parser)]
struct Args {
    /// All of them, if none is named
    #[arg(ignore_case = true)]
    measures: Vec<Measure>,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

// The callers and the fakes share one thread, so that they leave the other cores to what is measured.
#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let Args { measures, .. } = Args::parse();
    let mut rows = Vec::new();
    for measure in if measures.is_empty() { Measure::value_variants() } else { &measures } {
        eprintln!("measuring {}", measure.to_possible_value().unwrap_or_default().get_name());
        rows.extend(match measure {
            Measure::Idle => idle::measure().await?,
            Measure::Start => start::measure().await?,
            Measure::Latency => latency::measure().await?,
            Measure::InMemory => latency::measure_in_memory().await?,
            Measure::Burst => burst::measure().await?,
            Measure::Waiters => waiters::measure().await?,
            Measure::History => history::measure().await?,
        });
    }
    table::print(&rows);
    ensure!(rows.iter().all(Row::is_met), "a target was missed");
    Ok(())
}
