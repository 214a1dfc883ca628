//! What people do to tasks, and how they hear of their own. A task rings only once, when it falls due.

use super::{Editor, find, member};
use crate::config::{Config, Team};
use crate::domain::requests::lifecycle::NOT_YOURS;
use crate::domain::teamwork::task::TaskMove;
use crate::domain::{
    Actor, AgentName, Destination, EventKind, Mail, MailKind, Note, PersonName, Priority, Refusal, Span, Subject, Task,
    TaskId, TaskState, Timer, Via, between, headline, refusal, stamp,
};
use crate::domain::{TaskOrder, TaskSelection, limits};
use crate::engine::access::roster::Speaker;
use crate::engine::delivery::posting::{self, Draft};
use crate::engine::delivery::quiet;
use crate::engine::teamwork::watchdog;
use crate::engine::{Op, Result};
use crate::store;
use crate::text::markdown::literal;
use crate::wire::NewTask;

/// The first repeat of a task that is overdue. Each later one waits as long as it has been overdue by then.
const SHOWN_AGAIN: Span = Span::minutes(24 * 60);

/// `input.from` is the person, and `input.owner` can only be one.
pub async fn add(op: &mut Op, team: &Team, via: Via, input: NewTask) -> Result<Task> {
    let actor = Actor::Person { name: member(team, input.from.as_str())?.clone(), via };
    let owner = input.owner.as_ref().map(|owner| member(team, owner.as_str())).transpose()?.map(Into::into);
    Ok(Editor { team, actor }.add(op, NewTask { owner, ..input }, None).await?.task)
}

/// A task's state and its owner.
type Holding<'a> = (TaskState, Option<&'a AgentName>);

/// Why the person can't do that to the task now. A person may finish another's task, but none that an agent holds.
fn objection(
    config: &Config,
    team: &Team,
    (state, owner): Holding,
    person: &PersonName,
    wanted: TaskMove,
) -> Option<Refusal> {
    let agent = owner.filter(|owner| config.person_named(owner.as_str()).is_none());
    Some(match (wanted, agent, owner) {
        _ if !team.members.contains(person) => Refusal::Forbidden(NOT_YOURS.into()),
        _ if state.is_finished() => Refusal::Conflict(format!("That task is {state} already.")),
        (TaskMove::Drop, Some(_), _) if team.approvers.contains(person) => return None,
        (_, Some(agent), _) => Refusal::Conflict(format!("That task is {agent}'s. An approver can drop it.")),
        (TaskMove::Take, _, Some(owner)) if state == TaskState::InProgress => {
            Refusal::Conflict(format!("{owner} has taken that task already."))
        }
        _ => return None,
    })
}

pub fn moves(config: &Config, team: &Team, task: Holding, person: &PersonName) -> Vec<TaskMove> {
    let is_open = |wanted: &TaskMove| objection(config, team, task, person, *wanted).is_none();
    [TaskMove::Done, TaskMove::Take, TaskMove::Drop].into_iter().filter(is_open).collect()
}

/// Returns what to tell the person.
pub async fn perform(
    op: &mut Op,
    person: &PersonName,
    via: Via,
    id: &TaskId,
    wanted: TaskMove,
    words: &str,
) -> Result<String> {
    refusal::bounded("text", words)?;
    let unknown = || Refusal::NotFound(format!("There is no task `{id}`. /tasks shows the ids."));
    let mut task = store::tasks::get(&mut op.tx, id).await?.ok_or_else(unknown)?;
    let team = op.config.team(&task.team).map_err(|_| unknown())?;
    if let Some(refusal) = objection(&op.config, &team, (task.state, task.owner.as_ref()), person, wanted) {
        return Err(refusal.into());
    }
    let editor = Editor { team: &team, actor: Actor::Person { name: person.clone(), via } };
    let (title, result) = (headline(&task.title), Some(words.trim().to_owned()).filter(|words| !words.is_empty()));
    Ok(match wanted {
        TaskMove::Take => {
            (task.state, task.owner) = (TaskState::InProgress, Some(person.into()));
            if let Some(note) = result {
                task.body = format!("{}\n\n{person}, on taking it: {note}", task.body).trim_start().into();
                refusal::bounded("text", &task.body)?;
                editor.tell(op, &task.from, &task, format!("Task {id} is taken: {}\n\n{note}", task.title)).await?;
            }
            editor.save(op, &mut task, EventKind::TaskClaimed).await?;
            format!("It is yours: {title}")
        }
        TaskMove::Done => {
            task.owner = Some(person.into());
            editor.finish(op, &mut task, TaskState::Completed, result).await?;
            format!("Done: {title}")
        }
        TaskMove::Drop => {
            editor.finish(op, &mut task, TaskState::Dropped, result).await?;
            if let Some(owner) = &task.owner {
                if *owner != task.from {
                    let text = format!("Task {id} is dropped, so stop work on it: {}", task.title);
                    editor.tell(op, owner, &task, text).await?;
                }
                watchdog::relieved(op, &team, owner).await?;
            }
            format!("Dropped: {title}")
        }
    })
}

