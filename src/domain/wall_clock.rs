//! Times of day as people write them, and the instants they stand for in a zone.

use chrono::{NaiveDateTime, NaiveTime, TimeZone};
use chrono_tz::{GapInfo, Tz};

use super::time::Time;

/// Reads `22:00`, `6.30`, `7`, `9am` or `9:15 PM`. `24:00` is midnight.
pub fn time_of_day(text: &str) -> Option<NaiveTime> {
    let text: String = text.split_whitespace().collect::<String>().to_lowercase();
    let (digits, half) = match (text.strip_suffix("am"), text.strip_suffix("pm")) {
        (Some(digits), _) => (digits, Some(0)),
        (_, Some(digits)) => (digits, Some(12)),
        _ => (text.as_str(), None),
    };
    let (hour, minute) = digits.split_once([':', '.']).unwrap_or((digits, "00"));
    if minute.len() != 2 {
        return None;
    }
    let (hour, minute): (u32, u32) = (hour.parse().ok()?, minute.parse().ok()?);
    let hour = match half {
        Some(half) => (1..=12).contains(&hour).then_some(hour % 12 + half)?,
        None if (hour, minute) == (24, 0) => 0,
        None => hour,
    };
    NaiveTime::from_hms_opt(hour, minute, 0)
}

/// When the zone's clocks first show `local`, or jump past it.
pub fn first_instant(local: NaiveDateTime, zone: Tz) -> Option<Time> {
    let shown = zone.from_local_datetime(&local).earliest();
    shown.or_else(|| GapInfo::new(&local, &zone)?.end).map(|time| time.to_utc())
}

/// The first instant of the next day there.
pub fn end_of_day(time: Time, zone: Tz) -> Time {
    let tomorrow = time.with_timezone(&zone).date_naive().succ_opt();
    tomorrow.and_then(|day| first_instant(day.into(), zone)).unwrap_or(Time::MAX_UTC)
}
