//! Keeps the bridge running, and reports on it.

pub mod audit;
pub mod liveness;
pub mod log_search;
pub mod metrics;
pub mod reload;
pub mod retention;
pub mod status;
pub mod timers;
