//! What agents do to tasks.

use super::{Editor, depend, find, view};
use crate::domain::TaskSelection;
use crate::domain::{Bearer, Cause, EventKind, Refusal, Task, TaskId, TaskState, counted, limits, listed, refusal};
use crate::engine::access::roster::{self, Speaker};
use crate::engine::requests::calls;
use crate::engine::teamwork::{auto_escalations, watchdog};
use crate::engine::{Op, Result};
use crate::store;
use crate::wire::{NewTask, Reopen, Sender, TaskAction, TaskActionBody as Input, TaskView};

pub async fn add(op: &mut Op, speaker: &Speaker, input: NewTask) -> Result<TaskView> {
    let Speaker { team, name, .. } = speaker;
    let owner = match &input.owner {
        Some(owner) if team.declared(owner).unwrap_or(owner) == name => Some(name.clone()),
        Some(owner) if op.config.person_named(owner.as_str()).is_some() => {
            Some(super::member(team, owner.as_str())?.into())
        }
        Some(owner) => {
            let owner = roster::recipient(op, speaker, owner, "owner").await?.name;
            roster::require_present(op, team, &owner).await?;
            Some(owner)
        }
        None => None,
    };
    // An agent that starts afresh at each check-in finds the same thing to do each time.
    if calls::checkin_of(op, speaker).await?.is_some() {
        let alike = TaskSelection { title: Some(input.title.clone()), ..TaskSelection::of(&team.name) };
        let alike = store::tasks::summaries(&mut op.tx, &alike, limits::UNFINISHED_TASKS).await?;
        if let Some(twin) = alike.iter().find(|task| task.from == *name || task.owner.as_ref() == Some(name)) {
            let twin = find(&mut op.tx, &twin.id).await?;
            return view(&mut op.tx, twin).await;
        }
    }
    Editor::from(speaker).add(op, NewTask { from: name.clone(), owner, ..input }, speaker.launch.clone()).await
}

/// The oldest that is assigned to the agent, else the oldest that is nobody's.
pub async fn claim_next(op: &mut Op, speaker: &Speaker, _: Sender) -> Result<TaskView> {
    roster::require_running(op, &speaker.team).await?;
    let all = TaskSelection::of(&speaker.team.name);
    for owner in [Some(speaker.name.clone()), None] {
        if let Some(next) = store::tasks::summaries(&mut op.tx, &all.clone().ready().owned_by(owner), 1).await?.pop() {
            let mut task = find(&mut op.tx, &next.id).await?;
            claim(op, speaker, &mut task).await?;
            return view(&mut op.tx, task).await;
        }
    }
    let left = counted(store::tasks::count(&mut op.tx, &all).await?, "task");
    Err(Refusal::Conflict(format!("No task is free for you, with {left} left. Wait on your inbox.")).into())
}

pub async fn perform(op: &mut Op, bearer: &Bearer, id: &TaskId, action: TaskAction, input: Input) -> Result<TaskView> {
    let mut task = find(&mut op.tx, id).await?;
    let speaker = roster::speaker(op, bearer, &task.team, &input.from).await?;
    let text = input.text.filter(|text| !text.trim().is_empty());
    refusal::bounded("text", text.as_deref().unwrap_or_default())?;
    match action {
        TaskAction::Claim => claim(op, &speaker, &mut task).await?,
        TaskAction::Complete => {
            task.require_held_by(&speaker.name)?;
            Editor::from(&speaker).finish(op, &mut task, TaskState::Completed, text).await?;
        }
        TaskAction::Fail => fail(op, &speaker, &mut task, text, input.reopen).await?,
        TaskAction::Release => release(op, &speaker, &mut task).await?,
        TaskAction::Depend => {
            require_say(&speaker, &task)?;
            if task.state != TaskState::Pending {
                let detail = "Only a pending task can be made to wait. Release it first.";
                return Err(Refusal::Conflict(detail.into()).into());
            }
            depend(op, &mut task, input.depends_on).await?;
            Editor::from(&speaker).save(op, &mut task, EventKind::TaskChanged).await?;
        }
    }
    view(&mut op.tx, task).await
}

async fn claim(op: &mut Op, speaker: &Speaker, task: &mut Task) -> Result<()> {
    roster::require_running(op, &speaker.team).await?;
    roster::note_return(op, speaker).await?;
    task.require_claimable(&speaker.name, &store::tasks::blockers(&mut op.tx, task).await?)?;
    (task.state, task.owner) = (TaskState::InProgress, Some(speaker.name.clone()));
    Editor::from(speaker).save(op, task, EventKind::TaskClaimed).await
}

async fn fail(
    op: &mut Op,
    speaker: &Speaker,
    task: &mut Task,
    reason: Option<String>,
    reopen: Option<Reopen>,
) -> Result<()> {
    task.require_held_by(&speaker.name)?;
    let (team, editor) = (&speaker.team, Editor::from(speaker));
    let reason = reason.unwrap_or_else(|| "No reason was given.".into());
    let before = match at_fault(task, reopen)? {
        Some(id) => Some(find(&mut op.tx, &id).await?),
        None => None,
    };
    let limit = team.limits.task_reopens;
    let (asked_to_reopen, before) =
        (before.is_some(), before.filter(|before| before.reopens < limit && before.state != TaskState::Dropped));
    (task.state, task.setback, task.failures) = (TaskState::Pending, Some(reason.clone()), task.failures + 1);
    // It stays its owner's while it waits for mended input. Otherwise anyone may try.
    task.owner = task.owner.take().filter(|_| before.is_some());
    editor.save(op, task, EventKind::TaskFailed).await?;
    editor.tell(op, &task.from, task, format!("Task {} failed: {}\n\n{reason}", task.id, task.title)).await?;

    match before {
        Some(mut before) if before.state == TaskState::Completed => {
            (before.state, before.setback, before.reopens) =
                (TaskState::Pending, Some(reason.clone()), before.reopens + 1);
            editor.save(op, &mut before, EventKind::TaskReopened).await?;
            let text = format!(
                "Task {} is reopened, since {} failed on its result. Claim it again.\n\n{reason}",
                before.id, task.id
            );
            editor.tell(op, before.owner.as_ref().unwrap_or(&before.from), &before, text).await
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
    let Some(owner) = task.owner.take().filter(|_| !task.state.is_finished()) else {
        return Err(Refusal::Conflict(format!("Task {} is {} and held by nobody.", task.id, task.state)).into());
    };
    task.state = TaskState::Pending;
    Editor::from(speaker).save(op, task, EventKind::TaskReleased).await?;
    watchdog::relieved(op, &speaker.team, &owner).await?;
    let text = format!("Task {} was taken off you, so stop work on it: {}", task.id, task.title);
    Editor::from(speaker).tell(op, &owner, task, text).await
}
