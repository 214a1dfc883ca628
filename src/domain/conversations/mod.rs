//! What people say to agents, and the launches and sessions that hear it.

pub mod command;
pub mod conversation;
pub mod desk;
pub mod evidence;
pub mod incoming;
pub mod launch;
pub mod tool_call;
pub mod turn_prompt;
