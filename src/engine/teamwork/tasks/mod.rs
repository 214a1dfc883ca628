//! The team's shared task list, and what follows from a change to it whoever makes that.

pub mod agents;
pub mod lists;
pub mod people;

use super::watchdog;
use crate::config::Team;
use crate::domain::TaskSelection;
use crate::domain::{
    Actor, AgentName, Event, EventKind, Mail, MailKind, Note, PersonName, Refusal, RequestId, Task, TaskId, TaskState,
    Timer, limits, listed, match_key, refusal,
};
use crate::engine::access::roster::Speaker;
use crate::engine::delivery::posting;
use crate::engine::requests::deadline;
use crate::engine::{Engine, Op, Result};
use crate::store::{self, Db};
use crate::wire::{NewTask, TaskView};

async fn find(db: &mut Db, id: &TaskId) -> Result<Task> {
    let unknown = || Refusal::NotFound(format!("There is no task `{id}`. `crewline task list` shows the ids."));
    Ok(store::tasks::get(db, id).await?.ok_or_else(unknown)?)
}

pub async fn get(engine: &Engine, id: &TaskId) -> Result<TaskView> {
    let mut db = engine.read().await?;
    let task = find(&mut db, id).await?;
    view(&mut db, task).await
}

async fn view(db: &mut Db, task: Task) -> Result<TaskView> {
    Ok(TaskView { blocked_by: store::tasks::blockers(db, &task).await?, task, is_cut: false })
}

async fn depend(op: &mut Op, task: &mut Task, ids: Vec<TaskId>) -> Result<()> {
    let wrong = |detail: String| Err(Refusal::invalid("depends_on", detail).into());
    if task.depends_on.len() + ids.len() > limits::DEPENDENCIES {
        return wrong(format!(
            "`depends_on` is over the limit of {}. Gather some under a task of their own.",
            limits::DEPENDENCIES
        ));
    }
    let later = if ids.is_empty() { Vec::new() } else { store::tasks::with_dependents(&mut op.tx, &task.id).await? };
    for id in ids {
        if store::tasks::get(&mut op.tx, &id).await?.is_none_or(|other| other.team != task.team) {
            return wrong(format!("The team has no task `{id}`. `depends_on` takes the ids of tasks that exist."));
        }
        if later.contains(&id) {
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

fn member<'a>(team: &'a Team, name: &str) -> Result<&'a PersonName, Refusal> {
    let unknown = || {
        Refusal::invalid("owner", format!("`{name}` is not on this team. Its people are {}.", listed(&team.members)))
    };
    team.members.iter().find(|person| person.key() == match_key(name)).ok_or_else(unknown)
}

/// An agent or a person who changes a team's list.
struct Editor<'a> {
    team: &'a Team,
    actor: Actor,
}

impl<'a> From<&'a Speaker> for Editor<'a> {
    fn from(speaker: &'a Speaker) -> Self {
        Self { team: &speaker.team, actor: speaker.actor() }
    }
}

