//! Gets a person's attention: the escalation ladder, urgent repeats and reminders. An edit never notifies, so
//! each is a new message.

use std::time::Duration;

use super::quiet;
use crate::config::Team;
use crate::domain::{
    Event, EventKind, Kind, Note, PersonName, Priority, ReminderStage, Request, RequestId, State, Time, Timer, between,
    later, listed, spoken,
};
use crate::engine::delivery::posting::{self, Draft};
use crate::engine::{Op, Result, requests};
use crate::store;

const LONGEST_REMINDER_GAP: Duration = Duration::from_secs(24 * 3600);

/// Whether the card itself is the first call. Otherwise it is posted silently.
pub fn card_calls(team: &Team, request: &Request) -> bool {
    request.waits_for_people() && gap_before(team, request, ReminderStage::Step(0)).is_zero()
}

fn gap_before(team: &Team, request: &Request, stage: ReminderStage) -> Duration {
    match stage {
        ReminderStage::Step(step) => {
            let on_ladder =
                team.escalation.get(step).filter(|_| request.kind == Kind::Escalation).and_then(|step| step.after);
            request.ring_after.filter(|_| step == 0).or(on_ladder).map_or(Duration::ZERO, |span| span.0)
        }
        ReminderStage::Repeat(_) => team.patience.urgent_repeat.0,
        ReminderStage::Reminder(nth) => {
            let first = team.patience.reminder.0;
            first.saturating_mul(2u32.saturating_pow(nth - 1)).min(LONGEST_REMINDER_GAP.max(first))
        }
    }
}

fn following(team: &Team, request: &Request, done: ReminderStage) -> ReminderStage {
    let escalation = request.kind == Kind::Escalation;
    let repeats = if escalation && request.priority == Priority::Urgent { team.limits.urgent_repeats } else { 0 };
    match done {
        ReminderStage::Step(step) if escalation && step + 1 < team.escalation.len() => ReminderStage::Step(step + 1),
        ReminderStage::Step(_) if repeats > 0 => ReminderStage::Repeat(1),
        ReminderStage::Repeat(nth) if nth < repeats => ReminderStage::Repeat(nth + 1),
        ReminderStage::Step(_) | ReminderStage::Repeat(_) => ReminderStage::Reminder(1),
        ReminderStage::Reminder(nth) => ReminderStage::Reminder(nth.saturating_add(1)),
    }
}

fn people_for(team: &Team, request: &Request, stage: ReminderStage) -> Vec<PersonName> {
    match stage {
        _ if request.kind != Kind::Escalation => team.awaited_people(request),
        ReminderStage::Step(step) => team.escalation.get(step).map(|step| step.notify.clone()).unwrap_or_default(),
        ReminderStage::Repeat(_) | ReminderStage::Reminder(_) => {
            let on_ladder = |person: &&PersonName| team.escalation.iter().any(|step| step.notify.contains(person));
            team.members.iter().filter(on_ladder).cloned().collect()
        }
    }
}

async fn schedule(op: &mut Op, team: &Team, request: &Request, stage: ReminderStage) -> Result<()> {
    quiet::expect_morning(op, team).await?;
    let due = later(op.now, gap_before(team, request, stage));
    Ok(store::timers::set(&mut op.tx, &Timer::Remind(request.id.clone(), stage), due).await?)
}

/// The list at the end of quiet hours stands in for a call, so the wait for the next starts again from there.
fn after_quiet(team: &Team, request: &Request, stage: ReminderStage, end: Time) -> Time {
    later(end, gap_before(team, request, stage).max(Duration::from_secs(60)))
}

/// Brings forward a call that was put off for quiet time which has ended early.
pub async fn resume(op: &mut Op, team: &Team, request: &Request) -> Result<()> {
    let any = Timer::Remind(request.id.clone(), ReminderStage::Step(0));
    if let Some((due, timer @ Timer::Remind(_, stage))) = store::timers::find(&mut op.tx, &any).await? {
        store::timers::set(&mut op.tx, &timer, due.min(after_quiet(team, request, stage, op.now))).await?;
    }
    Ok(())
}

/// Starts the sequence for a request whose card has just been posted.
pub async fn begin(op: &mut Op, team: &Team, request: &Request) -> Result<()> {
    let silenced = quiet::hold(op, team).await?.is_some() && request.priority != Priority::Urgent;
    if !card_calls(team, request) {
        return schedule(op, team, request, ReminderStage::Step(0)).await;
    }
    if !silenced {
        write_directly(op, team, request, team.first_called()).await?;
    }
    schedule(op, team, request, following(team, request, ReminderStage::Step(0))).await
}

/// Starts the sequence with a new message, for a request whose card is already there.
pub async fn call_now(op: &mut Op, team: &Team, request: &Request) -> Result<()> {
    remind(op, team, request, ReminderStage::Step(0)).await
}

pub async fn fire(op: &mut Op, id: &RequestId, stage: ReminderStage) -> Result<()> {
    let (team, mut request) = requests::load(op, id).await?;
    if request.state == State::Open && matches!(stage, ReminderStage::Reminder(_)) {
        posting::touch(op, &team, &mut request).await?;
    }
    remind(op, &team, &request, stage).await
}

async fn remind(op: &mut Op, team: &Team, request: &Request, stage: ReminderStage) -> Result<()> {
    if request.state != State::Open || !request.waits_for_people() {
        return Ok(());
    }
    let is_reminder = matches!(stage, ReminderStage::Reminder(_));
    let priority = match request.priority {
        // It has rung as often as it may.
        Priority::Urgent if is_reminder && request.kind == Kind::Escalation => Priority::Low,
        Priority::Urgent if is_reminder => Priority::Normal,
        priority => priority,
    };
    if priority != Priority::Urgent
        && let Some(morning) = quiet::hold(op, team).await?
    {
        let due = after_quiet(team, request, stage, morning);
        return Ok(store::timers::set(&mut op.tx, &Timer::Remind(request.id.clone(), stage), due).await?);
    }

    let people = people_for(team, request, stage);
    let wanted = match request.kind {
        Kind::Escalation => "an answer",
        Kind::Review => "a review",
        Kind::Permission => "permission",
        _ => "approval",
    };
    let (icon, what) = match stage {
        ReminderStage::Step(0) => ("🔔", format!("needs {wanted}")),
        ReminderStage::Reminder(_) => {
            ("⏰", format!("has waited {} for {wanted}", spoken(between(request.revised_at(), op.now))))
        }
        _ => (if priority == Priority::Urgent { "🚨" } else { "🔔" }, format!("still needs {wanted}")),
    };
    let note = Note {
        calls: people.clone(),
        while_waiting: Some(request.id.clone()),
        ..Note::new(icon, &request.from, format!("{what}: {}", request.title))
    };
    posting::to_thread(op, team, request, Draft::note(note, priority).awaited()).await?;
    if !is_reminder {
        write_directly(op, team, request, &people).await?;
    }
    let kind = if is_reminder { EventKind::Reminded } else { EventKind::Called };
    op.record(Event::about(kind, request, op.now).saying(listed(&people))).await?;
    schedule(op, team, request, following(team, request, stage)).await
}

async fn write_directly(op: &mut Op, team: &Team, request: &Request, people: &[PersonName]) -> Result<()> {
    if request.kind == Kind::Escalation && request.priority != Priority::Low {
        posting::to_people(op, Some(team), people, Draft::card(request)).await?;
    }
    Ok(())
}
