//! `crewline task` works on the team's task list.

use super::input::{Body, Words};
use super::output::{self, Format, table, unless_taken};
use super::{Context, Exit, Result};
use crate::domain::{AgentName, TaskId, TaskState, listed};
use crate::wire::{Items, NewTask, Reopen, Sender, TaskAction, TaskActionBody, TaskView};

/// Work with the team's shared task list
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    verb: Verb,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Add a task, and print its id
    #[command(
        after_help = "Example:\n  crewline task add --as manager \"Test checkout\" --owner tester --depends-on k7m2q9xd4f"
    )]
    Add {
        /// What is to be done, in one line
        title: String,
        #[command(flatten)]
        body: Body,
        /// The one agent that may claim it, or the person who is to do it
        #[arg(long, value_name = "NAME")]
        owner: Option<AgentName>,
        /// Like "Friday 17:00", 2d or 2027-01-08
        #[arg(long, value_name = "WHEN")]
        due: Option<String>,
        /// A task that must be completed first. Repeat it for more
        #[arg(long, value_name = "ID", value_delimiter = ',')]
        depends_on: Vec<TaskId>,
    },
    /// List the tasks that are not completed
    #[command(after_help = "Example:\n  crewline task list --all")]
    List {
        /// Also list the latest completed ones
        #[arg(long)]
        all: bool,
    },
    /// Show one task in full
    #[command(after_help = "Example:\n  crewline task show k7m2q9xd4f")]
    Show { id: TaskId },
    /// Take a task and print its id. Exits 1 if it can't be had
    #[command(after_help = "Example:\n  id=$(crewline task claim --as coder --next)")]
    Claim {
        #[arg(required_unless_present = "next", conflicts_with = "next")]
        id: Option<TaskId>,
        /// Take the oldest that is free, your own first
        #[arg(long)]
        next: bool,
    },
    /// Mark your task done. Those that waited for it get the result
    #[command(after_help = "Example:\n  crewline task complete --as coder k7m2q9xd4f \"The schema is in schema.sql\"")]
    Complete {
        id: TaskId,
        #[command(flatten)]
        result: Words,
    },
    /// Give your task up, with the reason
    #[command(
        after_help = "Example:\n  crewline task fail --as tester k7m2q9xd4f \"The schema lacks an index\" --reopen"
    )]
    Fail {
        id: TaskId,
        #[command(flatten)]
        reason: Words,
        /// Reopen the task before it. Where there are several, name one: --reopen=ID
        #[arg(long, value_name = "ID", num_args = 0..=1, require_equals = true)]
        reopen: Option<Option<TaskId>>,
    },
    /// Put a task back for anyone to claim
    #[command(after_help = "Example:\n  crewline task release --as coder k7m2q9xd4f")]
    Release { id: TaskId },
    /// Make a pending task wait for others
    #[command(after_help = "Example:\n  crewline task depend --as manager k7m2q9xd4f --on p3v8w2hn6c")]
    Depend {
        id: TaskId,
        /// A task that must be completed first
        #[arg(long, value_name = "ID", required = true, value_delimiter = ',')]
        on: Vec<TaskId>,
    },
}

pub async fn run(Args { verb, format }: Args, context: &Context) -> Result {
    let from = |text| Result::Ok(TaskActionBody::new(context.agent()?, text));
    let (id, action, body) = match verb {
        Verb::Add { title, body, owner, due, depends_on } => {
            let task = NewTask { from: context.agent()?, title, body: body.optional()?, owner, due, depends_on };
            let speaker = context.speaker().await?;
            return format.print(&speaker.client.post(&speaker.path("tasks"), &task).await?, id_of);
        }
        Verb::List { all } => return list(context, all, format).await,
        Verb::Show { id } => {
            return format.print(&context.client()?.get(&format!("/v1/tasks/{id}"), &[]).await?, describe);
        }
        Verb::Claim { id, .. } => return claim(context, id, format).await,
        Verb::Complete { id, result } => (id, TaskAction::Complete, from(result.optional()?)?),
        Verb::Fail { id, reason, reopen } => {
            let reopen = reopen.map(|which| which.map_or(Reopen::TheOneBefore(true), Reopen::Task));
            (id, TaskAction::Fail, TaskActionBody { reopen, ..from(reason.optional()?)? })
        }
        Verb::Release { id } => (id, TaskAction::Release, from(None)?),
        Verb::Depend { id, on } => (id, TaskAction::Depend, TaskActionBody { depends_on: on, ..from(None)? }),
    };
    let view: TaskView = context.client()?.post(&format!("/v1/tasks/{id}/{action}"), &body).await?;
    output::note(format!("Task {id} is now {}.", state_text(&view)));
    format.print(&view, |_| String::new())
}

fn id_of(view: &TaskView) -> String {
    view.task.id.to_string()
}

async fn claim(context: &Context, id: Option<TaskId>, format: Format) -> Result {
    let speaker = context.speaker().await?;
    let path = id.map_or_else(|| speaker.path("tasks/next"), |id| format!("/v1/tasks/{id}/claim"));
    let Some(view) = unless_taken(speaker.client.post(&path, &Sender { from: speaker.name.clone() }).await)? else {
        return Ok(Exit::Negative);
    };
    output::note(describe(&view));
    format.print(&view, id_of)
}

async fn list(context: &Context, all: bool, format: Format) -> Result {
    let client = context.client()?;
    let team = context.team(&client).await?;
    let mut tasks: Items<TaskView> =
        client.get(&format!("/v1/teams/{team}/tasks"), &[("brief", (!format.json).to_string())]).await?;
    tasks.items.retain(|view| all || !view.task.state.is_finished());
    let row = |view: &TaskView| {
        let owner = view.task.owner.as_ref().map_or("-".into(), ToString::to_string);
        [view.task.id.to_string(), state_text(view), owner, view.task.title.clone()]
    };
    format.print(&tasks, |tasks| {
        table(["ID", "STATE", "OWNER", "TITLE"], tasks.items.iter().map(row), "No task is open.")
    })
}

fn state_text(view: &TaskView) -> String {
    match view.blocked_by.as_slice() {
        blockers @ [_, ..] if view.task.state == TaskState::Pending => format!("blocked by {}", listed(blockers)),
        _ => view.task.state.to_string(),
    }
}

fn describe(view: &TaskView) -> String {
    let task = &view.task;
    let owner = task.owner.as_ref().map(|owner| format!(", owned by {owner}")).unwrap_or_default();
    let mut lines =
        vec![format!("{}: {}", task.id, task.title), format!("From {}, {}{owner}", task.from, state_text(view))];
    lines.extend(task.due.map(|due| format!("Due {}", output::when(due))));
    for (label, text) in
        [("Details", Some(&task.body)), ("Result", task.result.as_ref()), ("Setback", task.setback.as_ref())]
    {
        lines.extend(text.filter(|text| !text.is_empty()).map(|text| format!("{label}:\n{}", output::indented(text))));
    }
    lines.join("\n")
}
