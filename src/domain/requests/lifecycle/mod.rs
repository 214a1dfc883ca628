//! Who may do what to a request, and what it becomes. A refused act changes nothing.

mod choices;
#[cfg(test)]
mod tests;
mod vote_notes;
mod votes;

pub use self::choices::Choice;
use crate::domain::conversations::evidence::CallEnd;
use crate::domain::requests::detail::{PermissionOption, Revision};
use crate::domain::{
    Addressee, AgentName, Body, Cause, Execution, Kind, Outcome, OutcomePickup, PersonName, Refusal, Request, State,
    Time, Via, Vote, later, limits, listed, match_key,
};

/// `own_token` is set when the token speaks for this agent alone.
#[derive(Clone, Debug)]
pub enum Actor {
    Agent { name: AgentName, own_token: bool },
    Person { name: PersonName, via: Via },
}

impl Actor {
    pub fn name(&self) -> &str {
        match self {
            Actor::Agent { name, .. } => name.as_str(),
            Actor::Person { name, .. } => name.as_str(),
        }
    }

    pub fn via(&self) -> Via {
        match self {
            Actor::Agent { .. } => Via::Api,
            Actor::Person { via, .. } => *via,
        }
    }

    fn is(&self, agent: &AgentName) -> bool {
        matches!(self, Actor::Agent { name, .. } if name == agent)
    }
}

/// `Choose` answers with an option. Where several may be chosen it ticks or unticks one, and `Confirm` answers.
#[derive(Clone, Debug)]
pub enum Act {
    /// With `grants`, what the request offers to make last is allowed too.
    Approve {
        note: Option<String>,
        edited: Option<String>,
        grants: bool,
    },
    /// A person ends an agent's work.
    Stop,
    RequestChanges(String),
    Reject(Option<String>),
    Acknowledge,
    Choose(usize),
    Confirm,
    Answer(String),
    /// To the person of this name.
    PassOn(String),
    Accept(Option<String>),
    Complete(Option<String>),
    Decline(String),
    Fail(String),
    Withdraw(Option<String>),
    /// What an escalation was about has cleared.
    Resolve(Option<String>),
    Revise {
        title: Option<String>,
        body: String,
    },
    Report(CallEnd),
}

/// Who is entitled in the request's team, as the config stands now.
pub struct Authority<'a> {
    pub approvers: &'a [PersonName],
    /// Approvers included.
    pub members: &'a [PersonName],
    pub quorum: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    /// An approval that doesn't settle it yet.
    Voted,
    /// A reviewer approved, and it waits for the next.
    PassedOn,
    Acknowledged,
    /// An escalation calls someone else.
    Reassigned,
    Ticked,
    Accepted,
    Revised,
    Reported,
    Settled,
    /// It was so already.
    None,
}

impl<B: Body> Request<B> {
    /// Checks the actor first and the state second, so that a stranger learns nothing about the state.
    pub fn permits(&self, actor: &Actor, act: &Act, authority: &Authority) -> Result<(), Refusal> {
        match self.option_chosen(act) {
            Some((_, verdict)) => self.check_actor(actor, &verdict, authority)?,
            None => self.check_actor(actor, act, authority)?,
        }
        let wrong_state = |detail: String| Err(Refusal::Conflict(detail));
        match act {
            Act::Report(_) if self.state != State::Approved && !self.kind.is_permission() => wrong_state(format!(
                "Only an approved plan can be reported on, and this one is {}.",
                self.state.spoken()
            )),
            Act::Report(_) => Ok(()),
            Act::Revise { .. } if self.revision >= limits::REVISIONS => {
                wrong_state(format!("This is past the limit of {} revisions. Submit it anew.", limits::REVISIONS))
            }
            Act::Revise { .. } if self.state == State::ChangesRequested => Ok(()),
            _ if self.ran_unallowed() => wrong_state(format!("{RAN_UNALLOWED}.")),
            _ if self.state == State::Expired => wrong_state(format!("This {} has expired.", self.kind)),
            _ if !self.state.is_waiting() => wrong_state(format!("This {} was already {}.", self.kind, self.verdict())),
            _ if self.is_about_budget() && !matches!(act, Act::Choose(_)) => {
                wrong_state("Choose one of its options.".into())
            }
            Act::Approve { grants: false, .. } if self.approval().is_some_and(|it| it.has_option_that(true)) => {
                wrong_state("Choose one of its options.".into())
            }
            _ => Ok(()),
        }
    }

