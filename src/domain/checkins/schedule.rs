//! When a check-in is due.

use std::time::Duration;

use chrono::SubsecRound;
use chrono_tz::Tz;
use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule};
use regex::regex;

use crate::domain::time::Time;

/// A series of slots, each a whole second.
#[derive(Clone, Debug, derive_more::Display)]
pub struct Schedule(Slots);

#[derive(Clone, Debug, derive_more::Display)]
enum Slots {
    #[display("{written}")]
    Cron { written: String, cron: Box<Cron> },
    #[display("every {}", humantime::format_duration(Duration::from_secs((*seconds).into())))]
    Every { seconds: u32 },
}

#[derive(Debug, thiserror::Error)]
pub enum BadSchedule {
    #[error(
        "{0:?} is not a cron schedule: write five fields (minute, hour, day, month, weekday), like \"30 7 * * 1-5\""
    )]
    FieldCount(String),
    #[error("{written:?} is not a cron schedule ({cause}): write one like \"30 7 * * 1-5\"")]
    Unreadable { written: String, cause: String },
    #[error("{written:?} would not run when it seems to: {why}")]
    Misleading { written: String, why: String },
    #[error("{0:?} never comes due: check its day and month")]
    Never(String),
    #[error("the interval must be a whole number of seconds, from one second to a year")]
    Interval,
}

/// Each with how many values it has.
const FIELDS: [(&str, u32); 5] = [("minute", 60), ("hour", 24), ("day", 31), ("month", 12), ("weekday", 7)];

fn step_of(entry: &str) -> Option<u32> {
    entry.split_once('/')?.1.parse().ok()
}

/// What other schedulers would read into a field, and crontab does not.
fn flaw(text: &str, (name, values): (&str, u32)) -> Option<String> {
    let is_extension = regex!(r"(?i)[?#+]|^(?:\d*|[a-z]{3})[lw]+(?:-\d+)?$");
    text.split(',').find_map(|entry| match entry.split_once('/') {
        _ if is_extension.is_match(entry) && !entry.eq_ignore_ascii_case("jul") => {
            Some(format!("crontab has no `{entry}`. It knows only numbers, names, `*`, lists, ranges and steps"))
        }
        Some((start, step)) if start != "*" && !start.contains('-') => {
            Some(format!("a step needs `*` or a range before it, like `*/{step}`"))
        }
        _ if step_of(entry) > Some(values) => {
            Some(format!("a step starts again after the last {name}, so `{entry}` means only the first. Use `every`"))
        }
        _ => None,
    })
}

impl Schedule {
    /// Five fields, or a nickname such as `@hourly`. Both 0 and 7 are Sunday.
    ///
    /// A named time of day runs once on the day of a clock change: right after the jump if it is skipped, and the
    /// first time round if it is repeated. With `*` or a step in the minute or hour, slots follow the clock as it runs.
    pub fn cron(text: &str) -> Result<Self, BadSchedule> {
        let fields: Vec<_> = text.split_whitespace().collect();
        let written = fields.join(" ");
        if !matches!(fields[..], [_, _, _, _, _]) && !matches!(fields[..], [nickname] if nickname.starts_with('@')) {
            return Err(BadSchedule::FieldCount(written));
        }
        if let Some(why) =
            fields.iter().zip(FIELDS).find_map(|(text, field)| flaw(text, field).filter(|_| fields.len() > 1))
        {
            return Err(BadSchedule::Misleading { written, why });
        }
        // Crontab takes either of the two days, unless one of them begins with a star.
        let needs_both =
            matches!(fields[..], [_, _, day, _, weekday] if day.starts_with('*') || weekday.starts_with('*'));
        let parser = CronParser::builder().dom_and_dow(needs_both).fixed_time_rule(FixedTimeRule::NoWildcard).build();
        match parser.parse(&written) {
            Err(error) => {
                Err(BadSchedule::Unreadable { written, cause: error.to_string().trim_end_matches('.').into() })
            }
            Ok(cron) if cron.find_next_occurrence(&Time::UNIX_EPOCH, true).is_err() => Err(BadSchedule::Never(written)),
            Ok(cron) => Ok(Self(Slots::Cron { written, cron: Box::new(cron) })),
        }
    }

    /// Where it means what it does to crontab, and perhaps not what was meant. Each goes on from its subject.
    pub fn doubts(&self) -> Vec<String> {
        let Slots::Cron { written, .. } = &self.0 else { return Vec::new() };
        let fields @ [minute, hour, day, _, weekday] = &Vec::from_iter(written.split(' '))[..] else {
            return Vec::new();
        };
        let mut doubts = Vec::new();
        if *minute == "*" && *hour != "*" {
            doubts.push("runs every minute of those hours. For once in each, put 0 first".into());
        }
        if !day.starts_with('*') && !weekday.starts_with('*') {
            doubts.push(format!(
                "runs on the days `{day}` and also on every weekday `{weekday}`, not only where both fit"
            ));
        }
        for (text, (name, values)) in fields.iter().zip(FIELDS).take(3) {
            if step_of(text).is_some_and(|step| text.starts_with('*') && step > 2 && values % step != 0) {
                doubts.push(format!(
                    "has uneven gaps, since `{text}` starts again after the last {name}. `every` has none"
                ));
            }
        }
        doubts
    }

