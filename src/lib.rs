mod chat;
mod clock;
mod domain;
mod secrets;

pub use clock::Clock;
