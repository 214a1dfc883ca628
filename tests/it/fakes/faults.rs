//! Faults that strike single calls, by script or by chance.

use std::time::Duration;

use chrono::{DateTime, Utc};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use super::asked::Asked;
use super::world::World;
use super::{Fake, Platform};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Call {
    Send,
    Edit,
    Delete,
    /// A new topic, thread or forum post.
    OpenThread,
    /// Closing, reopening or renaming one.
    ChangeThread,
    /// Any private answer to a tap or a command.
    Answer,
    /// A `getUpdates`, or a new WebSocket.
    Listen,
    History,
    React,
    /// Of a file that a person sent.
    Download,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// A 429 that holds this kind of call in this room.
    RateLimit(Duration),
    GlobalRateLimit(Duration),
    /// A 500 in the platform's format.
    ServerError,
    /// A proxy's HTML page with this status. It echoes the path and the credentials.
    ErrorPage(u16),
    MarkupRefusal,
    /// Telegram's 409.
    SecondPoller,
    /// The connection drops before the call takes effect.
    Disconnect,
    /// The call takes effect, then the connection drops.
    LostReply,
    /// The call takes effect, and is answered with a 500.
    ErrorAfterAccepting,
    /// The call has no effect and no answer, until the caller gives up or [`Fake::stop_faults`].
    Stall,
    /// The call takes effect, and is answered this much real time later.
    SlowReply(Duration),
}

/// A fault that strikes every write that matches, until it is lifted.
#[derive(Clone, Debug, PartialEq)]
pub struct LastingFault {
    /// With its threads.
    pub room: Option<i64>,
    pub containing: &'static str,
    pub fault: Fault,
}

/// A call to post, edit or react, or to open or close a thread.
#[derive(Clone, Copy, Debug)]
pub struct Attempt {
    pub at: DateTime<Utc>,
    pub room: i64,
    pub fault: Option<Fault>,
}

#[derive(Default)]
pub struct Faults {
    lasting: Vec<LastingFault>,
    attempts: Vec<Attempt>,
    script: Vec<(Call, usize, Fault)>,
    chance: Option<(StdRng, f64)>,
    /// Rises when stalled calls are let go.
    pub era: usize,
    /// An event or an answer may have been repeated, which excuses answering twice.
    pub repeats_possible: bool,
    injected: usize,
}

impl World {
    /// Counts a call, and picks the fault that strikes it.
    pub fn fault_for(&mut self, call: Call) -> Option<Fault> {
        *self.calls.entry(call).or_default() += 1;
        let scripted = self.faults.script.iter_mut().find(|(kind, left, _)| *kind == call && *left > 0);
        let fault = match scripted {
            Some((_, left, fault)) => {
                *left -= 1;
                *fault
            }
            None => self.random_fault()?,
        };
        self.faults.injected += 1;
        self.faults.repeats_possible |= call == Call::Answer;
        Some(fault)
    }

    /// Notes a write, and picks the lasting fault that strikes it.
    pub fn lasting_fault_for(&mut self, call: Call, room: i64, asked: &Asked) -> Option<Fault> {
        if !matches!(call, Call::Send | Call::Edit | Call::Delete | Call::OpenThread | Call::ChangeThread | Call::React)
        {
            return None;
        }
        let room = self.ledger.parents.get(&room).copied().unwrap_or(room);
        let strikes = |lasting: &&LastingFault| {
            lasting.room.is_none_or(|only| only == room) && asked.fields.to_string().contains(lasting.containing)
        };
        let fault = self.faults.lasting.iter().find(strikes).map(|lasting| lasting.fault);
        self.faults.attempts.push(Attempt { at: self.now(), room, fault });
        fault
    }

    fn random_fault(&mut self) -> Option<Fault> {
        let (random, rate) = self.faults.chance.as_mut()?;
        if !random.random_bool(*rate) {
            return None;
        }
        let choices = [
            Fault::RateLimit(Duration::from_secs(1)),
            Fault::ServerError,
            Fault::ErrorPage(502),
            Fault::Disconnect,
            Fault::LostReply,
            Fault::ErrorAfterAccepting,
            Fault::SlowReply(Duration::from_millis(random.random_range(50..2000))),
        ];
        let fault = choices.choose(random).copied();
        match random.random_range(0..8) {
            0 | 1 => self.repeat_last_event(),
            2 => self.drop_listener(true),
            3 => self.drop_listener(false),
            _ => {}
        }
        fault
    }
}

impl Fake {
    /// Strikes the next calls of a kind, after any faults already lined up for it.
    pub fn fail_next(&self, call: Call, times: usize, fault: Fault) {
        self.core.change(|world| {
            world.faults.script.push((call, times, fault));
            if call == Call::Listen && world.platform == Platform::Telegram {
                world.updates.end_poll();
            }
        });
    }

    pub fn keep_failing(&self, fault: LastingFault) {
        self.core.change(|world| world.faults.lasting.push(fault));
    }

    pub fn lift(&self, fault: &LastingFault) {
        self.core.change(|world| {
            let position = world.faults.lasting.iter().position(|other| other == fault);
            world.faults.lasting.remove(position.expect("there is no such fault"));
        });
    }

    pub fn attempts(&self) -> Vec<Attempt> {
        self.core.world().faults.attempts.clone()
    }

    /// Rises with every call of any kind.
    pub fn activity(&self) -> usize {
        self.core.world().calls.values().sum()
    }

    /// Strikes this share of all calls with a passing fault. Half of those also repeat an event or drop the listener.
    pub fn random_faults(&self, seed: u64, rate: f64) {
        self.core.change(|world| world.faults.chance = Some((StdRng::seed_from_u64(seed), rate)));
    }

    /// Ends scripted and random faults, and drops the connections of stalled calls.
    pub fn stop_faults(&self) {
        self.core.change(|world| {
            world.faults.script.clear();
            world.faults.chance = None;
            world.faults.era += 1;
        });
    }

    pub fn faults_injected(&self) -> usize {
        self.core.world().faults.injected
    }
}
