//! Who may speak and decide: agents, tokens, people's accounts and their sessions.

pub mod budget;
pub mod changes;
pub mod grants;
pub mod links;
pub mod roster;
pub mod sessions;
pub mod tokens;
