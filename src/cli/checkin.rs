//! `crewline checkin` runs check-ins, and shows their history.

use std::collections::HashSet;
use std::time::Duration;

use super::output::{self, Format, columns, harmless, indented, table, when};
use super::{CommandError, Context, Exit, Result};
use crate::client::{self, Client};
use crate::domain::{CheckinName, Part, PartResult, between, counted, spoken, suggestion};
use crate::wire::{CheckinView, Items, LineupView, NewRun, RunView};

/// Lets the ends of many agents arrive together.
const BETWEEN_LOOKS: Duration = Duration::from_millis(200);

/// Run a check-in, or see what its runs found
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    verb: Verb,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Run a check-in now, and print its digest or the reason for silence
    ///
    /// Exits 1 if an agent failed or was held back. Ctrl-C ends only the wait.
    #[command(after_help = "Examples:\n  crewline checkin run rounds\n  crewline checkin run rounds --dry-run")]
    Run {
        /// [default: the only check-in]
        name: Option<CheckinName>,
        /// Only show who would run, and why each other agent would not
        #[arg(long)]
        dry_run: bool,
        /// Run in spite of quiet hours and recovery mode
        #[arg(long)]
        force: bool,
    },
    /// List the check-ins, with their next and last runs
    #[command(after_help = "Example:\n  crewline checkin list")]
    List,
    /// Show a check-in's latest runs, with each agent's time, result and cost
    #[command(after_help = "Example:\n  crewline checkin history rounds --limit 5")]
    History {
        /// [default: the only check-in]
        name: Option<CheckinName>,
        /// How many runs to show, at most 500
        #[arg(long, short = 'n', default_value_t = 10, value_name = "COUNT")]
        limit: u32,
    },
}

pub async fn run(Args { verb, format }: Args, context: &Context) -> Result {
    let client = context.client()?;
    match verb {
        Verb::List => format.print(&list(context, &client).await?, |all| describe_list(&all.items)),
        Verb::History { name, limit } => {
            let path = path(context, &client, name, "runs").await?;
            let runs: Items<RunView> = client.get(&path, &[("limit", limit.to_string())]).await?;
            format.print(&runs, |runs| describe_history(&runs.items))
        }
        Verb::Run { name, dry_run: true, force } => {
            let path = path(context, &client, name, "lineup").await?;
            format.print(&client.get(&path, &[("force", force.to_string())]).await?, describe_lineup)
        }
        Verb::Run { name, force, .. } => {
            let run = client.post(&path(context, &client, name, "runs").await?, &NewRun { force }).await?;
            report(&follow(&client, run).await?, format)
        }
    }
}

async fn list(context: &Context, client: &Client) -> Result<Items<CheckinView>> {
    let (mut all, team): (Items<CheckinView>, _) = (client.get("/v1/checkins", &[]).await?, context.named_team()?);
    all.items.retain(|checkin| team.as_ref().is_none_or(|team| *team == checkin.team));
    Ok(all)
}

async fn path(context: &Context, client: &Client, name: Option<CheckinName>, part: &str) -> Result<String> {
    let names = match name {
        Some(name) => vec![name],
        None => list(context, client).await?.items.into_iter().map(|checkin| checkin.name).collect(),
    };
    match &names[..] {
        [name] => Ok(format!("/v1/checkins/{name}/{part}")),
        _ => Err(CommandError::Usage(format!("Name a check-in. {}", suggestion("", &names)))),
    }
}

/// Tells of each agent as it ends, through restarts of the bridge.
async fn follow(client: &Client, mut run: RunView) -> Result<RunView> {
    let spinner = output::spinner();
    let (path, mut told) = (format!("/v1/runs/{}", run.id), HashSet::new());
    while run.state.is_going() {
        let show = |answer: std::result::Result<&RunView, &client::Error>| {
            let Ok(run) = answer else {
                spinner.set_message("Waiting for the bridge to come back");
                return false;
            };
            let busy: Vec<_> =
                run.agents.iter().filter(|part| !part.has_ended()).map(|part| part.name.as_str()).collect();
            let ended = run.agents.len() - busy.len();
            spinner.set_message(harmless(&format!("{ended}/{} · {}", run.agents.len(), busy.join(", "))));
            ended > told.len() || !run.state.is_going()
        };
        run = client.poll(&path, &[("seen", told.len().to_string())], show).await?;
        for part in run.agents.iter().filter(|part| part.has_ended() && told.insert(part.name.clone())) {
            let [name, result, time, cost, detail] = cells(part);
            let time = if part.started_at.is_some() { format!("in {time}") } else { String::new() };
            spinner.suspend(|| output::note(output::one_line(&format!("{name}: {result} {time} {cost} {detail}"))));
        }
        if run.state.is_going() {
            tokio::time::sleep(BETWEEN_LOOKS).await;
        }
    }
    Ok(run)
}

