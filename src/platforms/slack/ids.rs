//! Slack's ids. A message's is its `ts`: the seconds since 1970, with six decimals.

use serde_json::Value;

use crate::domain::{Id, MessageId, Time, earlier};
use crate::platforms::IdKind;
use crate::platforms::history::CLOCK_SKEW;

const SHORTEST_ID: usize = 9;

pub fn read(kind: IdKind, written: &toml::Value) -> Result<Id, String> {
    let (letters, example) = match kind {
        IdKind::User => ("UW", "a person's, like \"U0123ABCD\""),
        IdKind::Room => ("CGD", "a channel's, like \"C0123ABCD\""),
        IdKind::Topic => return Err("a Slack channel has no `topic`. Leave it out".into()),
    };
    let typed = written.as_str().unwrap_or_default().trim();
    let id = typed.to_ascii_uppercase();
    // Some ids have no digit either, but a name that was written in place of one is not in capitals.
    let is_shaped = id.starts_with(|first| letters.contains(first))
        && id.chars().all(|c| c.is_ascii_alphanumeric())
        && (id.contains(|c: char| c.is_ascii_digit()) || id == typed && id.len() >= SHORTEST_ID);
    let id = id.parse().ok().filter(|_| is_shaped);
    id.ok_or_else(|| format!("{written} is not a Slack id: give {example}. `crewline link` finds ids for you"))
}

pub fn of(field: &Value) -> Option<Id> {
    field.as_str().filter(|id| !id.is_empty())?.parse().ok()
}

pub fn ts_of(message: &Value) -> Option<MessageId> {
    of(&message["ts"]).map(MessageId)
}

pub fn time_of(ts: &Value) -> Option<Time> {
    Time::from_timestamp_micros(ts.as_str()?.replace('.', "").parse().ok()?)
}

/// An id that is older than any message written from `time` on.
pub fn message_before(time: Time) -> MessageId {
    let seconds = earlier(time, CLOCK_SKEW).timestamp().max(0);
    MessageId(format!("{seconds}.000000").parse().expect("a timestamp has at most 27 characters"))
}
