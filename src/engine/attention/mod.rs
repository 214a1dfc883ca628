//! Calls for people's attention: notices, reminders, and lists of what waits.

pub mod notices;

pub mod reminders;
pub mod waiting_list;
