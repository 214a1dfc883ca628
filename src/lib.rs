mod chat;
mod clock;
mod domain;
mod runner;
mod secrets;

pub use clock::Clock;