    /// Slots count from the Unix epoch, so a restart doesn't move them.
    pub fn every(interval: Duration) -> Result<Self, BadSchedule> {
        const YEAR: u32 = 366 * 24 * 3600;
        match u32::try_from(interval.as_secs()) {
            Ok(seconds @ 1..=YEAR) if interval.subsec_nanos() == 0 => Ok(Self(Slots::Every { seconds })),
            _ => Err(BadSchedule::Interval),
        }
    }

    /// The first slot strictly after `time`.
    pub fn next_after(&self, time: Time, zone: Tz) -> Option<Time> {
        match &self.0 {
            Slots::Cron { cron, .. } => {
                let local = time.trunc_subsecs(0).with_timezone(&zone);
                cron.find_next_occurrence(&local, false).ok().map(|slot| slot.to_utc())
            }
            Slots::Every { seconds } => {
                let seconds = i64::from(*seconds);
                Time::from_timestamp((time.timestamp().div_euclid(seconds) + 1) * seconds, 0)
            }
        }
    }

    /// The latest slot in `(after, now]`.
    ///
    /// It bisects with [`Self::next_after`], so the two always agree on what a slot is, even at a clock change.
    pub fn last_due(&self, after: Time, now: Time, zone: Tz) -> Option<Time> {
        let due_after = |time| self.next_after(time, zone).filter(|slot| *slot > time && *slot <= now);
        let mut latest = due_after(after)?;
        let mut none_after = now;
        while latest < none_after {
            let middle = (latest + (none_after - latest) / 2).trunc_subsecs(0);
            match due_after(middle) {
                Some(slot) => latest = slot,
                None => none_after = middle,
            }
        }
        Some(latest)
    }
}

#[cfg(test)]
mod tests {
    use std::iter::successors;

    use chrono::TimeDelta;
    use chrono_tz::{America::Santiago, Australia::Lord_Howe, Europe::Lisbon, UTC};
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;
    use crate::domain::seeded;

    fn at(text: &str) -> Time {
        text.parse().unwrap()
    }

    fn slots(schedule: &Schedule, after: Time, zone: Tz) -> impl Iterator<Item = Time> {
        successors(schedule.next_after(after, zone), move |slot| schedule.next_after(*slot, zone))
    }

    fn in_lisbon(cron: &str, after: &str, count: usize) -> String {
        let schedule = Schedule::cron(cron).unwrap();
        let shown = |slot: Time| slot.with_timezone(&Lisbon).format("%a %-d %H:%M%:::z").to_string();
        slots(&schedule, at(after), Lisbon).take(count).map(shown).collect::<Vec<_>>().join(", ")
    }

    #[test]
    fn a_day_and_a_weekday_go_together_as_in_crontab() {
        let days = |cron| in_lisbon(cron, "2027-01-01T00:00:00Z", 3).replace(" 09:00+00", "");
        assert_eq!(days("0 9 */2 * 1"), "Mon 11, Mon 25, Mon 1");
        assert_eq!(days("0 9 1-7 * */7"), "Sun 3, Sun 7, Sun 7");
        assert_eq!(days("0 9 2 * 1"), "Sat 2, Mon 4, Mon 11");
        assert_eq!(days("0 9 * jan,jul wed"), "Wed 6, Wed 13, Wed 20");
        let doubts = |cron| Schedule::cron(cron).unwrap().doubts().len();
        assert_eq!(
            ["* 9 * * *", "0 9 2 * 1", "*/45 * * * *", "0 */5 * * *", "*/15 */6 */2 * 1"].map(doubts),
            [1, 1, 1, 1, 0]
        );
    }

    #[test]
    fn a_skipped_time_runs_right_after_the_jump() {
        assert_eq!(in_lisbon("20 1 * * *", "2027-03-27T12:00:00Z", 2), "Sun 28 02:00+01, Mon 29 01:20+01");
        assert_eq!(in_lisbon("20 1,13 * * *", "2027-03-27T14:00:00Z", 2), "Sun 28 02:00+01, Sun 28 13:20+01");
    }

    #[test]
    fn a_repeated_time_runs_the_first_time_only() {
        assert_eq!(in_lisbon("20 1 * * *", "2027-10-30T12:00:00Z", 2), "Sun 31 01:20+01, Mon 1 01:20+00");
        assert_eq!(in_lisbon("20 1,13 * * *", "2027-10-30T14:00:00Z", 2), "Sun 31 01:20+01, Sun 31 13:20+00");
        assert_eq!(in_lisbon("20 1 * * *", "2027-10-31T01:05:00Z", 1), "Mon 1 01:20+00");
    }

