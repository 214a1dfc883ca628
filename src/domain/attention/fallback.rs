//! A call that has yet to ring, and what is left to try for it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::domain::{AgentName, Chat, Occasion, PersonName, Platform, Post, RingId, RingList, TeamName, Time};

/// For the copy that rings to arrive, unless it is urgent.
const TO_ARRIVE: Duration = Duration::from_secs(30);

/// How far a call has been widened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// The people whom it is for.
    #[default]
    Called,
    /// Everyone who can act on it and is not away.
    Present,
    /// Only an emergency that has rung nobody goes this far.
    Away,
}

/// A copy that is on its way to ring a person, or with `None` whoever is in the chat.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub person: Option<PersonName>,
    pub chat: Chat,
    /// It was added when the call was widened, and is needless once anyone has been rung.
    pub is_spare: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fallback {
    pub call: RingId,
    pub team: TeamName,
    pub list: RingList,
    /// Each person's chats that are yet to be tried.
    pub routes: Vec<(Option<PersonName>, Vec<Chat>)>,
    #[serde(default)]
    pub attempts: Vec<Attempt>,
    #[serde(default)]
    pub scope: Scope,
    #[serde(default)]
    pub is_urgent: bool,
    /// One of its people has been rung, though others have not.
    #[serde(default)]
    pub has_rung: bool,
    /// Those whom it has tried, and whom no copy has reached.
    #[serde(default)]
    pub missed: Vec<PersonName>,
    /// What a direct chat gets that has no copy yet. A call that is only a list has none.
    #[serde(default)]
    pub direct: Option<Post>,
    /// The agents to tell if it reaches nobody.
    #[serde(default)]
    pub senders: Vec<AgentName>,
    #[serde(default)]
    pub since: Time,
}

impl Fallback {
    /// How long its attempts get before the next thing is tried. An emergency goes through all of them in ten seconds.
    pub fn patience(&self) -> Duration {
        match (self.is_urgent, self.scope) {
            (false, _) => TO_ARRIVE,
            (true, Scope::Called) => Duration::from_secs(5),
            (true, Scope::Present) => Duration::from_secs(3),
            (true, Scope::Away) => Duration::from_secs(2),
        }
    }

    /// Returns `false` once there is no wider scope.
    pub fn widen(&mut self) -> bool {
        self.scope = match self.scope {
            Scope::Called => Scope::Present,
            Scope::Present if self.is_urgent => Scope::Away,
            Scope::Present | Scope::Away => return false,
        };
        true
    }

    /// The first of `chats` is tried now. An urgent call tries them all at once.
    pub fn add(&mut self, person: Option<&PersonName>, chats: &[Chat]) -> Vec<Attempt> {
        let (now, later) = chats.split_at(if self.is_urgent { chats.len() } else { chats.len().min(1) });
        self.routes.retain(|(other, _)| other.as_ref() != person);
        self.routes.extend((!later.is_empty()).then(|| (person.cloned(), later.to_vec())));
        let is_spare = self.scope != Scope::Called;
        let added: Vec<_> = now.iter().map(|&chat| Attempt { person: person.cloned(), chat, is_spare }).collect();
        self.attempts.extend(added.clone());
        self.missed.extend(person.filter(|person| !self.missed.contains(person)).cloned());
        added
    }

    /// Moves each person on to their next route: everyone, or only those who were left without one by a refusal.
    pub fn next_attempts(&mut self, only_stranded: bool) -> Vec<Attempt> {
        let is_tried = |person: &Option<PersonName>| self.attempts.iter().any(|attempt| attempt.person == *person);
        let mut moving = self.routes.clone();
        moving.retain(|(person, _)| !only_stranded || !is_tried(person));
        moving.iter().flat_map(|(person, chats)| self.add(person.as_ref(), chats)).collect()
    }

    /// The copy in `chat` has arrived or is no longer needed, so its people need no other route.
    pub fn done_in(&mut self, chat: Chat) {
        let done: Vec<_> = self.attempts.iter().filter(|it| it.chat == chat).map(|it| it.person.clone()).collect();
        self.attempts.retain(|attempt| !done.contains(&attempt.person));
        self.routes.retain(|(person, _)| !done.contains(person));
        self.missed.retain(|person| !done.iter().flatten().any(|other| other == person));
    }

    /// A list has other entries for each person. Once it is over, this is a new call for the requests that were only
    /// for people whose every route was refused.
    pub fn left_over(mut self) -> Option<Self> {
        let is_missed = |people: &[PersonName]| !people.is_empty() && people.iter().all(|it| self.missed.contains(it));
        self.list.entries.retain(|entry| entry.request().is_some() && is_missed(&entry.people));
        self.list.more = 0;
        let is_over = !self.is_urgent && self.scope == Scope::Called && self.attempts.is_empty();
        (is_over && !self.list.entries.is_empty()).then(|| Self { call: RingId::new(), has_rung: false, ..self })
    }

    pub fn refused_in(&mut self, chat: Chat) {
        self.attempts.retain(|attempt| attempt.chat != chat);
    }

    /// What rings where the post itself is not shown, or is stuck.
    pub fn ringing_list(&self) -> RingList {
        RingList {
            occasion: if self.is_urgent { Occasion::Unreached } else { self.list.occasion },
            ..self.list.clone()
        }
    }

    /// Where the call was first to ring.
    pub fn first_platform(&self) -> Option<Platform> {
        self.attempts.first().map(|attempt| attempt.chat.platform)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::domain::{RoomId, seeded};

    fn chat(room: i64) -> Chat {
        Chat { platform: Platform::named("a"), room: RoomId(room.into()), topic: None }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn every_route_is_tried_once_whatever_is_refused_or_late(
            counts in prop::collection::vec(1..5i64, 1..4),
            refusals in prop::collection::vec(prop::option::of(0..5i64), 0..12),
            is_urgent: bool,
        ) {
            let stored = serde_json::json!({"call": "k7m2q9xd4f", "team": "shop", "list": RingList::default(), "routes": []});
            let mut fallback = Fallback { is_urgent, ..serde_json::from_value(stored).unwrap() };
            let mut tried = Vec::new();
            for (index, count) in counts.iter().enumerate() {
                tried.extend(fallback.add(Some(&format!("p{index}").parse().unwrap()), &Vec::from_iter((0..*count).map(chat))));
            }
            prop_assert_eq!(fallback.routes.is_empty(), is_urgent || counts.iter().all(|count| *count == 1));
            for refused in refusals.into_iter().chain([None; 4]) {
                refused.into_iter().for_each(|room| fallback.refused_in(chat(room)));
                tried.extend(fallback.next_attempts(refused.is_some()));
                for (person, _) in &fallback.routes {
                    prop_assert!(fallback.attempts.iter().any(|attempt| attempt.person == *person));
                }
            }
            prop_assert_eq!(tried.len() as i64, counts.iter().sum::<i64>());
            prop_assert_eq!(crate::domain::distinct(tried.clone()), tried);
        }
    }
}
