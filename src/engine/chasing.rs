//! Keeps requests between agents from being forgotten: a handoff is nudged and then escalated, a decline goes to
//! the lead, and an escalation climbs the hierarchy.

use super::posting::{self, Draft};
use super::{Op, Result, concerns, requests, roster, watchdog};
use crate::config::Team;
use crate::domain::event::{Event, EventKind};
use crate::domain::ids::RequestId;
use crate::domain::limits::headline;
use crate::domain::mail::{Mail, MailKind};
use crate::domain::names::AgentName;
use crate::domain::post::Note;
use crate::domain::request::{Addressee, Concern, Kind, Priority, Request, State};
use crate::domain::time::{Span, between, later, spoken};
use crate::domain::timer::{Chase, Lapse, Timer};
use crate::store;

async fn set(op: &mut Op, timer: Timer, after: Span) -> Result<()> {
    Ok(store::timers::set(&mut op.tx, &timer, later(op.now, after.0)).await?)
}

/// Starts the clocks for a request that has just been put before an agent.
pub(super) async fn begin(op: &mut Op, team: &Team, request: &Request) -> Result<()> {
    let id = request.id.clone();
    if request.question().is_some_and(|question| question.climbs) {
        return set(op, Timer::Climb(id), team.patience.supervisor).await;
    }
    if request.kind == Kind::Handoff {
        if let Some(root) = &request.thread {
            for declined in store::requests::in_thread(&mut op.tx, root)
                .await?
                .into_iter()
                .filter(|other| other.state == State::Declined)
            {
                concerns::resolve(
                    op,
                    team,
                    Concern::Declined(declined.id),
                    format!("It has been handed to {}.", request.to.name()),
                )
                .await?;
            }
        }
        if let Some(due) = request.work().and_then(|work| work.due_at) {
            store::timers::set(&mut op.tx, &Timer::Chase(id.clone(), Lapse::Overdue, Chase::Nudge), due).await?;
        }
        return set(op, Timer::Chase(id, Lapse::Unaccepted, Chase::Nudge), team.patience.handoff).await;
    }
    watchdog::follow_request(op, team, request).await
}

/// What follows when a request is accepted or gets its outcome.
pub(super) async fn moved_on(op: &mut Op, team: &Team, request: &Request) -> Result<()> {
    let Some(target) = request.to.agent() else { return concerns::answered(op, team, request).await };
    if request.kind == Kind::Handoff {
        concerns::resolve(
            op,
            team,
            Concern::Stuck(request.id.clone()),
            format!("The handoff is now {}.", request.verdict()),
        )
        .await?;
    }
    watchdog::relieved(op, team, target).await?;
    match (request.kind, request.state) {
        (_, State::Accepted) => watchdog::follow_request(op, team, request).await,
        (Kind::Handoff, State::Declined) => declined(op, team, request).await,
        (Kind::Shutdown, State::Approved) => {
            roster::update(op, &team.name, target, |agent| agent.shut_down = true).await
        }
        _ => concerns::answered(op, team, request).await,
    }
}

async fn declined(op: &mut Op, team: &Team, handoff: &Request) -> Result<()> {
    let to = match team.lead.as_ref().filter(|lead| Some(*lead) != handoff.to.agent()) {
        // As the source, it has just been told.
        Some(lead) if *lead == handoff.from => return Ok(()),
        Some(lead) => Addressee::Agent(lead.clone()),
        None => Addressee::People,
    };
    let title =
        format!("{} declined \"{}\" from {}. What now?", handoff.to.name(), headline(&handoff.title), handoff.from);
    let reason = handoff.outcome.as_ref().and_then(|outcome| outcome.text.clone()).unwrap_or_default();
    concerns::raise(op, team, to, Concern::Declined(handoff.id.clone()), title, reason).await
}

