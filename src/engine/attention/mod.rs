//! Calls for people's attention: who is on call, notices, reminders, and lists of what waits.

mod absences;
pub mod acknowledgements;
pub mod notices;

pub mod on_call;
pub mod reminders;
pub mod spells;
pub mod waiting_list;
