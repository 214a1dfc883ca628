//! A platform, for as long as this process holds its connection.

use crate::domain::Time;
use crate::platforms::Adapter;

#[derive(Clone, Copy)]
pub struct Host {
    pub adapter: &'static dyn Adapter,
    /// What was queued earlier may have been sent by whoever held it before.
    pub held_since: Time,
}
