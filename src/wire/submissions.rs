//! What agents send.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::conversations::evidence::CallEnd;
use crate::domain::conversations::tool_call::{CallNotes, Origin, ToolCall};
use crate::domain::requests::detail::PermissionOption;
use crate::domain::{
    AgentName, CallbackUrl, FileId, MailId, Metadata, PersonName, Priority, RequestId, Span, TeamName,
};

/// What the body of a plan, an escalation, a handoff and a review all have.
#[derive(Default)]
pub struct Shared {
    pub from: AgentName,
    pub priority: Option<Priority>,
    pub expires_in: Option<Span>,
    pub thread: Option<RequestId>,
    pub files: Vec<FileId>,
    pub metadata: Option<Metadata>,
    pub callback_url: Option<CallbackUrl>,
}

/// Declares a body with the fields of [`Shared`] beside its own. Flattening would let unknown fields through.
macro_rules! new_request {
    ($(#[$doc:meta])* pub struct $name:ident { $($own:tt)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            pub from: AgentName,
            $($own)*
            pub priority: Option<Priority>,
            pub expires_in: Option<Span>,
            pub thread: Option<RequestId>,
            /// Up to 10 ids from `POST /v1/teams/{team}/files`.
            #[serde(default)]
            pub files: Vec<FileId>,
            /// Your own data, as a JSON object of up to 4 KiB. It comes back with the request, and no chat shows it.
            #[schema(value_type = Option<Object>)]
            pub metadata: Option<Metadata>,
            /// Each outcome is posted there. It must lie under one of the team's `callbacks`.
            #[schema(value_type = Option<String>)]
            pub callback_url: Option<CallbackUrl>,
        }

        impl From<Shared> for $name {
            fn from(Shared { from, priority, expires_in, thread, files, metadata, callback_url }: Shared) -> Self {
                Self { from, priority, expires_in, thread, files, metadata, callback_url, ..Self::default() }
            }
        }

        impl $name {
            pub fn shared(&self) -> Shared {
                let Self { from, priority, expires_in, thread, files, metadata, callback_url, .. } = self.clone();
                Shared { from, priority, expires_in, thread, files, metadata, callback_url }
            }
        }
    };
}

new_request! {
    /// A plan, or a permission for one tool call.
    pub struct NewPlan {
        /// Required, unless there is a `tool`.
        #[serde(default)]
        pub title: String,
        /// Markdown. Required, unless there is a `tool`.
        #[serde(default)]
        pub body: String,
        /// For a permission, in place of `title` and `body`. The bridge words the card from this and `input`.
        pub tool: Option<String>,
        /// Any JSON.
        pub input: Option<serde_json::Value>,
        /// Where the call would run.
        pub folder: Option<String>,
        /// Names the job. With one, an approver may allow this exact call there for 30 days.
        pub scope: Option<String>,
        /// In place of `scope` and `thread`: the turn, handoff or call that the author is working on.
        pub work: Option<RequestId>,
        /// What crewline's own clients know of the call beside its input. Its fields may change.
        #[schema(value_type = Option<Object>)]
        pub notes: Option<CallNotes>,
        /// The agent reads the body again after approval, so an approver may edit it.
        #[serde(default)]
        pub editable: bool,
        /// What approvers may also allow for the rest of the author's session. If they do, it is the outcome's `granted`.
        pub session_rule: Option<String>,
        /// For a permission: up to 10 buttons in place of Allow or Deny. The one that is chosen is the outcome's `option`.
        #[serde(default)]
        pub options: Vec<PermissionOption>,
        /// Only these of the team's approvers may approve it.
        pub approvers: Option<Vec<PersonName>>,
        /// How many must approve. It can't be lower than it would have been.
        pub quorum: Option<usize>,
        /// A person who may not approve it.
        pub requested_by: Option<PersonName>,
        /// Post it without sound, and ring only if it still waits after this long.
        pub ring_after: Option<Span>,
        /// Return the same request for a repeat, until its outcome is collected.
        #[serde(default)]
        pub join: bool,
        /// The author waits for the outcome, and then calls `collect`. If it doesn't, people are told that it has gone.
        #[serde(default)]
        pub collects: bool,
    }
}

impl NewPlan {
    /// Makes it the permission for a call that has been [fitted](ToolCall::fitted).
    pub fn about(self, call: &ToolCall, origin: &Origin) -> Self {
        let mut notes = call.notes();
        (notes.project, notes.teammate) = (origin.project.clone(), origin.teammate.clone());
        notes.home = dirs::home_dir().map(|home| home.display().to_string());
        let (tool, input, folder) = (Some(call.tool.clone()), Some(call.input.clone()), origin.folder.clone());
        Self { tool, input, folder, notes: Some(notes), ..self }
    }
}

