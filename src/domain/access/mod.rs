//! Who may speak and decide: tokens, links and web sessions.

pub mod credential;
pub mod grant;
pub mod link;
pub mod team_access;
pub mod token;
