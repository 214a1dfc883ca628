//! A team's task board.

use maud::{Markup, html};

use crate::domain::{Task, TaskState, counted};
use crate::engine::teamwork::tasks;
use crate::web::error::Result;
use crate::web::view::icon::Icon;
use crate::web::view::parts::{self, Tone};
use crate::web::view::shell::{Page, Section};
use crate::web::view::text;
use crate::web::visit::Visit;

const MOST_IN_COLUMN: usize = 100;
const MOST_DONE: usize = 20;

pub async fn show(visit: Visit) -> Result {
    let all = tasks::board(&visit.engine, &visit.team.name).await?;
    let all: Vec<_> = all.iter().map(|view| &view.task).collect();
    let column = |state, most| Vec::from_iter(all.iter().filter(|task| task.state == state).take(most));
    let columns = [
        ("In progress", column(TaskState::InProgress, usize::MAX)),
        ("To do", column(TaskState::Pending, usize::MAX)),
        ("Done lately", column(TaskState::Completed, MOST_DONE)),
    ];
    let content = html! {
        @if columns.iter().all(|(_, tasks)| tasks.is_empty()) {
            (parts::empty(Icon::Tasks, "No tasks yet", html! { "Agents add them with " code { "crewline task add" } "." }))
        } @else {
            div.board {
                @for (name, tasks) in &columns {
                    section {
                        h2 { (name) " · " (tasks.len()) }
                        @for task in tasks.iter().take(MOST_IN_COLUMN) { (ticket(&visit, &all, task)) }
                        @if tasks.len() > MOST_IN_COLUMN { p.hint { code { "crewline task list" } " has the rest." } }
                    }
                }
            }
        }
    };
    Page::of(&visit, Section::Tasks, content).respond(&visit).await
}

fn ticket(visit: &Visit, all: &[&Task], task: &Task) -> Markup {
    let blocks = |other: &&&Task| other.state != TaskState::Completed && task.depends_on.contains(&other.id);
    let blockers: Vec<_> = all.iter().filter(blocks).collect();
    let is_done = task.state == TaskState::Completed;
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
                    @if !blockers.is_empty() { (parts::pill(Tone::Warning, "Blocked")) }
                    @if task.failures > 0 && !is_done { (parts::pill(Tone::Bad, &counted(task.failures as usize, "failure"))) }
                }
            }
            (text::quoted(&task.body))
            @for blocker in blockers { p.hint { "Waits for " b { (text::brief(&blocker.title)) } } }
            @for (label, words) in [("Last setback", &task.setback), ("Result", &task.result)] {
                @if let Some(words) = words { p.hint { (label) } (text::quoted(words)) }
            }
            p.hint { "Added by " (task.from) " · " code { (task.id) } }
        }
    }
}
