//! Gets a person's attention: the escalation ladder, urgent repeats and reminders. An edit never notifies, so
//! each is a new message.

use std::cmp::Reverse;
use std::time::Duration;

use crate::config::{Ladder, Team};
use crate::domain::attention::ring::Timing;
use crate::domain::requests::summary::Summary;
use crate::domain::{
    Availability, Body, Event, EventKind, Kind, ListEntry, ListItem, Note, Occasion, PersonName, Priority,
    ReminderStage, Request, RequestId, RingList, Span, State, Subject, Time, Timer, between, distinct, later, listed,
    spoken,
};
use crate::domain::{TaskOrder, TaskSelection};
use crate::engine::delivery::posting::{self, Draft};
use crate::engine::delivery::quiet;
use crate::engine::{Op, Result, requests};
use crate::store;

/// A reminder comes up to this much early, to be in one list with another.
const CLOSE_TOGETHER: Duration = Duration::from_secs(5 * 60);
/// Beyond these, a list only counts the reminders that are due, and they wait for its next round.
const MOST_GATHERED: usize = 100;
/// For each person.
const TASKS_LISTED: usize = 5;
const LONGEST_REPEAT_GAP: Duration = Duration::from_secs(3600);
const LONGEST_REMINDER_GAP: Duration = Duration::from_secs(24 * 3600);

/// Whether the card itself is the first call. Otherwise it is posted silently.
fn card_calls(team: &Team, request: &Request) -> bool {
    request.waits_for_people() && gap_before(team, request, ReminderStage::Step(0)).is_zero()
}

fn gap_before(team: &Team, request: &Request<impl Body>, stage: ReminderStage) -> Duration {
    match stage {
        ReminderStage::Step(step) => {
            let on_ladder = team.wait_before(request, step).filter(|_| request.kind.is_escalation());
            request.ring_after.filter(|_| step == 0).or(on_ladder).map_or(Duration::ZERO, |span| span.0)
        }
        ReminderStage::Repeat(_) if team.limits.urgent_repeats.is_some() => team.patience.urgent_repeat.0,
        ReminderStage::Repeat(nth) => doubled(team.patience.urgent_repeat, nth, LONGEST_REPEAT_GAP),
        ReminderStage::Unanswered(_) => team.patience.acknowledged.0,
        ReminderStage::Reminder(nth) => doubled(team.patience.reminder, nth, LONGEST_REMINDER_GAP),
    }
}

fn doubled(Span(first): Span, nth: u32, longest: Duration) -> Duration {
    first.saturating_mul(2u32.saturating_pow(nth.saturating_sub(1))).min(longest.max(first))
}

/// Whom a request calls at one moment.
pub(super) struct Callees<'a, B: Body> {
    team: &'a Team,
    request: &'a Request<B>,
    /// That of anything but an escalation has one step.
    ladder: Ladder,
    whole_team: Vec<PersonName>,
}

impl<'a, B: Body> Callees<'a, B> {
    pub(super) fn of(team: &'a Team, request: &'a Request<B>, availability: &Availability, now: Time) -> Self {
        let ladder = match request.kind {
            Kind::Escalation(_) => team.ladder_of(request, availability, now),
            _ => Ladder(vec![team.people_to_call(request, availability, now)]),
        };
        Self { team, request, ladder, whole_team: availability.callable(&team.members, now) }
    }

    /// A step with nobody on it gives way to the next at once. `None` if no later one has anybody.
    fn staffed(&self, stage: ReminderStage) -> Option<ReminderStage> {
        match stage {
            ReminderStage::Step(step) => {
                self.ladder.next_from(step).or((step == 0).then_some(0)).map(ReminderStage::Step)
            }
            other => Some(other),
        }
    }

    fn following(&self, done: ReminderStage) -> ReminderStage {
        let is_urgent = self.request.kind.is_escalation() && self.request.priority == Priority::Urgent;
        let repeats = if is_urgent { self.team.limits.urgent_repeats.unwrap_or(u32::MAX) } else { 0 };
        match done {
            ReminderStage::Step(step) if step + 1 < self.ladder.0.len() => ReminderStage::Step(step + 1),
            ReminderStage::Unanswered(next) if next < self.ladder.0.len() => ReminderStage::Step(next),
            ReminderStage::Step(_) | ReminderStage::Unanswered(_) if repeats > 0 => ReminderStage::Repeat(1),
            ReminderStage::Repeat(nth) if nth < repeats => ReminderStage::Repeat(nth + 1),
            // The limit that ended its repeats has been lifted.
            ReminderStage::Reminder(_) if repeats == u32::MAX => ReminderStage::Repeat(1),
            ReminderStage::Reminder(nth) => ReminderStage::Reminder(nth.saturating_add(1)),
            _ => ReminderStage::Reminder(1),
        }
    }

