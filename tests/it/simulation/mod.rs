//! The real server on the injected clock, with a config, items, people and faults that are drawn from a seed.
//! docs/testing.md says what is required of it, and how to run many seeds.

mod acts;
mod config;
mod run;
mod script;
mod transcript;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use rand::SeedableRng;
use rand::rngs::StdRng;

use self::config::Drawn;
use self::run::Run;
use crate::checker::{self, Findings};

/// The seeds that fail after these are only named.
const TRANSCRIPTS: usize = 3;

fn number(name: &str, usual: u64) -> u64 {
    let name = format!("CREWLINE_SIMULATION_{name}");
    std::env::var(&name).map_or(usual, |text| text.parse().unwrap_or_else(|_| panic!("{name} is no number")))
}

/// The findings, and the transcript if there are any.
fn simulate(seed: u64) -> (Findings, String) {
    // With everything on one thread, the run can tell when the bridge has nothing more to do.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        let mut random = StdRng::seed_from_u64(seed);
        let mut drawn = Drawn::from(&mut random);
        let mut script = script::draw(&mut random, &drawn);
        // With a generator of its own, a seed keeps the rest of its script.
        let mut for_pagers = StdRng::seed_from_u64(!seed);
        drawn.add_pagers(&mut for_pagers);
        if drawn.has_pagers() {
            script::add_paging(&mut script, &mut for_pagers);
        }
        let mut run = Run::start(&drawn, random).await;
        run.play(script).await;
        let findings = checker::check_simulated(&run.record, &run.timeline);
        let transcript = if findings.is_empty() { String::new() } else { transcript::of(&run, &findings) };
        (findings, transcript)
    })
}

#[test]
fn emergencies_ring_words_arrive_and_faults_stay_bounded() {
    let (first, count) = (number("FIRST", 1), number("SEEDS", 12));
    let (next, failed) = (AtomicU64::new(first), Mutex::new(BTreeMap::new()));
    let work = || {
        while let seed = next.fetch_add(1, Ordering::Relaxed)
            && seed < first + count
        {
            let (findings, transcript) = simulate(seed);
            if !findings.is_empty() {
                let mut failed = failed.lock().unwrap();
                findings.iter().take(3).for_each(|(rule, detail)| println!("seed {seed}, {rule:?}: {detail}"));
                println!("{}", if failed.len() < TRANSCRIPTS { &transcript } else { "" });
                failed.insert(seed, findings);
            }
        }
    };
    std::thread::scope(|scope| (0..number("THREADS", 2)).for_each(|_| drop(scope.spawn(work))));
    let failed = failed.into_inner().unwrap();
    assert!(failed.is_empty(), "{} of {count} seeds failed: {:?}", failed.len(), failed.keys());
}
