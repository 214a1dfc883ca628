//! A team's task board.

use maud::{Markup, html};

use crate::domain::teamwork::task::TaskMove;
use crate::domain::{Refusal, Task, TaskId, TaskOrder, TaskSelection, TaskState, Via, counted};
use crate::engine::teamwork::tasks::{self, lists, people};
use crate::engine::{self, Op};
use crate::web::submission::SURE;
use crate::web::view::form::Form;
use crate::web::view::{Icon, Page, Section, Tone, parts, text};
use crate::web::{Done, PageError, Result, Submission, Visit};
use crate::wire::{NewTask, TaskView};

const PAGE: usize = 20;
/// Of each text on the board. A task's own page has the rest.
const TEXT_BYTES: usize = 2000;
const MOST_BLOCKERS: usize = 5;

pub fn href(visit: &Visit, id: &TaskId) -> String {
    visit.href("/tasks", &visit.team.name, &[("task", id.as_str())])
}

pub async fn show(mut visit: Visit) -> Result {
    let content = match visit.query.filter("task")? {
        Some(id) => one_task(&mut visit, &id).await?,
        None => board(&visit).await?,
    };
    Page::with_query(&visit, Section::Tasks, content).respond(&visit).await
}

/// Makes the task's team the visit's.
async fn one_task(visit: &mut Visit, id: &TaskId) -> Result<Markup> {
    let view = own_task(visit, id).await?.ok_or_else(PageError::not_found)?;
    visit.team = visit.config.team(&view.task.team)?;
    Ok(html! { (ticket(visit, &view, true).await?) a.button href=(Section::Tasks.href(visit)) { "All tasks" } })
}

async fn own_task(visit: &Visit, id: &TaskId) -> engine::Result<Option<TaskView>> {
    match tasks::get(&visit.engine, id).await {
        Err(engine::Error::Refused(_)) => Ok(None),
        found => Ok(Some(found?).filter(|view| visit.team_named(&view.task.team).is_some())),
    }
}

async fn board(visit: &Visit) -> Result<Markup> {
    let (all, mut columns, mut is_empty) = (TaskSelection::of(&visit.team.name), Vec::new(), true);
    // Each column has its own field in the address, for how far it has been paged.
    for (field, name, more, selection) in [
        ("doing", "In progress", "More in progress", all.clone().in_state(TaskState::InProgress)),
        ("todo", "To do", "More to do", all.clone().in_state(TaskState::Pending)),
        ("after", "Done lately", "Tasks done earlier", all.in_order(TaskOrder::LatestFinished)),
    ] {
        let selection = TaskSelection { after: visit.query.parsed(field).unwrap_or(0), ..selection };
        let page = lists::page(&visit.engine, &selection, PAGE, TEXT_BYTES).await?;
        let (name, count) = match selection.state {
            Some(_) => (name, lists::count(&visit.engine, &selection).await?),
            None => (if selection.after == 0 { name } else { "Done earlier" }, page.items.len()),
        };
        is_empty &= count == 0;
        columns.push(html! {
            section {
                h2 { (name) " · " (count) }
                @for view in &page.items { (ticket(visit, view, false).await?) }
                @if let Some(next) = page.next { a.button href=(visit.href_with("/tasks", &[(field, &next.to_string())])) { (more) } }
            }
        });
    }
    Ok(html! {
        (add_form(visit))
        @if is_empty {
            (parts::empty(Icon::Tasks, "No tasks yet", html! { "Agents add them with " code { "crewline task add" } "." }))
        } @else {
            div.board { @for column in columns { (column) } }
        }
    })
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
    let done = carry_out(&sent).await.map(|toast| Done { to: sent.visit.href_with("/tasks", &[]), toast });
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
    let Some(view) = own_task(visit, id).await? else { return Ok(None) };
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
    let moves = people::moves(&visit.config, &visit.team, (task.state, task.owner.as_ref()), visit.person());
    html! {
        @if !moves.is_empty() {
            (form.post(&visit.href_with("/tasks", &[]), html! {
                input type="hidden" name="task" value=(task.id);
                (form.textarea("text", "A note or the result (optional)"))
                div.folds { @for wanted in moves { button.go[wanted == TaskMove::Done] name="move" value=(wanted) { (wanted) } } }
                (form.confirmation("move"))
            }))
        }
    }
}

async fn ticket(visit: &Visit, view: &TaskView, is_open: bool) -> Result<Markup> {
    let TaskView { task, blocked_by, is_cut } = view;
    let form = Form::new(visit, format!("move-{}", task.id));
    let blockers =
        lists::summaries(&mut *visit.engine.read().await?, &blocked_by[..blocked_by.len().min(MOST_BLOCKERS)]).await?;
    let is_done = task.state.is_finished();
    Ok(html! {
        details.ticket id={ "task-" (task.id) } open[is_open || form.refused.is_some()] {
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
            @for blocker in &blockers { p.hint { "Waits for " b { (text::brief(&blocker.title)) } } }
            @if blocked_by.len() > MOST_BLOCKERS { p.hint { "And for " (blocked_by.len() - MOST_BLOCKERS) " more" } }
            @for (label, words) in [("Last setback", &task.setback), ("Result", &task.result)] {
                @if let Some(words) = words { p.hint { (label) } (text::quoted(words)) }
            }
            @if *is_cut { p { a href=(href(visit, &task.id)) { "Read all of it" } } }
            (moves_form(visit, &form, task))
            p.hint { "Added by " (task.from) " · " code { (task.id) } }
        }
    })
}
