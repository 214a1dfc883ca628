//! The bridge's side of a chat on any platform: what messages say, how they go out, and what comes back.

mod buttons;
mod cards;
pub mod connection;
mod inbound;
mod outbox;
