//! The team's shared task list.

use super::{auto_escalations, watchdog};
use crate::domain::task::leads_to;
use crate::domain::{
    AgentName, Cause, Event, EventKind, Grant, Mail, MailKind, Refusal, Task, TaskId, TaskState, TeamName, counted,
    limits, listed, refusal,
};
use crate::engine::access::roster::{self, Speaker};
use crate::engine::delivery::posting;
use crate::engine::requests::calls;
use crate::engine::{Engine, Op, Result};
use crate::store::{self, Db};
use crate::wire::{NewTask, Reopen, Sender, TaskAction, TaskActionBody as Input, TaskView};

/// How many completed tasks a listing ends with.
const COMPLETED_LISTED: i64 = 200;

async fn find(db: &mut Db, id: &TaskId) -> Result<Task> {
    let unknown = || Refusal::NotFound(format!("There is no task `{id}`. `crewline task list` shows the ids."));
    Ok(store::tasks::get(db, id).await?.ok_or_else(unknown)?)
}

pub async fn get(engine: &Engine, id: &TaskId) -> Result<TaskView> {
    let mut db = engine.read().await?;
    let task = find(&mut db, id).await?;
    view(&mut db, task).await
}

pub async fn board(engine: &Engine, team: &TeamName) -> Result<Vec<TaskView>> {
    Ok(list(&mut *engine.read().await?, team).await?)
}

async fn view(db: &mut Db, task: Task) -> Result<TaskView> {
    let blocked_by = match task.depends_on.is_empty() {
        true => Vec::new(),
        false => store::tasks::unfinished(db, &task.team).await?.blockers(&task),
    };
    Ok(TaskView { task, blocked_by })
}

/// The unfinished tasks, oldest first, and then the latest to be completed.
pub async fn list(db: &mut Db, team: &TeamName) -> store::Result<Vec<TaskView>> {
    let (unfinished, completed) =
        (store::tasks::unfinished(db, team).await?, store::tasks::completed(db, team, COMPLETED_LISTED).await?);
    let view = |task: &Task| TaskView { blocked_by: unfinished.blockers(task), task: task.clone() };
    Ok(unfinished.0.iter().chain(&completed).map(view).collect())
}

pub async fn add(op: &mut Op, speaker: &Speaker, input: NewTask) -> Result<TaskView> {
    let Speaker { team, name, .. } = speaker;
    let body = input.body.unwrap_or_default();
    refusal::bounded("body", &body)?;
    let owner = match &input.owner {
        Some(owner) if team.declared(owner).unwrap_or(owner) == name => Some(name.clone()),
        Some(owner) => {
            let owner = roster::recipient(op, speaker, owner, "owner").await?.name;
            roster::require_present(op, team, &owner).await?;
            Some(owner)
        }
        None => None,
    };
    let (title, unfinished) =
        (refusal::title("title", &input.title)?, store::tasks::unfinished(&mut op.tx, &team.name).await?);
    let words = |title: &str| title.split_whitespace().map(str::to_lowercase).collect::<Vec<_>>();
    // An agent that starts afresh at each check-in finds the same thing to do each time.
    if let Some(twin) = unfinished.0.iter().find(|task| task.is_of(name) && words(&task.title) == words(&title))
        && calls::checkin_of(op, speaker).await?.is_some()
    {
        return view(&mut op.tx, twin.clone()).await;
    }
    if unfinished.0.len() >= limits::UNFINISHED_TASKS {
        let detail =
            format!("The team is at the limit of {} unfinished tasks. Complete some first.", limits::UNFINISHED_TASKS);
        return Err(Refusal::TooMany(detail).into());
    }
    let mut task = Task {
        team: team.name.clone(),
        from: name.clone(),
        title,
        body,
        owner,
        created_at: op.now,
        updated_at: op.now,
        launch: speaker.launch.clone(),
        ..Task::default()
    };
    depend(op, &mut task, input.depends_on).await?;
    save(op, speaker, &mut task, EventKind::TaskAdded).await?;
    let view = view(&mut op.tx, task).await?;
    if view.blocked_by.is_empty() && view.task.owner.as_ref() != Some(name) {
        announce_ready(op, speaker, &view.task).await?;
    }
    Ok(view)
}

pub async fn claim_next(op: &mut Op, speaker: &Speaker, _: Sender) -> Result<TaskView> {
    roster::require_running(op, &speaker.team).await?;
    let unfinished = store::tasks::unfinished(&mut op.tx, &speaker.team.name).await?;
    let none = || {
        Refusal::Conflict(format!(
            "No task is free for you, with {} left. Wait on your inbox.",
            counted(unfinished.0.len(), "task")
        ))
    };
    let mut task = unfinished.next_for(&speaker.name).cloned().ok_or_else(none)?;
    claim(op, speaker, &mut task).await?;
    view(&mut op.tx, task).await
}