    /// Such a question is for approvers alone, and is answered only by its options.
    pub fn is_about_budget(&self) -> bool {
        self.question().is_some_and(|question| question.cause == Some(Cause::Budget))
    }

    /// How a permission's call ended, if its author has said.
    pub fn call_end(&self) -> Option<&CallEnd> {
        Some(&self.approval()?.execution.as_ref().filter(|_| self.kind.is_permission())?.end)
    }

    /// Its author reports that the call was made, although its card never allowed that.
    pub fn ran_unallowed(&self) -> bool {
        self.state != State::Approved && self.call_end().is_some()
    }

    /// The option of a permission that `act` chooses, and the verdict that it stands for.
    fn option_chosen(&self, act: &Act) -> Option<(PermissionOption, Act)> {
        let Act::Choose(index) = act else { return None };
        let option = self.approval()?.options.get(*index)?;
        let allow = Act::Approve { note: None, edited: None, grants: false };
        Some((option.clone(), if option.allows { allow } else { Act::Reject(None) }))
    }

    fn check_actor(&self, actor: &Actor, act: &Act, authority: &Authority) -> Result<(), Refusal> {
        let kind = &self.kind;
        let fits_kind = match act {
            Act::Approve { grants: true, .. } => self.grant_offered().is_some(),
            Act::Approve { .. } | Act::Reject(_) => self.approval().is_some(),
            Act::RequestChanges(_) | Act::Revise { .. } => matches!(kind, Kind::Plan(_) | Kind::Review(_)),
            Act::Acknowledge | Act::Choose(_) | Act::Confirm | Act::Answer(_) | Act::Resolve(_) => kind.is_escalation(),
            Act::Accept(_) | Act::Complete(_) | Act::Decline(_) | Act::Fail(_) | Act::Stop => self.work().is_some(),
            Act::Report(_) => kind.is_plan() || kind.is_permission(),
            Act::PassOn(_) => kind.is_escalation() && self.to.agent().is_none(),
            Act::Withdraw(_) => true,
        };
        let forbidden = |detail: String| Err(Refusal::Forbidden(detail));
        match (act, actor, &self.to) {
            (Act::Withdraw(_) | Act::Resolve(_) | Act::Revise { .. } | Act::Report(_), ..) if !actor.is(&self.from) => {
                forbidden(format!("Only {}, the author of this {kind}, may do that.", self.from))
            }
            (Act::Withdraw(_) | Act::Resolve(_) | Act::Revise { .. } | Act::Report(_), ..) => Ok(()),
            _ if actor.is(&self.from) => forbidden(format!("Nobody decides their own {kind}. Wait for the answer.")),
            (_, Actor::Agent { name, own_token }, Addressee::Agent(addressee)) if name == addressee => {
                if kind.is_plan() && !own_token {
                    return forbidden(format!(
                        "Deciding a plan takes {name}'s own token. Make one with `crewline token create --team {} --agent {name}`.",
                        self.team
                    ));
                }
                Ok(())
            }
            (_, Actor::Agent { .. }, Addressee::People | Addressee::Person(_) | Addressee::Rota(_)) => {
                forbidden(format!("This {kind} is for people to decide. No token can do it for them."))
            }
            (_, Actor::Person { name, .. }, _) if !authority.members.contains(name) => forbidden(NOT_YOURS.into()),
            (Act::Stop, Actor::Person { .. }, _) => Ok(()),
            (_, Actor::Person { .. }, _) if kind.is_escalation() && !self.is_about_budget() => Ok(()),
            (_, Actor::Person { name, .. }, Addressee::People) if authority.approvers.contains(name) => {
                let rules = self.rules().filter(|_| matches!(act, Act::Approve { .. }));
                rules.and_then(|rules| rules.objection(name)).map_or(Ok(()), forbidden)
            }
            (_, Actor::Person { name, .. }, Addressee::Person(reviewer))
                if name == reviewer && authority.approvers.contains(name) =>
            {
                Ok(())
            }
            (_, Actor::Person { .. }, Addressee::People) if authority.approvers.is_empty() => {
                forbidden("This team has no approvers, so nobody can decide this yet.".into())
            }
            (_, Actor::Person { .. }, Addressee::People) => {
                forbidden(format!("Only an approver can decide this: {}.", listed(authority.approvers)))
            }
            (_, _, addressee) => forbidden(format!("This {kind} is for {} to answer.", addressee.name())),
        }?;
        if fits_kind { Ok(()) } else { Err(Refusal::Conflict(format!("That action doesn't apply to this {kind}."))) }
    }
}

