//! Everything that waits for an answer is a request. `lifecycle` has its rules, and `record` its stored shape.

use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr, VariantArray};
use utoipa::ToSchema;

use crate::domain::requests::detail::Revision;
use crate::domain::{
    Addressee, AgentName, Approval, CallbackUrl, FileInfo, Kind, KindName, Outcome, Question, RequestId, Rules, RunId,
    Span, TeamName, Time, Work, sha256,
};
use crate::json;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema, Display, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum State {
    Open,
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
    /// What an escalation was about has cleared by itself.
    Resolved,
}

impl State {
    pub fn is_waiting(self) -> bool {
        matches!(self, State::Open | State::Acknowledged | State::Accepted)
    }

    /// As a card shows it.
    pub fn label(self, kind: KindName) -> String {
        match self {
            State::Approved if kind == KindName::Permission => "Allowed".into(),
            State::Rejected if kind == KindName::Permission => "Denied".into(),
            other => crate::domain::names::capitalised(&other.to_string().replace('_', " ")),
        }
    }

    /// As it reads after "was".
    pub fn spoken(self) -> &'static str {
        match self {
            State::ChangesRequested => "sent back for changes",
            other => other.into(),
        }
    }
}

/// `low` makes no sound, `normal` rings outside quiet hours, and `urgent` always rings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Priority {
    Low,
    Normal,
    Urgent,
}

/// Only one with its text for a body can be changed and stored. See [`Summary`](crate::domain::requests::summary::Summary).
#[derive(Clone, Debug, PartialEq)]
pub struct Request<B: Body = String> {
    pub id: RequestId,
    pub kind: Kind,
    pub team: TeamName,
    pub from: AgentName,
    pub to: Addressee,
    pub title: String,
    pub body: B,
    pub priority: Priority,
    pub revision: u32,
    /// Goes up with every change, which tells a card that it is stale.
    pub version: u64,
    pub state: State,
    pub outcome: Option<Outcome>,
    pub created_at: Time,
    /// How long each revision may wait.
    pub expires_in: Option<Span>,
    pub expires_at: Option<Time>,
    /// Posted silently, and rung after this long.
    pub ring_after: Option<Span>,
    /// It is urgent, and its author was past the hourly limit, so it shares its rings with others.
    pub is_gathered: bool,
    /// The request whose thread this one is in, when that is another's.
    pub thread: Option<RequestId>,
    /// The name of the session at a desk that asks it, or that it is a turn for.
    pub session: Option<AgentName>,
    /// Lets a repeated submission find this request. Cleared when that may no longer happen.
    pub fingerprint: B::IfWhole<Option<String>>,
    /// The author asked to join repeats until it has collected the outcome.
    pub joinable: bool,
    /// Those of the current revision.
    pub files: B::IfWhole<Vec<FileInfo>>,
    /// Set once a person has commented on the author's latest text.
    pub commented: Option<Commented>,
    /// Set if the outcome is of use only to a program that waits for it.
    pub pickup: Option<OutcomePickup>,
    pub metadata: B::IfWhole<Option<Metadata>>,
    /// Where each outcome is posted.
    pub callback_url: B::IfWhole<Option<CallbackUrl>>,
}

/// What a request holds of its body. A function that takes any can't read it.
pub trait Body: Sync {
    /// A field that only a whole request has.
    type IfWhole<T: Send + Sync>: Send + Sync;
}

impl Body for String {
    type IfWhole<T: Send + Sync> = T;
}

/// The author's own data, which the bridge hands back and never reads.
pub type Metadata = json::Object;

/// The numbers of the first and the last comment in the audit log.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Commented {
    pub first: i64,
    pub last: i64,
}

/// Whether the author has come for its outcome.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OutcomePickup {
    Expected,
    Missed,
    Done,
}

impl Request {
    pub fn new(kind: Kind, team: &TeamName, from: &AgentName, to: Addressee, now: Time) -> Self {
        let priority = match kind {
            Kind::Plan(_) | Kind::Permission(_) | Kind::Review(_) | Kind::Escalation(_) => Priority::Normal,
            Kind::Shutdown(_) | Kind::Handoff(_) | Kind::Call(_) | Kind::Turn(..) | Kind::CheckinCall(..) => {
                Priority::Low
            }
        };
        Self {
            id: RequestId::new(),
            kind,
            team: team.clone(),
            from: from.clone(),
            to,
            title: String::new(),
            body: String::new(),
            priority,
            revision: 1,
            version: 0,
            state: State::Open,
            outcome: None,
            created_at: now,
            expires_in: None,
            expires_at: None,
            ring_after: None,
            is_gathered: false,
            thread: None,
            session: None,
            fingerprint: None,
            joinable: false,
            files: Vec::new(),
            commented: None,
            pickup: None,
            metadata: None,
            callback_url: None,
        }
    }