/// Gives `note` the task's text and its buttons.
pub fn note_about(op: &Op, team: &Team, task: &Task, note: Note) -> Note {
    let owner = task.owner.as_ref().and_then(|owner| op.config.person_named(owner.as_str()));
    let reader = owner.or(op.config.person_named(task.from.as_str()));
    let zone = reader.map_or(team.zone, |reader| op.config.zone_of(team, reader));
    let due = task.due.map(|due| format!(" · due {}", stamp(due, zone))).unwrap_or_default();
    let moves =
        owner.or(team.members.first()).map(|person| moves(&op.config, team, (task.state, task.owner.as_ref()), person));
    let body = format!("**{}**{due} · `{}`\n\n{}", literal(&task.title), task.id, task.body);
    Note {
        tasks: vec![(task.id.clone(), moves.unwrap_or_default())],
        ..note.saying(body.trim_end()).in_zone(task.due.map(|_| zone))
    }
}

/// Silently, wherever the task board is.
pub(super) async fn post(op: &mut Op, team: &Team, note: Note) -> Result<()> {
    posting::to_team(op, team, Subject::Handoff, Destination::Top, Draft::note(note, Priority::Low)).await.map(drop)
}

/// A person's task is shown with `priority`. One that nobody has taken rings whoever wrote it, if that is a person.
pub async fn fell_due(op: &mut Op, id: &TaskId, priority: Priority) -> Result<()> {
    let task = find(&mut op.tx, id).await?;
    let (team, Some(due)) = (op.config.team(&task.team)?, task.due) else { return Ok(()) };
    op.set_timer_in(&Timer::TaskOverdue(id.clone()), Span(between(due, op.now).max(SHOWN_AGAIN.0))).await?;
    let person = op.config.person_named(task.owner.as_ref().unwrap_or(&task.from).as_str()).cloned();
    if let (Some(agent), None) = (&task.owner, &person) {
        let text = format!("Task {id} is due: {}", task.title);
        return op
            .mail(&team.name, agent, Mail::from_bridge(MailKind::StatusRequest, text, op.now).about_task(&task))
            .await;
    }
    let calls = Vec::from_iter(person.filter(|person| team.members.contains(person)));
    if priority != Priority::Low
        && let Some(morning) = quiet::until_any(op, &team, &calls).await?
    {
        return Ok(store::timers::set(&mut op.tx, &Timer::TaskDue(id.clone()), morning).await?);
    }
    let note =
        Note::new("⏰", task.owner.as_ref().map_or(team.name.as_str(), AgentName::as_str), "has a task that is due");
    let note = Note { calls, ..note_about(op, &team, &task, note) };
    match team.chats_taking(Subject::Handoff).is_empty() && priority != Priority::Low {
        true => posting::announce(op, &team, note, priority).await,
        false => {
            posting::to_team(op, &team, Subject::Handoff, Destination::Top, Draft::note(note, priority)).await.map(drop)
        }
    }
}

/// Puts back the tasks of someone who has left.
pub async fn release_all(op: &mut Op, team: &Team, person: &PersonName) -> Result<()> {
    let bridge = Speaker::bridge(op.config.team(&team.name)?);
    let theirs = TaskSelection::of(&team.name).owned_by(Some(person.into())).in_order(TaskOrder::Due);
    for summary in store::tasks::summaries(&mut op.tx, &theirs, limits::UNFINISHED_TASKS).await? {
        let mut task = find(&mut op.tx, &summary.id).await?;
        (task.state, task.owner) = (TaskState::Pending, None);
        Editor::from(&bridge).save(op, &mut task, EventKind::TaskReleased).await?;
    }
    Ok(())
}
