//! Who is on call, and who is away.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};
use chrono_tz::Tz;
use serde::{Deserialize, Serialize};

use crate::domain::{PersonName, RotaName, Span, Time, between, wall_clock};

#[derive(Debug)]
pub struct Rota {
    pub name: RotaName,
    /// Never empty.
    pub people: Vec<PersonName>,
    pub every: Span,
    /// Shifts are counted on the wall clock, so a handover keeps its time of day when the clocks change.
    pub from: NaiveDateTime,
    pub zone: Tz,
}

/// Reads `2027-01-04 09:00`. A day alone means its start.
pub fn start(text: &str) -> Option<NaiveDateTime> {
    let (day, time) = text.trim().split_once([' ', 'T', 't']).unwrap_or((text.trim(), "0"));
    let time = NaiveTime::parse_from_str(time.trim(), "%H:%M:%S").ok().or_else(|| wall_clock::time_of_day(time))?;
    Some(NaiveDate::parse_from_str(day, "%Y-%m-%d").ok()?.and_time(time))
}

impl Rota {
    fn start_of(&self, shift: u64) -> Option<Time> {
        let seconds = self.every.0.as_secs().checked_mul(shift)?.try_into().ok()?;
        wall_clock::first_instant(self.from.checked_add_signed(TimeDelta::try_seconds(seconds)?)?, self.zone)
    }

    /// The first shift also stands for all the time before it.
    fn shift_at(&self, now: Time) -> u64 {
        // No zone is further than this from UTC.
        let at_most = between(self.from.and_utc() - TimeDelta::days(1), now).as_secs();
        let (mut begun, mut ahead) = (0, at_most / self.every.0.as_secs().max(1) + 1);
        while ahead - begun > 1 {
            let middle = begun.midpoint(ahead);
            if self.start_of(middle).is_some_and(|start| start <= now) { begun = middle } else { ahead = middle }
        }
        begun
    }

    /// Everyone once, starting with the one whose shift it is.
    fn in_turn(&self, now: Time) -> impl Iterator<Item = &PersonName> {
        let first = self.shift_at(now) % self.people.len().max(1) as u64;
        self.people.iter().cycle().skip(first as usize).take(self.people.len())
    }

    pub fn next_handover(&self, now: Time) -> Option<Time> {
        self.start_of(self.shift_at(now) + 1)
    }
}

/// Someone who stands in on a rota.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cover {
    pub person: PersonName,
    pub until: Time,
}

/// An absence or, with a `rota`, a stand-in that is yet to begin.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Planned {
    pub rota: Option<RotaName>,
    pub from: Time,
    pub spell: Cover,
}

/// What people have said about their availability. Apart from plans, it has one entry for each person and each rota.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Availability {
    /// Until when.
    pub away: BTreeMap<PersonName, Time>,
    pub covers: BTreeMap<RotaName, Cover>,
    /// In the order in which they were made.
    pub planned: Vec<Planned>,
    /// Who was on call when the bridge last looked.
    pub announced: BTreeMap<RotaName, Option<PersonName>>,
}

impl Availability {
    /// Those for the `rota`, or the absences, that will have begun by `time` and not ended.
    fn planned_at(&self, rota: Option<&RotaName>, time: Time) -> impl Iterator<Item = &Cover> {
        let holds = move |it: &&Planned| it.rota.as_ref() == rota && (it.from..it.spell.until).contains(&time);
        self.planned.iter().filter(holds).map(|planned| &planned.spell)
    }

    pub fn away_until(&self, person: &PersonName, now: Time) -> Option<Time> {
        let planned = self.planned_at(None, now).filter(|spell| spell.person == *person).map(|spell| spell.until);
        planned.chain(self.away.get(person).copied().filter(|end| *end > now)).max()
    }

    /// A plan that has begun comes before a stand-in who was there already, and a later plan before an earlier.
    pub fn cover<'a>(&'a self, rota: &'a Rota, now: Time) -> Option<&'a Cover> {
        let all = self.covers.get(&rota.name).into_iter().chain(self.planned_at(Some(&rota.name), now));
        all.filter(|cover| cover.until > now && self.away_until(&cover.person, now).is_none()).last()
    }

    /// The moments after `now` at which an absence or a stand-in begins or ends.
    pub fn changes(&self, now: Time) -> impl Iterator<Item = Time> {
        let ends = self.away.values().chain(self.covers.values().map(|cover| &cover.until)).copied();
        ends.chain(self.planned.iter().flat_map(|it| [it.from, it.spell.until])).filter(move |time| *time > now)
    }

