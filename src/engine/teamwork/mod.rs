//! How agents work together, and what keeps their work from being forgotten.

pub mod auto_escalations;
pub mod claims;
pub mod follow_ups;
pub mod inbox;
pub mod messages;
pub mod tasks;
pub mod watchdog;
pub mod workload;
