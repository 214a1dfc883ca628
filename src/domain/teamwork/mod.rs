//! Agents' mail, tasks, claims and presence.

pub mod claim;
pub mod mail;
pub mod presence;
pub mod task;
