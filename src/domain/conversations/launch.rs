//! The record that makes a launch happen once, and what a launched agent is told.

use std::fmt::Write;

use serde::{Deserialize, Serialize};

use crate::domain::conversations::turn_prompt;
use crate::domain::names::listed;
use crate::domain::{AgentName, Hold, Mail, ProcessId, Request, RequestId, RunId, State, TeamName, TokenId};

/// Stands from when work is given to an agent that the bridge can start, until that agent has ended.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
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
    /// The revision that the agent is given.
    pub revision: Option<u32>,
    /// For a person's turn. A conversation has one launch at a time.
    pub conversation: Option<RequestId>,
    /// It looks into an alert. It may do only what it is allowed without asking.
    #[serde(default)]
    pub investigates: bool,
    /// Its work is set aside until a permission is decided.
    #[serde(default)]
    pub is_blocked: bool,
    /// What it is told when it is started again, after it was blocked or locked out.
    pub resume_prompt: Option<String>,
    /// What it was last held back by.
    pub hold: Option<Hold>,
    /// It is set aside until that has lapsed.
    #[serde(default)]
    pub is_held: bool,
    /// Where people's files have been saved for it.
    pub attachments: Option<String>,
}

impl LaunchRecord {
    pub fn new(request: &Request, agent: &AgentName) -> Self {
        let (revision, conversation) = (Some(request.revision), request.turn().map(|_| request.root().clone()));
        let (run, team, agent) = (request.run().cloned(), request.team.clone(), agent.clone());
        let investigates = request.is_investigation();
        Self { request: request.id.clone(), team, agent, run, revision, conversation, investigates, ..Self::default() }
    }
}

pub fn handoff_prompt(from: &str, id: &RequestId, brief: &str) -> String {
    let brief = as_agents(from, brief);
    format!(
        "{from} has handed this work to you (request {id}).\n\n{brief}\n\n\
         Do the work now. Your reply goes to {from} as the result."
    )
}

/// For an agent that is started again since its call was allowed.
pub fn allowed_prompt(permission: &Request, time: &str) -> String {
    let by = listed(permission.outcome.iter().flat_map(|outcome| &outcome.by));
    format!(
        "It is now {time}. You were blocked on this call, which {by} has now allowed:\n{}\n\
         Make exactly that call again if you still need it, finish the work, and say in a few plain lines what you found.",
        turn_prompt::quoted(&permission.body)
    )
}

/// For an agent that is started again after a lockout.
pub const CUT_OFF_PROMPT: &str = "An earlier start on this was cut off, since the model could not be used. Some of \
    the work may be done already, so look before you repeat a step.";

/// For a plan or a review.
pub fn decision_prompt(request: &Request) -> String {
    let Request { from, kind, id, revision, title, body, .. } = request;
    format!(
        "{from} asks you to decide on this {kind} (request {id}, revision {revision}).\n\n{}\n\
         Decide by running one of these commands, or with the same action of the act_on_request tool. Your reply \
         decides nothing.\n\n\
         crewline request approve {id} --revision {revision}\n\
         crewline request request-changes {id} \"What to change\"\n\
         crewline request reject {id} \"Why\"",
        turn_prompt::quoted(&format!("{title}\n\n{body}"))
    )
}

/// The prompt, and then what people have commented.
pub fn with_comments(prompt: &str, comments: &[Mail]) -> String {
    comments
        .iter()
        .fold(prompt.into(), |prompt, mail| format!("{}\n\n{}", prompt.trim_end(), turn_prompt::comment(mail)))
}

/// An agent's words, set apart if they look like a person's.
fn as_agents(from: &str, text: &str) -> String {
    match turn_prompt::imitates_person(text) {
        true => format!("{from}, an agent and not a person, wrote:\n{}", turn_prompt::quoted(text)),
        false => text.into(),
    }
}

/// A call's text, after the `earlier` calls of its conversation and their answers, oldest first.
pub fn call_prompt(call: &Request, earlier: &[Request]) -> String {
    let text_of = |call: &Request| as_agents(call.from.as_str(), &call.body);
    if earlier.is_empty() {
        return text_of(call);
    }
    let (from, to) = (&call.from, call.to.name());
    let mut prompt = format!("You are {to}, and this continues your conversation with {from}.\n");
    for turn in earlier {
        let words = turn.outcome.as_ref().and_then(|outcome| outcome.answer()).unwrap_or_default();
        let _ = write!(prompt, "\n## {from} wrote\n\n{}\n\n", text_of(turn));
        let _ = match turn.state {
            State::Completed => writeln!(prompt, "## You answered\n\n{words}"),
            state if state.is_waiting() => writeln!(prompt, "## That has no answer yet"),
            state => writeln!(prompt, "## That call ended as {state}\n\n{words}"),
        };
    }
    format!("{prompt}\n## {from} writes now\n\n{}", text_of(call))
}
