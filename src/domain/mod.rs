pub mod names;
pub mod place;
pub mod time;
