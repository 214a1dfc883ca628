//! Integration tests: the real server, through its public API, against strict fakes of the platforms.

pub mod bridge;
pub mod fakes;
mod fakes_check;
mod plans;
mod replicas;
mod teamwork;
