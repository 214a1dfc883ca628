//! The mechanism that every kind of request shares: opening it, changing it, and all that follows from an outcome.

pub mod actions;
pub mod callbacks;
pub mod calls;
pub mod collection;
pub mod comments;
pub mod decisions;
pub mod escalations;
pub mod handoffs;
mod hops;
pub mod mail;
pub mod plans;
pub mod reviews;
pub mod turns;
pub mod views;

use std::mem::take;
use std::sync::Arc;
use std::time::Duration;

use super::access::budget;
use super::access::roster::{self, Speaker};
use super::delivery::posting::{self, Draft};
use super::happened::Happened;
use super::{Op, Result};
use crate::config::Team;
use crate::domain::lifecycle::Change;

use crate::domain::{
    Act, Actor, Approval, Detail, Event, EventKind, Execution, FileInfo, Kind, Note, Outcome, Priority, Refusal,
    Request, RequestId, State, Time, Timer, Via, later, listed,
};
use crate::store;

pub fn unknown(id: &RequestId) -> Refusal {
    Refusal::NotFound(format!("There is no request `{id}`."))
}

/// Loads a request to act on. One whose time is up expires first, whether or not its timer has fired.
pub async fn load(op: &mut Op, id: &RequestId) -> Result<(Arc<Team>, Request)> {
    let mut request = store::requests::get(&mut op.tx, id).await?.ok_or_else(|| unknown(id))?;
    let team = op.config.team(&request.team)?;
    if request.state.is_waiting() && request.expires_at.is_some_and(|deadline| deadline <= op.now) {
        let outcome = Outcome::of_bridge(None, op.now);
        end(op, &team, &mut request, State::Expired, outcome).await?;
    }
    Ok((team, request))
}

/// The request that a caller named as `thread`.
pub async fn thread_named(op: &mut Op, team: &Team, id: &RequestId) -> Result<Request> {
    let found = store::requests::get(&mut op.tx, id).await?.filter(|request| request.team == team.name);
    let detail = || format!("`thread` must be the id of one of this team's requests, and `{id}` is none.");
    Ok(found.ok_or_else(|| Refusal::invalid("thread", detail()))?)
}

/// Stores a new request and tells everyone that it concerns. A repeat of one that may be joined returns that one.
pub async fn open(op: &mut Op, speaker: &Speaker, mut request: Request) -> Result<Request> {
    let team = &speaker.team;
    callbacks::check(team, &request)?;
    if let Some(thread) = &request.thread {
        request.thread = Some(thread_named(op, team, thread).await?.root().clone());
    } else if let Some(launch) = speaker.launch.as_ref().filter(|_| request.waits_for_people()) {
        // The person who gave the agent its turn is reading that thread.
        request.thread = store::launches::get(&mut op.tx, launch).await?.and_then(|record| record.conversation);
    }
    if let (Some(work), Some(target)) = (request.work(), request.to.agent())
        && work.run.is_none()
    {
        roster::require_running(op, team).await?;
        roster::require_present(op, team, target).await?;
    }
    if request.joinable || request.kind == Kind::Escalation {
        let fingerprint = request.content_hash();
        if let Some(earlier) = join(op, speaker, &request, &fingerprint).await? {
            return Ok(earlier);
        }
        request.fingerprint = Some(fingerprint);
    }
    request.is_gathered = budget::is_exceeded(op, speaker, request.priority).await?;
    note_called(op, team, &mut request).await?;
    request.expires_in = request.expires_in.or(team.expires_in);
    request.expires_at = request.expires_in.map(|span| later(op.now, span.0));
    op.save(&mut request).await?;
    let event = Event::about(EventKind::Submitted, &request, op.now).by_actor(&speaker.actor());
    op.record(event.saying(&request.title).with(&request.files)).await?;
    present(op, team, &request).await?;

    Ok(request)
}

/// Notes whom an escalation waits for, as rotas and absences stand now. Returns whether that has changed.
pub async fn note_called(op: &mut Op, team: &Team, request: &mut Request) -> Result<bool> {
    if request.kind != Kind::Escalation || !request.waits_for_people() {
        return Ok(false);
    }
    let (before, called) =
        (team.awaited_people(request), team.people_to_call(request, &op.availability().await?, op.now));
    let has_changed = before != called;
    if let Detail::Question(question) = &mut request.detail {
        question.called = called;
    }
    Ok(has_changed)
}