fn report(run: &RunView, format: Format) -> Result {
    let problems = run.problems.iter().filter(|_| run.digest.is_none());
    problems.chain(&run.warnings).for_each(|problem| output::note(format!("Warning: {problem}")));
    if run.held {
        output::note("The digest is held until quiet hours end.");
    } else if run.digest.is_some() && run.delivery.is_empty() {
        output::note("No chat of the team takes digests, so this was not posted.");
    } else if run.saved_launches > 0 && run.agents.is_empty() {
        output::note("Nobody was launched. --force runs it anyway.");
    }
    format.print(run, |run| run.digest.clone().or(run.reason.clone()).unwrap_or_default())?;
    Ok(if count(run, PartResult::Failed) + count(run, PartResult::Held) > 0 { Exit::Negative } else { Exit::Success })
}

fn count(run: &RunView, result: PartResult) -> usize {
    run.agents.iter().filter(|part| part.result == result).count()
}

fn dollars(cost: Option<f64>) -> String {
    cost.map(|cost| format!("${cost:.4}")).unwrap_or_default()
}

fn cells(part: &Part) -> [String; 5] {
    let time = part.started_at.zip(part.ended_at).map_or("-".into(), |(start, end)| spoken(between(start, end)));
    let denied = (!part.denied.is_empty()).then(|| format!("(was denied {})", part.denied.join(", ")));
    let detail: Vec<_> =
        part.cause.iter().chain(&part.remark()).map(|cause| format!("({cause})")).chain(denied).collect();
    // While the run is going, it is not known yet whether a permission still waits.
    let is_blocked = part.result == PartResult::Quiet && !part.permissions.is_empty();
    let result = if is_blocked { "blocked".into() } else { part.result.to_string() };
    [part.name.to_string(), result, time, dollars(part.cost_usd), detail.join(" ")]
}

/// What the run found and, apart from that, whether its digest has arrived.
fn outcome(run: &RunView) -> String {
    let mut details = vec![match &run.reason {
        Some(reason) => reason.clone(),
        None if run.state.is_going() => "Running".into(),
        None => format!("{}/{} had updates", count(run, PartResult::News), run.agents.len()),
    }];
    let numbers = [
        (count(run, PartResult::Failed), "failed"),
        (run.saved_launches, "not launched"),
        (count(run, PartResult::Held), "held back"),
        (run.muted.len(), "muted"),
    ];
    details.extend(numbers.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")));
    details.extend(run.late.then(|| "late".into()));
    details.extend(run.held.then(|| "digest held for the morning".into()));
    details.extend(run.delivery.iter().map(|chat| format!("{} {}", chat.platform.title(), chat.state)));
    details.extend(run.cost_usd.is_some().then(|| dollars(run.cost_usd)));
    details.join(" · ")
}

fn describe_list(checkins: &[CheckinView]) -> String {
    let row = |checkin: &CheckinView| {
        let last = checkin.last_run.as_ref().map(|run| format!("{}: {}", when(run.created_at), outcome(run)));
        [
            checkin.name.to_string(),
            checkin.team.to_string(),
            checkin.schedule.as_ref().map_or("on demand".into(), |slots| format!("{slots} ({})", checkin.timezone)),
            checkin.next_runs.first().copied().map_or("-".into(), when),
            checkin.saved_launches.to_string(),
            last.unwrap_or("-".into()),
        ]
    };
    let headings = ["CHECK-IN", "TEAM", "SCHEDULE", "NEXT", "LAUNCHES SAVED", "LAST"];
    table(headings, checkins.iter().map(row), "There are no check-ins. Add a [checkins.NAME] section to the config.")
}

fn describe_history(runs: &[RunView]) -> String {
    if runs.is_empty() {
        output::note("It has not run yet.");
    }
    let describe = |run: &RunView| {
        let mut lines = vec![format!("{}  {}  {}", when(run.slot.unwrap_or(run.created_at)), run.id, outcome(run))];
        lines.extend((!run.agents.is_empty()).then(|| indented(&columns(run.agents.iter().map(cells)))));
        lines.extend(run.lifted_by.iter().map(|cause| indented(&format!("Ran because of {cause}"))));
        let undelivered = run.delivery.iter().filter_map(|chat| chat.error.as_ref());
        let problems = run.problems.iter().chain(&run.warnings).chain(undelivered);
        lines.extend(problems.map(|problem| indented(&format!("Warning: {problem}"))));
        lines.join("\n")
    };
    runs.iter().map(describe).collect::<Vec<_>>().join("\n")
}

fn describe_lineup(lineup: &LineupView) -> String {
    let runners = lineup.agents.iter().map(|agent| {
        let about = crate::domain::limits::headline(agent.description.as_deref().unwrap_or_default());
        [agent.name.to_string(), agent.via.clone(), about]
    });
    let left_out = lineup.left_out.iter().map(|agent| [agent.name.clone(), agent.reason.clone()]);
    let sections = [
        (format!("Would run {}:", counted(lineup.agents.len(), "agent")), columns(runners)),
        ("Left out:".into(), columns(left_out)),
        ("Problems:".into(), lineup.problems.join("\n")),
        ("Let past the guards by:".into(), lineup.lifted_by.join("\n")),
        ("But a run now would launch nobody:".into(), lineup.reason.clone().unwrap_or_default()),
    ];
    let shown = sections.iter().filter(|(_, body)| !body.is_empty());
    let nobody = lineup.agents.is_empty().then(|| "No agent would run.".to_owned());
    let shown = shown.map(|(heading, body)| output::section(heading, body));
    nobody.into_iter().chain(shown).collect::<Vec<_>>().join("\n")
}
