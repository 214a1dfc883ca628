//! What waits in an agent's inbox.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::{Brief, FileInfo, KindName, MailId, Request, RequestId, State, Task, TaskId, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Default, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum MailKind {
    #[default]
    Message,
    Broadcast,
    Handoff,
    Call,
    Plan,
    Review,
    Escalation,
    ShutdownRequest,
    /// A request that the reader is part of has moved on.
    Update,
    Comment,
    Task,
    /// The bridge asks how work is going.
    StatusRequest,
    /// Anything else that the bridge has to say.
    Notice,
}

impl From<KindName> for MailKind {
    fn from(kind: KindName) -> Self {
        match kind {
            KindName::Plan | KindName::Permission => Self::Plan,
            KindName::Review => Self::Review,
            KindName::Shutdown => Self::ShutdownRequest,
            KindName::Escalation => Self::Escalation,
            KindName::Handoff => Self::Handoff,
            KindName::Call => Self::Call,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Mail {
    pub id: MailId,
    pub kind: MailKind,
    /// An agent, a person, or `crewline`.
    pub from: String,
    pub at: DateTime<Utc>,
    pub text: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request_id: Option<RequestId>,
    /// The request's state when this was written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<State>,
    /// And its revision.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub handoff: Option<Brief>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task_id: Option<TaskId>,
    /// Where a person wrote it. Nothing that an agent sends has this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub via: Option<crate::domain::Via>,
    /// The conversation with people that it is part of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conversation: Option<RequestId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<FileInfo>,
    /// The request's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub metadata: Option<crate::domain::Metadata>,
}

impl Mail {
    pub fn new(kind: MailKind, from: impl ToString, text: impl Into<String>, at: Time) -> Self {
        Self { kind, from: from.to_string(), at, text: text.into(), ..Self::default() }
    }

    pub fn from_bridge(kind: MailKind, text: impl Into<String>, at: Time) -> Self {
        Self::new(kind, crate::domain::names::AgentName::bridge(), text, at)
    }

    pub fn by(actor: &crate::domain::Actor, kind: MailKind, text: impl Into<String>, at: Time) -> Self {
        Self { via: Some(actor.via()).filter(|via| via.is_personal()), ..Self::new(kind, actor.name(), text, at) }
    }

    /// Whether a launched agent, which may never read its inbox, is to be told of it in a prompt.
    pub fn is_for_prompt(&self) -> bool {
        self.via.is_some() && self.conversation.is_none()
    }

    pub fn with(self, files: &[FileInfo]) -> Self {
        Self { files: files.to_vec(), ..self }
    }

    pub fn about_task(self, task: &Task) -> Self {
        Self { task_id: Some(task.id.clone()), summary: Some(task.title.clone()), ..self }
    }

    pub fn about(self, request: &Request) -> Self {
        let (request_id, summary) = (Some(request.id.clone()), Some(request.title.clone()));
        let (state, revision, metadata) = (Some(request.state), Some(request.revision), request.metadata.clone());
        Self { request_id, state, revision, summary, metadata, ..self }
    }
}