    fn at(&self, stage: ReminderStage) -> Vec<PersonName> {
        match stage {
            ReminderStage::Step(step) => self.ladder.0.get(step).cloned().unwrap_or_default(),
            ReminderStage::Repeat(2..) if self.team.limits.urgent_repeats.is_none() => self.whole_team.clone(),
            _ => self.all(),
        }
    }

    pub(super) fn all(&self) -> Vec<PersonName> {
        let is_on_ladder = |person: &&PersonName| self.ladder.0.iter().any(|step| step.contains(person));
        self.team.members.iter().filter(is_on_ladder).cloned().collect()
    }
}

async fn schedule(op: &mut Op, team: &Team, request: &Request<impl Body>, stage: ReminderStage) -> Result<()> {
    quiet::expect_morning(op, team).await?;
    let due = later(op.now, gap_before(team, request, stage));
    Ok(store::timers::set(&mut op.tx, &Timer::Remind(request.id.clone(), stage), due).await?)
}

/// The list at the end of quiet hours stands in for a call, so the wait for the next starts again from there.
fn after_quiet(team: &Team, request: &Request<impl Body>, stage: ReminderStage, end: Time) -> Time {
    later(end, gap_before(team, request, stage).max(Duration::from_secs(60)))
}

/// Brings forward a call that was put off for quiet time which has ended early.
pub async fn resume(op: &mut Op, team: &Team, request: &Request<impl Body>) -> Result<()> {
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
    let callees = Callees::of(team, request, &op.availability().await?, op.now);
    let first = callees.staffed(first).unwrap_or(first);
    let card = Draft::card(request).calling(&callees.at(first), request);
    posting::to_thread(op, team, request, card.personal(request.kind.is_escalation())).await?;
    schedule(op, team, request, callees.following(first)).await
}

/// Starts the sequence with a new message, for a request whose card is already there.
pub async fn call_now(op: &mut Op, team: &Team, request: &Request) -> Result<()> {
    if request.state == State::Acknowledged {
        return acknowledged(op, team, request).await;
    }
    match prepare(op, team, request.clone(), ReminderStage::Step(0)).await? {
        Some(call) => send(op, team, call).await,
        None => Ok(()),
    }
}

/// Starts an escalation's ladder again for other people, who are rung once however many such there are.
pub(super) async fn call_others(op: &mut Op, team: &Team, mut request: Request) -> Result<()> {
    if request.state == State::Acknowledged {
        reopen(op, team, &mut request).await?;
    }
    match prepare(op, team, request, ReminderStage::Step(0)).await? {
        Some(call) => send(op, team, DueReminder { may_wait: true, ..call }).await,
        None => Ok(()),
    }
}

/// An acknowledgement stops the calls. For an urgent escalation it only puts them off.
pub async fn acknowledged(op: &mut Op, team: &Team, request: &Request) -> Result<()> {
    if request.priority != Priority::Urgent {
        return Ok(());
    }
    let next = match store::timers::find(&mut op.tx, &Timer::Remind(request.id.clone(), ReminderStage::Step(0))).await?
    {
        Some((_, Timer::Remind(_, ReminderStage::Step(step)))) => step,
        _ => Callees::of(team, request, &op.availability().await?, op.now).ladder.0.len(),
    };
    schedule(op, team, request, ReminderStage::Unanswered(next)).await
}

/// Takes back the acknowledgement, so that the next person can give one. Returns whose it was.
async fn reopen(op: &mut Op, team: &Team, request: &mut Request) -> Result<Option<PersonName>> {
    let Kind::Escalation(question) = &mut request.kind else { return Ok(None) };
    let person = question.acknowledged_by.take().filter(|person| team.members.contains(person));
    request.state = State::Open;
    posting::touch(op, team, request).await.map(|()| person)
}