impl Request {
    pub fn apply(&mut self, actor: &Actor, act: Act, authority: &Authority, now: Time) -> Result<Change, Refusal> {
        self.permits(actor, &act, authority)?;
        let Some((option, verdict)) = self.option_chosen(&act) else { return self.perform(actor, act, authority, now) };
        let change = self.perform(actor, verdict, authority, now)?;
        if let Some(outcome) = &mut self.outcome {
            (outcome.option, outcome.granted) = (Some(option.label), option.also);
        }
        Ok(change)
    }

    fn perform(&mut self, actor: &Actor, act: Act, authority: &Authority, now: Time) -> Result<Change, Refusal> {
        let (state, text) = match act {
            Act::Approve { note, edited, grants } => {
                let vote = Vote { by: actor.name().into(), via: actor.via(), at: now, note, grants };
                return self.approve(actor, vote, edited, authority);
            }
            Act::Stop => (State::Withdrawn, Some(format!("{} stopped this work. Don't start it again.", actor.name()))),
            Act::Acknowledge | Act::Choose(_) | Act::Confirm | Act::Answer(_) => return self.answer(actor, act, now),
            Act::Revise { title, body } => {
                self.commented = None;
                self.pickup = self.pickup.map(|_| OutcomePickup::Expected);
                return Ok(self.revise(title, body, now));
            }
            Act::Accept(_) if self.state == State::Accepted => return Ok(Change::None),
            Act::Accept(_) => {
                self.state = State::Accepted;
                if let Some(work) = self.kind.work_mut() {
                    work.accepted_at = Some(now);
                }
                return Ok(Change::Accepted);
            }
            Act::Report(end) => {
                if let Some(approval) = self.kind.approval_mut() {
                    approval.execution = Some(Execution { end, at: now, files: Vec::new() });
                }
                if !self.state.is_waiting() {
                    return Ok(Change::Reported);
                }
                (State::Withdrawn, None)
            }
            Act::RequestChanges(feedback) => (State::ChangesRequested, Some(feedback).filter(|text| !text.is_empty())),
            Act::Reject(reason) => (State::Rejected, reason),
            Act::Complete(result) => (State::Completed, result),
            Act::Decline(reason) => (State::Declined, Some(reason)),
            Act::Fail(reason) => (State::Failed, Some(reason)),
            Act::Withdraw(reason) => (State::Withdrawn, reason),
            Act::Resolve(words) => (State::Resolved, words),
            Act::PassOn(name) => return self.pass_to(&name, authority),
        };
        self.settle(state, Outcome::by(actor, text, now));
        Ok(Change::Settled)
    }

    /// Ends the wait, with no question of who may.
    pub fn settle(&mut self, state: State, outcome: Outcome) {
        self.state = state;
        self.outcome = Some(outcome);
        // The next post of an alert's group must find what became of it, and so must blocked work's next try.
        let is_alert = self.question().is_some_and(|question| question.alerts.is_some());
        if !self.joinable && !is_alert && self.call().is_none_or(|call| call.work.is_none()) {
            self.fingerprint = None;
        }
    }

