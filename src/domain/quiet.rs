//! A team's nightly quiet hours.

use std::ops::Range;
use std::str::FromStr;

use chrono::{NaiveTime, TimeDelta};
use chrono_tz::Tz;
use serde::Deserialize;

use super::time::Time;
use super::wall_clock::{first_instant, time_of_day};

/// From `start` up to, but not including, `end`, on the team's clocks.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, derive_more::Display)]
#[display("{}-{}", start.format("%H:%M"), end.format("%H:%M"))]
#[serde(try_from = "String")]
pub struct QuietHours {
    start: NaiveTime,
    end: NaiveTime,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum BadQuietHours {
    #[error("{0:?} is not a range of hours: write a start and an end, like \"22:00-06:00\"")]
    Unreadable(String),
    #[error("{0:?} starts and ends at the same time: write two different times, like \"22:00-06:00\"")]
    Empty(String),
}

impl QuietHours {
    pub fn contains(self, now: Time, zone: Tz) -> bool {
        self.spells_around(now, zone).any(|spell| spell.contains(&now))
    }

    /// The first end of quiet hours after `now`.
    pub fn ends_after(self, now: Time, zone: Tz) -> Time {
        self.spells_around(now, zone).map(|spell| spell.end).find(|end| *end > now).unwrap_or(now)
    }

    /// Each day has one unbroken spell, so an hour that the clocks repeat can't start or end it twice.
    fn spells_around(self, now: Time, zone: Tz) -> impl Iterator<Item = Range<Time>> {
        let today = now.with_timezone(&zone).date_naive();
        (-1..=2).filter_map(move |days| {
            let first_day = today.checked_add_signed(TimeDelta::days(days))?;
            let last_day = if self.start < self.end { first_day } else { first_day.succ_opt()? };
            Some(
                first_instant(first_day.and_time(self.start), zone)?..first_instant(last_day.and_time(self.end), zone)?,
            )
        })
    }
}

impl FromStr for QuietHours {
    type Err = BadQuietHours;
    fn from_str(text: &str) -> Result<Self, BadQuietHours> {
        let lower = text.to_lowercase();
        let ends = lower.split_once(['-', '–', '—', '−']).or_else(|| lower.split_once("to"));
        match ends.and_then(|(start, end)| time_of_day(start).zip(time_of_day(end))) {
            None => Err(BadQuietHours::Unreadable(text.into())),
            Some((start, end)) if start == end => Err(BadQuietHours::Empty(text.into())),
            Some((start, end)) => Ok(Self { start, end }),
        }
    }
}

impl TryFrom<String> for QuietHours {
    type Error = BadQuietHours;
    fn try_from(text: String) -> Result<Self, BadQuietHours> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use chrono_tz::{Asia::Tokyo, Europe::Lisbon, UTC};
    use proptest::prelude::*;

    use super::*;
    use crate::domain::seeded;

    fn hours(text: &str) -> QuietHours {
        text.parse().unwrap()
    }

    fn at(text: &str) -> Time {
        text.parse().unwrap()
    }

    #[test]
    fn spacing_dashes_and_clock_style_do_not_matter() {
        for text in ["22:00-06:00", " 22:00 – 6:00 ", "22:00—06:00", "10 PM to 6am", "22-6", "22.00-06.00"] {
            assert_eq!(hours(text).to_string(), "22:00-06:00", "{text}");
        }
        assert_eq!(hours("20:00-24:00"), hours("8pm-12am"));
    }

    #[test]
    fn bad_ranges_are_refused_with_an_example() {
        for text in ["", "22:00", "25:00-06:00", "22:60-06:00", "22:0-6", "13pm-6am", "1-2-3", "07:00-7am"] {
            let error = serde_json::from_value::<QuietHours>(text.into()).unwrap_err().to_string();
            assert!(error.contains("like \"22:00-06:00\""), "{error}");
        }
    }

    #[test]
    fn a_night_runs_across_midnight_in_the_teams_zone() {
        let night = hours("21:30-06:45");
        for (time, quiet) in [("21:29", false), ("21:30", true), ("02:00", true), ("06:44", true), ("06:45", false)] {
            assert_eq!(night.contains(at(&format!("2027-01-05T{time}:00+09:00")), Tokyo), quiet, "{time}");
        }
        assert_eq!(night.ends_after(at("2027-01-05T23:00:00+09:00"), Tokyo), at("2027-01-06T06:45:00+09:00"));
    }

    #[test]
    fn a_daytime_range_leaves_the_night_alone() {
        assert!(hours("12:00-14:00").contains(at("2027-01-05T13:00:00Z"), UTC));
        assert!(!hours("12:00-14:00").contains(at("2027-01-05T23:00:00Z"), UTC));
    }

    #[test]
    fn an_end_that_the_clocks_skip_or_repeat_comes_once() {
        let night = hours("22:00-01:30");
        assert_eq!(night.ends_after(at("2027-03-27T23:00:00Z"), Lisbon), at("2027-03-28T02:00:00+01:00"));
        assert_eq!(night.ends_after(at("2027-10-30T23:00:00Z"), Lisbon), at("2027-10-31T01:30:00+01:00"));
        assert!(!night.contains(at("2027-10-31T01:10:00+00:00"), Lisbon));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn quiet_lasts_until_its_end_and_no_longer(
            start in 0..24u32, length in 1..23u32, minutes in 0..4320i64,
            eve in prop::sample::select(vec!["2027-03-26T12:00:00Z", "2027-10-29T12:00:00Z"]),
        ) {
            let quiet = hours(&format!("{start}:30-{}:30", (start + length) % 24));
            let now = at(eve) + TimeDelta::minutes(minutes);
            let end = quiet.ends_after(now, Lisbon);
            prop_assert!(end > now && !quiet.contains(end, Lisbon));
            prop_assert!(quiet.contains(end - TimeDelta::seconds(1), Lisbon));
        }

        #[test]
        fn what_is_read_prints_as_itself(text in "[0-2]?[0-9](:[0-9]{2})? ?(am|pm|é)?[-– ][0-9:é]{1,3}") {
            if let Ok(quiet) = text.parse::<QuietHours>() {
                prop_assert_eq!(hours(&quiet.to_string()), quiet);
            }
        }
    }
}
