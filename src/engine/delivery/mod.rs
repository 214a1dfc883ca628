//! Puts posts in the outbox, and keeps track of what became of them.

pub mod bundles;
pub mod connections;
pub mod failures;
pub mod posting;
pub mod quiet;
pub mod rings;
pub mod views;
