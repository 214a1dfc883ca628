//! A team's task board.

use maud::{Markup, html};

use crate::domain::teamwork::task::TaskMove;
use crate::domain::{Task, TaskState, Via, counted, limits};
use crate::engine::teamwork::tasks::{self, people};
use crate::web::view::{Icon, Page, Section, Tone, parts, text};
use crate::web::{PageError, Result, Submission, Visit, cookies};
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
    html! {
        details.ticket #new-task {
            summary { strong { "Add a task" } }
            form.fields method="post" action=(Section::Tasks.href(visit)) {
                (parts::csrf(visit))
                label for="task-title" { "What is to be done" }
                input #task-title name="title" required maxlength=(limits::TITLE_CHARS);
                label for="task-owner" { "Who does it" }
                select #task-owner name="owner" {
                    option value="" { "Anyone, agents included" }
                    @for person in &visit.team.members { option value=(person) { (person) } }
                }
                label for="task-due" { "Due (optional)" }
                input #task-due name="due" placeholder="Friday 17:00";
                button.primary { "Add" }
            }
        }
    }
}

pub async fn change(Submission { visit, form }: Submission) -> Result {
    let field = |name| form.get(name).map(str::trim).filter(|text| !text.is_empty()).map(String::from);
    let (title, text) = (field("title").unwrap_or_default(), field("text").unwrap_or_default());
    let toast = visit
        .engine
        .operate(async |op| match form.parsed("task").zip(form.parsed("move")) {
            Some((id, wanted)) => people::perform(op, visit.person(), Via::Web, &id, wanted, &text).await,
            None => {
                let input = NewTask {
                    from: visit.person().into(),
                    title: title.clone(),
                    owner: form.parsed("owner"),
                    due: field("due"),
                    ..NewTask::default()
                };
                people::add(op, &visit.team, Via::Web, input).await.map(|_| "The task is on the list.".into())
            }
        })
        .await
        .map_err(|error| PageError::from(error).giving_back(vec![title + &text]))?;
    Ok(cookies::redirect_with_toast(&Section::Tasks.href(&visit), &toast))
}

fn moves_form(visit: &Visit, task: &Task) -> Markup {
    let moves = people::moves(&visit.config, &visit.team, task, visit.person());
    html! {
        @if !moves.is_empty() {
            form.fields method="post" action=(Section::Tasks.href(visit)) {
                (parts::csrf(visit))
                input type="hidden" name="task" value=(task.id);
                textarea id={ "result-" (task.id) } name="text" rows="2" aria-label="The result, or why it is dropped" placeholder="The result (optional)" {}
                div.folds { @for wanted in moves { button.go[wanted == TaskMove::Done] name="move" value=(wanted) { (wanted) } } }
            }
        }
    }
}

fn ticket(visit: &Visit, all: &[&Task], task: &Task) -> Markup {
    let blocks =
        |other: &&&Task| !other.state.is_finished() && !task.state.is_finished() && task.depends_on.contains(&other.id);
    let blockers: Vec<_> = all.iter().filter(blocks).collect();
    let is_done = task.state.is_finished();
    html! {
        details.ticket id={ "task-" (task.id) } {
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
                        span.pill.(if due <= visit.now { Tone::Bad } else { Tone::Plain }) { "Due " (parts::relative(visit, due)) }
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
            (moves_form(visit, task))
            p.hint { "Added by " (task.from) " · " code { (task.id) } }
        }
    }
}
