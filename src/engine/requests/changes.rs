//! Applies an act to a request, stores the change, and tells those whom it concerns.

use std::mem::take;

use super::opening::{pass_on, present};
use super::outcomes::{LONGEST_ON_CARD, settled};
use super::{comments, mail};
use crate::config::Team;
use crate::domain::conversations::evidence::CallEnd;
use crate::domain::requests::lifecycle::{Change, RAN_UNALLOWED};
use crate::domain::{Act, Actor, Approval, Event, EventKind, Execution, FileInfo, Note, Priority, Request, State};
use crate::engine::delivery::posting::{self, Draft};
use crate::engine::happened::Happened;
use crate::engine::{Op, Result};
use crate::store;

/// An act, and what comes with its words.
#[derive(Clone)]
pub struct ActWithFiles {
    pub act: Act,
    pub files: Vec<FileInfo>,
    /// As in [`Outcome`].
    pub output: Option<String>,
}

impl From<Act> for ActWithFiles {
    fn from(act: Act) -> Self {
        Self { act, files: Vec::new(), output: None }
    }
}

/// Carries out the act if the actor may, with everything that follows from it.
pub async fn act(
    op: &mut Op,
    team: &Team,
    request: &mut Request,
    actor: &Actor,
    given: impl Into<ActWithFiles>,
) -> Result<Change> {
    let ActWithFiles { act, mut files, output } = given.into();
    let words = match &act {
        Act::Accept(text) | Act::Report(CallEnd { text, .. }) | Act::Approve { note: text, .. } => {
            text.clone().unwrap_or_default()
        }
        _ => String::new(),
    };
    let (revision, revises) = (request.revision, matches!(act, Act::Revise { .. }));
    let change = request.apply(actor, act, &team.authority(), op.now)?;
    match (change, &mut request.outcome, request.kind.approval_mut()) {
        (Change::Settled, Some(outcome), _) => (outcome.files, outcome.output) = (take(&mut files), output),
        (Change::Reported, _, Some(Approval { execution: Some(report), .. })) => report.files = take(&mut files),
        _ if revises => request.files = take(&mut files),
        _ => {}
    }
    if change != Change::None {
        changed(op, team, request, actor, (change, revision), &words).await?;
    }
    // An act that ends nothing has no place for files, so they go in the thread.
    if !files.is_empty() {
        comments::add(op, team, request, actor, "", &files).await?;
    }
    Ok(change)
}

/// `revision` is the one that it had before the change.
async fn changed(
    op: &mut Op,
    team: &Team,
    request: &mut Request,
    actor: &Actor,
    (change, revision): (Change, u32),
    words: &str,
) -> Result<()> {
    op.save(request).await?;
    // A check-in's calls come by the hundred, and have no card, thread or author to tell.
    if request.kind.is_checkin_call() {
        return checkin_call_changed(op, request, actor).await;
    }
    posting::refresh(op, team, request).await?;
    if change == Change::Reassigned {
        return super::passing::passed(op, team, request, actor).await;
    }
    let now = op.now;
    let event = |kind| Event::about(kind, request, now).by_actor(actor).saying(words);
    if request.revision != revision {
        let editor = request.approval().and_then(Approval::editor).map(|editor| format!(", edited by {editor}"));
        let label = format!("Revision {}{}", request.revision, editor.unwrap_or_default());
        op.record(event(EventKind::Revised).saying(label).with(&request.files)).await?;
        store::timers::cancel_all_for(&mut op.tx, &request.id).await?;
        match change {
            Change::Settled => drop(posting::to_thread(op, team, request, Draft::card(request)).await?),
            _ => present(op, team, request).await?,
        }
    }
    if matches!(change, Change::Voted | Change::Revised | Change::Settled)
        && !words.is_empty()
        && request.vote_notes(request.revision).last().is_some_and(|note| !note.fits_on_card())
    {
        let note = Note::new("💬", actor.name(), "approved, and wrote").saying(words);
        posting::to_thread(op, team, request, Draft::note(note, Priority::Low)).await?;
    }
    match change {
        Change::Revised if matches!(actor, Actor::Agent { .. }) => {}
        Change::Voted | Change::Revised => op.record(event(EventKind::Voted)).await?,
        Change::PassedOn => {
            op.record(event(EventKind::Voted)).await?;
            let note = Note::new("✅", actor.name(), format!("approved. Next: {}", request.to.name())).saying(words);
            posting::to_thread(op, team, request, Draft::note(note, Priority::Low)).await?;
            pass_on(op, team, request).await?;
        }
        Change::Acknowledged => {
            op.record(event(EventKind::Acknowledged)).await?;
            op.react(Happened::Acknowledged(team, request)).await?;
        }
        Change::Accepted => {
            op.record(event(EventKind::Accepted)).await?;
            // The card says so itself.
            if !words.is_empty() {
                let note = Note::new("👍", actor.name(), "accepted").saying(words);
                posting::to_thread(op, team, request, Draft::note(note, Priority::Low)).await?;
            }
            mail::update(op, request, &request.from, actor.name(), words).await?;
            op.react(Happened::Accepted(team, request)).await?;
        }
        Change::Reported => reported(op, team, request, event(EventKind::Reported)).await?,
        Change::Settled => settled(op, team, request).await?,
        Change::Ticked | Change::Reassigned | Change::None => {}
    }
    Ok(())
}

/// An edit makes no sound, so work that failed after its approval also gets a message.
async fn reported(op: &mut Op, team: &Team, request: &Request, event: Event) -> Result<()> {
    let Some(Execution { end: CallEnd { ok, text, .. }, files, .. }) =
        request.approval().and_then(|it| it.execution.clone())
    else {
        return Ok(());
    };
    op.record(event.with(&files)).await?;
    // A permission's card says how its call ended. Only someone who thinks that they stopped it must be told.
    if request.kind.is_permission() {
        if request.state == State::Rejected {
            let note = Note::new("⚠️", request.author(), format!("got the Deny too late. {RAN_UNALLOWED}."));
            posting::to_thread(op, team, request, Draft::note(note, Priority::Normal).awaited()).await?;
        }
        return Ok(());
    }
    let words = text.unwrap_or_default();
    let (icon, what, priority) =
        if ok { ("🏁", "finished", Priority::Low) } else { ("⚠️", "could not finish", Priority::Normal) };
    if !ok || words.chars().count() > LONGEST_ON_CARD || !files.is_empty() {
        let note = Note::new(icon, request.author(), format!("{what}: {}", request.title)).saying(words).with(&files);
        posting::to_thread(op, team, request, Draft::note(note, priority).from(&request.from)).await?;
        posting::close_thread(op, team, request).await?;
    }
    Ok(())
}

/// All that follows when an agent acts on a check-in's call.
async fn checkin_call_changed(op: &mut Op, call: &Request, actor: &Actor) -> Result<()> {
    let (Some(outcome), Some(agent)) = (&call.outcome, call.to.agent()) else { return Ok(()) };
    // Only a call that went to an inbox has a deadline.
    if call.expires_at.is_some() {
        store::timers::cancel_all_for(&mut op.tx, &call.id).await?;
        store::mail::recall(&mut op.tx, &call.team, agent, &call.id).await?;
    }
    let event = Event::about(call.state.into(), call, op.now).by_actor(actor);
    op.record(event.saying(outcome.answer().unwrap_or_default()).with(&outcome.files)).await
}
