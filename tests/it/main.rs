//! Integration tests: the real server, through its public API, against strict fakes of the platforms.

pub mod bridge;
mod calls;
mod checkins;
mod doctor;
mod examples;
mod crash;
pub mod fakes;
mod fakes_check;
mod hooks;
mod hooks_install;
mod hooks_teams;
mod init;
mod link;
mod mcp;
mod openapi;
mod operations;
mod plans;
mod replicas;
mod teamwork;
mod web;
