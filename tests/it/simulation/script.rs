//! Draws what happens and when: items, what people do, and faults.

use chrono::TimeDelta;
use rand::Rng;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

use super::config::{Drawn, KINDS};
use crate::checker::timeline::{Priority, minutes, seconds};
use crate::fakes::Platform;

pub const SENDERS: [&str; 2] = ["planner", "monitor"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Body {
    Short,
    /// It takes several messages.
    Long,
    /// Every platform answers it with a 500.
    Rejected,
}

#[derive(Clone, Copy, Debug)]
pub struct Submission {
    pub kind: &'static str,
    pub priority: Priority,
    pub sender: &'static str,
    pub body: Body,
    /// Whom a notice or an escalation is addressed to.
    pub to: Option<&'static str>,
    /// It joins the thread of the latest request.
    pub in_thread: bool,
    pub expires: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mishap {
    Down,
    ServerErrors,
    RateLimits,
    /// The team's chat answers 403.
    Kicked,
    /// A moderation bot deletes each of the bridge's messages in the team's chat.
    Moderated,
}

#[derive(Clone, Copy, Debug)]
pub enum Step {
    Submit(Submission),
    /// The author of the latest request writes this many long comments in its thread.
    Comments(usize),
    Decide,
    Acknowledge,
    Reply,
    Command(&'static str),
    Begin(Platform, Mishap),
    End(Platform, Mishap),
    /// Someone taps Acknowledge on a pager.
    AcknowledgePage,
    PagersDown(bool),
    /// The bridge is stopped for this long.
    Restart(TimeDelta),
}

pub struct Script {
    /// Each with its time from the start, in order.
    pub steps: Vec<(TimeDelta, Step)>,
    /// The time from the last step to the end.
    pub calm: TimeDelta,
}

fn one_of<T: Copy>(random: &mut StdRng, all: &[T]) -> T {
    *all.choose(random).unwrap()
}

fn submission(random: &mut StdRng) -> Submission {
    use {Body::*, Priority::*};
    let kind = if random.random_bool(0.3) { one_of(random, &["escalation", "notice"]) } else { one_of(random, &KINDS) };
    let can_address = matches!(kind, "notice" | "escalation");
    Submission {
        kind,
        priority: one_of(random, &[Low, Normal, Normal, Normal, Urgent, Urgent, Urgent, Urgent]),
        sender: one_of(random, &SENDERS),
        body: if random.random_bool(0.85) { Short } else { one_of(random, &[Long, Rejected]) },
        to: (can_address && random.random_bool(0.2)).then(|| one_of(random, &["ana", "ben", "dee"])),
        in_thread: random.random_bool(0.2),
        expires: kind != "notice" && kind != "handoff" && random.random_bool(0.15),
    }
}

pub fn draw(random: &mut StdRng, drawn: &Drawn) -> Script {
    use Mishap::*;
    let (mut steps, mut at) = (Vec::new(), TimeDelta::zero());
    let mut mishaps = Vec::new();
    for _ in 0..random.random_range(6..16) {
        at += seconds(one_of(random, &[0, 1, 1, 3, 5, 20, 20, 70, 200, 900]));
        match random.random_range(0..100) {
            0..42 => steps.push((at, Step::Submit(submission(random)))),
            42..44 => {
                let alert = Submission { priority: Priority::Urgent, body: Body::Short, ..submission(random) };
                steps.extend(std::iter::repeat_n((at, Step::Submit(alert)), drawn.urgent_per_hour + 2));
            }
            44..45 => {
                let alert = Submission { priority: Priority::Urgent, in_thread: true, ..submission(random) };
                steps.extend([(at, Step::Comments(one_of(random, &[20, 20, 60]))), (at, Step::Submit(alert))]);
            }
            45..53 => steps.push((at, Step::Decide)),
            53..60 => steps.push((at, Step::Acknowledge)),
            60..70 => steps.push((at, Step::Reply)),
            70..79 => {
                let lines = ["/away 1d", "/away 1d", "/away 25m", "/away off", "/oncall me 40m"];
                steps.push((at, Step::Command(one_of(random, &lines[..if drawn.has_rota() { 5 } else { 4 }]))));
            }
            79..96 => {
                let platform = one_of(random, &drawn.platforms);
                let mishap = one_of(random, &[Down, Down, Down, ServerErrors, RateLimits, Kicked, Kicked, Moderated]);
                if !mishaps.contains(&(platform, mishap)) {
                    mishaps.push((platform, mishap));
                    steps.push((at, Step::Begin(platform, mishap)));
                    let length = [Some(4), Some(45), Some(300), Some(1200), None];
                    steps.extend(one_of(random, &length).map(|it| (at + seconds(it), Step::End(platform, mishap))));
                }
            }
            _ => steps.push((at, Step::Restart(seconds(one_of(random, &[0, 3, 200]))))),
        }
    }
    steps.sort_by_key(|(at, _)| *at);
    Script { steps, calm: minutes(one_of(random, &[12, 12, 12, 12, 12, 35, 35, 135])) }
}

/// Adds taps on pagers, and perhaps an outage of theirs, each soon after one of the other steps.
pub fn add_paging(script: &mut Script, random: &mut StdRng) {
    let times = Vec::from_iter(script.steps.iter().map(|(at, _)| *at).chain([TimeDelta::zero()]));
    let moment = |random: &mut StdRng| one_of(random, &times) + seconds(one_of(random, &[0, 2, 30]));
    for _ in 0..random.random_range(0..3) {
        script.steps.push((moment(random), Step::AcknowledgePage));
    }
    if random.random_bool(0.3) {
        let (at, length) = (moment(random), seconds(one_of(random, &[4, 45, 300])));
        script.steps.extend([(at, Step::PagersDown(true)), (at + length, Step::PagersDown(false))]);
    }
    script.steps.sort_by_key(|(at, _)| *at);
}