impl Editor<'_> {
    /// The names in `input` have been checked.
    async fn add(&self, op: &mut Op, input: NewTask, launch: Option<RequestId>) -> Result<TaskView> {
        let NewTask { from, title, body, owner, due, depends_on } = input;
        let (title, body) = (refusal::title("title", &title)?, body.unwrap_or_default());
        refusal::bounded("body", &body)?;
        let zone =
            op.config.person_named(from.as_str()).map_or(self.team.zone, |person| op.config.zone_of(self.team, person));
        let hint = "`due` is no time that the bridge can read. Write one like `2027-01-08 17:00`, `Friday` or `2d`.";
        let unclear = || Refusal::invalid("due", hint);
        let due = due.map(|due| deadline::understand(&due, op.now, zone).ok_or_else(unclear)).transpose()?;
        if store::tasks::count(&mut op.tx, &TaskSelection::of(&self.team.name)).await? >= limits::UNFINISHED_TASKS {
            let detail = format!(
                "The team is at the limit of {} unfinished tasks. Complete some first.",
                limits::UNFINISHED_TASKS
            );
            return Err(Refusal::TooMany(detail).into());
        }

        let team = self.team.name.clone();
        let mut task = Task { team, from, title, body, owner, due, launch, created_at: op.now, ..Task::default() };
        depend(op, &mut task, depends_on).await?;
        self.save(op, &mut task, EventKind::TaskAdded).await?;
        if let Some(due) = task.due {
            store::timers::set(&mut op.tx, &Timer::TaskDue(task.id.clone()), due).await?;
        }
        let view = view(&mut op.tx, task).await?;
        if view.blocked_by.is_empty() && view.task.owner.as_ref() != Some(&view.task.from) {
            self.announce_ready(op, &view.task).await?;
        }
        Ok(view)
    }

    /// Completes or drops it. Either way its author is told, and nothing waits for it any longer.
    async fn finish(&self, op: &mut Op, task: &mut Task, state: TaskState, result: Option<String>) -> Result<()> {
        (task.state, task.result, task.setback) = (state, result, None);
        let kind = if state == TaskState::Dropped { EventKind::TaskDropped } else { EventKind::TaskCompleted };
        self.save(op, task, kind).await?;
        store::timers::cancel(&mut op.tx, &Timer::TaskDue(task.id.clone())).await?;
        let report =
            format!("Task {} is {state}: {}\n\n{}", task.id, task.title, task.result.as_deref().unwrap_or_default());
        self.tell(op, &task.from, task, report.trim_end().into()).await?;

        for id in store::tasks::unblocked_by(&mut op.tx, &task.id).await? {
            let next = find(&mut op.tx, &id).await?;
            self.announce_ready(op, &next).await?;
        }
        Ok(())
    }

    async fn save(&self, op: &mut Op, task: &mut Task, kind: EventKind) -> Result<()> {
        task.updated_at = op.now;
        store::tasks::put(&mut op.tx, task).await?;
        let event = Event::new(kind, &task.team, op.now).by_actor(&self.actor);
        op.record(event.saying(format!("{}: {}", task.id, task.title))).await?;
        watchdog::follow_task(op, self.team, task).await?;
        posting::refresh_board(op, self.team).await
    }

    /// Writes to `reader` about the task, unless it is their own doing.
    async fn tell(&self, op: &mut Op, reader: &AgentName, task: &Task, text: String) -> Result<()> {
        match op.config.person_named(reader.as_str()) {
            _ if reader.as_str() == self.actor.name() => Ok(()),
            Some(_) => {
                people::post(op, self.team, Note::new("🗂", self.actor.name(), format!("to {reader}")).saying(text))
                    .await
            }
            None => {
                op.mail(&task.team, reader, Mail::by(&self.actor, MailKind::Task, text, op.now).about_task(task)).await
            }
        }
    }

    /// Tells the owner, if it has one, that it can start, with what the tasks before it came to.
    async fn announce_ready(&self, op: &mut Op, task: &Task) -> Result<()> {
        let Some(owner) = &task.owner else { return Ok(()) };
        if op.config.person_named(owner.as_str()).is_some() {
            let note =
                people::note_about(op, self.team, task, Note::new("📌", &task.from, format!("has a task for {owner}")));
            return people::post(op, self.team, note).await;
        }
        watchdog::watch(op, self.team, owner).await?;
        let mut text = format!("Task {} is yours and ready to claim: {}\n\n{}", task.id, task.title, task.body)
            .trim_end()
            .to_owned();
        for id in &task.depends_on {
            if let Some(before) = store::tasks::get(&mut op.tx, id).await? {
                let none = if before.state == TaskState::Dropped {
                    "It was dropped, and has not been done."
                } else {
                    "None was given."
                };
                text += &format!("\n\nResult of {id}, {}:\n{}", before.title, before.result.as_deref().unwrap_or(none));
            }
        }
        op.mail(&task.team, owner, Mail::new(MailKind::Task, self.actor.name(), text, op.now).about_task(task)).await
    }
}
