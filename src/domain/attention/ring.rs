//! The one rule for who is rung, where and when. Every chat gets its copy at once, whatever this decides.

use std::time::Duration;

use crate::domain::{PersonName, Platform, Time, later};

/// How a call stands to the bundle time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Timing {
    /// It waits if the person has just been rung.
    Ordinary,
    /// It never waits: a reminder, a ladder's step, a sign-in.
    Prompt,
    /// The person has asked for it and holds their phone, so it neither waits nor makes anything else wait.
    Answer,
    /// It rings on all of a person's routes at once, and in quiet time too.
    Urgent,
}

#[derive(Clone, Copy, Debug)]
pub struct RingRule {
    pub now: Time,
    pub timing: Timing,
    pub bundle: Duration,
    pub expires_at: Option<Time>,
    /// How many reminders there have been, this one included. Each tries the next route.
    pub attempt: u32,
    /// It is for the whole team, so it waits while anyone's bundle time runs.
    pub is_for_all: bool,
}

/// In the order in which they are tried, within a platform.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Setting {
    /// A person's own chat, in which they are talking to the agent. It comes before any platform.
    Conversation,
    TeamChat,
    DirectMessage,
}

/// One chat's copy of what the call is about.
#[derive(Clone, Debug)]
pub struct Route {
    pub platform: Platform,
    pub setting: Setting,
    /// Whom it can call, if not everyone with an account there.
    pub readers: Option<Vec<PersonName>>,
}

#[derive(Clone, Debug)]
pub struct Callee {
    pub name: PersonName,
    /// Where they have an account, the preferred one first.
    pub platforms: Vec<Platform>,
    pub rung_at: Option<Time>,
    pub is_quiet: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    /// By their indices, the route that rings and then those to fall back on.
    Ring(Vec<usize>),
    /// A list rings then, if it is still needed.
    Bundle(Time),
    Quiet,
    /// No copy can reach them, and someone else is called.
    Unreachable,
}

impl Callee {
    /// The indices of those on which they can be rung, the best first.
    pub fn routes(&self, all: &[Route]) -> Vec<usize> {
        let rank = |(index, route): (usize, &Route)| {
            let preference = self.platforms.iter().position(|platform| *platform == route.platform)?;
            let is_reader = route.readers.as_ref().is_none_or(|readers| readers.contains(&self.name));
            let is_elsewhere = route.setting != Setting::Conversation;
            is_reader.then_some((is_elsewhere, preference > 0, route.setting, preference, index))
        };
        let mut ranked: Vec<_> = all.iter().enumerate().filter_map(rank).collect();
        ranked.sort_unstable();
        ranked.into_iter().map(|(.., index)| index).collect()
    }
}

impl RingRule {
    /// A verdict for each of `people`, in their order.
    pub fn decide(&self, people: &[Callee], routes: &[Route]) -> Vec<Verdict> {
        let mut own: Vec<_> = people.iter().map(|person| person.routes(routes)).collect();
        let is_quiet = |person: &Callee| person.is_quiet && self.timing != Timing::Urgent;
        let is_called = |person: &Callee, own: &[usize]| !is_quiet(person) && !own.is_empty();
        // Someone with no account may still be in the group.
        if !people.iter().zip(&own).any(|(person, own)| is_called(person, own)) {
            own.iter_mut().for_each(|own| *own = team_chats(routes));
        }
        let called = people.iter().zip(&own).filter(|(person, own)| is_called(person, own));
        let joint_wait = called.filter_map(|(person, _)| self.wait_of(person)).max().filter(|_| self.is_for_all);
        let verdict = |(person, mut own): (&Callee, Vec<usize>)| match joint_wait.or(self.wait_of(person)) {
            _ if is_quiet(person) => Verdict::Quiet,
            _ if own.is_empty() => Verdict::Unreachable,
            Some(end) => Verdict::Bundle(end),
            None => {
                let tried = self.attempt as usize % own.len();
                own.rotate_left(tried);
                Verdict::Ring(own)
            }
        };
        people.iter().zip(own).map(verdict).collect()
    }

    fn wait_of(&self, person: &Callee) -> Option<Time> {
        let longest = later(self.now, self.bundle);
        let can_wait = self.timing == Timing::Ordinary && self.expires_at.is_none_or(|deadline| deadline > longest);
        // The limit is for a clock that was set back.
        person.rung_at.map(|rung| later(rung, self.bundle).min(longest)).filter(|end| can_wait && *end > self.now)
    }
}

