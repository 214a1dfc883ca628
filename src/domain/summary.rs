//! A request without its texts, which is all that lists and counts need of it.

use std::ops::Deref;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::ids::sha256;
use super::{Cause, Detail, Request, RequestId, RunId};

/// Its body, its brief and the words of its answers are empty, so it can't be changed or stored again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summary {
    request: Request,
    pub body_bytes: usize,
    pub body_words: usize,
}

impl Deref for Summary {
    type Target = Request;

    fn deref(&self) -> &Request {
        &self.request
    }
}

impl From<Request> for Summary {
    fn from(mut request: Request) -> Self {
        let body = std::mem::take(&mut request.body);
        (request.files, request.metadata, request.callback_url, request.fingerprint) = (Vec::new(), None, None, None);
        if let Some(outcome) = &mut request.outcome {
            (outcome.text, outcome.output, outcome.files) = (None, None, Vec::new());
        }
        match &mut request.detail {
            Detail::Approval(approval) => {
                // The last one tells when the current revision came.
                approval.earlier = Vec::from_iter(approval.earlier.pop());
                if let Some(last) = approval.earlier.last_mut() {
                    (last.body, last.outcome, last.files, last.votes) = Default::default();
                }
                approval.votes.iter_mut().for_each(|vote| vote.note = None);
                approval.execution = None;
            }
            Detail::Question(_) => {}
            Detail::Work(work) => {
                work.brief = None;
                work.turn.iter_mut().for_each(|turn| (turn.context, turn.comments) = Default::default());
            }
        }
        Self { request, body_bytes: body.len(), body_words: words_in(&body) }
    }
}

/// Chinese and Japanese have no spaces, so each of their characters counts as a word, as in word processors.
fn words_in(text: &str) -> usize {
    let is_unspaced =
        |c: char| matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{20000}'..='\u{3ffff}');
    let spaced = text.split(|c: char| c.is_whitespace() || is_unspaced(c));
    spaced.filter(|word| word.contains(char::is_alphanumeric)).count() + text.matches(is_unspaced).count()
}

/// Stands for all that decides who may act on a request, and who is called for it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Audience(pub i64);

/// A team's waiting requests with one audience. What holds for the oldest holds for all.
#[derive(Clone, Debug)]
pub struct Group {
    pub audience: Audience,
    pub count: usize,
    pub oldest: Summary,
}

pub fn total(groups: &[Group]) -> usize {
    groups.iter().map(|group| group.count).sum()
}

/// What a waiting request is part of, or is about.
#[derive(Clone, Debug)]
pub enum Reference {
    Run(RunId),
    /// A question that was asked during this check-in call.
    AskedIn(RequestId),
    Cause(Cause),
    Turn,
}

impl Reference {
    pub fn key(&self) -> String {
        match self {
            Self::Run(run) => format!("run/{run}"),
            Self::AskedIn(call) => format!("call/{call}"),
            Self::Cause(cause) => sha256(serde_json::json!(cause).to_string()),
            Self::Turn => "turn".into(),
        }
    }
}

impl Request {
    pub fn audience(&self) -> Audience {
        let voters: Vec<_> =
            self.approval().iter().flat_map(|it| &it.votes).map(|vote| (&vote.by, vote.via.is_personal())).collect();
        let called = self.question().map(|question| (&question.called, &question.acknowledged_by));
        let facts = serde_json::json!((
            self.kind,
            &self.to,
            self.state,
            self.priority,
            self.ring_after,
            self.rules(),
            voters,
            called
        ));
        Audience(Sha256::digest(facts.to_string()).first_chunk().copied().map_or(0, i64::from_be_bytes))
    }

    pub fn reference(&self) -> Option<Reference> {
        match &self.detail {
            Detail::Work(work) if work.turn.is_some() => Some(Reference::Turn),
            Detail::Work(work) => work.run.clone().map(Reference::Run),
            Detail::Question(it) => {
                it.cause.clone().map(Reference::Cause).or(it.asked_in.clone().map(Reference::AskedIn))
            }
            Detail::Approval(_) => None,
        }
    }

    /// A check-in's calls are shown with its run, and a conversation's finished turns with its first.
    pub fn stands_alone(&self) -> bool {
        self.work().is_none_or(|work| {
            work.run.is_none() && (work.turn.is_none() || self.thread.is_none() || self.state.is_waiting())
        })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn words_are_counted_with_or_without_spaces() {
        assert_eq!(["Ship it - now", "数据库迁移。", "API を 3 回"].map(super::words_in), [3, 5, 4]);
    }
}
