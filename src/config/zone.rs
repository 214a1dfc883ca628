//! Time zones, as the config and the machine name them.

use std::path::Path;

use chrono_tz::{TZ_VARIANTS, Tz};
use serde::Deserialize;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Zone(pub Tz);

impl TryFrom<String> for Zone {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let written = name.trim().replace(' ', "_");
        Tz::from_str_insensitive(&written).map(Self).map_err(|_| match nearest(&written) {
            Some(zone) => format!("there is no time zone `{name}`. Did you mean `{zone}`?"),
            None => format!(
                "there is no time zone `{name}`. Name a large city in yours, like `America/New_York` or `Europe/Berlin`"
            ),
        })
    }
}

/// People get the continent wrong or leave it out, so the city alone decides.
fn nearest(written: &str) -> Option<Tz> {
    let city = |name: &str| name.rsplit('/').next().unwrap_or_default().to_lowercase();
    let likeness = |zone: &Tz| strsim::normalized_damerau_levenshtein(&city(written), &city(zone.name()));
    let cities =
        TZ_VARIANTS.into_iter().rev().filter(|zone| zone.name().contains('/') && !zone.name().starts_with("Etc/"));
    cities.max_by(|a, b| likeness(a).total_cmp(&likeness(b))).filter(|zone| likeness(zone) >= 0.7)
}

/// `TZ` holds a name or a file's path, with or without a colon before it.
fn of_variable(value: &str) -> Option<Tz> {
    let value = value.trim_start_matches(':');
    let tail = |path: &str| {
        let mut tails = std::iter::successors(Some(path), |tail| Some(tail.split_once('/')?.1));
        tails.find_map(|tail| Tz::from_str_insensitive(tail).ok())
    };
    tail(value).or_else(|| tail(Path::new(value).canonicalize().ok()?.to_str()?))
}

/// For a config without a `timezone`.
pub(super) fn of_machine(warnings: &mut Vec<String>) -> Tz {
    let system = || iana_time_zone::get_timezone().ok().and_then(|name| name.parse().ok()).unwrap_or(Tz::UTC);
    let Some(value) = crate::environment::variable("TZ") else { return system() };
    of_variable(&value).unwrap_or_else(|| {
        warnings
            .push(format!("TZ={value} names no time zone, so times are in {}. Set `timezone` in the config", system()));
        system()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_variable_is_read_as_the_c_library_reads_it() {
        for value in [
            "Asia/Tokyo",
            ":Asia/Tokyo",
            ":/usr/share/zoneinfo/Asia/Tokyo",
            "/var/db/timezone/zoneinfo/Asia/Tokyo",
            "posix/Asia/Tokyo",
        ] {
            assert_eq!(of_variable(value), Some(Tz::Asia__Tokyo), "{value}");
        }
        assert_eq!(of_variable("JST-9"), None);
    }

    #[test]
    fn a_suggestion_goes_by_the_city() {
        let suggested = ["Europe/Lisbn", "Tokyo", "US/New_York", "Europe/Tokio", "PDT", "UTC+2"]
            .map(|typed| nearest(typed).map(Tz::name));
        assert_eq!(
            suggested,
            [Some("Europe/Lisbon"), Some("Asia/Tokyo"), Some("America/New_York"), Some("Asia/Tokyo"), None, None]
        );
    }
}
