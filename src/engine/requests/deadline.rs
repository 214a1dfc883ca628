//! Reads a deadline written in words. A wrong guess would chase someone for nothing, so doubt gives `None`.

use std::ops::Range;
use std::sync::LazyLock;

use chrono::{DateTime, Datelike, Days, Month, Months, NaiveDate, NaiveTime, Weekday};
use chrono_tz::Tz;
use regex::{Regex, regex};

use crate::domain::time::{Time, later};
use crate::domain::wall_clock::{first_instant, time_of_day};

const END_OF_DAY: NaiveTime = NaiveTime::from_hms_opt(23, 59, 0).unwrap();
const CLOSE_OF_BUSINESS: NaiveTime = NaiveTime::from_hms_opt(17, 0, 0).unwrap();
const NOON: NaiveTime = NaiveTime::from_hms_opt(12, 0, 0).unwrap();
const YEARS: Range<i32> = 2000..3000;
const LONGEST: usize = 100;
const FILLER: [&str; 14] =
    ["by", "before", "due", "until", "on", "at", "the", "this", "of", "in", "within", "latest", "sharp", "and"];

static CLOCK: LazyLock<Regex> = LazyLock::new(|| {
    let numeric = r"\d{1,2}(?:[:.]\d\d)? ?[ap]m|\d{1,2}:\d\d";
    Regex::new(&format!(r"\b({numeric}|noon|midday|midnight|eod|end day|cob|eob|(?:close|end) business)(?::00)?\b"))
        .expect("a valid pattern")
});

/// The instant that `text` means to someone in `zone` at `now`. A day with no time, like "EOD", ends at 23:59.
pub fn understand(text: &str, now: Time, zone: Tz) -> Option<Time> {
    if text.len() > LONGEST {
        return None;
    }
    let text = text.to_lowercase().replace("no later than", "").replace("from now", "");
    let text = text.replace("a.m.", "am").replace("p.m.", "pm").replace(['*', '`', '"', ',', '(', ')', '@'], " ");
    let text = text.trim().trim_end_matches(['.', '!']).replace("end-of-", "end ");
    let mut words: Vec<_> = text.split_whitespace().filter(|word| !FILLER.contains(word)).collect();
    if let Ok(exact) = DateTime::parse_from_rfc3339(&words.join(" ")) {
        return YEARS.contains(&exact.year()).then(|| exact.to_utc());
    }
    if let Some(span) = span(&words) {
        return Some(later(now, span));
    }
    // Abbreviations other than these are not read, since most name several zones.
    let named_zone = words.pop_if(|word| matches!(*word, "utc" | "gmt") || word.contains('/'));
    let zone = named_zone.map_or(Some(zone), |name| Tz::from_str_insensitive(name).ok())?;
    moment(&regex!(r"(-\d\d)t(\d)").replace(&words.join(" "), "$1 $2"), now, zone)
}

fn span(words: &[&str]) -> Option<std::time::Duration> {
    const NUMBERS: [&str; 12] =
        ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"];
    let spelled = |word: &&str| match NUMBERS.iter().position(|number| number == word) {
        Some(index) => (index + 1).to_string(),
        None if matches!(*word, "a" | "an") => "1".into(),
        None => word.to_string(),
    };
    let words: Vec<_> = match words {
        ["half", "an", "hour"] => vec!["30m".into()],
        ["hour"] => vec!["1h".into()],
        ["next", rest @ ..] | rest => rest.iter().map(spelled).collect(),
    };
    // The parser would run two numbers together, and read "5 30 minutes" as 530.
    if words.windows(2).any(|pair| pair[0].ends_with(char::is_numeric) && pair[1].starts_with(char::is_numeric)) {
        return None;
    }
    humantime::parse_duration(&words.join(" ")).ok().filter(|span| !span.is_zero())
}

fn moment(text: &str, now: Time, zone: Tz) -> Option<Time> {
    let today = now.with_timezone(&zone).date_naive();
    let clock = CLOCK.captures(text).map(|found| found[1].to_owned());
    let time = match clock.as_deref() {
        None | Some("midnight" | "24:00" | "eod" | "end day") => END_OF_DAY,
        Some("noon" | "midday") => NOON,
        Some("cob" | "eob" | "close business" | "end business") => CLOSE_OF_BUSINESS,
        Some(digits) => time_of_day(digits)?,
    };
    let on = |day: NaiveDate| first_instant(day.and_time(time), zone);
    let coming = |fits: &dyn Fn(&NaiveDate) -> bool| {
        today.iter_days().take(8).filter(fits).filter_map(on).find(|time| *time > now)
    };
    let rest = CLOCK.replace(text, " ");
    match rest.split_whitespace().collect::<Vec<_>>()[..] {
        [] => clock.and_then(|_| coming(&|_| true)),
        ["today"] | ["end", "today"] => on(today),
        ["tonight"] if time > NOON => on(today),
        ["tomorrow"] | ["end", "tomorrow"] => on(today.succ_opt()?),
        ["eow"] | ["end", "week"] => coming(&|day| day.weekday() == Weekday::Fri),
        ["eom"] | ["end", "month"] => on(today.with_day(1)?.checked_add_months(Months::new(1))?.pred_opt()?),
        ref words @ [first, ref others @ ..] => match weekday(first) {
            Some(weekday) if others.is_empty() => coming(&|day| day.weekday() == weekday),
            Some(weekday) => on(date(others, today).filter(|day| day.weekday() == weekday)?),
            None => on(date(words, today)?),
        },
    }
}