async fn join(op: &mut Op, speaker: &Speaker, repeat: &Request, fingerprint: &str) -> Result<Option<Request>> {
    let Some(found) = store::requests::with_fingerprint(&mut op.tx, fingerprint).await? else { return Ok(None) };
    let (team, mut earlier) = load(op, &found.id).await?;
    if !earlier.state.is_waiting() {
        if repeat.joinable && earlier.fingerprint.is_some() && is_fresh(&earlier, op.now) {
            return Ok(Some(earlier));
        }
        earlier.fingerprint = None;
        op.save(&mut earlier).await?;
        return Ok(None);
    }
    // An urgent repeat must not vanish into a card that has already made its quieter sound.
    if repeat.priority > earlier.priority {
        earlier.priority = repeat.priority;
        earlier.is_gathered = budget::is_exceeded(op, speaker, repeat.priority).await?;
        op.react(Happened::NeedsPeopleNow(&team, &earlier)).await?;
    }
    earlier.joinable |= repeat.joinable;
    if let (Detail::Question(question), Some(run)) = (&mut earlier.detail, repeat.asked_in()) {
        question.asked_in = Some(run.clone());
    }
    if let (Detail::Question(question), false) = (&mut earlier.detail, repeat.joinable) {
        question.repeats += 1;
        op.record(Event::about(EventKind::Repeated, &earlier, op.now).by_actor(&speaker.actor())).await?;
        posting::refresh(op, &team, &earlier).await?;
    }
    op.save(&mut earlier).await?;
    Ok(Some(earlier))
}

/// Puts the current revision before whoever must answer it.
async fn present(op: &mut Op, team: &Team, request: &Request) -> Result<()> {
    if let Some(deadline) = request.expires_at {
        store::timers::set(&mut op.tx, &Timer::Expire(request.id.clone()), deadline).await?;
    }
    if request.to.agent().is_none() {
        return op.react(Happened::ForPeople(team, request)).await;
    }
    posting::to_thread(op, team, request, Draft::card(request)).await?;
    pass_on(op, team, request).await
}

/// Tells a new addressee that it is their turn.
pub async fn pass_on(op: &mut Op, team: &Team, request: &Request) -> Result<()> {
    let Some(agent) = request.to.agent() else { return op.react(Happened::NeedsPeopleNow(team, request)).await };
    mail::ask(op, request, agent).await?;
    op.react(Happened::GivenToAgent(team, request)).await
}

/// An act, and what comes with its words.
#[derive(Clone)]
pub struct Step {
    pub act: Act,
    pub files: Vec<FileInfo>,
    /// As in [`Outcome`].
    pub output: Option<String>,
}

impl From<Act> for Step {
    fn from(act: Act) -> Self {
        Self { act, files: Vec::new(), output: None }
    }
}

/// Takes the step if the actor may, with everything that follows from it.
pub async fn act(
    op: &mut Op,
    team: &Team,
    request: &mut Request,
    actor: &Actor,
    step: impl Into<Step>,
) -> Result<Change> {
    let Step { act, mut files, output } = step.into();
    let words = match &act {
        Act::Accept(text) | Act::Report { text, .. } | Act::Approve { note: text, .. } => {
            text.clone().unwrap_or_default()
        }
        _ => String::new(),
    };
    let (revision, revises) = (request.revision, matches!(act, Act::Revise { .. }));
    let change = request.apply(actor, act, &team.authority(), op.now)?;
    match (change, &mut request.outcome, &mut request.detail) {
        (Change::Settled, Some(outcome), _) => (outcome.files, outcome.output) = (take(&mut files), output),
        (Change::Reported, _, Detail::Approval(Approval { execution: Some(report), .. })) => {
            report.files = take(&mut files)
        }
        _ if revises => request.files = take(&mut files),
        _ => {}
    }
    if change != Change::None {
        changed(op, team, request, actor, (change, revision), &words).await?;
    }
    // A step that ends nothing has no place for files, so they go in the thread.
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
    if request.work().is_some_and(|work| work.run.is_some()) {
        return checkin_call_changed(op, request, actor).await;
    }
    posting::refresh(op, team, request).await?;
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
            // A turn's card says so itself.
            if request.turn().is_none() || !words.is_empty() {
                let note = Note::new("👍", actor.name(), "accepted").saying(words);
                posting::to_thread(op, team, request, Draft::note(note, Priority::Low)).await?;
            }
            mail::update(op, request, &request.from, actor.name(), words).await?;
            op.react(Happened::Accepted(team, request)).await?;
        }
        Change::Reported => reported(op, team, request, event(EventKind::Reported)).await?,
        Change::Settled => settled(op, team, request).await?,
        Change::Ticked | Change::None => {}
    }
    Ok(())
}