/// Rings the one who acknowledged it, and whoever has come on call since it was first rung for.
async fn unanswered(op: &mut Op, team: &Team, mut request: Request, stage: ReminderStage) -> Result<()> {
    if request.state != State::Acknowledged {
        return Ok(());
    }
    let (before, availability) = (team.awaited_people(&request), op.availability().await?);
    requests::note_called(op, team, &mut request).await?;
    let mut people = availability.present(reopen(op, team, &mut request).await?.as_slice(), op.now);
    let mut on_call = team.people_to_call(&request, &availability, op.now);
    on_call.retain(|person| people.is_empty() || !before.contains(person) && !people.contains(person));
    people.extend(on_call);
    op.record(Event::about(EventKind::Called, &request, op.now).saying(listed(&people))).await?;
    schedule(op, team, &request, Callees::of(team, &request, &availability, op.now).following(stage)).await?;
    let (priority, request) = (request.priority, request.into_summary());
    send(op, team, DueReminder { request, stage, is_first: false, may_wait: false, priority, people }).await
}

pub async fn fire(op: &mut Op, id: &RequestId, stage: ReminderStage) -> Result<()> {
    let (team, request) = requests::load(op, id).await?;
    if matches!(stage, ReminderStage::Unanswered(_)) {
        return unanswered(op, &team, request, stage).await;
    }
    let mut calls = Vec::from_iter(prepare(op, &team, request, stage).await?);
    let (mut tasks, mut more) = (Vec::new(), 0);
    if let (ReminderStage::Reminder(nth), Some(first)) = (stage, calls.first()) {
        let next_round =
            later(op.now, gap_before(&team, &first.request, ReminderStage::Reminder(nth.saturating_add(1))));
        let close = team.patience.bundle.0.max(CLOSE_TOGETHER).min(team.patience.reminder.0 / 2);
        for timer in store::timers::reminders(&mut op.tx, &team.name, later(op.now, close), MOST_GATHERED).await? {
            if let Timer::Remind(other, stage) = &timer {
                store::timers::cancel(&mut op.tx, &timer).await?;
                let (_, request) = requests::load(op, other).await?;
                calls.extend(prepare(op, &team, request, *stage).await?);
            }
        }
        more = store::timers::put_off_reminders(&mut op.tx, &team.name, later(op.now, close), next_round).await?;
        let rung = calls.iter().filter(|call| call.priority != Priority::Low).flat_map(|call| call.people.clone());
        tasks = due_tasks(op, &team, &distinct(rung)).await?;
    }
    match calls.pop_if(|_| tasks.is_empty()) {
        Some(only) if calls.is_empty() => send(op, &team, only).await,
        last => send_as_list(op, &team, calls.into_iter().chain(last).collect(), tasks, more).await,
    }
}

/// The tasks of these people that are due. They are listed with requests, and are no reason to ring again.
pub(super) async fn due_tasks(op: &mut Op, team: &Team, people: &[PersonName]) -> Result<Vec<ListEntry>> {
    let mut entries = Vec::new();
    for person in people {
        let theirs = TaskSelection::of(&team.name).owned_by(Some(person.into())).in_order(TaskOrder::Due);
        let tasks =
            store::tasks::summaries(&mut op.tx, &TaskSelection { due_by: Some(op.now), ..theirs }, TASKS_LISTED)
                .await?;
        entries.extend(tasks.into_iter().map(|task| ListEntry {
            listed: ListItem::Task(task.id),
            people: vec![person.clone()],
            chats: team.chats_taking(Subject::Handoff),
        }));
    }
    Ok(entries)
}

/// A stage that is on record, and whose message is yet to be posted.
struct DueReminder {
    request: Summary,
    stage: ReminderStage,
    /// Nobody has been called for it yet.
    is_first: bool,
    /// It joins a bundle, if its people have just been rung.
    may_wait: bool,
    priority: Priority,
    people: Vec<PersonName>,
}