pub(super) async fn chase(op: &mut Op, id: &RequestId, lapse: Lapse, step: Chase) -> Result<()> {
    let (team, handoff) = requests::load(op, id).await?;
    let applies = if lapse == Lapse::Unaccepted { handoff.state == State::Open } else { handoff.state.is_waiting() };
    let Some(target) = handoff.to.agent().filter(|_| applies) else { return Ok(()) };
    let in_line = lapse == Lapse::Unaccepted && waits_its_turn(op, &handoff, target, step).await?;
    if in_line || store::facts::pause(&mut op.tx, &team.name).await?.is_some() {
        return set(op, Timer::Chase(id.clone(), lapse, step), team.patience.handoff).await;
    }
    let (lapsed, advice) = match lapse {
        Lapse::Unaccepted => (
            format!("has not accepted the handoff after {}", spoken(between(handoff.created_at, op.now))),
            "Accept or decline it.",
        ),
        Lapse::Overdue => {
            ("is past the deadline of the handoff".into(), "Complete it, fail it, or comment on how far it is.")
        }
    };
    if step == Chase::Escalate {
        let title = format!("{target} {lapsed}: {}", headline(&handoff.title));
        let (concern, body) =
            (Concern::Stuck(id.clone()), format!("It came from {}, and {target} has been reminded.", handoff.from));
        return match concerns::waiting(op, &team, &concern).await? {
            Some(_) => Ok(()),
            None => concerns::raise(op, &team, Addressee::People, concern, title, body).await,
        };
    }
    let text = format!("{target} {lapsed} \"{}\" from {}. {advice}", handoff.title, handoff.from);
    op.mail(&team.name, target, Mail::from_bridge(MailKind::StatusRequest, text, op.now).about(&handoff)).await?;
    op.record(Event::about(EventKind::Nudged, &handoff, op.now).saying(format!("{target} {lapsed}"))).await?;
    let note = Note::new("⏰", target, format!("{lapsed}, and has been reminded"));
    posting::to_thread(op, &team, &handoff, Draft::note(note, Priority::Low)).await?;
    set(op, Timer::Chase(id.clone(), lapse, Chase::Escalate), team.patience.handoff).await
}

/// A target that is busy with other work is still nudged, but that is no reason to call people.
async fn waits_its_turn(op: &mut Op, handoff: &Request, target: &AgentName, step: Chase) -> Result<bool> {
    let held = store::requests::waiting_for(&mut op.tx, &handoff.team, target).await?;
    let is_busy = held.iter().any(|other| other.state == State::Accepted);
    Ok((is_busy && step == Chase::Escalate) || store::launches::get(&mut op.tx, &handoff.id).await?.is_some())
}

/// People have answered and left the handoff standing. They are asked again once it is twice as old.
pub(super) async fn keep_waiting(op: &mut Op, team: &Team, handoff: &Request) -> Result<()> {
    let lapse = match handoff.state {
        State::Open => Lapse::Unaccepted,
        State::Accepted => Lapse::Overdue,
        _ => return Ok(()),
    };
    let wait = Span(between(handoff.created_at, op.now).max(team.patience.handoff.0));
    set(op, Timer::Chase(handoff.id.clone(), lapse, Chase::Escalate), wait).await
}

/// Moves an unanswered escalation a level up. Above the top agent are people.
pub(super) async fn climb(op: &mut Op, id: &RequestId) -> Result<()> {
    let (team, mut request) = requests::load(op, id).await?;
    let Some(silent) = request.to.agent().filter(|_| request.state.is_waiting()).cloned() else { return Ok(()) };
    request.to = team.supervisor_of(&silent).cloned().map_or(Addressee::People, Addressee::Agent);
    requests::touch(op, &team, &mut request).await?;
    let what = format!("did not answer in {}, so it goes on to {}", team.patience.supervisor, request.to.name());
    op.record(Event::about(EventKind::Climbed, &request, op.now).saying(format!("{silent} {what}"))).await?;
    store::mail::recall(&mut op.tx, &team.name, &silent, id).await?;
    posting::to_thread(op, &team, &request, Draft::note(Note::new("⬆️", &silent, what), Priority::Low)).await?;
    requests::pass_on(op, &team, &request).await
}
