//! Gets a person's attention: the escalation ladder, urgent repeats and reminders. An edit never notifies, so
//! each is a new message.

use std::time::Duration;

use super::posting::{self, Draft};
use super::{Op, Result, quiet, requests};
use crate::config::Team;
use crate::domain::event::{Event, EventKind};
use crate::domain::ids::RequestId;
use crate::domain::names::{PersonName, listed, match_key};
use crate::domain::post::Note;
use crate::domain::request::{Addressee, Kind, Priority, Request, State};
use crate::domain::time::{Time, between, later, spoken};
use crate::domain::timer::{Summons, Timer};
use crate::store;

const LONGEST_REMINDER_GAP: Duration = Duration::from_secs(24 * 3600);

/// Those who can answer now, and haven't.
pub fn awaited_people(team: &Team, request: &Request) -> Vec<PersonName> {
    let voted = |person: &PersonName| {
        request.approval().is_some_and(|approval| approval.votes.iter().any(|vote| match_key(&vote.by) == person.key()))
    };
    match &request.to {
        Addressee::Agent(_) => Vec::new(),
        Addressee::Person(person) => vec![person.clone()],
        Addressee::People if request.kind == Kind::Escalation => team.first_called().to_vec(),
        Addressee::People => team.approvers.iter().filter(|person| !voted(person)).cloned().collect(),
    }
}

/// Whether the card itself is the first call. Otherwise it is posted silently.
pub fn card_calls(team: &Team, request: &Request) -> bool {
    request.waits_for_people() && gap_before(team, request, Summons::Step(0)).is_zero()
}

fn gap_before(team: &Team, request: &Request, summons: Summons) -> Duration {
    match summons {
        Summons::Step(step) => {
            let on_ladder =
                team.escalation.get(step).filter(|_| request.kind == Kind::Escalation).and_then(|step| step.after);
            request.ring_after.filter(|_| step == 0).or(on_ladder).map_or(Duration::ZERO, |span| span.0)
        }
        Summons::Repeat(_) => team.patience.urgent_repeat.0,
        Summons::Reminder(nth) => {
            let first = team.patience.reminder.0;
            first.saturating_mul(2u32.saturating_pow(nth - 1)).min(LONGEST_REMINDER_GAP.max(first))
        }
    }
}

fn following(team: &Team, request: &Request, done: Summons) -> Summons {
    let escalation = request.kind == Kind::Escalation;
    let repeats = if escalation && request.priority == Priority::Urgent { team.limits.urgent_repeats } else { 0 };
    match done {
        Summons::Step(step) if escalation && step + 1 < team.escalation.len() => Summons::Step(step + 1),
        Summons::Step(_) if repeats > 0 => Summons::Repeat(1),
        Summons::Repeat(nth) if nth < repeats => Summons::Repeat(nth + 1),
        Summons::Step(_) | Summons::Repeat(_) => Summons::Reminder(1),
        Summons::Reminder(nth) => Summons::Reminder(nth.saturating_add(1)),
    }
}

fn people_for(team: &Team, request: &Request, summons: Summons) -> Vec<PersonName> {
    match summons {
        _ if request.kind != Kind::Escalation => awaited_people(team, request),
        Summons::Step(step) => team.escalation.get(step).map(|step| step.notify.clone()).unwrap_or_default(),
        Summons::Repeat(_) | Summons::Reminder(_) => {
            let on_ladder = |person: &&PersonName| team.escalation.iter().any(|step| step.notify.contains(person));
            team.members.iter().filter(on_ladder).cloned().collect()
        }
    }
}

async fn schedule(op: &mut Op, team: &Team, request: &Request, summons: Summons) -> Result<()> {
    quiet::expect_morning(op, team).await?;
    let due = later(op.now, gap_before(team, request, summons));
    Ok(store::timers::set(&mut op.tx, &Timer::Summon(request.id.clone(), summons), due).await?)
}

/// The list at the end of quiet hours stands in for a call, so the wait for the next starts again from there.
fn after_quiet(team: &Team, request: &Request, summons: Summons, end: Time) -> Time {
    later(end, gap_before(team, request, summons).max(Duration::from_secs(60)))
}

/// Brings forward a call that was put off for quiet time which has ended early.
pub(super) async fn resume(op: &mut Op, team: &Team, request: &Request) -> Result<()> {
    let any = Timer::Summon(request.id.clone(), Summons::Step(0));
    if let Some((due, timer @ Timer::Summon(_, summons))) = store::timers::find(&mut op.tx, &any).await? {
        store::timers::set(&mut op.tx, &timer, due.min(after_quiet(team, request, summons, op.now))).await?;
    }
    Ok(())
}

/// Starts the sequence for a request whose card has just been posted.
pub(super) async fn begin(op: &mut Op, team: &Team, request: &Request) -> Result<()> {
    let hushed = quiet::hold(op, team).await?.is_some() && request.priority != Priority::Urgent;
    if !card_calls(team, request) {
        return schedule(op, team, request, Summons::Step(0)).await;
    }
    if !hushed {
        write_directly(op, team, request, team.first_called()).await?;
    }
    schedule(op, team, request, following(team, request, Summons::Step(0))).await
}

/// Starts the sequence with a new message, for a request whose card is already there.
pub(super) async fn call_now(op: &mut Op, team: &Team, request: &Request) -> Result<()> {
    summon(op, team, request, Summons::Step(0)).await
}

pub(super) async fn fire(op: &mut Op, id: &RequestId, summons: Summons) -> Result<()> {
    let (team, mut request) = requests::load(op, id).await?;
    if request.state == State::Open && matches!(summons, Summons::Reminder(_)) {
        requests::touch(op, &team, &mut request).await?;
    }
    summon(op, &team, &request, summons).await
}

async fn summon(op: &mut Op, team: &Team, request: &Request, summons: Summons) -> Result<()> {
    if request.state != State::Open || !request.waits_for_people() {
        return Ok(());
    }
    let is_reminder = matches!(summons, Summons::Reminder(_));
    let priority = match request.priority {
        // It has rung as often as it may.
        Priority::Urgent if is_reminder && request.kind == Kind::Escalation => Priority::Low,
        Priority::Urgent if is_reminder => Priority::Normal,
        priority => priority,
    };
    if priority != Priority::Urgent
        && let Some(morning) = quiet::hold(op, team).await?
    {
        let due = after_quiet(team, request, summons, morning);
        return Ok(store::timers::set(&mut op.tx, &Timer::Summon(request.id.clone(), summons), due).await?);
    }

    let people = people_for(team, request, summons);
    let wanted = match request.kind {
        Kind::Escalation => "an answer",
        Kind::Review => "a review",
        Kind::Permission => "permission",
        _ => "approval",
    };
    let (icon, what) = match summons {
        Summons::Step(0) => ("🔔", format!("needs {wanted}")),
        Summons::Reminder(_) => {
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
    schedule(op, team, request, following(team, request, summons)).await
}

async fn write_directly(op: &mut Op, team: &Team, request: &Request, people: &[PersonName]) -> Result<()> {
    if request.kind == Kind::Escalation && request.priority != Priority::Low {
        posting::to_people(op, Some(team), people, Draft::card(request)).await?;
    }
    Ok(())
}
