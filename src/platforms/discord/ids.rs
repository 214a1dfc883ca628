//! Converts between the bridge's ids and Discord's snowflakes.

use std::num::NonZeroU64;

use crate::domain::{Id, MessageId, Time, earlier};
use crate::platforms::Fault;
use crate::platforms::history::CLOCK_SKEW;

/// The start of 2015. A snowflake holds the milliseconds since then, above its 22 lowest bits.
const EPOCH: i64 = 1_420_070_400_000;

/// Anything of which only the id is needed.
#[derive(serde::Deserialize)]
pub struct Entity<Id> {
    pub id: Id,
}

/// serenity's own constructors panic on zero.
pub fn snowflake<T: From<NonZeroU64>>(id: Id) -> Result<T, Fault> {
    let number = id.as_str().parse::<NonZeroU64>();
    number.map(T::from).map_err(|_| Fault::Refused(format!("{id} is not a Discord id. Check the config")))
}

pub fn id_of(snowflake: impl Into<i64>) -> Id {
    snowflake.into().into()
}

/// An id that is older than any message written from `time` on.
pub fn message_before(time: Time) -> MessageId {
    let since_epoch = earlier(time, CLOCK_SKEW).timestamp_millis() - EPOCH;
    MessageId(since_epoch.max(0).saturating_mul(1 << 22).into())
}

pub fn just_before(message: MessageId) -> MessageId {
    message.0.as_number().map_or(message, |number| MessageId((number - 1).into()))
}

pub fn time_of(message: MessageId) -> Option<Time> {
    Time::from_timestamp_millis((message.0.as_number()? >> 22) + EPOCH)
}
