//! Gets a person's attention: the escalation ladder, urgent repeats and reminders. An edit never notifies, so
//! each is a new message.

use std::cmp::Reverse;
use std::time::Duration;

use crate::config::Team;
use crate::domain::ring::Timing;
use crate::domain::{
    CallList, Event, EventKind, Kind, Note, Occasion, PersonName, Priority, ReminderStage, Request, RequestId, State,
    Time, Timer, between, later, listed, spoken,
};
use crate::engine::delivery::posting::{self, Draft};
use crate::engine::delivery::quiet;
use crate::engine::{Op, Result, requests};
use crate::store;

/// A reminder comes up to this much early, to be in one list with another.
const CLOSE_TOGETHER: Duration = Duration::from_secs(5 * 60);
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

pub(super) fn people_for(team: &Team, request: &Request, stage: ReminderStage) -> Vec<PersonName> {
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

/// Posts the card, and starts the sequence.
pub async fn begin(op: &mut Op, team: &Team, request: &Request) -> Result<()> {
    let first = ReminderStage::Step(0);
    if !card_calls(team, request) {
        posting::to_thread(op, team, request, Draft::card(request)).await?;
        return schedule(op, team, request, first).await;
    }
    let people = people_for(team, request, first);
    let direct = written_to(op, team, request, &people).await?;
    posting::to_thread_and_people(op, team, request, Draft::card(request).calling(&people, request), &direct).await?;
    schedule(op, team, request, following(team, request, first)).await
}

/// Starts the sequence with a new message, for a request whose card is already there.
pub async fn call_now(op: &mut Op, team: &Team, request: &Request) -> Result<()> {
    match prepare(op, team, request.clone(), ReminderStage::Step(0)).await? {
        Some(call) => send(op, team, call).await,
        None => Ok(()),
    }
}

pub async fn fire(op: &mut Op, id: &RequestId, stage: ReminderStage) -> Result<()> {
    let (team, request) = requests::load(op, id).await?;
    let mut calls = Vec::from_iter(prepare(op, &team, request, stage).await?);
    if matches!(stage, ReminderStage::Reminder(_)) && !calls.is_empty() {
        let close = team.patience.bundle.0.max(CLOSE_TOGETHER).min(team.patience.reminder.0 / 2);
        for timer in store::timers::of_waiting(&mut op.tx, &team.name, later(op.now, close)).await? {
            if let Timer::Remind(other, stage @ ReminderStage::Reminder(_)) = &timer {
                store::timers::cancel(&mut op.tx, &timer).await?;
                let (_, request) = requests::load(op, other).await?;
                calls.extend(prepare(op, &team, request, *stage).await?);
            }
        }
    }
    match <[Call; 1]>::try_from(calls) {
        Ok([only]) => send(op, &team, only).await,
        Err(calls) => send_as_list(op, &team, calls).await,
    }
}

/// A stage that is on record, and whose message is yet to be posted.
struct Call {
    request: Request,
    stage: ReminderStage,
    priority: Priority,
    people: Vec<PersonName>,
}

/// Records the stage and schedules the next. `None` if it is needless, or is put off since everyone is quiet.
async fn prepare(op: &mut Op, team: &Team, mut request: Request, stage: ReminderStage) -> Result<Option<Call>> {
    if request.state != State::Open || !request.waits_for_people() {
        return Ok(None);
    }
    let is_reminder = matches!(stage, ReminderStage::Reminder(_));
    if is_reminder {
        posting::touch(op, team, &mut request).await?;
    }
    let priority = match request.priority {
        // It has rung as often as it may.
        Priority::Urgent if is_reminder && request.kind == Kind::Escalation => Priority::Low,
        Priority::Urgent if is_reminder => Priority::Normal,
        priority => priority,
    };
    // A ladder climbs past those who are quiet, as long as anyone on it is not.
    let callable = people_for(team, &request, ReminderStage::Reminder(1));
    if priority != Priority::Urgent
        && let Some(morning) = quiet::until_any(op, team, &callable).await?
    {
        quiet::expect_morning(op, team).await?;
        let due = after_quiet(team, &request, stage, morning);
        store::timers::set(&mut op.tx, &Timer::Remind(request.id.clone(), stage), due).await?;
        return Ok(None);
    }
    let people = people_for(team, &request, stage);
    let kind = if is_reminder { EventKind::Reminded } else { EventKind::Called };
    op.record(Event::about(kind, &request, op.now).saying(listed(&people))).await?;
    schedule(op, team, &request, following(team, &request, stage)).await?;
    Ok(Some(Call { request, stage, priority, people }))
}

async fn send(op: &mut Op, team: &Team, Call { request, stage, priority, people }: Call) -> Result<()> {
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
    let draft = Draft::note(note, priority).awaited().calling(&people, &request);
    let is_on_ladder = request.kind == Kind::Escalation && request.ring_after.is_none();
    let (draft, direct) = match stage {
        ReminderStage::Reminder(nth) => (draft.as_reminder(nth), Vec::new()),
        ReminderStage::Step(0) if !is_on_ladder => (draft, written_to(op, team, &request, &people).await?),
        _ => (draft.timed(Timing::Prompt), written_to(op, team, &request, &people).await?),
    };
    posting::to_thread_and_people(op, team, &request, draft, &direct).await
}

async fn send_as_list(op: &mut Op, team: &Team, mut calls: Vec<Call>) -> Result<()> {
    calls.sort_by_key(|call| (Reverse(call.priority), call.request.revised_at()));
    let Some(&Call { priority, stage: ReminderStage::Reminder(nth), .. }) = calls.first() else { return Ok(()) };
    let entry = |call: Call| {
        team.entry_for(&call.request, if call.priority == Priority::Low { Vec::new() } else { call.people })
    };
    let list = CallList::of(Occasion::Reminder, calls.into_iter().map(entry));
    let people = list.people();
    posting::to_chats_of_list(op, team, Draft::list(list, people, priority).as_reminder(nth)).await
}

/// Those of `people` who also get the card in their direct chat.
async fn written_to(op: &mut Op, team: &Team, request: &Request, people: &[PersonName]) -> Result<Vec<PersonName>> {
    let mut written = Vec::new();
    for person in people.iter().filter(|_| request.kind == Kind::Escalation && request.priority != Priority::Low) {
        if request.priority == Priority::Urgent
            || quiet::until_for(&mut op.tx, &op.config, team, person, op.now).await?.is_none()
        {
            written.push(person.clone());
        }
    }
    Ok(written)
}
