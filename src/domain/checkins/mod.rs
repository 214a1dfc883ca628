//! Check-ins' schedules and runs.

pub mod instruction;
pub mod recovery;
pub mod run;
pub mod schedule;
