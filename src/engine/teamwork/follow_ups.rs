//! Keeps requests between agents from being forgotten: a handoff is nudged and then escalated, a decline goes to
//! the lead, and an escalation climbs the hierarchy.

use super::{auto_escalations, watchdog};
use crate::config::Team;
use crate::domain::requests::selection::Selection;
use crate::domain::{
    Addressee, AgentName, Cause, Event, EventKind, FollowUpStep, Kind, Lateness, Mail, MailKind, Note, Priority,
    Request, RequestId, State, Timer, between, headline, spoken,
};
use crate::engine::access::roster;
use crate::engine::delivery::posting::{self, Draft};
use crate::engine::{Op, Result, requests};
use crate::store;
use crate::store::requests::Cursor;

/// Starts the clocks for a request that has just been put before an agent.
pub async fn begin(op: &mut Op, team: &Team, request: &Request) -> Result<()> {
    let nudge = |lateness| Timer::FollowUp(request.id.clone(), lateness, FollowUpStep::Nudge);
    if request.question().is_some_and(|question| question.climbs) {
        return op.set_timer_in(&Timer::Climb(request.id.clone()), team.patience.supervisor).await;
    }
    if request.kind.is_handoff() {
        if let Some(root) = &request.thread {
            let mut thread = Cursor::over(
                Selection { thread: Some(root.clone()), ..Selection::of(&team.name) }.in_state(State::Declined),
            );
            while let Some(declined) = thread.next(&mut op.tx).await? {
                let why = format!("It has been handed to {}.", request.to.name());
                auto_escalations::resolve(op, team, Cause::Declined(declined.id.clone()), why).await?;
            }
        }
        if let Some(due) = request.work().and_then(|work| work.due_at) {
            store::timers::set(&mut op.tx, &nudge(Lateness::Overdue), due).await?;
        }
        return op.set_timer_in(&nudge(Lateness::Unaccepted), team.patience.handoff).await;
    }
    watchdog::follow_request(op, team, request).await
}

/// What follows when a request is accepted or gets its outcome.
pub async fn moved_on(op: &mut Op, team: &Team, request: &Request) -> Result<()> {
    let Some(target) = request.to.agent() else { return auto_escalations::answered(op, team, request).await };
    if request.kind.is_handoff() {
        let why = format!("The handoff is now {}.", request.verdict());
        auto_escalations::resolve(op, team, Cause::Stuck(request.id.clone()), why).await?;
    }
    watchdog::relieved(op, team, target).await?;
    match (&request.kind, request.state) {
        (_, State::Accepted) => watchdog::follow_request(op, team, request).await,
        (Kind::Handoff(_), State::Declined) => declined(op, team, request).await,
        (Kind::Shutdown(_), State::Approved) => {
            roster::update(op, &team.name, target, |agent| agent.shut_down = true).await
        }
        _ => auto_escalations::answered(op, team, request).await,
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
    auto_escalations::raise(op, team, to, Cause::Declined(handoff.id.clone()), title, reason).await
}

pub async fn follow_up(op: &mut Op, id: &RequestId, lateness: Lateness, step: FollowUpStep) -> Result<()> {
    let (team, handoff) = requests::load(op, id).await?;
    let applies =
        if lateness == Lateness::Unaccepted { handoff.state == State::Open } else { handoff.state.is_waiting() };
    let Some(target) = handoff.to.agent().filter(|_| applies) else { return Ok(()) };
    let in_line = lateness == Lateness::Unaccepted && waits_its_turn(op, &handoff, target, step).await?;
    if in_line || store::facts::pause(&mut op.tx, &team.name).await?.is_some() {
        return op.set_timer_in(&Timer::FollowUp(id.clone(), lateness, step), team.patience.handoff).await;
    }
    let (what_is_late, advice) = match lateness {
        Lateness::Unaccepted => (
            format!("has not accepted the handoff after {}", spoken(between(handoff.created_at, op.now))),
            "Accept or decline it.",
        ),
        Lateness::Overdue => {
            ("is past the deadline of the handoff".into(), "Complete it, fail it, or comment on how far it is.")
        }
    };
    if step == FollowUpStep::Escalate {
        let title = format!("{target} {what_is_late}: {}", headline(&handoff.title));
        let (cause, body) =
            (Cause::Stuck(id.clone()), format!("It came from {}, and {target} has been reminded.", handoff.from));
        return match auto_escalations::waiting(op, &team, &cause).await? {
            Some(_) => Ok(()),
            None => auto_escalations::raise(op, &team, Addressee::People, cause, title, body).await,
        };
    }
    let text = format!("{target} {what_is_late} \"{}\" from {}. {advice}", handoff.title, handoff.from);
    op.mail(&team.name, target, Mail::from_bridge(MailKind::StatusRequest, text, op.now).about(&handoff)).await?;
    op.record(Event::about(EventKind::Nudged, &handoff, op.now).saying(format!("{target} {what_is_late}"))).await?;
    let note = Note::new("⏰", target, format!("{what_is_late}, and has been reminded"));
    posting::to_thread(op, &team, &handoff, Draft::note(note, Priority::Low)).await?;
    op.set_timer_in(&Timer::FollowUp(id.clone(), lateness, FollowUpStep::Escalate), team.patience.handoff).await
}

/// A target that is busy with other work is still nudged, but that is no reason to call people.
async fn waits_its_turn(op: &mut Op, handoff: &Request, target: &AgentName, step: FollowUpStep) -> Result<bool> {
    let is_busy = super::workload::is_busy(&mut op.tx, &handoff.team, target).await?;
    Ok((is_busy && step == FollowUpStep::Escalate) || store::launches::get(&mut op.tx, &handoff.id).await?.is_some())
}

/// Moves an unanswered escalation a level up. Above the top agent are people.
pub async fn climb(op: &mut Op, id: &RequestId) -> Result<()> {
    let (team, mut request) = requests::load(op, id).await?;
    let Some(silent) = request.to.agent().filter(|_| request.state.is_waiting()).cloned() else { return Ok(()) };
    request.to = team.supervisor_of(&silent).cloned().map_or(Addressee::People, Addressee::Agent);
    posting::touch(op, &team, &mut request).await?;
    let what = format!("did not answer in {}, so it goes on to {}", team.patience.supervisor, request.to.name());
    op.record(Event::about(EventKind::Climbed, &request, op.now).saying(format!("{silent} {what}"))).await?;
    store::mail::recall(&mut op.tx, &team.name, &silent, id).await?;
    posting::to_thread(op, &team, &request, Draft::note(Note::new("⬆️", &silent, what), Priority::Low)).await?;
    requests::pass_on(op, &team, &request).await
}
