//! Keeps calls within a platform's limits, with part of each limit held back for what is more pressing.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use crate::clock::Uptime;
use crate::domain::{Class, RoomId};
use crate::platforms::Limits;

const SECOND: Duration = Duration::from_secs(1);
const MINUTE: Duration = Duration::from_secs(60);

/// Calls from different chats overlap, so they may arrive closer together than they left.
const SECOND_WITH_MARGIN: Duration = Duration::from_millis(1100);

fn share(limit: usize, class: Class) -> usize {
    match class {
        Class::Urgent => limit,
        Class::Awaited => limit - limit / 10,
        Class::Routine => limit - limit / 4,
    }
}

/// The calls that still count against one limit, each as the time when it no longer does.
#[derive(Default)]
struct Window(VecDeque<Uptime>);

impl Window {
    fn opens_at(&self, limit: usize, class: Class) -> Option<Uptime> {
        self.0.get(self.0.len().checked_sub(share(limit, class))?).copied()
    }

    /// Once half of its share is used, the rest is spread evenly, so that no burst is followed by a long silence.
    fn next_even_call(&self, limit: usize, class: Class, last_call: Uptime) -> Option<Uptime> {
        let (share, used) = (share(limit, class), self.0.len());
        // The calls that can be made by the time that each old one stops counting.
        let gaps = self.0.iter().zip(1..).filter_map(|(end, ended)| {
            (*end - last_call).checked_div(u32::try_from((share + ended).checked_sub(used)?).ok()?)
        });
        (class != Class::Urgent && used > share / 2).then(|| last_call + gaps.max().unwrap_or_default())
    }

    fn add(&mut self, now: Uptime, span: Duration) {
        while self.0.pop_front_if(|end| *end <= now).is_some() {}
        self.0.push_back(now + span);
    }
}

#[derive(Default)]
struct Room {
    second: Window,
    minute: Window,
    last_call: Uptime,
    paused_until: Option<Uptime>,
}

#[derive(Default)]
pub struct Pacer {
    total: Window,
    paused_until: Option<Uptime>,
    rooms: HashMap<RoomId, Room>,
}

impl Pacer {
    /// When a call of this class may go out, if not now.
    pub fn held_until(&self, limits: Limits, room: RoomId, class: Class, now: Uptime) -> Option<Uptime> {
        let in_room = self.rooms.get(&room).into_iter().flat_map(|room| {
            let (second, minute) = (&room.second, &room.minute);
            [
                second.opens_at(limits.chat_per_second, class),
                minute.opens_at(limits.group_per_minute, class),
                minute.next_even_call(limits.group_per_minute, class, room.last_call),
                room.paused_until,
            ]
        });
        let everywhere = [self.total.opens_at(limits.total_per_second, class), self.paused_until];
        in_room.chain(everywhere).flatten().max().filter(|until| *until > now)
    }

    pub fn call_begins(&mut self, now: Uptime) {
        self.total.add(now, SECOND_WITH_MARGIN);
    }

    /// A room's calls count from their end, which is never before the platform saw them.
    pub fn call_ended(&mut self, room: RoomId, now: Uptime) {
        let room = self.rooms.entry(room).or_default();
        room.last_call = now;
        room.second.add(now, SECOND);
        room.minute.add(now, MINUTE);
    }

    /// Holds one room, or without one the whole platform.
    pub fn pause(&mut self, room: Option<RoomId>, until: Uptime) {
        let paused = room.map_or(&mut self.paused_until, |room| &mut self.rooms.entry(room).or_default().paused_until);
        *paused = Some(until).max(*paused);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::domain::delivery::place::Id;

    const LIMITS: Limits = Limits { chat_per_second: 1, group_per_minute: 20, total_per_second: 4 };

    /// Sends each call as early as it may go, and returns when that was.
    fn send_all(pacer: &mut Pacer, calls: &[(i64, Class)]) -> Vec<(i64, Uptime)> {
        let mut now = Uptime::default();
        let send = |(room, class): &(i64, Class)| {
            now = pacer.held_until(LIMITS, RoomId(Id::from(*room)), *class, now).unwrap_or(now);
            pacer.call_begins(now);
            pacer.call_ended(RoomId(Id::from(*room)), now);
            (*room, now)
        };
        calls.iter().map(send).collect()
    }

    #[test]
    fn an_urgent_call_finds_room_after_routine_ones_have_used_their_share() {
        let mut pacer = Pacer::default();
        let (_, last) = *send_all(&mut pacer, &[(1, Class::Routine); 15]).last().unwrap();
        assert_eq!(pacer.held_until(LIMITS, RoomId(1.into()), Class::Urgent, last), Some(last + SECOND));
        assert_eq!(pacer.held_until(LIMITS, RoomId(1.into()), Class::Routine, last), Some(Uptime::default() + MINUTE));
    }

    proptest! {
        #![proptest_config(crate::domain::seeded())]

        #[test]
        fn no_limit_is_ever_passed(calls in prop::collection::vec(
            (0..6i64, prop::sample::select(vec![Class::Urgent, Class::Awaited, Class::Routine])), 0..200)
        ) {
            let sent = send_all(&mut Pacer::default(), &calls);
            for (room, start) in &sent {
                let within = |span, only: Option<i64>| {
                    sent.iter().filter(|(r, at)| only.is_none_or(|only| only == *r) && (*start..*start + span).contains(at)).count()
                };
                prop_assert!(within(SECOND, Some(*room)) <= 1 && within(MINUTE, Some(*room)) <= 20 && within(SECOND, None) <= 4);
            }
        }
    }
}
