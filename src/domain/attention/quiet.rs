//! The hours and days in which a team or a person is not rung.

use std::iter::successors;
use std::ops::Range;
use std::str::FromStr;

use chrono::{Datelike, NaiveDate, NaiveTime, TimeDelta, Weekday, WeekdaySet};
use chrono_tz::Tz;
use serde::Deserialize;

use crate::domain::time::Time;
use crate::domain::wall_clock::{first_instant, time_of_day};

const DASHES: [char; 4] = ['-', '–', '—', '−'];

/// One spell or a list of them, on the clocks of some zone. Spells that touch are one.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "Written")]
pub struct QuietHours(Vec<Spell>);

#[derive(Deserialize)]
#[serde(untagged, expecting = "quiet hours like \"22:00-06:00\", or a list like [\"22:00-06:00\", \"Sat-Sun\"]")]
enum Written {
    One(String),
    Many(Vec<String>),
}

/// From `start` on each of the days up to, but not including, the next `end`.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Spell {
    days: WeekdaySet,
    start: NaiveTime,
    end: NaiveTime,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum BadQuietHours {
    #[error(
        "{0:?} is not a range of hours or days: write it like \"22:00-06:00\", \"Sat-Sun\" or \"Mon-Fri 12:00-13:00\""
    )]
    Unreadable(String),
    #[error("{0:?} starts and ends at the same time: write two different times, like \"22:00-06:00\"")]
    Empty(String),
}

impl QuietHours {
    /// When the quiet ends, if it is quiet at `now`.
    pub fn until(&self, now: Time, zone: Tz) -> Option<Time> {
        self.next(now, zone).filter(|quiet| quiet.start <= now).map(|quiet| quiet.end)
    }

    /// The quiet time that is under way, or else the next. One that never ends is cut after a week.
    pub fn next(&self, now: Time, zone: Tz) -> Option<Range<Time>> {
        let today = now.with_timezone(&zone).date_naive();
        let days = (-1..=8).filter_map(|days| today.checked_add_signed(TimeDelta::days(days)));
        let spells = days.flat_map(|day| self.0.iter().filter_map(move |spell| spell.on(day, zone)));
        let mut spells: Vec<_> = spells.filter(|spell| spell.end > now).collect();
        spells.sort_by_key(|spell| spell.start);
        let join = |all: Range<Time>, next: Range<Time>| {
            if next.start <= all.end { all.start..all.end.max(next.end) } else { all }
        };
        spells.into_iter().reduce(join)
    }
}

impl Spell {
    /// It is unbroken, so an hour that the clocks repeat can't start or end it twice.
    fn on(self, day: NaiveDate, zone: Tz) -> Option<Range<Time>> {
        let last_day = if self.start < self.end { day } else { day.succ_opt()? };
        let spell = first_instant(day.and_time(self.start), zone)?..first_instant(last_day.and_time(self.end), zone)?;
        self.days.contains(day.weekday()).then_some(spell)
    }
}

fn ends(range: &str) -> Option<(&str, &str)> {
    range.split_once(DASHES).or_else(|| range.split_once("to"))
}

/// Reads `sat`, `sat, sun` or `fri-mon`.
fn weekdays(text: &str) -> Option<WeekdaySet> {
    let mut days = WeekdaySet::EMPTY;
    for range in text.split(',').filter(|range| !range.trim().is_empty()) {
        let (first, last) = ends(range).unwrap_or((range, range));
        let (first, last): (Weekday, Weekday) = (first.trim().parse().ok()?, last.trim().parse().ok()?);
        days = days.union(successors(Some(first), |day| (*day != last).then(|| day.succ())).collect());
    }
    (!days.is_empty()).then_some(days)
}

impl FromStr for Spell {
    type Err = BadQuietHours;

    fn from_str(text: &str) -> Result<Self, BadQuietHours> {
        let (lower, unreadable) = (text.to_lowercase(), || BadQuietHours::Unreadable(text.into()));
        let (days, hours) = lower.split_at(lower.find(|c: char| c.is_ascii_digit()).unwrap_or(lower.len()));
        let has_days = !days.trim().is_empty() || hours.is_empty();
        let days = if has_days { weekdays(days).ok_or_else(unreadable)? } else { WeekdaySet::ALL };
        match ends(hours).and_then(|(start, end)| time_of_day(start).zip(time_of_day(end))) {
            None if hours.is_empty() => Ok(Self { days, start: NaiveTime::MIN, end: NaiveTime::MIN }),
            None => Err(unreadable()),
            Some((start, end)) if start == end && !has_days => Err(BadQuietHours::Empty(text.into())),
            Some((start, end)) => Ok(Self { days, start, end }),
        }
    }
}

impl TryFrom<Written> for QuietHours {
    type Error = BadQuietHours;

