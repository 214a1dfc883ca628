//! Which writes the bridge can't have known to have worked. Only those may be repeated.

use std::collections::{HashMap, HashSet};
use std::time::Instant;

use super::record::{Kill, Screen};

pub struct Doubt<'a> {
    screen: &'a Screen,
    injected: HashSet<Instant>,
    /// By a write's arrival, the kills that may have come between it and its record.
    cut_off: HashMap<Instant, Vec<usize>>,
    /// By chat and kill, the write that it has excused.
    spent: HashMap<(i64, usize), Instant>,
}

impl<'a> Doubt<'a> {
    /// The bridge writes to a chat one call at a time, and records each before the next. So a kill casts doubt
    /// only on the last write before the signal, or on one that was read while the process died.
    pub fn new(screen: &'a Screen, kills: &[Kill]) -> Self {
        let mut cut_off: HashMap<_, Vec<_>> = HashMap::new();
        for room in &screen.rooms {
            let mut arrivals: Vec<_> =
                screen.writes.iter().filter(|it| it.room == *room).map(|it| it.arrived).collect();
            arrivals.sort_unstable();
            for (number, kill) in kills.iter().enumerate() {
                let last = arrivals.partition_point(|arrived| *arrived < kill.signalled).saturating_sub(1);
                for arrived in arrivals[last..].iter().take_while(|arrived| **arrived < kill.over) {
                    cut_off.entry(*arrived).or_default().push(number);
                }
            }
        }
        let injected = screen.writes.iter().filter(|write| write.in_doubt).map(|write| write.arrived).collect();
        Self { screen, injected, cut_off, spent: HashMap::new() }
    }

    /// Whether this write may be repeated. A kill excuses at most one write in each chat.
    pub fn excuses(&mut self, room: i64, arrived: Instant) -> bool {
        let kills = self.cut_off.get(&arrived).into_iter().flatten();
        self.injected.contains(&arrived)
            || kills.into_iter().any(|kill| *self.spent.entry((room, *kill)).or_insert(arrived) == arrived)
    }

    /// How many messages could be excused by a fault, and how many more by a kill.
    pub fn extent(&self) -> (usize, usize) {
        let (injected, rest): (Vec<_>, Vec<_>) = self.screen.messages.iter().partition(|message| message.in_doubt);
        (injected.len(), rest.iter().filter(|message| self.cut_off.contains_key(&message.arrived)).count())
    }
}
