//! A team's task board.

use maud::{Markup, html};

use crate::domain::teamwork::task::TaskMove;
use crate::domain::{Refusal, Task, TaskId, TaskState, Via, counted};
use crate::engine::teamwork::tasks::{self, people};
use crate::engine::{self, Op};
use crate::web::submission::SURE;
use crate::web::view::form::Form;
use crate::web::view::{Icon, Page, Section, Tone, parts, text};
use crate::web::{Done, Result, Submission, Visit};
use crate::wire::NewTask;

const MOST_DONE: usize = 20;

pub async fn show(visit: Visit) -> Result {
    let all = tasks::board(&visit.engine, &visit.team.name).await?;
    let all: Vec<_> = all.iter().map(|view| &view.task).collect();
    let skipped: u32 = visit.query.parsed("after").unwrap_or(0);
    let done = tasks::finished(&visit.engine, &visit.team.name, skipped, MOST_DONE + 1).await?;
    let column = |state| Vec::from_iter(all.iter().copied().filter(|task| task.state == state));
    let columns = [
        ("In progress", column(TaskState::InProgress)),
        ("To do", column(TaskState::Pending)),
        (if skipped == 0 { "Done lately" } else { "Done earlier" }, Vec::from_iter(done.iter().take(MOST_DONE))),
    ];
    let older = skipped.saturating_add(MOST_DONE as u32).to_string();
    let content = html! {
        (add_form(&visit))
        @if columns.iter().all(|(_, tasks)| tasks.is_empty()) {
            (parts::empty(Icon::Tasks, "No tasks yet", html! { "Agents add them with " code { "crewline task add" } "." }))
        } @else {
            div.board {
                @for (name, tasks) in &columns {
                    section {
                        h2 { (name) " · " (tasks.len()) }
                        @for task in tasks.iter(){ (ticket(&visit, &all, task)) }
                    }
                }
            }
            @if done.len() > MOST_DONE { a.button href=(visit.href_with("/tasks", &[("after", &older)])) { "Tasks done earlier" } }
        }
    };
    Page::with_query(&visit, Section::Tasks, content).respond(&visit).await
}

fn add_form(visit: &Visit) -> Markup {
    let form = Form::new(visit, format!("new-task-{}", visit.team.name.key()));
    let fields = html! {
        (form.input("title", "What is to be done", ""))
        (form.select("owner", "Who does it", Some("Anyone, agents included"), &visit.team.members))
        (form.input("due", "Due (optional)", "Friday 17:00"))
        button.primary { "Add" }
    };
    html! {
        details.ticket #new-task open[form.refused.is_some()] {
            summary { strong { "Add a task" } }
            (form.post(&Section::Tasks.href(visit), fields))
        }
    }
}

pub async fn change(sent: Submission) -> Result {
    let done = carry_out(&sent).await.map(|toast| Done { to: Section::Tasks.href(&sent.visit), toast });
    sent.answer(done, show).await
}

async fn carry_out(sent: &Submission) -> engine::Result<String> {
    let Submission { visit, form, .. } = sent;
    let field = |name| form.get(name).map(str::trim).filter(|text| !text.is_empty()).map(String::from);
    let Some((id, wanted)) = form.parsed("task").zip(form.parsed(SURE).or(form.parsed("move"))) else {
        let input = NewTask {
            from: visit.person().into(),
            title: field("title").unwrap_or_default(),
            owner: form.parsed("owner"),
            due: field("due"),
            ..NewTask::default()
        };
        let add = async |op: &mut Op| people::add(op, &visit.team, Via::Web, input).await.map(drop);
        visit.engine.operate(async |op| op.once(&sent.key(), add).await).await?;
        return Ok("The task is on the list.".into());
    };
    if form.get(SURE).is_none()
        && let Some(question) = doubt(visit, &id, wanted).await?
    {
        return Err(Refusal::invalid(SURE, question).into());
    }
    let text = field("text").unwrap_or_default();
    visit.engine.operate(async |op| people::perform(op, visit.person(), Via::Web, &id, wanted, &text).await).await
}

/// What to ask before a move that skips work or cuts it short.
async fn doubt(visit: &Visit, id: &TaskId, wanted: TaskMove) -> engine::Result<Option<String>> {
    let board = tasks::board(&visit.engine, &visit.team.name).await?;
    let Some(view) = board.iter().find(|view| view.task.id == *id) else { return Ok(None) };
    Ok(match (wanted, &view.task.owner) {
        (TaskMove::Done, _) if !view.blocked_by.is_empty() => Some(format!(
            "It still waits for {}. Finish it all the same?",
            counted(view.blocked_by.len(), "other task")
        )),
        (TaskMove::Drop, Some(owner)) if view.task.state == TaskState::InProgress => {
            Some(format!("{owner} is working on it. Drop it all the same?"))
        }
        _ => None,
    })
}

fn moves_form(visit: &Visit, form: &Form, task: &Task) -> Markup {
    let moves = people::moves(&visit.config, &visit.team, task, visit.person());
    html! {
        @if !moves.is_empty() {
            (form.post(&Section::Tasks.href(visit), html! {
                input type="hidden" name="task" value=(task.id);
                (form.textarea("text", "A note or the result (optional)"))
                div.folds { @for wanted in moves { button.go[wanted == TaskMove::Done] name="move" value=(wanted) { (wanted) } } }
                (form.confirmation("move"))
            }))
        }
    }
}

fn ticket(visit: &Visit, all: &[&Task], task: &Task) -> Markup {
    let form = Form::new(visit, format!("move-{}", task.id));
    let blocks =
        |other: &&&Task| !other.state.is_finished() && !task.state.is_finished() && task.depends_on.contains(&other.id);
    let blockers: Vec<_> = all.iter().filter(blocks).collect();
    let is_done = task.state.is_finished();
    html! {
        details.ticket id={ "task-" (task.id) } open[form.refused.is_some()] {
            summary {
                strong { (text::plain(&task.title)) }
                small {
                    @if let Some(owner) = &task.owner { (parts::avatar(visit, owner.as_str())) }
                    span.grow {
                        (task.owner.as_ref().map_or("Unassigned", |owner| owner.as_str()))
                        " · " (parts::relative(visit, task.updated_at))
                    }
                    @if task.state == TaskState::Dropped { (parts::pill(Tone::Plain, "Dropped")) }
                    @if let Some(due) = task.due.filter(|_| !is_done) {
                        span.pill.(if due <= visit.now { Tone::Bad } else { Tone::Plain }) { "Due " (parts::date(visit, due)) }
                    }
                    @if !blockers.is_empty() { (parts::pill(Tone::Warning, "Blocked")) }
                    @if task.failures > 0 && !is_done { (parts::pill(Tone::Bad, &counted(task.failures as usize, "failure"))) }
                }
            }
            (text::quoted(&task.body))
            @for blocker in blockers { p.hint { "Waits for " b { (text::brief(&blocker.title)) } } }
            @for (label, words) in [("Last setback", &task.setback), ("Result", &task.result)] {
                @if let Some(words) = words { p.hint { (label) } (text::quoted(words)) }
            }
            (moves_form(visit, &form, task))
            p.hint { "Added by " (task.from) " · " code { (task.id) } }
        }
    }
}
