//! Check-ins' schedules and runs.

pub mod recovery;
pub mod run;
pub mod schedule;
