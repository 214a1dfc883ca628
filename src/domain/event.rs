//! The audit log's entries.

use std::fmt::Display;
use std::sync::LazyLock;

use chrono::{DateTime, TimeZone, Utc};
use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::file::FileInfo;
use super::ids::RequestId;
use super::names::TeamName;
use super::requests::lifecycle::Actor;
use super::requests::outcome::Via;
use super::requests::request::{Request, State};
use super::time::{STAMP, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[value(rename_all = "snake_case")]
pub enum EventKind {
    Submitted,
    Repeated,
    Revised,
    Voted,
    Refused,
    Acknowledged,
    Accepted,
    Approved,
    ChangesRequested,
    Rejected,
    Answered,
    Completed,
    Declined,
    Failed,
    Expired,
    Withdrawn,
    Resolved,
    PassedOn,
    Reported,
    Comment,
    Notice,
    Called,
    Reminded,
    OverBudget,
    LinkOffered,
    LinkUsed,
    Linked,
    DeliveryFailed,
    DeliveryRepaired,
    DeliveryRetried,
    Quieted,
    Checkin,
    Paused,
    Resumed,
    Stopped,
    Message,
    Broadcast,
    Nudged,
    Climbed,
    TaskAdded,
    TaskChanged,
    TaskClaimed,
    TaskCompleted,
    TaskFailed,
    TaskReopened,
    TaskReleased,
    Claimed,
    Released,
    SignInOffered,
    SignedIn,
    SignedOut,
    Uncollected,
    /// A person's turn in a conversation.
    Asked,
    /// More than the one call or plan was allowed.
    Granted,
    /// A grant has ended before its time.
    Revoked,
    /// A session's rule let a call through. Only old logs have it: a grant's uses are `approved`.
    AllowedByRule,
    /// A person, an approver or a chat was taken off the team.
    Unlinked,
    Away,
    OnCall,
    TaskDropped,
    DeliveryDropped,
    /// An agent or a check-in was muted, or no longer is.
    Muted,
    /// A standing instruction was given.
    Remembered,
    Forgotten,
}

impl EventKind {
    fn is_news(self) -> bool {
        matches!(self, Self::Notice | Self::Broadcast | Self::SignedIn | Self::Linked)
    }

    /// Someone's approval, whether or not it was the last that was needed.
    pub fn is_approval(self) -> bool {
        matches!(self, Self::Approved | Self::Voted)
    }
}

impl From<State> for EventKind {
    fn from(state: State) -> Self {
        match state {
            State::Open => Self::Submitted,
            State::Acknowledged => Self::Acknowledged,
            State::Accepted => Self::Accepted,
            State::Approved => Self::Approved,
            State::ChangesRequested => Self::ChangesRequested,
            State::Rejected => Self::Rejected,
            State::Answered => Self::Answered,
            State::Completed => Self::Completed,
            State::Declined => Self::Declined,
            State::Failed => Self::Failed,
            State::Expired => Self::Expired,
            State::Withdrawn => Self::Withdrawn,
            State::Resolved => Self::Resolved,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Event {
    /// Counts from 1 in each team, without gaps.
    #[serde(default)]
    pub seq: i64,
    pub at: DateTime<Utc>,
    pub team: TeamName,
    pub kind: EventKind,
    /// An agent, a person, or the platform id of a stranger. Absent for the bridge itself.
    pub by: Option<String>,
    pub via: Via,
    pub request: Option<RequestId>,
    /// The request whose thread this happened in.
    pub thread: Option<RequestId>,
    /// The run of a check-in that this is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<super::RunId>,
    pub text: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<FileInfo>,
    /// The times that `text` names, in their order there, for readers in another zone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub times: Vec<DateTime<Utc>>,
    /// With `details`: the request's title.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// With `details`: the SHA-256 of the body that was approved or voted for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sha256: Option<String>,
    /// A chat would be told of it. The web inbox lists these, since a team may have no chat. Only storing reads this.
    #[serde(skip)]
    pub is_news: bool,
}

impl Event {
    /// Something that the bridge did. Its number is given when it is stored.
    pub fn new(kind: EventKind, team: &TeamName, at: Time) -> Self {
        let (team, via) = (team.clone(), Via::Bridge);
        Self {
            seq: 0,
            at,
            team,
            kind,
            by: None,
            via,
            request: None,
            thread: None,
            run: None,
            text: None,
            files: Vec::new(),
            times: Vec::new(),
            title: None,
            sha256: None,
            is_news: kind.is_news(),
        }
    }

    pub fn about(kind: EventKind, request: &Request, at: Time) -> Self {
        let (id, thread) = (Some(request.id.clone()), Some(request.root().clone()));
        Self { request: id, thread, ..Self::new(kind, &request.team, at) }
    }

    pub fn by(self, name: impl ToString, via: Via) -> Self {
        Self { by: Some(name.to_string()), via, ..self }
    }

    pub fn by_actor(self, actor: &Actor) -> Self {
        self.by(actor.name(), actor.via())
    }

    pub fn with(self, files: &[FileInfo]) -> Self {
        Self { files: files.to_vec(), ..self }
    }

    /// The request that it is about, or else the one whose thread it is in.
    pub fn subject(&self) -> Option<&RequestId> {
        self.request.as_ref().or(self.thread.as_ref())
    }

    /// Its text, with each of its `times` as a reader in `zone` would say it.
    pub fn text_in(&self, zone: &impl TimeZone<Offset: Display>) -> Option<String> {
        static STAMPED: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"[A-Z][a-z]{2} [0-9]{1,2} [A-Z][a-z]{2} [0-9:]{5}").expect("a valid pattern"));
        let mut times = self.times.iter().map(|time| time.with_timezone(zone).format(STAMP).to_string());
        let restamp = |written: &Captures| times.next().unwrap_or_else(|| written[0].into());
        Some(STAMPED.replace_all(self.text.as_deref()?, restamp).into())
    }

    pub fn saying(self, text: impl Into<String>) -> Self {
        Self { text: Some(text.into()).filter(|text| !text.is_empty()), ..self }
    }
}
