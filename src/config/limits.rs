//! A team's `limits` and `patience`.

use serde::Deserialize;

use crate::domain::Span;
use crate::domain::time::SpanOrOff;

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TeamLimits {
    pub urgent_per_hour: usize,
    /// Without it, an urgent escalation goes on until someone acknowledges it.
    pub urgent_repeats: Option<u32>,
    pub broadcasts_per_hour: usize,
    /// Messages in a row from one agent to another, within `patience.storm`, that get no answer.
    pub unanswered_messages: usize,
    pub hops: u32,
    pub task_reopens: u32,
}

impl Default for TeamLimits {
    fn default() -> Self {
        Self {
            urgent_per_hour: 6,
            urgent_repeats: None,
            broadcasts_per_hour: 3,
            unanswered_messages: 10,
            hops: 8,
            task_reopens: 2,
        }
    }
}

/// How long the bridge waits before it acts.
#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Patience {
    /// Before the first reminder. Each later one waits twice as long.
    pub reminder: Span,
    pub urgent_repeat: Span,
    /// For an answer to an urgent escalation that someone has acknowledged.
    pub acknowledged: Span,
    /// For a handoff to be accepted, and again after the nudge.
    pub handoff: Span,
    /// For each supervisor to answer an escalation.
    pub supervisor: Span,
    /// For a word from an agent that holds work, and between status requests.
    pub silence: Span,
    /// For a task in progress, before its owner is asked about it.
    pub task: Span,
    pub storm: Span,
    /// After a ring, for further ordinary things to gather.
    pub bundle: SpanOrOff,
}

impl Default for Patience {
    fn default() -> Self {
        Self {
            reminder: Span::minutes(30),
            urgent_repeat: Span::minutes(5),
            acknowledged: Span::minutes(30),
            handoff: Span::minutes(15),
            supervisor: Span::minutes(10),
            silence: Span::minutes(30),
            task: Span::minutes(60),
            storm: Span::minutes(10),
            bundle: SpanOrOff(Span::minutes(2).0),
        }
    }
}
