//! Puts posts in the outbox, and keeps track of what became of them.

pub mod bundles;
pub mod connections;
mod draft;
pub mod failures;
pub mod fallbacks;
pub mod gaps;
pub mod gathering;
pub mod posting;
pub mod quiet;
mod rings;
pub mod sounds;
mod targets;
pub mod unreached;
pub mod views;