    #[test]
    fn an_hourly_schedule_keeps_its_pace_through_both_changes() {
        assert_eq!(
            in_lisbon("0 * * * *", "2027-10-30T23:30:00Z", 3),
            "Sun 31 01:00+01, Sun 31 01:00+00, Sun 31 02:00+00"
        );
        assert_eq!(
            in_lisbon("@hourly", "2027-03-27T23:30:00Z", 3),
            "Sun 28 00:00+00, Sun 28 02:00+01, Sun 28 03:00+01"
        );
    }

    #[test]
    fn weekdays_count_from_sunday_as_zero_or_seven() {
        let week = in_lisbon("15 8 * * 1-5", "2027-01-03T00:00:00Z", 6).replace(" 08:15+00", "");
        assert_eq!(week, "Mon 4, Tue 5, Wed 6, Thu 7, Fri 8, Mon 11");
        for sunday in ["15 8 * * 0", "15 8 * * 7", " 15  8 * * sun\r\n"] {
            assert_eq!(in_lisbon(sunday, "2027-01-01T00:00:00.25Z", 2), "Sun 3 08:15+00, Sun 10 08:15+00");
        }
    }

    #[test]
    fn bad_schedules_say_what_is_wrong() {
        let error = |text| Schedule::cron(text).unwrap_err().to_string();
        assert!(error("0 7 * *").contains("five fields"));
        assert!(error("0 0 7 * * *").contains("five fields"));
        assert!(error("61 7 * * *").contains("not a cron schedule"));
        for misleading in [
            "5/15 * * * *",
            "*/90 * * * *",
            "0 */36 * * *",
            "0 9 L * *",
            "0 9 * * 5#2",
            "0 9 ? * 1",
            "0 9 15W * *",
            "0 9 * * FRIL",
        ] {
            assert!(error(misleading).contains("would not run when it seems to"), "{misleading}");
        }
        for wrong in ["0 22-2 * * *", "0 9 * * fri-mon", "0 9 * mon *", "*/0 * * * *", "@reboot"] {
            assert!(error(wrong).contains("not a cron schedule"), "{wrong}");
        }
        assert!(error("0 7 30 2 *").contains("never comes due"));
        for interval in [Duration::ZERO, Duration::from_millis(1500), Duration::MAX] {
            assert!(Schedule::every(interval).is_err());
        }
    }

    #[test]
    fn intervals_have_the_same_slots_whenever_one_asks() {
        let schedule = Schedule::every(Duration::from_secs(7200)).unwrap();
        assert_eq!(schedule.to_string(), "every 2h");
        for asked in ["2027-01-05T08:00:00Z", "2027-01-05T09:59:59.9Z"] {
            assert_eq!(schedule.next_after(at(asked), Lisbon), Some(at("2027-01-05T10:00:00Z")));
        }
    }

    #[test]
    fn decades_of_downtime_leave_one_slot() {
        let (minutely, slot) = (Schedule::cron("* * * * *").unwrap(), at("2027-01-05T08:05:00Z"));
        assert_eq!(minutely.last_due(Time::UNIX_EPOCH, at("2027-01-05T08:05:30.5Z"), UTC), Some(slot));
        assert_eq!(minutely.last_due(Time::UNIX_EPOCH, slot, UTC), Some(slot));
        assert_eq!(minutely.last_due(slot, at("2027-01-05T08:05:59Z"), UTC), None);
        assert_eq!(minutely.last_due(slot, Time::UNIX_EPOCH, UTC), None);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn the_last_slot_due_is_the_one_that_stepping_reaches(
            cron in select(vec!["20 1 * * *", "0,30 0-2 * * *", "*/30 * * * *", "15 2,23 * * *", "0 */2 * * *"]),
            (zone, eve) in select(vec![
                (Lisbon, "2027-03-27T21:00:00Z"), (Lisbon, "2027-10-30T21:00:00Z"),
                (Santiago, "2027-04-03T23:00:00Z"), (Santiago, "2027-09-05T00:00:00Z"),
                (Lord_Howe, "2027-04-03T11:00:00Z"), (Lord_Howe, "2027-10-02T11:00:00Z"),
            ]),
            start in 0..20_000_000i64, length in 0..20_000_000i64,
        ) {
            let schedule = Schedule::cron(cron).unwrap();
            let after = at(eve) + TimeDelta::milliseconds(start);
            let now = after + TimeDelta::milliseconds(length);
            // Stepping starts earlier, since a restart at any instant must find the same slots.
            let stepped = slots(&schedule, at(eve), zone).take_while(|slot| *slot <= now).last();
            prop_assert_eq!(schedule.last_due(after, now, zone), stepped.filter(|slot| *slot > after));
        }

        #[test]
        fn an_accepted_schedule_has_a_next_slot(text in r"((\*|[0-9]|[1-3][0-9]|\*/[0-9]|[0-3]-[0-7]|L|é) ){5}") {
            let now = at("2027-01-05T08:05:00Z");
            if let Ok(schedule) = Schedule::cron(&text) {
                prop_assert!(schedule.next_after(now, Lisbon) > Some(now));
            }
        }
    }
}
