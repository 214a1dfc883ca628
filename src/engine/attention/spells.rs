//! Reads when someone is away or stands in, as they would write it.

use chrono_tz::Tz;

use crate::domain::{Refusal, Span, Time, later, refusal, stamp};
use crate::engine::requests::deadline::understand;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spell {
    pub from: Time,
    pub until: Time,
}

impl Spell {
    /// `3d`, `until Friday` or `2027-01-18 to 2027-01-25`. A day without a time counts whole, at either end.
    pub fn read(field: &str, words: &str, now: Time, zone: Tz) -> Result<Self, Refusal> {
        let words = format!(" {} ", words.to_lowercase().replace(['–', '—'], " to "));
        let mut ends =
            [" to ", " until ", " till ", " through ", " - "].into_iter().filter_map(|word| words.split_once(word));
        let spell = match ends.next().map(|(from, until)| (from.trim().trim_start_matches("from").trim(), until)) {
            None => {
                let length = words.trim().trim_start_matches("for ");
                refusal::require_unit(field, length)?;
                length.parse().ok().map(|Span(length)| Self { from: now, until: later(now, length) })
            }
            Some(("" | "now", until)) => understand(until, now, zone).map(|until| Self { from: now, until }),
            Some((from, until)) => {
                let from = understand(&format!("{from} 0:00"), now, zone).or_else(|| understand(from, now, zone));
                // A weekday at the end is the one after the start, and `tomorrow` is still tomorrow.
                let end = |from: Time| {
                    understand(until, now, zone).filter(|end| *end > from).or(understand(until, from, zone))
                };
                from.and_then(|from| Some(Self { from: from.max(now), until: end(from)? }))
            }
        };
        let unclear = "Say when, like 3d, until Friday, or 2027-01-18 to 2027-01-25.";
        match spell.ok_or_else(|| Refusal::invalid(field, unclear))? {
            Self { from, until } if until <= from => {
                Err(Refusal::invalid(field, format!("That would end on {}, before it begins.", stamp(until, zone))))
            }
            spell => Ok(spell),
        }
    }

    /// As it reads after "away".
    pub fn spoken(self, now: Time, zone: Tz) -> String {
        let from = if self.from > now { format!("from {} ", stamp(self.from, zone)) } else { String::new() };
        format!("{from}until {}", stamp(self.until, zone))
    }

    /// The times that [`Self::spoken`] names.
    pub fn times(self, now: Time) -> Vec<Time> {
        (self.from > now).then_some(self.from).into_iter().chain([self.until]).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// On Tuesday 5 January at 09:00.
    fn read(words: &str) -> Result<String, Refusal> {
        let (now, zone) = ("2027-01-05T15:00:00Z".parse().unwrap(), Tz::America__Chicago);
        let spell = Spell::read("when", words, now, zone)?;
        assert!(now <= spell.from && spell.from < spell.until);
        Ok(spell.spoken(now, zone))
    }

    #[test]
    fn days_count_whole_and_doubt_is_refused() {
        for (words, meant) in [
            ("for 3d", "until Fri 8 Jan 09:00"),
            ("Until Friday", "until Fri 8 Jan 23:59"),
            ("2027-01-18 to 2027-01-25", "from Mon 18 Jan 00:00 until Mon 25 Jan 23:59"),
            ("from 18 jan 9am – 20 jan 17:00", "from Mon 18 Jan 09:00 until Wed 20 Jan 17:00"),
            ("friday to wednesday", "from Fri 8 Jan 00:00 until Wed 13 Jan 23:59"),
            ("today - tomorrow", "until Wed 6 Jan 23:59"),
        ] {
            assert_eq!(read(words).unwrap(), meant, "{words}");
        }
        for words in ["Monday", "3", "1/8 to 1/9", "2027-01-25 to 2027-01-18", "2026-12-01 to 2026-12-05", "until"] {
            assert!(read(words).is_err(), "{words}");
        }
    }

    proptest! {
        #![proptest_config(crate::domain::seeded())]

        #[test]
        fn whatever_is_read_lies_ahead(words in "((from|to|until|-|friday|today|9am|2027-01-0[1-9]|3d|é|99999999999w) ?){0,5}") {
            drop(read(&words));
        }
    }
}