new_request! {
    pub struct NewEscalation {
        pub title: String,
        pub body: Option<String>,
        #[serde(default)]
        pub options: Vec<String>,
        /// Several options may be chosen.
        #[serde(default)]
        pub multiple: bool,
        /// While one of yours with this key waits, this updates its card, and rings only if its priority is higher.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub key: Option<String>,
        /// `people` (the default), one person, a rota, `supervisor`, or an agent.
        pub to: Option<AgentName>,
        /// Post it without sound, and ring only if it still waits after this long.
        pub ring_after: Option<Span>,
        /// Return the same request for a repeat, until its outcome is collected.
        #[serde(default)]
        pub join: bool,
        /// The author waits for the outcome, and then calls `collect`. If it doesn't, people are told that it has gone.
        #[serde(default)]
        pub collects: bool,
    }
}

new_request! {
    /// Either the fields, or `text` in a handoff layout. A field that is given overrides the text.
    pub struct NewHandoff {
        pub to: Option<AgentName>,
        pub text: Option<String>,
        pub task: Option<String>,
        pub context: Option<String>,
        pub inputs: Option<String>,
        pub expected_output: Option<String>,
        pub deadline: Option<String>,
        pub protocol: Option<String>,
        pub notes: Option<String>,
    }
}

new_request! {
    pub struct NewReview {
        pub title: String,
        pub body: String,
        /// In order: agents, approvers by name, or `people` for any approver.
        pub reviewers: Vec<AgentName>,
    }
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewCall {
    pub from: AgentName,
    pub to: AgentName,
    pub text: String,
    /// Gives the target every earlier call and answer of the sender's last conversation with it.
    #[serde(default)]
    pub continue_conversation: bool,
    pub expires_in: Option<Span>,
    /// Return the same request for a repeat, until its outcome is collected.
    #[serde(default)]
    pub join: bool,
    /// Your own data, as a JSON object of up to 4 KiB. It comes back with the request, and no chat shows it.
    #[schema(value_type = Option<Object>)]
    pub metadata: Option<Metadata>,
    /// Each outcome is posted there. It must lie under one of the team's `callbacks`.
    #[schema(value_type = Option<String>)]
    pub callback_url: Option<CallbackUrl>,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewNotice {
    pub from: AgentName,
    pub text: String,
    pub priority: Option<Priority>,
    pub thread: Option<RequestId>,
    /// Puts it in the team's lasting thread of this name, which is opened on first use.
    pub thread_name: Option<String>,
    /// One person or a rota, who alone is rung.
    pub to: Option<AgentName>,
    /// Up to 10 ids from `POST /v1/teams/{team}/files`.
    #[serde(default)]
    pub files: Vec<FileId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Action {
    Withdraw,
    /// What an escalation was about has cleared.
    Resolve,
    Revise,
    Accept,
    Complete,
    Decline,
    Fail,
    Approve,
    RequestChanges,
    Reject,
    Answer,
    Report,
    Comment,
    /// The author has read the outcome, so a repeated submission is a new request.
    Collect,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ActionBody {
    pub from: AgentName,
    /// For `accept`: refuse if it has been accepted already, so that only one of an agent's workers gets it.
    #[serde(default)]
    pub exclusive: bool,
    pub text: Option<String>,
    /// For `revise`.
    pub body: Option<String>,
    /// For `revise`.
    pub title: Option<String>,
    /// For `report`.
    pub ok: Option<bool>,
    /// For `report` on a permission.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit_status: Option<i32>,
    /// For `report` on a permission.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub took_ms: Option<u64>,
    /// For `decline`: what could be done instead.
    pub alternatives: Option<String>,
    /// Refuses the action if the request has been revised since this revision.
    pub revision: Option<u32>,
    /// For `complete`: all that the agent wrote, where `text` is only its answer.
    pub output: Option<String>,
    /// For `complete` and `fail`: what the work cost, in dollars. For a turn in a session, what that has cost in all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
    /// For `complete`: the tool calls that the agent was refused, with no person asked.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub denied: Vec<String>,
    /// Up to 10 ids from `POST /v1/teams/{team}/files`.
    #[serde(default)]
    pub files: Vec<FileId>,
}

impl ActionBody {
    pub fn new(from: AgentName, text: Option<String>) -> Self {
        Self { from, text, ..Self::default() }
    }

    pub fn report(from: AgentName, CallEnd { ok, text, exit_status, took_ms }: CallEnd) -> Self {
        Self { ok: Some(ok), exit_status, took_ms, ..Self::new(from, text) }
    }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Acknowledgement {
    pub ids: Vec<MailId>,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    pub team: TeamName,
    /// Without one, the token speaks as any agent of the team.
    pub agent: Option<AgentName>,
    pub label: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Empty {}

/// A body that names the agent who sends it.
pub trait FromAgent {
    fn sender(&self) -> &AgentName;
}

macro_rules! from_agent {
    ($($body:ty),+) => {$(
        impl $crate::wire::FromAgent for $body {
            fn sender(&self) -> &AgentName {
                &self.from
            }
        }
    )+};
}
pub(super) use from_agent;
from_agent!(NewCall, NewPlan, NewEscalation, NewHandoff, NewReview, NewNotice);
