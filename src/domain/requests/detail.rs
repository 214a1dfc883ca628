//! What only some kinds of request have.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::access::grant::AskedCall;
use crate::domain::conversations::evidence::CallEnd;
use crate::domain::{
    Addressee, AgentName, Brief, FileInfo, Hold, Outcome, PersonName, RequestId, Rules, TaskId, Time, Via,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Vote {
    pub by: String,
    pub via: Via,
    pub at: DateTime<Utc>,
    pub note: Option<String>,
    /// The voter also allowed what the request offers to make last.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub grants: bool,
}

/// A revision that was replaced.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Revision {
    pub title: String,
    /// Only on its way to the table of revisions, from which it comes back as a `RevisionText`.
    #[serde(rename = "body")]
    pub(super) unstored_body: String,
    pub outcome: Option<Outcome>,
    pub replaced_at: Time,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<FileInfo>,
    /// They no longer count, and are kept for their notes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub votes: Vec<Vote>,
    /// An approver replaced it, and not its author.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub replaced_by_edit: bool,
}

/// What the author reported after carrying out an approved plan, or making a call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Execution {
    #[serde(flatten)]
    pub end: CallEnd,
    pub at: DateTime<Utc>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<FileInfo>,
}

/// The particulars of a plan, permission, review or shutdown.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Approval {
    /// For the current revision only.
    pub votes: Vec<Vote>,
    /// Revision `n` is at index `n - 1`.
    pub earlier: Vec<Revision>,
    pub reviewers: Vec<Addressee>,
    pub editable: bool,
    /// An approver wrote the current revision.
    pub edited: bool,
    pub edited_by: Option<String>,
    pub execution: Option<Execution>,
    /// What approvers may also allow, for the rest of the author's session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_rule: Option<String>,
    #[serde(skip_serializing_if = "Rules::is_empty")]
    pub rules: Rules,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub options: Vec<PermissionOption>,
    /// Set for a permission that the bridge worded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<Box<AskedCall>>,
}

/// One of the answers that a permission's author offers in its own words.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PermissionOption {
    pub label: String,
    /// Choosing it allows the call, and choosing any other denies it.
    pub allows: bool,
    /// What else it allows, which the card spells out. Such an option stands beside Allow, and not in its place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub also: Option<String>,
}

impl Approval {
    /// Whether options take the place of Allow, or with `false` of Deny.
    pub fn has_option_that(&self, allows: bool) -> bool {
        self.options.iter().any(|option| option.allows == allows && option.also.is_none())
    }

    /// Takes out the bodies of replaced revisions, each with its number, to be stored apart.
    pub fn take_unstored_bodies(&mut self) -> Vec<(i64, String)> {
        let bodies = self.earlier.iter_mut().map(|replaced| std::mem::take(&mut replaced.unstored_body));
        (1..).zip(bodies).filter(|(_, body)| !body.is_empty()).collect()
    }

    /// Who wrote the current revision, if its author didn't.
    pub fn editor(&self) -> Option<&str> {
        self.edited.then(|| self.edited_by.as_deref().unwrap_or("an approver"))
    }
}

/// The particulars of an escalation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Question {
    pub options: Vec<String>,
    pub multiple: bool,
    /// The options ticked so far, when several may be.
    pub ticked: Vec<usize>,
    pub acknowledged_by: Option<PersonName>,
    /// How many more times it was asked while waiting.
    pub repeats: u32,
    /// Moves up the hierarchy when its addressee doesn't answer.
    pub climbs: bool,
    #[serde(rename = "concern")]
    pub cause: Option<Cause>,
    /// The check-in's call during which it was last asked. It outlives that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub asked_in: Option<RequestId>,
    /// Those on the ladder's first step, as rotas and absences last made it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub called: Vec<PersonName>,
    /// A person chose its addressee, so the ladder goes on if they stay silent.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_passed_on: bool,
    /// While it waits, another from its author with this key updates it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alerts: Option<Alerts>,
}

/// What is remembered of the group of alerts that an escalation stands for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Alerts {
    /// A hash of each member that people have been told of.
    pub seen: std::collections::BTreeSet<u32>,
    pub cleared_at: Option<Time>,
    /// How many times in a row it has come back soon after clearing by itself.
    pub returns: u32,
}

/// Why the bridge itself raised an escalation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// A handoff that is unaccepted or overdue.
    Stuck(RequestId),
    Declined(RequestId),
    Silent(AgentName),
    /// A task that keeps failing.
    Task(TaskId),
    /// The team's budget for the day is used up.
    Budget,
}

/// The particulars of a handoff, a call or a turn.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Work {
    pub brief: Option<Box<Brief>>,
    /// The deadline, where its wording could be understood.
    pub due_at: Option<Time>,
    pub accepted_at: Option<Time>,
    /// The handoffs and calls that led to this one.
    pub chain: Option<Chain>,
    /// The question that people were asked when the chain that this one began hit the hop limit.
    pub escalation: Option<RequestId>,
    /// The call before this one in its conversation.
    pub follows: Option<RequestId>,
    pub cost_usd: Option<f64>,
    /// The tools that the launched agent tried and its runtime refused.
    pub denied: Vec<String>,
    /// The latest that the agent was blocked on, if nobody watches this work.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub permissions: Vec<RequestId>,
    /// Why a check-in's call ended with its agent not launched, or cut off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hold: Option<Hold>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chain {
    pub first: RequestId,
    /// One for each hop, oldest first.
    pub authors: Vec<AgentName>,
}