    fn revise(&mut self, title: Option<String>, body: String, now: Time) -> Change {
        let Some(approval) = self.kind.approval_mut() else { return Change::None };
        let title = title.unwrap_or_else(|| self.title.clone());
        approval.earlier.push(Revision {
            title: std::mem::replace(&mut self.title, title),
            unstored_body: std::mem::replace(&mut self.body, body),
            outcome: self.outcome.take(),
            replaced_at: now,
            files: self.files.clone(),
            votes: std::mem::take(&mut approval.votes),
            replaced_by_edit: false,
        });
        (approval.edited, approval.edited_by) = (false, None);
        if let Some(first) = approval.reviewers.first() {
            self.to = first.clone();
        }
        self.revision += 1;
        self.state = State::Open;
        self.expires_at = self.expires_in.map(|span| later(now, span.0));
        // A repeat of the first text must not be handed the verdict on another.
        self.fingerprint = None;
        Change::Revised
    }

    fn pass_to(&mut self, name: &str, authority: &Authority) -> Result<Change, Refusal> {
        let wanted = match_key(name.trim().trim_start_matches('@'));
        let unknown = || Refusal::invalid("text", format!("Name one of the team: {}.", listed(authority.members)));
        let person = authority.members.iter().find(|person| person.key() == wanted).ok_or_else(unknown)?;
        if let Some(question) = self.question_mut() {
            (question.acknowledged_by, question.is_passed_on) = (None, true);
        }
        (self.to, self.state) = (Addressee::Person(person.clone()), State::Open);
        // A person has asked for this ring, so it waits for nothing.
        (self.ring_after, self.is_gathered) = (None, false);
        Ok(Change::Reassigned)
    }

    fn answer(&mut self, actor: &Actor, act: Act, now: Time) -> Result<Change, Refusal> {
        let Kind::Escalation(question) = &mut self.kind else { return Ok(Change::None) };
        let (text, option) = match (act, actor) {
            (Act::Acknowledge, Actor::Person { name, .. }) if self.state == State::Open => {
                question.acknowledged_by = Some(name.clone());
                self.state = State::Acknowledged;
                return Ok(Change::Acknowledged);
            }
            (Act::Choose(index), _) if index >= question.options.len() => {
                return Err(Refusal::Conflict("There is no such option.".into()));
            }
            (Act::Choose(index), _) if question.multiple => {
                match question.ticked.binary_search(&index) {
                    Ok(at) => drop(question.ticked.remove(at)),
                    Err(at) => question.ticked.insert(at, index),
                }
                return Ok(Change::Ticked);
            }
            (Act::Choose(index), _) => (None, question.options.get(index).cloned()),
            (Act::Confirm, _) if question.ticked.is_empty() => {
                return Err(Refusal::Conflict("Tick at least one option first, or use Reply.".into()));
            }
            (Act::Confirm, _) => {
                let ticked: Vec<_> =
                    question.ticked.iter().filter_map(|index| question.options.get(*index).cloned()).collect();
                (None, Some(ticked.join(", ")))
            }
            (Act::Answer(text), _) => {
                let same = |option: &&String| option.to_lowercase() == text.trim().to_lowercase();
                let option = question.options.iter().find(same).cloned();
                (Some(text).filter(|text| !text.is_empty()), option)
            }
            _ => return Ok(Change::None),
        };
        self.settle(State::Answered, Outcome { option, ..Outcome::by(actor, text, now) });
        Ok(Change::Settled)
    }
}

pub const RAN_UNALLOWED: &str = "The command already ran, since it was allowed in the terminal";

/// All that someone outside the team is told.
pub const NOT_YOURS: &str = "Only this team's people can answer here, and you are not one of them.";

impl Outcome {
    /// An outcome that nobody chose.
    pub fn of_bridge(text: Option<String>, now: Time) -> Self {
        Self { via: Via::Bridge, at: now, text, ..Self::default() }
    }

    pub fn by(actor: &Actor, text: Option<String>, now: Time) -> Self {
        Self { by: vec![actor.name().into()], via: actor.via(), ..Self::of_bridge(text, now) }
    }

    /// The answer in one piece: the option, else the words.
    pub fn answer(&self) -> Option<&str> {
        self.option.as_deref().or(self.text.as_deref())
    }
}
