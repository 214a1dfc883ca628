mod chat;
mod clock;
mod discovery;
mod domain;
mod runner;
mod secrets;

pub use clock::Clock;