pub async fn perform(op: &mut Op, grant: &Grant, id: &TaskId, action: TaskAction, input: Input) -> Result<TaskView> {
    let mut task = find(&mut op.tx, id).await?;
    let speaker = roster::speaker(op, grant, &task.team, &input.from).await?;
    let text = input.text.filter(|text| !text.trim().is_empty());
    refusal::bounded("text", text.as_deref().unwrap_or_default())?;
    match action {
        TaskAction::Claim => claim(op, &speaker, &mut task).await?,
        TaskAction::Complete => complete(op, &speaker, &mut task, text).await?,
        TaskAction::Fail => fail(op, &speaker, &mut task, text, input.reopen).await?,
        TaskAction::Release => release(op, &speaker, &mut task).await?,
        TaskAction::Depend => {
            require_say(&speaker, &task)?;
            if task.state != TaskState::Pending {
                return Err(
                    Refusal::Conflict("Only a pending task can be made to wait. Release it first.".into()).into()
                );
            }
            depend(op, &mut task, input.depends_on).await?;
            save(op, &speaker, &mut task, EventKind::TaskChanged).await?;
        }
    }
    view(&mut op.tx, task).await
}

async fn save(op: &mut Op, speaker: &Speaker, task: &mut Task, kind: EventKind) -> Result<()> {
    task.updated_at = op.now;
    store::tasks::put(&mut op.tx, task).await?;
    op.record(
        Event::new(kind, &task.team, op.now).by_actor(&speaker.actor()).saying(format!("{}: {}", task.id, task.title)),
    )
    .await?;
    watchdog::follow_task(op, &speaker.team, task).await?;
    posting::refresh_board(op, &speaker.team).await
}

/// Writes to `reader` about the task, unless it is the speaker's own doing.
async fn tell(op: &mut Op, speaker: &Speaker, reader: &AgentName, task: &Task, text: String) -> Result<()> {
    if *reader == speaker.name {
        Ok(())
    } else {
        op.mail(&task.team, reader, Mail::new(MailKind::Task, &speaker.name, text, op.now).about_task(task)).await
    }
}

/// Tells the owner, if it has one, that it can start, with what the tasks before it came to.
async fn announce_ready(op: &mut Op, speaker: &Speaker, task: &Task) -> Result<()> {
    let Some(owner) = &task.owner else { return Ok(()) };
    watchdog::watch(op, &speaker.team, owner).await?;
    let mut text =
        format!("Task {} is yours and ready to claim: {}\n\n{}", task.id, task.title, task.body).trim_end().to_owned();
    for id in &task.depends_on {
        if let Some(before) = store::tasks::get(&mut op.tx, id).await? {
            text += &format!(
                "\n\nResult of {id}, {}:\n{}",
                before.title,
                before.result.as_deref().unwrap_or("None was given.")
            );
        }
    }
    op.mail(&task.team, owner, Mail::new(MailKind::Task, &speaker.name, text, op.now).about_task(task)).await
}

async fn depend(op: &mut Op, task: &mut Task, ids: Vec<TaskId>) -> Result<()> {
    let wrong = |detail: String| Err(Refusal::invalid("depends_on", detail).into());
    if task.depends_on.len() + ids.len() > limits::DEPENDENCIES {
        return wrong(format!(
            "`depends_on` is over the limit of {}. Gather some under a task of their own.",
            limits::DEPENDENCIES
        ));
    }
    // Completed tasks count too, since they can be reopened. Nothing can lead to a task that is new.
    let is_new = store::tasks::get(&mut op.tx, &task.id).await?.is_none();
    let others = if is_new { Vec::new() } else { store::tasks::all(&mut op.tx, &task.team).await? };
    for id in ids {
        if store::tasks::get(&mut op.tx, &id).await?.is_none_or(|other| other.team != task.team) {
            return wrong(format!("The team has no task `{id}`. `depends_on` takes the ids of tasks that exist."));
        }
        if leads_to(&others, &id, &task.id) {
            return wrong(format!(
                "That would make a cycle: {id} can't be done before {}. Split one of them.",
                task.id
            ));
        }
        if !task.depends_on.contains(&id) {
            task.depends_on.push(id);
        }
    }
    Ok(())
}

async fn claim(op: &mut Op, speaker: &Speaker, task: &mut Task) -> Result<()> {
    roster::require_running(op, &speaker.team).await?;
    roster::note_return(op, speaker).await?;
    store::tasks::unfinished(&mut op.tx, &task.team).await?.may_claim(task, &speaker.name)?;
    (task.state, task.owner) = (TaskState::InProgress, Some(speaker.name.clone()));
    save(op, speaker, task, EventKind::TaskClaimed).await
}

