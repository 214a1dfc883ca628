//! Puts posts in the outbox, and keeps track of what became of them.

pub mod bundles;
pub mod connections;
pub mod copies;
mod draft;
pub mod failures;
pub mod fallbacks;
pub mod gaps;
pub mod gathering;
pub mod pages;
pub mod places;
pub mod posting;
pub mod quiet;
pub mod retry;
mod rings;
mod routes;
pub mod sounds;
mod targets;
pub mod unreached;
pub mod views;

/// All of the outbox that a room's sender may use: to read its queue, and to record its progress.
pub mod queue {
    pub use crate::store::outbox::{find, first_routine, front, in_line, remove, rooms, tried_first, update};
}
