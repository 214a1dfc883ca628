//! Messages, tasks and claims.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{RequestView, from_agent};
use crate::domain::{AgentName, CallbackUrl, Metadata, Priority, RequestId, Span, Task, TaskId};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[value(rename_all = "snake_case")]
pub enum MessageType {
    #[default]
    Message,
    Broadcast,
    ShutdownRequest,
    ShutdownResponse,
    PlanApprovalResponse,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewMessage {
    pub from: AgentName,
    #[serde(rename = "type", default)]
    pub kind: MessageType,
    pub recipient: Option<AgentName>,
    /// Markdown. One that opens with `Handoff:`, `Escalation:` or `Review request:` becomes that request.
    pub content: Option<String>,
    /// One line for previews.
    pub summary: Option<String>,
    /// For a response: the request that it answers.
    pub request_id: Option<RequestId>,
    /// For a response.
    pub approve: Option<bool>,
    pub priority: Option<Priority>,
    pub thread: Option<RequestId>,
    /// Your own data, as a JSON object of up to 4 KiB. It comes back with the request, and no chat shows it.
    #[schema(value_type = Option<Object>)]
    pub metadata: Option<Metadata>,
    /// Each outcome is posted there. It must lie under one of the team's `callbacks`.
    #[schema(value_type = Option<String>)]
    pub callback_url: Option<CallbackUrl>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct MessageView {
    /// The request's id where there is one, else the mail's.
    pub id: String,
    #[serde(rename = "type")]
    pub kind: MessageType,
    pub from: AgentName,
    pub recipients: Vec<AgentName>,
    pub request_id: Option<RequestId>,
    /// The request that the message became, or answered.
    pub request: Option<RequestView>,
    /// Something that the sender should know, such as why it went as plain mail.
    pub warning: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewTask {
    pub from: AgentName,
    pub title: String,
    pub body: Option<String>,
    /// The only agent that can claim it, or the person who is to do it.
    pub owner: Option<AgentName>,
    /// Like `2027-01-08T17:00:00Z`, `2d` or `Friday 17:00`.
    pub due: Option<String>,
    #[serde(default)]
    pub depends_on: Vec<TaskId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TaskAction {
    Claim,
    Complete,
    Fail,
    Release,
    Depend,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TaskActionBody {
    pub from: AgentName,
    /// The result, or the reason.
    pub text: Option<String>,
    /// For `fail`: the dependency whose work was at fault, or `true` when there is only one.
    pub reopen: Option<Reopen>,
    /// For `depend`: more tasks to wait for.
    #[serde(default)]
    pub depends_on: Vec<TaskId>,
}

impl TaskActionBody {
    pub fn new(from: AgentName, text: Option<String>) -> Self {
        Self { from, text, reopen: None, depends_on: Vec::new() }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "true, or the id of a task")]
pub enum Reopen {
    TheOneBefore(bool),
    Task(TaskId),
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct TaskView {
    #[serde(flatten)]
    pub task: Task,
    /// The dependencies that are not completed.
    pub blocked_by: Vec<TaskId>,
    /// With `brief`: only the start of one of its texts is here.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_cut: bool,
}

impl TaskView {
    /// Keeps the first `bytes` of each of its texts.
    pub fn cut_to(&mut self, bytes: usize) {
        let Task { body, result, setback, .. } = &mut self.task;
        for text in [Some(body), result.as_mut(), setback.as_mut()].into_iter().flatten().filter(|it| it.len() > bytes)
        {
            // Half a secret would not be known for one, so it ends after a whole word where it can.
            let start = &text[..text.floor_char_boundary(bytes)];
            let end = start.rfind(char::is_whitespace).filter(|at| start.len() - at < 200).unwrap_or(start.len());
            (*text, self.is_cut) = (format!("{}…", &start[..end]), true);
        }
    }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct TaskPage {
    pub items: Vec<TaskView>,
    /// Pass it as `after` for the next page. It is absent on the last.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewClaim {
    pub from: AgentName,
    /// A file, a folder, or `FILE#SECTION`.
    pub resource: String,
    /// Half an hour by default.
    pub ttl: Option<Span>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ClaimAction {
    Renew,
    Release,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ClaimActionBody {
    pub from: AgentName,
    /// For `renew`.
    pub ttl: Option<Span>,
}

/// A body that says only who sends it.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Sender {
    pub from: AgentName,
}

from_agent!(NewMessage, NewTask, NewClaim, Sender);
