//! The record that makes a launch happen once, and what a launched agent is told.

use std::fmt::Write;

use serde::{Deserialize, Serialize};

use super::ids::{ProcessId, RequestId, RunId, TokenId};
use super::names::{AgentName, TeamName};
use super::request::{Request, State};

/// Stands from when work is given to an agent that the bridge can start, until that agent has ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LaunchRecord {
    pub request: RequestId,
    pub team: TeamName,
    pub agent: AgentName,
    pub run: Option<RunId>,
    /// Once set, no other process starts it.
    pub process: Option<ProcessId>,
    /// Set when the agent is started.
    pub token: Option<TokenId>,
    /// A person wants it ended, even if it has already given its answer.
    #[serde(default)]
    pub stopped: bool,
}

impl LaunchRecord {
    pub fn new(request: &Request, agent: &AgentName) -> Self {
        let run = request.work().and_then(|work| work.run.clone());
        let (request, team) = (request.id.clone(), request.team.clone());
        Self { request, team, agent: agent.clone(), run, process: None, token: None, stopped: false }
    }
}

pub fn handoff_prompt(from: &str, id: &RequestId, brief: &str) -> String {
    format!(
        "{from} has handed this work to you (request {id}).\n\n{brief}\n\n\
         Do the work now. Your reply goes to {from} as the result."
    )
}

/// A call's text, after the `earlier` calls of its conversation and their answers, oldest first.
pub fn call_prompt(call: &Request, earlier: &[Request]) -> String {
    if earlier.is_empty() {
        return call.body.clone();
    }
    let (from, to) = (&call.from, call.to.name());
    let mut prompt = format!("You are {to}, and this continues your conversation with {from}.\n");
    for turn in earlier {
        let words = turn.outcome.as_ref().and_then(|outcome| outcome.answer()).unwrap_or_default();
        let _ = write!(prompt, "\n## {from} wrote\n\n{}\n\n", turn.body);
        let _ = match turn.state {
            State::Completed => writeln!(prompt, "## You answered\n\n{words}"),
            state if state.is_waiting() => writeln!(prompt, "## That has no answer yet"),
            state => writeln!(prompt, "## That call ended as {state}\n\n{words}"),
        };
    }
    format!("{prompt}\n## {from} writes now\n\n{}", call.body)
}