/// Gives a waiting request an outcome that no lifecycle act stands behind, such as expiry or a failed launch.
pub async fn end(op: &mut Op, team: &Team, request: &mut Request, state: State, outcome: Outcome) -> Result<()> {
    request.settle(state, outcome);
    op.save(request).await?;
    posting::refresh(op, team, request).await?;
    settled(op, team, request).await
}

async fn settled(op: &mut Op, team: &Team, request: &Request) -> Result<()> {
    let Some(outcome) = &request.outcome else { return Ok(()) };
    store::timers::cancel_all_for(&mut op.tx, &request.id).await?;
    collection::expect(op, request).await?;
    // Of several approvers, the earlier ones are on record already, each with their own note.
    let (by, notes) = (outcome.by.last(), request.vote_notes(request.revision));
    let has_vote_notes = request.outcome_joins_notes();
    let answer = match has_vote_notes {
        true => notes.last().filter(|note| !note.before_edit && Some(&note.vote.by) == by).map(|note| note.words),
        false => outcome.answer(),
    };
    let answer = answer.unwrap_or_default();
    let event = Event::about(request.state.into(), request, op.now).saying(answer).with(&outcome.files);
    op.record(Event { by: by.cloned(), via: outcome.via, ..event }).await?;
    if let Some(rule) = &outcome.granted {
        let event = Event::about(EventKind::Granted, request, op.now).by(listed(&outcome.by), outcome.via);
        op.record(event.saying(rule)).await?;
    }
    tracing::info!(request = %request.id, team = %request.team, kind = %request.kind, state = %request.state, "settled");

    // What was sent in a chat is there already.
    let files = if matches!(outcome.via, Via::Chat(_)) { &[] } else { outcome.files.as_slice() };
    let ending = match request.state {
        _ if request.turn().is_some() => None,
        State::Completed => Some(("✅", "completed it")),
        State::Declined => Some(("🙅", "declined")),
        State::Failed => Some(("❌", "failed")),
        // The card has room for a line or two, so anything longer is also posted whole.
        _ if !has_vote_notes && (answer.chars().count() > LONGEST_ON_CARD || answer.lines().count() > 2) => {
            Some(("💬", "wrote"))
        }
        _ if !files.is_empty() => Some(("💬", "sent")),
        _ => None,
    };
    if let Some((icon, what)) = ending {
        let note = Note::new(icon, by.map_or(request.to.name(), String::as_str), what).saying(answer).with(files);
        posting::to_thread(op, team, request, Draft::note(note, Priority::Low)).await?;
    }
    mail::announce_outcome(op, request, outcome).await?;
    callbacks::queue(op, request).await?;
    op.react(Happened::Settled(team, request)).await?;
    if request.state != State::ChangesRequested {
        posting::close_thread(op, team, request).await?;
    }
    Ok(())
}

/// How many characters of an answer a card shows.
pub const LONGEST_ON_CARD: usize = 160;

/// An edit makes no sound, so work that failed after its approval also gets a message.
async fn reported(op: &mut Op, team: &Team, request: &Request, event: Event) -> Result<()> {
    let Some(Execution { ok, text, files, .. }) = request.approval().and_then(|it| it.execution.clone()) else {
        return Ok(());
    };
    op.record(event.with(&files)).await?;
    let words = text.unwrap_or_default();
    let (icon, what, priority) =
        if ok { ("🏁", "finished", Priority::Low) } else { ("⚠️", "could not finish", Priority::Normal) };
    if !ok || words.chars().count() > LONGEST_ON_CARD || !files.is_empty() {
        let note = Note::new(icon, &request.from, format!("{what}: {}", request.title)).saying(words).with(&files);
        posting::to_thread(op, team, request, Draft::note(note, priority).from(&request.from)).await?;
        posting::close_thread(op, team, request).await?;
    }
    Ok(())
}

/// An outcome that nobody collected is handed to a repeat for this long. After that it would be an old approval.
const FRESH_FOR: Duration = Duration::from_secs(3600);

fn is_fresh(request: &Request, now: Time) -> bool {
    request.outcome.as_ref().is_some_and(|outcome| now < later(outcome.at, FRESH_FOR))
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
