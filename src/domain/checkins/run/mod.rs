//! One run of a check-in: who was asked, what each said, and what became of the digest.

pub mod guard;
mod items;
pub mod last_report;
mod wording;

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::wording::{DEFAULT_PROMPT, summary, told_time};
use crate::domain::{AgentName, Chat, CheckinName, Hold, MailId, PersonName, RequestId, RunId, TeamName, Time};

/// How two causes of a failed call read, whether the bridge or a worker ran it.
pub const TIMED_OUT: &str = "timed out after";
pub const EMPTY_OUTPUT: &str = "empty output";

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    ToSchema,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RunState {
    /// Its agents are being looked for.
    #[default]
    Pending,
    Running,
    /// It earned a digest.
    Reported,
    AllClear,
    /// Its only news was failures that people were told of within the last day.
    KnownFailures,
    /// It had no news, but an agent waits for an answer.
    Waiting,
    /// It had no news, but a budget or a lockout held agents back.
    Held,
    /// People have muted the check-in, or all of its agents.
    Muted,
    QuietHours,
    Recovery,
    Paused,
    /// The run before was still going.
    Overlap,
    /// The bridge was down for longer than `catch_up`.
    Missed,
    /// The config no longer allowed it.
    Cancelled,
}

impl RunState {
    pub fn is_going(self) -> bool {
        matches!(self, Self::Pending | Self::Running)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trigger {
    Schedule {
        slot: Time,
        late: bool,
    },
    #[default]
    Api,
    /// For these agents alone, which had been held back.
    Release(Vec<AgentName>),
    /// The person waits in that chat for what comes of it.
    Chat {
        person: PersonName,
        chat: Chat,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Digest {
    #[default]
    None,
    /// Until quiet hours end.
    Held,
    /// `runs` ends with this run, after any that were held with it.
    Posted { runs: Vec<RunId>, chats: Vec<Chat> },
    /// It went out in that run's message.
    Within(RunId),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Run {
    pub id: RunId,
    pub checkin: CheckinName,
    pub team: TeamName,
    pub trigger: Trigger,
    pub force: bool,
    /// It is cancelled because a person stopped its agents.
    #[serde(default)]
    pub was_stopped: bool,
    pub state: RunState,
    pub created_at: Time,
    /// The time that every agent was given.
    pub dispatched_at: Option<Time>,
    pub ended_at: Option<Time>,
    /// The urgent flags and requests that let it past a guard.
    pub lifted_by: Vec<String>,
    pub agents: Vec<Part>,
    /// Files that could not be read. Like a failure, each earns a digest.
    pub problems: Vec<String>,
    /// Globs and folders that led nowhere, and a voice note that failed.
    pub warnings: Vec<String>,
    pub saved_launches: usize,
    pub digest: Digest,
    /// Its voice note is yet to be made.
    pub wants_voice: bool,
    /// In place of the usual heading.
    pub title: Option<String>,
    /// How many lines the digest gives each agent.
    pub lines: Option<usize>,
    /// The mail in each agent's prompt, which is read once that agent has succeeded.
    #[serde(default)]
    pub carried: BTreeMap<AgentName, Vec<MailId>>,
    /// What each agent's precheck came to, which is remembered once that agent has succeeded.
    #[serde(default)]
    pub prechecks: BTreeMap<AgentName, String>,
    #[serde(default)]
    pub holds: BTreeMap<AgentName, Hold>,
    #[serde(default)]
    pub muted: Vec<AgentName>,
    /// For a briefing, a line for each task that is due by the end of its day.
    #[serde(default)]
    pub due: Vec<String>,
    /// Its digest has nothing that people have not been rung for.
    #[serde(default)]
    pub is_silent: bool,
}

impl Run {
    pub fn new(checkin: &CheckinName, team: &TeamName, trigger: Trigger, now: Time) -> Self {
        Self { checkin: checkin.clone(), team: team.clone(), trigger, created_at: now, ..Self::default() }
    }

    pub fn slot(&self) -> Option<Time> {
        if let Trigger::Schedule { slot, .. } = self.trigger { Some(slot) } else { None }
    }

    /// Nobody has asked for it.
    pub fn is_scheduled(&self) -> bool {
        matches!(self.trigger, Trigger::Schedule { .. } | Trigger::Release(_))
    }

    /// It is only for the agents that had been held back.
    pub fn is_release(&self) -> bool {
        matches!(self.trigger, Trigger::Release(_))
    }

    pub fn is_late(&self) -> bool {
        matches!(self.trigger, Trigger::Schedule { late: true, .. })
    }

    /// The time that recovery mode goes by. A slot is exact, so that a schedule of 90 minutes is never "under 90".
    pub fn nominal_time(&self) -> Time {
        self.slot().filter(|_| !self.is_late()).unwrap_or(self.created_at)
    }

    /// The agents that wait for people, each with what for.
    pub fn asking(&self) -> impl Iterator<Item = (&Part, String)> {
        self.agents.iter().filter_map(|part| match (&part.blocked_on, &part.question) {
            (Some(call), _) => Some((part, format!("waits for permission ({call})"))),
            (_, Some(question)) if part.result == PartResult::Waiting => {
                Some((part, format!("waiting for an answer ({question})")))
            }
            _ => None,
        })
    }

    pub fn is_blocked(&self) -> bool {
        self.agents.iter().any(|part| part.blocked_on.is_some())
    }

    pub fn with(&self, result: PartResult) -> impl Iterator<Item = &Part> {
        self.agents.iter().filter(move |part| part.result == result)
    }

    /// Those that failed without being stopped.
    pub fn failures(&self) -> impl Iterator<Item = &Part> {
        self.with(PartResult::Failed).filter(|part| !part.was_stopped)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Default, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum PartResult {
    #[default]
    Waiting,
    Working,
    Quiet,
    News,
    Failed,
    /// A budget or a lockout kept it from running.
    Held,
}

/// One agent's part in a run.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Part {
    pub name: AgentName,
    pub emoji: Option<String>,
    /// The call, which holds the prompt and the reply as they were written.
    pub request: RequestId,
    pub result: PartResult,
    pub started_at: Option<DateTime<Utc>>,
    pub ended_at: Option<DateTime<Utc>>,
    /// Its news, as Markdown.
    pub report: String,
    pub tasks: Vec<String>,
    pub urgent_sent: bool,
    /// Why it failed, or was held back.
    pub cause: Option<String>,
    pub cost_usd: Option<f64>,
    /// The tools that it tried and its runtime refused.
    pub denied: Vec<String>,
    /// Its report is quiet because people were told the same at this time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unchanged_since: Option<DateTime<Utc>>,
    /// What it has asked people, who are yet to answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub question: Option<String>,
    /// The permissions that it asked for, and did not have in time.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub permissions: Vec<RequestId>,
    /// The calls among those that still waited when the run ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blocked_on: Option<String>,
    /// It failed only because a person stopped it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub was_stopped: bool,
    /// It was given no call, since its precheck was unchanged or the budget was used up.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub was_skipped: bool,
    /// Its report has only items that people were told of before, and that still hold.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_reminder: bool,
}

impl Part {
    pub fn hold(&mut self, hold: &Hold) {
        (self.result, self.cause) = (PartResult::Held, Some(hold.to_string()));
    }

    pub fn has_ended(&self) -> bool {
        !matches!(self.result, PartResult::Waiting | PartResult::Working)
            || self.question.is_some()
            || self.blocked_on.is_some()
    }

    pub fn fail(&mut self, cause: &str) {
        (self.result, self.cause) = (PartResult::Failed, Some(crate::domain::limits::headline(cause)));
    }

    /// Whether it failed only by saying nothing in time, as an agent does that waits for an answer.
    pub fn stayed_silent(&self) -> bool {
        self.cause.as_ref().is_some_and(|cause| cause.starts_with(TIMED_OUT) || cause == EMPTY_OUTPUT)
    }
}
