//! What waits for an answer, and who may do what to it.

pub mod brief;
pub mod callback;
pub mod changes;
pub mod detail;
pub mod kind;
pub mod lifecycle;
pub mod opening;
pub mod outcome;
pub mod record;
pub mod request;
pub mod rules;
pub mod selection;
pub mod summary;
