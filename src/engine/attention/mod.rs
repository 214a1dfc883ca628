//! When people's phones ring: notices, reminders and quiet hours.

pub mod notices;
pub mod quiet;
pub mod reminders;
pub mod waiting_list;
