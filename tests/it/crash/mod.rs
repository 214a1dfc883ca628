//! The real binary under a seeded workload, killed again and again while the platforms misbehave.
//! docs/testing.md says what is required of it, and how to run a long test.

mod agents;
mod cases;
#[cfg(target_os = "linux")]
mod disk;
mod killer;
mod people;
mod planted;
mod stage;
mod workload;

use std::panic::AssertUnwindSafe;
use std::time::Instant;

use futures::FutureExt;

use self::stage::Stage;
use crate::checker;

#[derive(Clone, Copy, Debug)]
struct Size {
    seed: u64,
    operations: u64,
    kills: u64,
    replicas: u64,
    /// It winds up after this long, whatever it has got through.
    minutes: u64,
}

impl Size {
    fn from_env() -> Self {
        let number = |name: &str, usual| {
            let name = format!("CREWLINE_CRASH_{name}");
            std::env::var(&name).map_or(usual, |text| text.parse().unwrap_or_else(|_| panic!("{name} is no number")))
        };
        Self {
            seed: number("SEED", 1),
            operations: number("OPERATIONS", 300),
            kills: number("KILLS", 8),
            minutes: number("MINUTES", 600),
            replicas: number(
                "REPLICAS",
                if std::env::var("CREWLINE_TEST_POSTGRES").is_ok_and(|url| !url.is_empty()) { 3 } else { 1 },
            ),
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn nothing_is_lost_and_the_checker_would_tell() {
    let (size, began) = (Size::from_env(), Instant::now());
    let (stage, mut bridges) = Stage::set(size).await;
    let play = async { tokio::join!(workload::run(&stage), killer::run(&stage, &mut bridges)) };
    if AssertUnwindSafe(play).catch_unwind().await.is_err() {
        panic!("the run broke off; the logs are in {}", stage::keep_logs(&bridges).display());
    }
    let record = stage.into_record();

    let findings = checker::check(&record);
    println!("{size:?}, {} s\n{}", began.elapsed().as_secs(), checker::figures(&record));
    if !findings.is_empty() {
        findings.iter().take(40).for_each(|(rule, detail)| println!("{rule:?}: {detail}"));
        panic!("{} findings; the logs are in {}", findings.len(), stage::keep_logs(&bridges).display());
    }
    planted::are_all_caught(&record);
}
