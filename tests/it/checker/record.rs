//! What the agents, the people and the fakes saw. The checker reads nothing else.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;
use std::time::Instant;

use chrono::{DateTime, Utc};
use regex::Regex;
use serde::Deserialize;

use crate::fakes::{ActId, Platform, Seen, Thread, Write};

#[derive(Clone, Default)]
pub struct Record {
    /// Calls that change something, and taps. Retries and acknowledgements of mail don't count.
    pub operations: u64,
    pub retries: u64,
    pub calls: Vec<Call>,
    /// By id.
    pub requests: BTreeMap<String, Request>,
    pub tasks: BTreeMap<String, Task>,
    pub runs: BTreeMap<String, Run>,
    pub taps: Vec<Tap>,
    /// In the order read. Each was acknowledged before its reader read again.
    pub mail: Vec<Mail>,
    /// The request of each start of an agent's program, as the program wrote it down.
    pub launches: Vec<String>,
    /// What people said to agents, in the order said.
    pub turns: Vec<Turn>,
    /// Each POST that the bridge made to a `callback_url`.
    pub callbacks: Vec<Callback>,
    pub grants: Vec<Granting>,
    pub kills: Vec<Kill>,
    pub screens: Vec<Screen>,
}

/// A POST, retried with one key until it had an answer other than 503.
#[derive(Clone, Debug)]
pub struct Call {
    pub team: usize,
    pub agent: &'static str,
    /// The last word of the route.
    pub action: String,
    /// The id of what it made or acted on.
    pub subject: String,
    /// The marks in its text.
    pub marks: BTreeSet<String>,
    pub status: u16,
    /// It was sent once more after its success, and answered otherwise.
    pub replay_differed: bool,
}

impl Call {
    pub fn succeeded(&self) -> bool {
        matches!(self.status, 200 | 201)
    }
}

#[derive(Clone, Debug)]
pub struct Request {
    pub title: String,
    pub team: usize,
    pub from: &'static str,
    pub to: String,
    pub submitted: Instant,
    pub expires_at: Option<DateTime<Utc>>,
    /// Each time that an agent saw it with an outcome.
    pub endings: Vec<Ending>,
    /// What its author read when everything was over.
    pub last: Option<Ending>,
    pub wants_callback: bool,
    /// Its outcome comes as mail too. A permission's author is waiting for it anyway.
    pub is_mailed: bool,
}

#[derive(Clone, Debug)]
pub struct Turn {
    pub mark: String,
    /// The mark of the turn that it follows.
    pub after: Option<String>,
    /// What the person attached, and what the agent downloaded.
    pub files: (Vec<String>, Vec<String>),
}

/// One grant, and how the permissions that followed it were answered at once.
#[derive(Clone, Debug)]
pub struct Granting {
    pub scope: String,
    pub giver: &'static str,
    pub covered: Vec<Option<Ending>>,
    /// Other calls, and the same one after a revocation.
    pub uncovered: Vec<Option<Ending>>,
    /// By the bridge's count.
    pub uses: usize,
}

#[derive(Clone, Debug)]
pub struct Callback {
    pub id: String,
    pub request: String,
    pub ending: Ending,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Ending {
    pub state: String,
    pub outcome: Outcome,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Outcome {
    pub by: Vec<String>,
    pub via: String,
    pub at: DateTime<Utc>,
    pub text: Option<String>,
}

/// As it was when everything was over.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Task {
    pub state: String,
    pub owner: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Run {
    pub id: String,
    pub checkin: String,
    pub state: String,
    pub slot: Option<DateTime<Utc>>,
    pub agents: Vec<Part>,
}

impl Run {
    pub fn is_going(&self) -> bool {
        matches!(self.state.as_str(), "pending" | "running")
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct Part {
    pub request: String,
    pub result: String,
    pub cause: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Tap {
    pub request: String,
    pub user: i64,
    pub label: &'static str,
    pub platform: Platform,
    /// The chat and the message.
    pub on: (i64, i64),
    /// Set where its answer is to be checked.
    pub act: Option<ActId>,
    pub answer: Option<String>,
    /// It was made in an outage, which may have outlasted the time for which its platform keeps taps.
    pub may_be_dropped: bool,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Mail {
    #[serde(skip)]
    pub reader: &'static str,
    pub id: String,
    pub kind: String,
    pub at: DateTime<Utc>,
    pub request_id: Option<String>,
    pub state: Option<String>,
    pub text: String,
    #[serde(default)]
    pub files: Vec<serde_json::Value>,
}

#[derive(Clone, Copy, Debug)]
pub struct Kill {
    pub signalled: Instant,
    /// The process is gone, and the fakes have read what it left in their sockets.
    pub over: Instant,
}

/// One platform, when everything was over.
#[derive(Clone)]
pub struct Screen {
    pub platform: Platform,
    /// By team.
    pub rooms: Vec<i64>,
    pub messages: Vec<Seen>,
    pub threads: Vec<Thread>,
    pub writes: Vec<Write>,
    pub faults: usize,
    pub violations: Vec<String>,
}

/// Every text that the workload writes holds a mark of its own, such as `§12a`, by which it is found in a chat.
pub fn marks(text: &str) -> impl Iterator<Item = &str> {
    static MARK: LazyLock<Regex> = LazyLock::new(|| Regex::new("§[a-z0-9]+").unwrap());
    MARK.find_iter(text).map(|found| found.as_str())
}

/// The mark in what a launched agent answers.
pub fn answer_mark(request: &str) -> String {
    format!("§{request}")
}

/// The title of the request whose card this is. Each of the workload's has its own.
pub fn card_of(message: &Seen) -> Option<&str> {
    static HEAD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("^[^📄📬🔌🗂\n].*: ((?:Plan|Job) [0-9]+)(?:\n|$)").unwrap());
    Some(HEAD.captures(&message.text)?.get(1)?.as_str())
}

impl Record {
    /// The request whose card this is, with its id.
    pub fn behind(&self, card: &Seen) -> Option<(&String, &Request)> {
        let title = card_of(card)?;
        self.requests.iter().find(|(_, request)| request.title == title)
    }
}
