//! What people do to requests, wherever they do it. A refused attempt goes on record.

use std::sync::Arc;

use super::ActWithFiles;
use crate::config::{Config, Team};
use crate::domain::requests::lifecycle::{Change, NOT_YOURS};
use crate::domain::{
    Act, Actor, Approval, Event, EventKind, PersonName, Platform, Priority, Refusal, Request, RequestId, State, UserId,
    Via, counted, refusal,
};
use crate::engine::delivery::bundles;
use crate::engine::{Op, Result, requests};

/// Someone at a button.
#[derive(Clone, Debug)]
pub struct Visitor {
    /// `None` when the config doesn't know the account.
    pub person: Option<PersonName>,
    /// What the audit log calls someone unknown.
    pub account: String,
    pub via: Via,
}

impl Visitor {
    const ANONYMOUS: &str = "an anonymous admin";

    pub fn anonymous(platform: Platform) -> Self {
        Self { person: None, account: Self::ANONYMOUS.into(), via: Via::Chat(platform) }
    }

    pub fn known(&self) -> Result<&PersonName, Refusal> {
        self.person.as_ref().ok_or_else(|| Refusal::Forbidden(NOT_YOURS.into()))
    }

    pub fn is_anonymous(&self) -> bool {
        self.account == Self::ANONYMOUS
    }
    pub fn in_chat(config: &Config, platform: Platform, user: UserId) -> Self {
        let person = config.person_with(platform, user).cloned();
        Self { person, account: format!("{platform}:{user}"), via: Via::Chat(platform) }
    }
}

type Admitted = (Arc<Team>, Request, Actor);

/// Checks that the visitor may do `act` to this revision now, without doing it.
pub async fn admit(op: &mut Op, visitor: &Visitor, id: &RequestId, revision: u32, act: &Act) -> Result<Admitted> {
    let (team, request) = requests::load(op, id).await?;
    let actor = visitor.person.clone().map(|name| Actor::Person { name, via: visitor.via });
    let verdict = actor.ok_or_else(|| Refusal::Forbidden(NOT_YOURS.into())).and_then(|actor| {
        request.permits(&actor, act, &team.authority())?;
        if revision != request.revision {
            let cause = match request.approval().and_then(Approval::editor) {
                Some(editor) => format!("{editor} has edited it"),
                None => format!("{} has revised it", request.author()),
            };
            let detail = format!("This is an old version. {cause}: use the card for revision {}.", request.revision);
            return Err(Refusal::Conflict(detail));
        }
        Ok(actor)
    });
    match verdict {
        Ok(actor) => Ok((team, request, actor)),
        Err(refusal) => refuse(op, visitor, &request, refusal),
    }
}

/// Refuses the visitor, on record.
pub fn refuse<T>(op: &mut Op, visitor: &Visitor, request: &Request, refusal: Refusal) -> Result<T> {
    let who = visitor.person.as_ref().map_or(visitor.account.as_str(), PersonName::as_str);
    let event = Event::about(EventKind::Refused, request, op.now).by(who, visitor.via).saying(refusal.to_string());
    Err(op.refuse_with_event(refusal, event))
}

/// Checks that the steps would go through in turn, without doing any.
pub async fn dry_run(
    op: &mut Op,
    by: &Visitor,
    id: &RequestId,
    revision: u32,
    steps: &[ActWithFiles],
) -> Result<Admitted> {
    let last = steps.last().map_or(&Act::Confirm, |step| &step.act);
    let (team, request, actor) = admit(op, by, id, revision, last).await?;
    let mut trial = request.clone();
    let tried = steps.iter().try_for_each(|ActWithFiles { act, files, .. }| {
        match act {
            Act::RequestChanges(text) | Act::Answer(text) => requests::comments::require_content(text, files)?,
            Act::Approve { edited: Some(text), .. } => refusal::filled("text", text)?,
            _ => {}
        }
        trial.apply(&actor, act.clone(), &team.authority(), op.now).map(drop)
    });
    match tried {
        Ok(()) => Ok((team, request, actor)),
        Err(refusal) => refuse(op, by, &request, refusal),
    }
}

/// Takes the step, and returns what to tell the visitor.
pub async fn decide(
    op: &mut Op,
    by: &Visitor,
    id: &RequestId,
    revision: u32,
    step: impl Into<ActWithFiles>,
) -> Result<String> {
    let step = step.into();
    let (team, mut request, actor) = dry_run(op, by, id, revision, std::slice::from_ref(&step)).await?;
    let change = requests::act(op, &team, &mut request, &actor, step).await?;
    if let Some(person) = &by.person {
        bundles::end_for(op, person).await?;
    }
    let votes = request.votes(&team.authority()).len();
    let missing = counted(request.quorum(&team.authority()).saturating_sub(votes), "more approval");
    let from = request.author();
    Ok(match (change, request.state) {
        (Change::Voted | Change::Revised, _) => format!("Your approval is in. It needs {missing}."),
        (Change::None, State::Open) => format!("You have already approved. It needs {missing}."),
        (Change::PassedOn, _) => format!("Approved. It goes on to {}.", request.to.name()),
        (Change::Reassigned, _) => {
            format!("Passed on to {}. If they stay silent, the ladder goes on.", request.to.name())
        }
        (Change::Ticked, _) => "Tap Done when you have chosen.".into(),
        (Change::None, _) => "Someone has already acknowledged it.".into(),
        (_, State::Acknowledged) if request.priority == Priority::Urgent => {
            format!("Acknowledged. If it has no answer in {}, you are rung again.", team.patience.acknowledged)
        }
        (_, State::Acknowledged) => "Acknowledged. Nobody else will be called.".into(),
        (_, State::Withdrawn) => "Stopped.".into(),
        (_, State::Approved) if request.outcome.as_ref().is_some_and(|outcome| outcome.granted.is_some()) => {
            format!("Done. {from} can go ahead, and has that {}.", request.grant_term())
        }
        (_, State::Approved) if request.kind.is_permission() => format!("Allowed. {from} can go ahead."),
        (_, State::Approved) => format!("Approved. {from} can go ahead."),
        (_, State::Rejected) if request.kind.is_permission() => format!("Denied. {from} has been told."),
        (_, State::Rejected) => format!("Rejected. {from} has been told."),
        (_, State::ChangesRequested) => format!("Your feedback is on its way to {from}."),
        _ => format!("Your answer is on its way to {from}."),
    })
}
