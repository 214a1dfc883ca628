//! Opens a request, or joins the one that it repeats, and puts it before whoever must answer.

use std::time::Duration;

use super::{callbacks, load, mail, thread_named};
use crate::config::Team;
use crate::domain::{Event, EventKind, Kind, Note, Priority, Request, State, Time, Timer, later};
use crate::engine::access::budget;
use crate::engine::access::roster::{self, Speaker};
use crate::engine::delivery::posting::{self, Draft};
use crate::engine::happened::Happened;
use crate::engine::{Op, Result, files};
use crate::store;
use crate::wire::Shared;

/// Gives a new request what its author may ask for in any kind.
pub(super) async fn with_shared(op: &mut Op, request: Request, shared: Shared) -> Result<Request> {
    let Shared { priority, expires_in, thread, files, metadata, callback_url, .. } = shared;
    let (priority, files) = (priority.unwrap_or(request.priority), files::named(op, &request.team, &files).await?);
    Ok(Request { priority, expires_in, thread, files, metadata, callback_url, ..request })
}

/// Stores a new request and tells everyone that it concerns. A repeat of one that may be joined returns that one.
pub async fn open(op: &mut Op, speaker: &Speaker, mut request: Request) -> Result<Request> {
    let team = &speaker.team;
    callbacks::check(team, &request)?;
    if let Some(thread) = &request.thread {
        let named = thread_named(op, team, thread).await?;
        request.thread = Some(named.root().clone());
        request.session = (named.opens_session() && named.to.agent() == Some(&request.from)).then_some(named.from);
    } else if let Some(launch) = speaker.launch.as_ref().filter(|_| request.waits_for_people()) {
        // The person who gave the agent its turn is reading that thread.
        request.thread = store::launches::get(&mut op.tx, launch).await?.and_then(|record| record.conversation);
    }
    if let (Kind::Handoff(_) | Kind::Call(_) | Kind::Turn(..), Some(target)) = (&request.kind, request.to.agent()) {
        roster::require_running(op, team).await?;
        roster::require_present(op, team, target).await?;
    }
    if request.joinable || request.kind.is_escalation() {
        let fingerprint = request.content_hash();
        if let Some(earlier) = join(op, speaker, &request, &fingerprint).await? {
            return Ok(earlier);
        }
        request.fingerprint = Some(fingerprint);
    }
    // A flapping alert seldom rings, and must not use up the rings of real ones.
    let is_held = request.ring_after.is_some() && request.question().is_some_and(|question| question.alerts.is_some());
    request.is_gathered = !is_held && budget::is_exceeded(op, speaker, request.priority).await?;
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
    if !request.kind.is_escalation() || !request.waits_for_people() {
        return Ok(false);
    }
    let (before, called) =
        (team.awaited_people(request), team.people_to_call(request, &op.availability().await?, op.now));
    let has_changed = before != called;
    if let Kind::Escalation(question) = &mut request.kind {
        question.called = called;
    }
    Ok(has_changed)
}

async fn join(op: &mut Op, speaker: &Speaker, repeat: &Request, fingerprint: &str) -> Result<Option<Request>> {
    let Some(found) = store::requests::with_fingerprint(&mut op.tx, fingerprint).await? else { return Ok(None) };
    let (team, mut earlier) = load(op, &found.id).await?;
    if !earlier.state.is_waiting() {
        // With a key, it may be about a new incident.
        let is_same =
            (&earlier.title, &earlier.body) == (&repeat.title, &repeat.body) && earlier.state != State::Resolved;
        if repeat.joinable
            && earlier.fingerprint.is_some()
            && is_fresh(&earlier, op.now)
            && (is_same || repeat.key().is_none())
        {
            return Ok(Some(earlier));
        }
        earlier.fingerprint = None;
        op.save(&mut earlier).await?;
        return Ok(None);
    }
    let is_released = repeat.key().is_some() && earlier.ring_after.is_some() && repeat.ring_after.is_none();
    let has_changed = repeat.key().is_some() && update(op, &team, &mut earlier, repeat).await?;
    // An urgent repeat must not vanish into a card that has already made its quieter sound.
    if repeat.priority > earlier.priority || is_released {
        earlier.priority = earlier.priority.max(repeat.priority);
        // What someone acknowledged was the milder incident.
        if repeat.key().is_some() && earlier.state == State::Acknowledged {
            earlier.question_mut().into_iter().for_each(|question| question.acknowledged_by = None);
            earlier.state = State::Open;
        }
        earlier.is_gathered = budget::is_exceeded(op, speaker, repeat.priority).await?;
        op.react(Happened::NeedsPeopleNow(&team, &earlier)).await?;
        posting::refresh(op, &team, &earlier).await?;
    }
    earlier.joinable |= repeat.joinable;
    if let (Kind::Escalation(question), Some(run)) = (&mut earlier.kind, repeat.asked_in()) {
        question.asked_in = Some(run.clone());
    }
    let counts = if repeat.key().is_some() { has_changed } else { !repeat.joinable };
    if let (Kind::Escalation(question), true) = (&mut earlier.kind, counts) {
        question.repeats += 1;
        let event = Event::about(EventKind::Repeated, &earlier, op.now).by_actor(&speaker.actor());
        op.record(if has_changed { event.saying(&repeat.title).with(&repeat.files) } else { event }).await?;
        posting::refresh(op, &team, &earlier).await?;
    }
    op.save(&mut earlier).await?;
    Ok(Some(earlier))
}

/// Gives a waiting escalation the words of a later one with its key, and returns whether they differ. Its options stay,
/// since a thumb may be on its way to one.
async fn update(op: &mut Op, team: &Team, earlier: &mut Request, later: &Request) -> Result<bool> {
    /// A longer text may take several messages, of which only the card is edited.
    const SURELY_ONE_MESSAGE: usize = 1500;
    let is_long = |body: &str| body.len() > SURELY_ONE_MESSAGE && later.question().is_none_or(|it| it.alerts.is_none());
    let hashes = |request: &Request| Vec::from_iter(request.files.iter().map(|file| file.sha256.clone()));
    let has_new_files = !later.files.is_empty() && hashes(earlier) != hashes(later);
    if has_new_files || earlier.body != later.body && (is_long(&earlier.body) || is_long(&later.body)) {
        let note = Note::new("🔁", &later.from, format!("updates it: {}", later.title)).saying(&later.body);
        let note = if has_new_files { note.with(&later.files) } else { note };
        posting::to_thread(op, team, earlier, Draft::note(note, Priority::Low).from(&later.from)).await?;
    }
    let has_changed = has_new_files || (&earlier.title, &earlier.body) != (&later.title, &later.body);
    (earlier.title, earlier.body) = (later.title.clone(), later.body.clone());
    earlier.ring_after = earlier.ring_after.and(later.ring_after);
    earlier.question_mut().into_iter().zip(later.question()).for_each(|(own, new)| own.alerts = new.alerts.clone());
    Ok(has_changed)
}

/// Puts the current revision before whoever must answer it.
pub(super) async fn present(op: &mut Op, team: &Team, request: &Request) -> Result<()> {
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

/// An outcome that nobody collected is handed to a repeat for this long. After that it would be an old approval.
const FRESH_FOR: Duration = Duration::from_secs(3600);

fn is_fresh(request: &Request, now: Time) -> bool {
    request.outcome.as_ref().is_some_and(|outcome| now < later(outcome.at, FRESH_FOR))
}