/// The routes of a call that has nobody in particular to reach.
pub fn team_chats(routes: &[Route]) -> Vec<usize> {
    (0..routes.len()).filter(|index| routes[*index].setting == Setting::TeamChat).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::{collection::vec, option, sample};

    use super::*;
    use crate::domain::{earlier, seeded};

    const BUNDLE: Duration = Duration::from_secs(120);

    fn platforms() -> Vec<Platform> {
        ["a", "b", "c"].map(Platform::named).into()
    }

    fn name(index: usize) -> PersonName {
        format!("p{index}").parse().unwrap()
    }

    fn now() -> Time {
        "2027-01-05T15:00:00Z".parse().unwrap()
    }

    fn people() -> impl Strategy<Value = Vec<Callee>> {
        let accounts = sample::subsequence(platforms(), 0..=3).prop_shuffle();
        vec((accounts, option::of(0..400u64), prop::bool::weighted(0.2)), 1..5).prop_map(|people| {
            let callee = |(index, (platforms, ago, is_quiet)): (usize, (_, Option<u64>, _))| {
                let rung_at = ago.map(|ago| earlier(later(now(), BUNDLE / 2), Duration::from_secs(ago)));
                Callee { name: name(index), platforms, rung_at, is_quiet }
            };
            people.into_iter().enumerate().map(callee).collect()
        })
    }

    fn routes() -> impl Strategy<Value = Vec<Route>> {
        let route = |(platform, owner): (Platform, Option<usize>)| Route {
            platform,
            setting: if owner.is_some() { Setting::DirectMessage } else { Setting::TeamChat },
            readers: owner.map(|owner| vec![name(owner)]),
        };
        vec((sample::select(platforms()), option::weighted(0.3, 0..4usize)).prop_map(route), 0..6)
    }

    fn calls() -> impl Strategy<Value = RingRule> {
        let timings = sample::select(vec![Timing::Ordinary, Timing::Ordinary, Timing::Prompt, Timing::Answer]);
        (timings, option::of(1..300u64), 0..4u32, any::<bool>()).prop_map(|(timing, left, attempt, is_for_all)| {
            let expires_at = left.map(|left| later(now(), Duration::from_secs(left)));
            RingRule { now: now(), timing, bundle: BUNDLE, expires_at, attempt, is_for_all }
        })
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn nobody_quiet_is_rung_and_nobody_waits_past_the_bundle_time_or_a_deadline(call in calls(), people in people(), routes in routes()) {
            for (person, verdict) in people.iter().zip(call.decide(&people, &routes)) {
                prop_assert_eq!(person.is_quiet, verdict == Verdict::Quiet);
                match verdict {
                    Verdict::Bundle(end) => {
                        prop_assert!(call.timing == Timing::Ordinary && now() < end && end <= later(now(), BUNDLE));
                        prop_assert!(call.expires_at.is_none_or(|deadline| deadline > end));
                    }
                    Verdict::Ring(_) if call.timing == Timing::Ordinary && call.expires_at.is_none() => {
                        prop_assert!(person.rung_at.is_none_or(|rung| later(rung, BUNDLE) <= now()));
                    }
                    _ => {}
                }
            }
        }

        #[test]
        fn an_urgent_call_rings_everyone_who_has_a_route_at_once(call in calls(), people in people(), routes in routes()) {
            for (person, verdict) in people.iter().zip(RingRule { timing: Timing::Urgent, attempt: 0, ..call }.decide(&people, &routes)) {
                let own = person.routes(&routes);
                prop_assert!(own.is_empty() || verdict == Verdict::Ring(own));
            }
        }

        #[test]
        fn someone_is_called_whenever_the_team_has_a_chat_and_anyone_is_awake(call in calls(), people in people(), routes in routes()) {
            let is_called = call.decide(&people, &routes).iter().any(|it| matches!(it, Verdict::Ring(_) | Verdict::Bundle(_)));
            prop_assert!(is_called || team_chats(&routes).is_empty() || people.iter().all(|person| person.is_quiet));
        }

        #[test]
        fn the_first_ring_is_on_the_preferred_platform_and_a_reminder_takes_the_next_route(people in people(), routes in routes()) {
            let call = RingRule { now: now(), timing: Timing::Prompt, bundle: BUNDLE, expires_at: None, attempt: 0, is_for_all: false };
            let (first, second) = (call.decide(&people, &routes), RingRule { attempt: 1, ..call }.decide(&people, &routes));
            for (person, verdicts) in people.iter().zip(first.iter().zip(&second)) {
                let (Verdict::Ring(first), Verdict::Ring(second)) = verdicts else { continue };
                let is_theirs = |route: &Route| route.readers.as_ref().is_none_or(|readers| readers.contains(&person.name));
                let is_preferred = |route: &Route| is_theirs(route) && person.platforms.first() == Some(&route.platform);
                prop_assert!(first.iter().all(|index| is_theirs(&routes[*index])));
                prop_assert_eq!(is_preferred(&routes[first[0]]), routes.iter().any(is_preferred));
                prop_assert_eq!(first[0] == second[0], first.len() == 1);
            }
        }
    }
}
