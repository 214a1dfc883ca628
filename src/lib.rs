//! crewline connects teams of AI agents to the people who answer for them, on Telegram, Discord and Slack.
//!
//! Programs use it through its HTTP API or its command line. This library offers only what it takes to run the
//! bridge inside another process, as its own tests do.

mod api;
mod callbacks;
mod chat;
mod cli;
mod client;
mod clock;
mod config;
mod consent;
mod discovery;
mod domain;
mod engine;
mod environment;
mod hook;
mod json;
mod mcp;
mod pagers;
mod paging;
mod platforms;
mod private_file;
mod runner;
mod secrets;
mod server;
mod signals;
mod store;
mod text;
mod web;
mod wire;

pub use cli::run as run_cli;
pub use clock::Clock;
pub use server::{Server, StartError};