/// Records the stage and schedules the next. `None` if it is needless, or is put off since everyone is quiet.
async fn prepare(op: &mut Op, team: &Team, mut request: Request, stage: ReminderStage) -> Result<Option<DueReminder>> {
    if request.state != State::Open || !request.waits_for_people() {
        return Ok(None);
    }
    // The config may yet bring its approvers back.
    if !request.can_meet_rules(&team.authority()) {
        return schedule(op, team, &request, ReminderStage::Reminder(1)).await.map(|()| None);
    }
    let is_reminder = matches!(stage, ReminderStage::Reminder(_));
    // Leaving the budget as it is is an answer too.
    if is_reminder && request.is_about_budget() {
        return Ok(None);
    }
    if requests::note_called(op, team, &mut request).await? || is_reminder {
        posting::touch(op, team, &mut request).await?;
    }
    let priority = match request.priority {
        // It has rung as often as it may.
        Priority::Urgent if is_reminder && request.kind.is_escalation() => Priority::Low,
        Priority::Urgent if is_reminder => Priority::Normal,
        priority => priority,
    };
    // A ladder climbs past those who are quiet, as long as anyone on it is not.
    let callees = Callees::of(team, &request, &op.availability().await?, op.now);
    let callable = callees.all();
    if priority != Priority::Urgent
        && let Some(morning) = quiet::until_any(op, team, &callable).await?
    {
        quiet::expect_morning(op, team).await?;
        let due = after_quiet(team, &request, stage, morning);
        store::timers::set(&mut op.tx, &Timer::Remind(request.id.clone(), stage), due).await?;
        return Ok(None);
    }
    let is_first = stage == ReminderStage::Step(0);
    let Some(stage) = callees.staffed(stage) else {
        return schedule(op, team, &request, callees.following(ReminderStage::Step(callees.ladder.0.len())))
            .await
            .map(|()| None);
    };
    let people = callees.at(stage);
    let kind = if is_reminder { EventKind::Reminded } else { EventKind::Called };
    op.record(Event::about(kind, &request, op.now).saying(listed(&people))).await?;
    schedule(op, team, &request, callees.following(stage)).await?;
    let may_wait = is_first && (!request.kind.is_escalation() || request.ring_after.is_some());
    Ok(Some(DueReminder { request: request.into_summary(), stage, is_first, may_wait, priority, people }))
}

async fn send(op: &mut Op, team: &Team, call: DueReminder) -> Result<()> {
    let DueReminder { request, stage, is_first, may_wait, priority, people } = call;
    let wanted = match request.kind {
        Kind::Escalation(_) => "an answer",
        Kind::Review(_) => "a review",
        Kind::Permission(_) => "permission",
        _ => "approval",
    };
    let bell = if priority == Priority::Urgent { "🚨" } else { "🔔" };
    let (icon, what) = match stage {
        _ if is_first => (bell, format!("needs {wanted}")),
        ReminderStage::Unanswered(_) => {
            ("🚨", format!("still needs {wanted}, {} after the acknowledgement", team.patience.acknowledged))
        }
        ReminderStage::Reminder(_) => {
            let icon = if request.priority == Priority::Urgent { "🚨" } else { "⏰" };
            (icon, format!("has waited {} for {wanted}", spoken(between(request.revised_at(), op.now))))
        }
        _ => (bell, format!("still needs {wanted}")),
    };
    let note = Note {
        calls: people.clone(),
        while_waiting: Some(request.id.clone()),
        ..Note::new(icon, request.author(), format!("{what}: {}", request.title))
    };
    let draft = Draft::note(note, priority).awaited().calling(&people, &request);
    let draft = match stage {
        ReminderStage::Reminder(nth) => draft.for_reminder(nth),
        // A chat that is down for the night gets one repeat, and not each of them.
        ReminderStage::Repeat(_) => draft.replacing(format!("repeat/{}", request.id)),
        _ => {
            let timing = if may_wait { Timing::Ordinary } else { Timing::Prompt };
            draft.timed(timing).personal(request.kind.is_escalation())
        }
    };
    posting::to_thread(op, team, &request, draft).await.map(drop)
}

async fn send_as_list(
    op: &mut Op,
    team: &Team,
    mut calls: Vec<DueReminder>,
    tasks: Vec<ListEntry>,
    more: usize,
) -> Result<()> {
    calls.sort_by_key(|call| (Reverse(call.priority), call.request.revised_at()));
    let Some(&DueReminder { priority, stage: ReminderStage::Reminder(nth), .. }) = calls.first() else { return Ok(()) };
    let entry = |call: DueReminder| {
        team.entry_for(&call.request, if call.priority == Priority::Low { Vec::new() } else { call.people })
    };
    let mut list = RingList::of(Occasion::Reminder, calls.into_iter().map(entry).chain(tasks));
    list.more += more;
    let people = list.people();
    posting::to_chats_of_list(op, team, Draft::list(list, people, priority).for_reminder(nth)).await
}
