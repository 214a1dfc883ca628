//! What a hook event that needs no decision costs, as a multiple of `crewline --version`.
//!
//! Each round runs every case once, so that a busy machine slows them all alike. The medians are compared.

use std::fs::File;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

const ROUNDS: usize = 300;
const MOST: f64 = 3.0;
const EVENTS: [&str; 4] = ["pre-tool-use.bash", "pre-tool-use.exit-plan-mode", "post-tool-use.bash", "stop"];

fn time(home: &Path, event: Option<&str>) -> Duration {
    let fixture = |name| File::open(format!("{}/tests/fixtures/hooks/{name}.json", env!("CARGO_MANIFEST_DIR")));
    let mut command =
        Command::new(std::env::var_os("CREWLINE_TEST_PROGRAM").unwrap_or(env!("CARGO_BIN_EXE_crewline").into()));
    match event {
        Some(name) => command
            .args(["hook", "--timeout", "1h", "--idle-after", "1m", "--as", "claude"])
            .stdin(fixture(name).expect("a fixture")),
        None => command.arg("--version").stdin(Stdio::null()),
    };
    command.env_clear().env("HOME", home);
    let started = Instant::now();
    let output = command.output().expect("crewline starts");
    let took = started.elapsed();
    // Its report goes on in the background, and must not be timed as part of the next command.
    std::thread::sleep(Duration::from_millis(20));
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    took
}

fn main() -> ExitCode {
    let home = tempfile::tempdir().expect("a temporary folder");
    let mut cases: Vec<_> = [None].into_iter().chain(EVENTS.map(Some)).map(|event| (event, Vec::new())).collect();
    for _ in 0..ROUNDS {
        cases.iter_mut().for_each(|(event, times)| times.push(time(home.path(), *event)));
    }
    cases.iter_mut().for_each(|(_, times)| times.sort());
    let (baseline, mut worst) = (cases[0].1[ROUNDS / 2], 0.0_f64);
    for (event, times) in &cases {
        let (median, name) = (times[ROUNDS / 2], event.unwrap_or("--version"));
        let ratio = median.div_duration_f64(baseline);
        println!("{name:<28} {median:>9.2?} {ratio:>5.2}x");
        worst = worst.max(ratio);
    }
    if worst < MOST { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