fn weekday(word: &str) -> Option<Weekday> {
    match word {
        "tues" => Some(Weekday::Tue),
        "thur" | "thurs" => Some(Weekday::Thu),
        _ => word.parse().ok(),
    }
}

/// `2027-01-08`, `8 jan`, `january 8th 2027`. Not `1/8`, which countries read differently.
fn date(words: &[&str], today: NaiveDate) -> Option<NaiveDate> {
    let (first, second, year) = match *words {
        [iso] => return iso.parse().ok().filter(|day: &NaiveDate| YEARS.contains(&day.year())),
        [first, second] => (first, second, None),
        [first, second, year] => (first, second, Some(year.parse().ok().filter(|year| YEARS.contains(year))?)),
        _ => return None,
    };
    let read = |month: &str, day: &str| {
        let month: Month = if month == "sept" { Month::September } else { month.parse().ok()? };
        let day = ["st", "nd", "rd", "th"].iter().find_map(|suffix| day.strip_suffix(suffix)).unwrap_or(day);
        Some((month.number_from_month(), day.parse().ok()?))
    };
    let (month, day) = read(first, second).or_else(|| read(second, first))?;
    let in_year = |year| NaiveDate::from_ymd_opt(year, month, day);
    // A date that has only just passed is overdue, not a year away.
    let earliest = today.checked_sub_days(Days::new(31))?;
    year.map_or_else(
        || (earliest.year()..=earliest.year() + 1).filter_map(in_year).find(|day| *day >= earliest),
        in_year,
    )
}

#[cfg(test)]
mod tests {
    use chrono_tz::America::Chicago;
    use proptest::prelude::*;

    use super::*;
    use crate::domain::seeded;
    use crate::domain::time::stamp;

    /// Tuesday 5 January, 10:00 in Chicago.
    fn now() -> Time {
        "2027-01-05T16:00:00Z".parse().unwrap()
    }

    #[test]
    fn deadlines_are_read_as_people_write_them() {
        for (meant, texts) in [
            (
                "Tue 5 Jan 12:00",
                &["2h", "in 2 hours", "Within two hours.", "2 hours from now", "noon", "18:00 UTC"][..],
            ),
            ("Tue 5 Jan 11:30", &["1h 30m", "in 1 hour and 30 minutes", "90 mins", "in the next 1.5 hours"]),
            ("Tue 5 Jan 10:30", &["in half an hour", "10:30", "2027-01-05T16:30:00Z", "by 2027-01-05T17:30:00+01:00"]),
            ("Tue 5 Jan 23:59", &["EOD today", "eod", "**by the end of the day**", "today", "tonight", "Tuesday"]),
            ("Tue 5 Jan 17:00", &["5pm", "no later than 5 p.m.", "COB", "close of business today", "today at 17:00"]),
            (
                "Wed 6 Jan 09:00",
                &["tomorrow 9am", "9:00 tomorrow", "9 AM", "Wed @ 9am", "tomorrow 15:00 Europe/London"],
            ),
            (
                "Fri 8 Jan 23:59",
                &["Friday", "this Fri, EOD", "end of week", "2027-01-08", "Jan 8th", "Fri 8 January 2027"],
            ),
            ("Fri 8 Jan 14:30", &["2027-01-08 14:30", "2027-01-08T14:30:00", "8th of Jan, 2:30pm", "Friday (14:30)"]),
            ("Tue 12 Jan 09:00", &["Tuesday 9am"]),
            ("Sun 31 Jan 23:59", &["end of the month"]),
            ("Wed 30 Dec 23:59", &["30 December"]),
        ] {
            for text in texts {
                let understood = understand(text, now(), Chicago).map(|time| stamp(time, Chicago));
                assert_eq!(understood.as_deref(), Some(meant), "{text}");
            }
        }
    }

    #[test]
    fn doubt_is_not_a_deadline() {
        let doubtful = "|by|ASAP|5|0|1/8|next Friday|next week|not before Friday|after 5pm|5pm IST|Monday or Friday|\
            Mon 8 Jan|30 Feb|25:00|2 hours after the deploy|2-3 days|5 30 minutes|9am 5pm|tonight 1am|3 business days|\
            0035-02-08T10:00:00Z";
        for text in doubtful.split('|') {
            assert_eq!(understand(text, now(), Chicago), None, "{text}");
        }
    }

    #[test]
    fn a_time_that_the_clocks_skip_means_the_end_of_the_jump() {
        assert_eq!(understand("14 March 2:30am", now(), Chicago), "2027-03-14T03:00:00-05:00".parse().ok());
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_time_that_was_printed_is_read_back(minutes in 0..80_000i64) {
            let time = now() + chrono::TimeDelta::minutes(minutes);
            prop_assert_eq!(understand(&stamp(time, Chicago), now(), Chicago), Some(time));
        }

        #[test]
        fn letter_case_and_padding_change_nothing(
            text in "((in|eod|fri|jan|tomorrow|years|pm|utc|é|[0-9]{1,12}|[0-9]:[0-9]{2}) ?){0,4}",
        ) {
            let shouted = format!(" {}\r\n", text.to_uppercase());
            prop_assert_eq!(understand(&shouted, now(), Chicago), understand(&text, now(), Chicago));
        }
    }
}