    /// From when until when nobody is on call.
    pub fn gaps(&self, rota: &Rota, now: Time) -> Vec<(Time, Time)> {
        let times = Vec::from_iter(BTreeSet::from_iter(self.changes(now).chain([now])));
        let mut gaps: Vec<(Time, Time)> = Vec::new();
        for (&from, &until) in times.iter().zip(&times[1..]).filter(|(from, _)| self.on_call(rota, **from).is_none()) {
            match gaps.last_mut().filter(|(_, end)| *end == from) {
                Some((_, end)) => *end = until,
                None => gaps.push((from, until)),
            }
        }
        // A day that is named ends at 23:59, a minute before the next begins.
        gaps.retain(|(from, until)| *until - *from > TimeDelta::minutes(1));
        gaps
    }

    /// `None` while all of its people are away.
    pub fn on_call<'a>(&'a self, rota: &'a Rota, now: Time) -> Option<&'a PersonName> {
        let scheduled = || rota.in_turn(now).find(|person| self.away_until(person, now).is_none());
        self.cover(rota, now).map(|cover| &cover.person).or_else(scheduled)
    }

    pub fn present(&self, people: &[PersonName], now: Time) -> Vec<PersonName> {
        people.iter().filter(|person| self.away_until(person, now).is_none()).cloned().collect()
    }

    /// Those who are not away. If all are, it is all of them, since a call must reach somebody.
    pub fn callable(&self, people: &[PersonName], now: Time) -> Vec<PersonName> {
        Some(self.present(people, now)).filter(|present| !present.is_empty()).unwrap_or_else(|| people.to_vec())
    }

    /// The next moment at which someone else may be on call.
    pub fn next_turn(&self, rota: &Rota, now: Time) -> Option<Time> {
        self.changes(now).chain(rota.next_handover(now)).min()
    }

    /// When someone else next comes on call, and who.
    pub fn next_change<'a>(&'a self, rota: &'a Rota, now: Time) -> Option<(Time, &'a PersonName)> {
        /// Enough for a year's leave on a daily rota.
        const LOOKED_AT: usize = 500;
        let turns = std::iter::successors(self.next_turn(rota, now), |time| self.next_turn(rota, *time));
        let current = self.on_call(rota, now);
        turns
            .take(LOOKED_AT)
            .find_map(|time| Some((time, self.on_call(rota, time).filter(|next| Some(*next) != current)?)))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::domain::seeded;

    fn rota(every: &str, from: &str, zone: Tz) -> Rota {
        let people = ["ana", "ben", "cy"].map(|name| name.parse().unwrap()).into();
        Rota {
            name: "oncall".parse().unwrap(),
            people,
            every: every.parse().unwrap(),
            from: start(from).unwrap(),
            zone,
        }
    }

    #[test]
    fn a_start_is_read_as_people_write_it() {
        for written in ["2027-01-04T09:00", " 2027-1-4  9am ", "2027-01-04 09:00:00"] {
            assert_eq!(start(written), start("2027-01-04 09:00"), "{written}");
        }
        assert_eq!(start("2027-01-04").unwrap().to_string(), "2027-01-04 00:00:00");
        assert_eq!([start("04/01/2027"), start("2027-01-04T09:00:00Z")], [None, None]);
    }

    #[test]
    fn a_handover_keeps_its_time_of_day_when_the_clocks_change() {
        let weekly = rota("7d", "2027-03-08 09:00", Tz::America__Chicago);
        assert_eq!(weekly.start_of(0).unwrap().to_rfc3339(), "2027-03-08T15:00:00+00:00");
        assert_eq!(weekly.start_of(1).unwrap().to_rfc3339(), "2027-03-15T14:00:00+00:00");
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn one_person_is_on_until_the_handover_and_never_one_who_is_away(
            every in prop::sample::select(vec!["30m", "1h", "12h", "1d", "7d"]),
            zone in prop::sample::select(vec![Tz::UTC, Tz::America__Chicago, Tz::Pacific__Kiritimati, Tz::Australia__Lord_Howe]),
            minutes in -20_000i64..600_000,
            away in prop::collection::vec(any::<bool>(), 3),
        ) {
            let rota = rota(every, "2027-01-04 02:30", zone);
            let now = rota.from.and_utc() + TimeDelta::minutes(minutes);
            let handover = rota.next_handover(now).unwrap();
            prop_assert!(handover > now);
            prop_assert_eq!(rota.shift_at(handover - TimeDelta::seconds(1)), rota.shift_at(now));
            prop_assert!(rota.shift_at(handover) > rota.shift_at(now));

            let gone = rota.people.iter().zip(&away).filter(|(_, away)| **away);
            let availability = Availability { away: gone.map(|(person, _)| (person.clone(), handover)).collect(), ..Default::default() };
            match availability.on_call(&rota, now) {
                Some(person) => prop_assert!(!availability.away.contains_key(person)),
                None => prop_assert!(away.iter().all(|away| *away)),
            }
            prop_assert!(!availability.callable(&rota.people, now).is_empty());
        }
    }
}
