//! What agents are told.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::openapi::{RefOr, Schema};
use utoipa::{PartialSchema, ToSchema};

use crate::domain::access::grant::AskedCall;
use crate::domain::{
    AgentName, Bearer, Brief, Event, Execution, FileInfo, Grant, GrantId, KindName, Metadata, Outcome, PersonName,
    Platform, Priority, RequestId, Rules, State, TeamName, Vote, file,
};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RequestView {
    pub id: RequestId,
    pub kind: KindName,
    pub team: TeamName,
    pub from: AgentName,
    /// `people`, or the one agent, person or rota that it is addressed to.
    pub to: String,
    pub title: String,
    pub body: String,
    pub priority: Priority,
    pub revision: u32,
    pub state: State,
    pub outcome: Option<Outcome>,
    pub delivery: Vec<Delivery>,
    /// No route to any person has worked.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reached_nobody: bool,
    /// Who can answer now.
    pub waiting_for: Vec<String>,
    pub created_at: DateTime<Utc>,
    pub expires_at: Option<DateTime<Utc>>,
    pub thread: Option<RequestId>,
    /// How many times it was submitted while it waited.
    pub count: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// Approvals of the current revision.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub votes: Vec<Vote>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub options: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub acknowledged_by: Option<PersonName>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub execution: Option<Execution>,
    /// For a permission that named its `tool`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<Box<AskedCall>>,
    /// A handoff's fields.
    #[serde(flatten)]
    #[schema(schema_with = handoff_fields)]
    pub handoff: Option<Brief>,
    /// Why the team is paused, if it is and this still waits.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub paused: Option<String>,
    /// Those of the current revision.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<FileInfo>,
    /// The latest that people wrote in its thread since the author's last text, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub comments: Vec<Comment>,
    /// It was asked in a check-in, and should stay open when its author stops waiting.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub outlives_run: bool,
    #[serde(flatten)]
    pub rules: Rules,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub metadata: Option<Metadata>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema, derive_more::Display)]
#[display("{by} wrote: {}", file::with_paths(text, files))]
pub struct Comment {
    /// Its number in the audit log.
    pub seq: i64,
    pub by: String,
    pub at: DateTime<Utc>,
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<FileInfo>,
}

impl RequestView {
    /// The outcome's answer in one piece, and where its files are.
    pub fn answer(&self) -> String {
        let answer = |outcome: &Outcome| file::with_paths(outcome.answer().unwrap_or_default(), &outcome.files);
        self.outcome.as_ref().map(answer).unwrap_or_default()
    }

    pub fn earlier_reason(&self) -> Option<&str> {
        self.call.as_ref()?.earlier_reason.as_deref()
    }

    /// Who edited the text before it was approved.
    pub fn editor(&self) -> Option<&str> {
        let outcome = self.outcome.as_ref().filter(|outcome| outcome.edited)?;
        Some(outcome.edited_by.as_deref().unwrap_or("an approver"))
    }
}

/// Other kinds have none of them, so none is required.
fn handoff_fields() -> RefOr<Schema> {
    let mut schema = Brief::schema();
    if let RefOr::T(Schema::Object(fields)) = &mut schema {
        fields.required.clear();
    }
    schema
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum DeliveryState {
    Sent,
    Pending,
    Failed,
}

/// How far something has got in one chat. For a callback, `platform` is `callback` and `chat` is the receiver's origin.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Delivery {
    pub platform: Platform,
    pub chat: String,
    pub state: DeliveryState,
    /// A send got no answer or a server error, so the chat may hold a second copy.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub uncertain: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct NoticeView {
    pub id: String,
    pub team: TeamName,
    pub from: AgentName,
    pub text: String,
    pub priority: Priority,
    /// When it rings, if it is urgent and its sender is past the hourly limit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rings_at: Option<DateTime<Utc>>,
    pub thread: Option<RequestId>,
    pub delivery: Vec<Delivery>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<FileInfo>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum RingState {
    Pending,
    Rang,
    /// No route to any person has worked. It still rings if one comes back.
    Nobody,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct RingView {
    pub state: RingState,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct AgentView {
    pub name: AgentName,
    pub role: Option<String>,
    pub aliases: Vec<AgentName>,
    pub supervisor: Option<AgentName>,
    pub peers: Vec<AgentName>,
    /// The bridge can start it.
    pub launchable: bool,
    pub shut_down: bool,
    /// It waits on its inbox, as a worker does.
    #[serde(default)]
    pub listening: bool,
    pub last_seen: Option<DateTime<Utc>>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Count {
    pub count: usize,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct EventPage {
    pub items: Vec<Event>,
    /// The `after` that gives the next page.
    pub next: i64,
    /// The number of the team's latest event.
    pub last: i64,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct GrantPage {
    pub items: Vec<Grant>,
    /// Pass it as `after` for the next page. It is absent on the last.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<GrantId>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct TeamView {
    pub name: TeamName,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct IssuedToken {
    /// Shown this once. The bridge keeps only its hash.
    pub token: String,
    #[serde(rename = "grant")]
    pub bearer: Bearer,
}
