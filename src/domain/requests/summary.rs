//! A request without its texts, which is all that lists and counts need of it.

use sha2::{Digest, Sha256};

use crate::domain::{Body, Cause, Kind, Request, RequestId, RunId, Time, sha256};

/// It lacks its brief and the words and files of its answers too. Nothing that changes or stores a request takes one.
pub type Summary = Request<BodySize>;

#[derive(Clone, Copy, Debug)]
pub struct BodySize {
    pub bytes: usize,
    pub words: usize,
}

impl Body for BodySize {
    type IfWhole<T: Send + Sync> = ();
}

impl Request {
    pub(super) fn drop_texts(&mut self) -> BodySize {
        let body = std::mem::take(&mut self.body);
        (self.files, self.metadata, self.callback_url, self.fingerprint) = (Vec::new(), None, None, None);
        if let Some(outcome) = &mut self.outcome {
            (outcome.text, outcome.output, outcome.files) = (None, None, Vec::new());
        }
        if let Some(approval) = self.kind.approval_mut() {
            // The last one tells when the current revision came.
            approval.earlier = Vec::from_iter(approval.earlier.pop());
            if let Some(last) = approval.earlier.last_mut() {
                (last.unstored_body, last.outcome, last.files, last.votes) = Default::default();
            }
            approval.votes.iter_mut().for_each(|vote| vote.note = None);
            approval.execution = None;
        }
        self.question_mut().into_iter().flat_map(|it| &mut it.alerts).for_each(|alerts| alerts.seen.clear());
        self.kind.work_mut().into_iter().for_each(|work| work.brief = None);
        self.turn_mut().into_iter().for_each(|turn| (turn.context, turn.comments) = Default::default());
        BodySize { bytes: body.len(), words: words_in(&body) }
    }
}

/// Chinese and Japanese have no spaces, so each of their characters counts as a word, as in word processors.
fn words_in(text: &str) -> usize {
    let is_unspaced =
        |c: char| matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{20000}'..='\u{3ffff}');
    let spaced = text.split(|c: char| c.is_whitespace() || is_unspaced(c));
    spaced.filter(|word| word.contains(char::is_alphanumeric)).count() + text.matches(is_unspaced).count()
}

/// Stands for all that decides who may act on a request, and who is called for it. Its column is `audience`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GroupKey(pub i64);

/// A team's waiting requests with one key. What holds for the oldest holds for all.
#[derive(Clone, Debug)]
pub struct Group {
    pub key: GroupKey,
    pub count: usize,
    pub oldest: Summary,
    /// Nothing in its team expires before this.
    pub next_expiry: Option<Time>,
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
    /// A permission that the grant with this key would settle.
    Grant(String),
    Turn,
}

impl Reference {
    pub fn key(&self) -> String {
        match self {
            Self::Run(run) => format!("run/{run}"),
            Self::AskedIn(call) => format!("call/{call}"),
            Self::Cause(cause) => sha256(serde_json::json!(cause).to_string()),
            Self::Grant(key) => format!("grant/{key}"),
            Self::Turn => "turn".into(),
        }
    }
}

impl<B: Body> Request<B> {
    pub fn group_key(&self) -> GroupKey {
        let voters: Vec<_> =
            self.approval().iter().flat_map(|it| &it.votes).map(|vote| (&vote.by, vote.via.is_personal())).collect();
        let called = self.question().map(|question| (&question.called, &question.acknowledged_by));
        let facts = serde_json::json!((
            self.kind.name(),
            &self.to,
            self.state,
            self.priority,
            self.ring_after,
            self.rules(),
            voters,
            called
        ));
        let passed = match self.question() {
            _ if self.is_about_budget() => "budget",
            Some(question) if question.is_passed_on => "passed",
            _ => "",
        };
        GroupKey(Sha256::digest(facts.to_string() + passed).first_chunk().copied().map_or(0, i64::from_be_bytes))
    }

    pub fn reference(&self) -> Option<Reference> {
        match &self.kind {
            Kind::Turn(..) => Some(Reference::Turn),
            Kind::CheckinCall(_, run) => Some(Reference::Run(run.clone())),
            Kind::Escalation(it) => {
                it.cause.clone().map(Reference::Cause).or(it.asked_in.clone().map(Reference::AskedIn))
            }
            _ => self.grant_key().map(Reference::Grant),
        }
    }

    /// A check-in's calls are shown with its run, and a conversation's finished turns with its first. What a
    /// grant has settled is shown in the log.
    pub fn is_top_level(&self) -> bool {
        match self.kind {
            Kind::CheckinCall(..) => false,
            Kind::Turn(..) => self.thread.is_none() || self.state.is_waiting(),
            _ => self.outcome.as_ref().is_none_or(|outcome| outcome.grant.is_none()),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn words_are_counted_with_or_without_spaces() {
        assert_eq!(["Ship it - now", "数据库迁移。", "API を 3 回"].map(super::words_in), [3, 5, 4]);
    }
}
