//! Counts approvals towards a quorum.

use super::{Actor, Authority, Change};
use crate::domain::ids::sha256;
use crate::domain::names::{PersonName, listed, match_key};
use crate::domain::{Addressee, Body, Kind, Outcome, Refusal, Request, State, Vote};

impl<B: Body> Request<B> {
    /// How many people must approve.
    pub fn quorum(&self, authority: &Authority) -> usize {
        let usual = if self.kind.is_plan() && self.to == Addressee::People { authority.quorum } else { 1 };
        self.rules().and_then(|rules| rules.quorum).map_or(usual, |own| own.max(usual))
    }

    /// Whether this person's approval would count.
    pub fn is_for(&self, person: &PersonName, authority: &Authority) -> bool {
        authority.approvers.contains(person) && self.rules().is_none_or(|rules| rules.objection(person).is_none())
    }

    /// `false` once too few are left of those whom its own rules let approve.
    pub fn can_meet_rules(&self, authority: &Authority) -> bool {
        let eligible = authority.approvers.iter().filter(|person| self.is_for(person, authority));
        self.rules().is_none() || eligible.count() >= self.quorum(authority)
    }

    /// Its approvals are counted by person, and not taken from reviewers in turn.
    pub fn is_polled(&self) -> bool {
        matches!(self.kind, Kind::Plan(_) | Kind::Permission(_))
    }

    /// The approvals of the current revision. While it waits, one from someone who is off the list no longer counts.
    pub fn votes(&self, authority: &Authority) -> Vec<&Vote> {
        let is_polled = self.is_polled() && self.to == Addressee::People && self.state.is_waiting();
        let counts = |vote: &&Vote| !is_polled || vote.by.parse().is_ok_and(|voter| self.is_for(&voter, authority));
        self.approval().into_iter().flat_map(|approval| &approval.votes).filter(counts).collect()
    }

    /// Whether another approval from this person would change nothing. Once a lowered quorum is met, any settles it.
    pub fn has_vote_of(&self, person: &PersonName, authority: &Authority) -> bool {
        let votes = self.votes(authority);
        self.is_polled()
            && votes.len() < self.quorum(authority)
            && votes.iter().any(|vote| match_key(&vote.by) == person.key())
    }

    /// How far its approvals have got, if that needs saying.
    pub fn tally(&self, authority: &Authority) -> Option<String> {
        let (votes, needed) = (self.votes(authority), self.quorum(authority).max(self.approval()?.reviewers.len()));
        let voters = listed(votes.iter().map(|vote| &vote.by));
        match votes.len() {
            0 => (needed > 1).then(|| format!("Needs {needed} approvals")),
            count if count < needed => Some(format!("Approved so far by {voters} ({count} of {needed})")),
            count => Some(format!(
                "Approved so far by {voters} ({count} of {needed}). That is enough now: Approve settles it"
            )),
        }
    }
}

impl Request {
    pub(super) fn approve(
        &mut self,
        actor: &Actor,
        vote: Vote,
        edited: Option<String>,
        authority: &Authority,
    ) -> Result<Change, Refusal> {
        let now = vote.at;
        let quorum = self.quorum(authority);
        let edited = edited.filter(|body| *body != self.body);
        let was_edited = edited.is_some();
        if let Some(body) = edited {
            if !self.approval().is_some_and(|approval| approval.editable) {
                return Err(Refusal::Conflict(
                    "The agent would not read an edited plan. Request changes instead.".into(),
                ));
            }
            // An edit is a revision, so that the other approvers' votes never carry over to text they didn't see.
            self.revise(None, body, now);
            if let Some(approval) = self.kind.approval_mut() {
                approval.earlier.last_mut().into_iter().for_each(|replaced| replaced.replaced_by_edit = true);
                (approval.edited, approval.edited_by) = (true, Some(actor.name().into()));
            }
        }
        let (votes, is_polled) = (self.votes(authority).into_iter().cloned().collect(), self.is_polled());
        let offered = self.grant_offered().map(String::from);
        let Some(approval) = self.kind.approval_mut() else { return Ok(Change::None) };
        approval.votes = votes;
        let own = approval.votes.iter_mut().find(|vote| is_polled && match_key(&vote.by) == match_key(actor.name()));
        let repeated = own.is_some() && vote.note.is_none();
        match own {
            None => approval.votes.push(vote),
            Some(first) => {
                let notes = [first.note.take(), vote.note].into_iter().flatten();
                (first.note, first.grants) = (notes.reduce(|first, next| format!("{first}\n\n{next}")), vote.grants);
            }
        }
        if let Some(next) = approval.reviewers.get(approval.votes.len()) {
            self.to = next.clone();
            return Ok(Change::PassedOn);
        }
        if approval.votes.len() < quorum {
            return Ok(match (was_edited, repeated) {
                (true, _) => Change::Revised,
                (_, true) => Change::None,
                _ => Change::Voted,
            });
        }
        let outcome = Outcome {
            by: approval.votes.iter().map(|vote| vote.by.clone()).collect(),
            sha256: Some(sha256(&self.body)),
            edited: approval.edited,
            edited_by: approval.edited_by.clone(),
            granted: offered.filter(|_| approval.votes.iter().all(|vote| vote.grants)),
            ..Outcome::by(actor, self.notes_for_author(), now)
        };
        self.settle(State::Approved, outcome);
        Ok(Change::Settled)
    }
}
