//! Instants, and arithmetic on them that can't overflow.

use std::str::FromStr;
use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use chrono_tz::Tz;
use serde::{Deserialize, Serialize};

pub type Time = DateTime<Utc>;

/// Longer spans are cut to this, which keeps every deadline within what the calendar and the database hold.
const CENTURY: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

/// Rounded up to whole milliseconds, so a deadline reads back from the database unchanged.
fn delta(span: Duration) -> TimeDelta {
    TimeDelta::milliseconds(span.min(CENTURY).as_micros().div_ceil(1000) as i64)
}

pub fn later(time: Time, by: Duration) -> Time {
    time.checked_add_signed(delta(by)).unwrap_or(time)
}

pub fn earlier(time: Time, by: Duration) -> Time {
    time.checked_sub_signed(delta(by)).unwrap_or(time)
}

/// Zero when `to` is not after `from`.
pub fn between(from: Time, to: Time) -> Duration {
    (to - from).to_std().unwrap_or_default()
}

/// A span as people say it: `45s`, `10m`, `2h 5m`, `3d 4h`.
pub fn spoken(span: Duration) -> String {
    let seconds = span.as_secs();
    let two_units = |large: u64, large_unit: &str, small: u64, small_unit: &str| match small {
        0 => format!("{large}{large_unit}"),
        _ => format!("{large}{large_unit} {small}{small_unit}"),
    };
    match seconds {
        0 if !span.is_zero() => format!("{}ms", span.as_millis()),
        0..60 => format!("{seconds}s"),
        60..3600 => two_units(seconds / 60, "m", if seconds < 600 { seconds % 60 } else { 0 }, "s"),
        3600..86400 => two_units(seconds / 3600, "h", seconds % 3600 / 60, "m"),
        _ => two_units(seconds / 86400, "d", seconds % 86400 / 3600, "h"),
    }
}

pub const STAMP: &str = "%a %-d %b %H:%M";

/// `Tue 5 Jan 09:04`. It always has the day, since a card may be read long after it was written.
pub fn stamp(time: Time, zone: Tz) -> String {
    time.with_timezone(&zone).format(STAMP).to_string()
}

/// A length of time, written `90s`, `10m`, `2h` or as a number of seconds. Never zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema, derive_more::Display)]
#[display("{}", spoken(*_0))]
#[serde(try_from = "serde_json::Value", into = "String")]
#[schema(value_type = String, example = "10m")]
pub struct Span(pub Duration);

#[derive(Debug, thiserror::Error)]
#[error("{0} is not a length of time: write one above zero, like \"90s\", \"10m\" or \"2h\"")]
pub struct BadSpan(String);

impl Span {
    pub const fn minutes(minutes: u64) -> Self {
        Self(Duration::from_secs(minutes * 60))
    }
}

impl FromStr for Span {
    type Err = BadSpan;
    fn from_str(text: &str) -> Result<Self, BadSpan> {
        let text = text.trim().to_lowercase();
        let span = text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(&text));
        span.ok().filter(|span| !span.is_zero()).map(Self).ok_or_else(|| BadSpan(format!("{text:?}")))
    }
}

impl TryFrom<serde_json::Value> for Span {
    type Error = BadSpan;
    fn try_from(value: serde_json::Value) -> Result<Self, BadSpan> {
        value.as_str().map_or_else(|| value.to_string().parse(), str::parse)
    }
}

/// A length of time that the config may also give as `"off"` or zero.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "serde_json::Value")]
pub struct SpanOrOff(pub Duration);

impl TryFrom<serde_json::Value> for SpanOrOff {
    type Error = String;

    fn try_from(value: serde_json::Value) -> Result<Self, String> {
        let text = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_lowercase());
        match matches!(text.as_str(), "off" | "0") || humantime::parse_duration(&text) == Ok(Duration::ZERO) {
            true => Ok(Self(Duration::ZERO)),
            false => text.parse().map(|Span(span)| Self(span)).map_err(|bad| format!("{bad}, or \"off\"")),
        }
    }
}

impl From<Span> for String {
    fn from(span: Span) -> String {
        humantime::format_duration(span.0).to_string()
    }
}
