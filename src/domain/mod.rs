pub mod access;
pub mod brief;
pub mod changes;
pub mod claim;
pub mod connection;
pub mod deadline;
pub mod event;
pub mod finding;
pub mod ids;
pub mod launch;
pub mod lifecycle;
pub mod limits;
mod lines;
pub mod link;
pub mod mail;
pub mod names;
pub mod opening;
pub mod pass;
pub mod place;
pub mod post;
pub mod presence;
pub mod quiet;
pub mod reach;
pub mod recovery;
pub mod refusal;
pub mod report;
pub mod request;
pub mod run;
pub mod schedule;
pub mod task;
pub mod time;
pub mod timer;
pub mod urgency;
mod wall_clock;

/// Makes a property test try the same cases on every run.
#[cfg(test)]
pub fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