async fn complete(op: &mut Op, speaker: &Speaker, task: &mut Task, result: Option<String>) -> Result<()> {
    task.require_held_by(&speaker.name)?;
    (task.state, task.result, task.setback) = (TaskState::Completed, result, None);
    save(op, speaker, task, EventKind::TaskCompleted).await?;
    let report =
        format!("Task {} is completed: {}\n\n{}", task.id, task.title, task.result.as_deref().unwrap_or_default());
    tell(op, speaker, &task.from, task, report.trim_end().into()).await?;
    let unfinished = store::tasks::unfinished(&mut op.tx, &task.team).await?;
    let freed = |next: &&Task| {
        next.state == TaskState::Pending && next.depends_on.contains(&task.id) && unfinished.blockers(next).is_empty()
    };
    for next in unfinished.0.iter().filter(freed) {
        announce_ready(op, speaker, next).await?;
    }
    Ok(())
}

async fn fail(
    op: &mut Op,
    speaker: &Speaker,
    task: &mut Task,
    reason: Option<String>,
    reopen: Option<Reopen>,
) -> Result<()> {
    task.require_held_by(&speaker.name)?;
    let (team, reason) = (&speaker.team, reason.unwrap_or_else(|| "No reason was given.".into()));
    let before = match at_fault(task, reopen)? {
        Some(id) => Some(find(&mut op.tx, &id).await?),
        None => None,
    };
    let limit = team.limits.task_reopens;
    let (asked_to_reopen, before) = (before.is_some(), before.filter(|before| before.reopens < limit));
    (task.state, task.setback, task.failures) = (TaskState::Pending, Some(reason.clone()), task.failures + 1);
    // It stays its owner's while it waits for mended input. Otherwise anyone may try.
    task.owner = task.owner.take().filter(|_| before.is_some());
    save(op, speaker, task, EventKind::TaskFailed).await?;
    tell(op, speaker, &task.from, task, format!("Task {} failed: {}\n\n{reason}", task.id, task.title)).await?;

    match before {
        Some(mut before) if before.state == TaskState::Completed => {
            (before.state, before.setback, before.reopens) =
                (TaskState::Pending, Some(reason.clone()), before.reopens + 1);
            save(op, speaker, &mut before, EventKind::TaskReopened).await?;
            let text = format!(
                "Task {} is reopened, since {} failed on its result. Claim it again.\n\n{reason}",
                before.id, task.id
            );
            tell(op, speaker, before.owner.as_ref().unwrap_or(&before.from), &before, text).await
        }
        None if asked_to_reopen || task.failures > limit => {
            let title = format!("The task \"{}\" keeps failing. What now?", limits::headline(&task.title));
            let body = format!("{} says: {reason}", speaker.name);
            auto_escalations::raise_once(op, team, Cause::Task(task.id.clone()), title, body).await
        }
        _ => Ok(()),
    }
}

fn at_fault(task: &Task, reopen: Option<Reopen>) -> Result<Option<TaskId>, Refusal> {
    match (reopen, task.depends_on.as_slice()) {
        (None | Some(Reopen::TheOneBefore(false)), _) => Ok(None),
        (Some(Reopen::TheOneBefore(true)), [only]) => Ok(Some(only.clone())),
        (Some(Reopen::Task(id)), before) if before.contains(&id) => Ok(Some(id)),
        (_, []) => Err(Refusal::invalid("reopen", "This task depends on no other. Fail it without `reopen`.")),
        (_, before) => {
            Err(Refusal::invalid("reopen", format!("Say in `reopen` which to reopen, out of {}.", listed(before))))
        }
    }
}

/// Its owner has a say over a task, as do its author and the owner's supervisor.
fn require_say(speaker: &Speaker, task: &Task) -> Result<(), Refusal> {
    let supervisor = speaker.team.supervisor_of(task.owner.as_ref().unwrap_or(&task.from));
    let allowed = [Some(&task.from), task.owner.as_ref(), supervisor].contains(&Some(&speaker.name));
    allowed
        .then_some(())
        .ok_or_else(|| Refusal::Forbidden(format!("Task {} is not yours to change. Ask {}.", task.id, task.from)))
}

async fn release(op: &mut Op, speaker: &Speaker, task: &mut Task) -> Result<()> {
    require_say(speaker, task)?;
    let Some(owner) = task.owner.take().filter(|_| task.state != TaskState::Completed) else {
        return Err(Refusal::Conflict(format!("Task {} is {} and held by nobody.", task.id, task.state)).into());
    };
    task.state = TaskState::Pending;
    save(op, speaker, task, EventKind::TaskReleased).await?;
    watchdog::relieved(op, &speaker.team, &owner).await?;
    tell(op, speaker, &owner, task, format!("Task {} was taken off you, so stop work on it: {}", task.id, task.title))
        .await
}
