//! A module for each page.

pub mod account;
pub mod agents;
pub mod checkins;
mod conversation;
pub mod delivery;
pub mod diff;
pub mod file;
pub mod grants;
pub mod inbox;
pub mod log;
pub mod permissions;
pub mod request;
pub mod run;
pub mod signin;
pub mod tasks;
pub mod threads;
pub mod tuning;
pub mod usage;
