pub mod brief;
pub mod deadline;
mod lines;
pub mod limits;
pub mod names;
pub mod place;
pub mod quiet;
pub mod recovery;
pub mod report;
pub mod schedule;
pub mod time;
pub mod urgency;
mod wall_clock;

/// Makes a property test try the same cases on every run.
#[cfg(test)]
pub fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
