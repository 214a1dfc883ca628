//! How the bridge's connection to a platform is doing, and what it has heard and missed.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::domain::{MessageId, RoomId, Time, TopicId, UserId, between, counted, spoken};

/// Longer than a poll or the gap between heartbeats.
const STALE_AFTER: Duration = Duration::from_secs(120);
/// A chat whose history can't be read is tried for this long.
const GAP_KEPT: Duration = Duration::from_secs(7 * 24 * 3600);
const LOSS_SHOWN: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Connection {
    /// The process has the platform's lease.
    pub leased: bool,
    pub last_heard: Option<Time>,
    pub problem: Option<String>,
    pub limitation: Option<String>,
    pub send_error: Option<String>,
    /// The same for each room, so that a team hears only of its own.
    pub room_errors: BTreeMap<String, String>,
    pub send_errors: u64,
}

impl Connection {
    /// Why it is not ready, if it isn't.
    pub fn problem_at(&self, now: Time) -> Option<String> {
        match self.last_heard.map(|heard| between(heard, now)) {
            _ if self.problem.is_some() => self.problem.clone(),
            None => Some("not connected yet".into()),
            Some(silence) => (silence > STALE_AFTER).then(|| format!("nothing heard for {}", spoken(silence))),
        }
    }
}

/// A chat with all of its threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, derive_more::Display)]
#[serde(rename_all = "snake_case")]
pub enum WrittenIn {
    #[display("chat {_0}")]
    Room(RoomId),
    #[display("the direct chat of {_0}")]
    Direct(UserId),
}

/// Where a person's message stands.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Written {
    pub chat: WrittenIn,
    pub room: RoomId,
    pub topic: Option<TopicId>,
    pub message: MessageId,
}

/// A person's message that has been handled.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct HeardMessage {
    pub written: Option<Written>,
    pub edited_at: Option<Time>,
    /// Of what it has said since `edited_at`, which may be too coarse to tell two edits apart.
    pub digests: Vec<String>,
}

impl HeardMessage {
    /// Whether an edit changes the words, and is neither a repeat nor older than what has been heard.
    pub fn is_changed_by(&self, edited_at: Time, digest: &String) -> bool {
        match Some(edited_at).cmp(&self.edited_at) {
            Ordering::Less => false,
            Ordering::Equal => !self.digests.contains(digest),
            Ordering::Greater => self.digests.last() != Some(digest),
        }
    }

    pub fn now_says(mut self, written: Written, edited_at: Option<Time>, digest: String) -> Self {
        self.digests.retain(|_| edited_at == self.edited_at);
        self.digests.push(digest);
        Self { written: Some(written), edited_at, ..self }
    }
}

/// How far a platform's messages have been heard. It outlasts restarts, and passes from replica to replica.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Listening {
    pub first_started: Option<Time>,
    /// Whatever was written before this has been handled, or lies in one of the gaps.
    pub heard_until: Option<Time>,
    pub gaps: Vec<Gap>,
    /// The latest gap that was closed without being read whole.
    pub loss: Option<Problem>,
}

/// A chat whose history is yet to be read from `since` on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gap {
    pub chat: WrittenIn,
    pub since: Time,
    pub problem: Option<Problem>,
    pub is_told: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Problem {
    pub cause: String,
    /// When it was first met.
    pub at: Time,
}

impl Listening {
    /// A chat whose gap is still open keeps its earlier start.
    pub fn open_gaps(&mut self, mut chats: Vec<WrittenIn>, since: Time) {
        chats.retain(|chat| self.gaps.iter().all(|gap| gap.chat != *chat));
        self.gaps.iter_mut().for_each(|gap| gap.is_told = false);
        self.gaps.extend(chats.into_iter().map(|chat| Gap { chat, since, problem: None, is_told: false }));
    }

    /// A gap is given up only once its chat has been told.
    pub fn forget_old_problems(&mut self, now: Time) {
        let is_over = |problem: &Problem, kept| between(problem.at, now) > kept;
        self.gaps.retain(|gap| !(gap.is_told && gap.problem.as_ref().is_some_and(|it| is_over(it, GAP_KEPT))));
        self.loss.take_if(|loss| is_over(loss, LOSS_SHOWN));
    }

    /// What people would miss. It names no chat, since every team may read it.
    pub fn limitation(&self) -> Option<String> {
        let problems = Vec::from_iter(self.gaps.iter().filter_map(|gap| gap.problem.as_ref()));
        let unread = problems.first().map(|Problem { cause, .. }| {
            let chats = counted(problems.len(), "chat");
            format!("The history of {chats} can't be read, so messages may be missing: {cause}")
        });
        let lost =
            self.loss.as_ref().map(|loss| format!("Messages may have been missed in a gap, since {}", loss.cause));
        unread.into_iter().chain(lost).reduce(|unread, lost| format!("{unread}. {lost}"))
    }
}
