//! Puts posts in the outbox, and keeps track of what became of them.

pub mod bundles;
pub mod connections;
pub mod copies;
mod draft;
pub mod failures;
pub mod fallbacks;
pub mod gaps;
pub mod gathering;
pub mod places;
pub mod posting;
pub mod queue;
pub mod quiet;
pub mod retry;
mod rings;
mod routes;
pub mod sounds;
mod targets;
pub mod unreached;
pub mod views;