    /// The same for two submissions that ask the same thing, or that have the same author and key.
    pub fn content_hash(&self) -> String {
        if let Some(key) = self.key() {
            return sha256(serde_json::json!((self.team.key(), self.from.key(), key)).to_string());
        }
        let options = self.question().map(|question| &question.options);
        let content = (
            self.kind.name(),
            self.team.key(),
            self.from.key(),
            &self.to,
            &self.title,
            &self.body,
            options,
            &self.thread,
        );
        // By content, since a repeat uploads its files again.
        let files: String = self.files.iter().map(|file| sha256(&file.name) + &file.sha256).collect();
        let rule = self.session_rule().map(sha256).unwrap_or_default();
        // Left out where there are none, so that a fingerprint from before they existed still matches.
        let extras = json::to_value(&(self.rules(), &self.metadata, &self.callback_url));
        let extras =
            if extras == serde_json::json!([null, null, null]) { String::new() } else { json::canonical(extras) };
        let offered = self.approval().into_iter().flat_map(|approval| &approval.options);
        let offered: String = offered.map(|option| serde_json::json!(option).to_string()).collect();
        let call = self.call().map(|it| serde_json::json!((&it.sha256, &it.scope, &it.folder)).to_string());
        sha256(serde_json::json!(content).to_string() + &files + &rule + &extras + &offered + &call.unwrap_or_default())
    }

    pub fn files_of(&self, revision: u32) -> &[FileInfo] {
        self.replaced(revision).map_or(&self.files, |earlier| &earlier.files)
    }

    pub fn title_of(&self, revision: u32) -> &str {
        self.replaced(revision).map_or(&self.title, |earlier| &earlier.title)
    }

    /// People rejected it, and may still say why.
    pub fn lacks_reason(&self) -> bool {
        let is_bare =
            |outcome: &Outcome| outcome.via.is_personal() && outcome.text.is_none() && outcome.files.is_empty();
        self.state == State::Rejected && self.outcome.as_ref().is_some_and(is_bare)
    }
}

impl<B: Body> Request<B> {
    pub fn approval(&self) -> Option<&Approval> {
        self.kind.approval()
    }

    /// Who asks, by the name that people know.
    pub fn author(&self) -> &AgentName {
        self.session.as_ref().filter(|_| !self.kind.is_turn()).unwrap_or(&self.from)
    }

    /// Who is asked, by the name that people know.
    pub fn addressee(&self) -> &str {
        self.session.as_ref().filter(|_| self.kind.is_turn()).map_or(self.to.name(), AgentName::as_str)
    }

    /// It only begins the thread of a session at a desk, whose name is its `from`.
    pub fn opens_session(&self) -> bool {
        matches!(&self.kind, Kind::Turn(_, turn) if turn.status == crate::domain::TurnStatus::Opening)
    }

    pub fn rules(&self) -> Option<&Rules> {
        self.approval().map(|approval| &approval.rules).filter(|rules| !rules.is_empty())
    }

    pub fn session_rule(&self) -> Option<&str> {
        self.approval()?.session_rule.as_deref()
    }

    /// The options of a question or a permission.
    pub fn option_labels(&self) -> Vec<String> {
        let offered = self.approval().into_iter().flat_map(|approval| &approval.options).map(|option| &option.label);
        offered.chain(self.question().into_iter().flat_map(|question| &question.options)).cloned().collect()
    }

    pub fn question(&self) -> Option<&Question> {
        if let Kind::Escalation(question) = &self.kind { Some(question) } else { None }
    }

    pub fn question_mut(&mut self) -> Option<&mut Question> {
        if let Kind::Escalation(question) = &mut self.kind { Some(question) } else { None }
    }

    pub fn key(&self) -> Option<&str> {
        self.question()?.key.as_deref()
    }

    pub fn asked_in(&self) -> Option<&RequestId> {
        self.question()?.asked_in.as_ref()
    }

    pub fn work(&self) -> Option<&Work> {
        self.kind.work()
    }

    /// The check-in run that this call is part of.
    pub fn run(&self) -> Option<&RunId> {
        if let Kind::CheckinCall(_, run) = &self.kind { Some(run) } else { None }
    }

    /// The request that the thread around this one is named after.
    pub fn root(&self) -> &RequestId {
        self.thread.as_ref().unwrap_or(&self.id)
    }

    pub fn replaced(&self, revision: u32) -> Option<&Revision> {
        self.approval()?.earlier.get((revision as usize).checked_sub(1)?)
    }

    /// When the current revision was submitted.
    pub fn revised_at(&self) -> Time {
        self.approval()
            .and_then(|approval| approval.earlier.last())
            .map_or(self.created_at, |earlier| earlier.replaced_at)
    }

    /// Whether it deserves a place of its own, where a chat can give it one.
    pub fn opens_thread(&self) -> bool {
        matches!(self.kind, Kind::Escalation(_) | Kind::Handoff(_) | Kind::Review(_) | Kind::Turn(..))
    }

    pub fn waits_for_people(&self) -> bool {
        self.state.is_waiting() && self.to.agent().is_none()
    }

    /// What became of it, such as `approved by ana`.
    pub fn verdict(&self) -> String {
        match self.outcome.as_ref().filter(|outcome| !outcome.by.is_empty()) {
            Some(outcome) => format!("{} by {}", self.state.spoken(), crate::domain::names::listed(&outcome.by)),
            None => self.state.spoken().into(),
        }
    }
}
