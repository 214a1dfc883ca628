//! Posts on their way to chats, and the connections that carry them.

pub mod connection;
pub mod errand;
pub mod place;
pub mod post;
pub mod tracked;
