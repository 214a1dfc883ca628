//! Opens a request, or joins the one that it repeats, and puts it before whoever must answer.

use std::time::Duration;

use super::{callbacks, load, mail, thread_named};
use crate::config::Team;
use crate::domain::{Event, EventKind, Kind, Request, Time, Timer, later};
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
        request.thread = Some(thread_named(op, team, thread).await?.root().clone());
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
    if let (Kind::Escalation(question), Some(run)) = (&mut earlier.kind, repeat.asked_in()) {
        question.asked_in = Some(run.clone());
    }
    if let (Kind::Escalation(question), false) = (&mut earlier.kind, repeat.joinable) {
        question.repeats += 1;
        op.record(Event::about(EventKind::Repeated, &earlier, op.now).by_actor(&speaker.actor())).await?;
        posting::refresh(op, &team, &earlier).await?;
    }
    op.save(&mut earlier).await?;
    Ok(Some(earlier))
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