    fn try_from(written: Written) -> Result<Self, BadQuietHours> {
        let spells = match written {
            Written::One(spell) => vec![spell],
            Written::Many(spells) => spells,
        };
        spells.iter().map(|spell| spell.parse()).collect::<Result<_, _>>().map(Self)
    }
}

#[cfg(test)]
mod tests {
    use chrono_tz::{Asia::Tokyo, Europe::Lisbon, UTC};
    use proptest::prelude::*;

    use super::*;
    use crate::domain::seeded;

    fn hours(text: &str) -> QuietHours {
        serde_json::from_value(text.split(';').collect()).unwrap()
    }

    fn at(text: &str) -> Time {
        text.parse().unwrap()
    }

    #[test]
    fn spacing_dashes_and_clock_style_do_not_matter() {
        for text in ["22:00-06:00", " 22:00 – 6:00 ", "22:00—06:00", "10 PM to 6am", "22-6", "22.00-06.00"] {
            assert_eq!(hours(text), hours("22:00-06:00"), "{text}");
        }
        assert_eq!(hours("20:00-24:00"), hours("8pm-12am"));
    }

    #[test]
    fn bad_ranges_are_refused_with_an_example() {
        for text in [
            "",
            "22:00",
            "25:00-06:00",
            "22:60-06:00",
            "22:0-6",
            "13pm-6am",
            "1-2-3",
            "Sat-",
            "Someday",
            "Sat 9",
            "07:00-7am",
        ] {
            let error = serde_json::from_value::<QuietHours>(text.into()).unwrap_err().to_string();
            assert!(error.contains("like \"22:00-06:00\""), "{error}");
        }
    }

    #[test]
    fn a_night_runs_across_midnight_in_the_teams_zone() {
        let night = hours("21:30-06:45");
        for (time, quiet) in [("21:29", false), ("21:30", true), ("02:00", true), ("06:44", true), ("06:45", false)] {
            assert_eq!(night.until(at(&format!("2027-01-05T{time}:00+09:00")), Tokyo).is_some(), quiet, "{time}");
        }
    }

    #[test]
    fn days_and_nights_that_touch_are_one_quiet_time() {
        let (quiet, monday) = (hours("22:00-06:00;Sat-Sun;Mon-Fri 12:00-13:00"), at("2027-01-11T06:00:00Z"));
        assert_eq!(quiet.next(at("2027-01-08T14:00:00Z"), UTC), Some(at("2027-01-08T22:00:00Z")..monday));
        assert_eq!(quiet.until(at("2027-01-11T12:30:00Z"), UTC), Some(at("2027-01-11T13:00:00Z")));
        assert_eq!(hours("Fri 18-9").until(at("2027-01-09T08:00:00Z"), UTC), Some(at("2027-01-09T09:00:00Z")));
        for text in ["saturday – SUNDAY", "Sun, Sat", "sat to sun", "Sat-Sun 0:00-24:00"] {
            assert_eq!(hours(text), hours("Sat-Sun"), "{text}");
        }
    }

    #[test]
    fn an_end_that_the_clocks_skip_or_repeat_comes_once() {
        let night = hours("22:00-01:30");
        assert_eq!(night.until(at("2027-03-27T23:00:00Z"), Lisbon), Some(at("2027-03-28T02:00:00+01:00")));
        assert_eq!(night.until(at("2027-10-30T23:00:00Z"), Lisbon), Some(at("2027-10-31T01:30:00+01:00")));
        assert_eq!(night.until(at("2027-10-31T01:10:00+00:00"), Lisbon), None);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn quiet_lasts_until_its_end_and_no_longer(
            start in 0..24u32, length in 1..23u32, minutes in 0..4320i64,
            eve in prop::sample::select(vec!["2027-03-26T12:00:00Z", "2027-10-29T12:00:00Z"]),
        ) {
            let quiet = hours(&format!("{start}:30-{}:30;Sun", (start + length) % 24));
            let now = at(eve) + TimeDelta::minutes(minutes);
            let end = quiet.next(now, Lisbon).unwrap().end;
            prop_assert!(end > now && quiet.until(end, Lisbon).is_none());
            prop_assert_eq!(quiet.until(end - TimeDelta::seconds(1), Lisbon), Some(end));
        }

        #[test]
        fn whatever_is_read_comes_within_a_week(text in "(Sat|İ|Fri-Mon,)? ?([0-2]?[0-9](:[0-9]{2})? ?(am|pm|é)?[-– ][0-9:é]{1,3})?") {
            if let Ok(spell) = text.parse() {
                prop_assert!(QuietHours(vec![spell]).next(at("2027-01-05T12:00:00Z"), UTC).is_some());
            }
        }
    }
}
