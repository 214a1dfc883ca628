//! `crewline plan` submits a plan, and waits for the decision.

use super::input::Body;
use super::submission::Submission;
use super::waiting::WaitOptions;
use super::{Context, Result};
use crate::domain::{PersonName, headline};
use crate::wire::NewPlan;

/// Ask for approval of a plan, and wait for the decision
///
/// Prints the approver's note or feedback. Exits 0 if the plan is approved, 1 if it is rejected or sent back, and 3 if
/// nobody decided.
#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, disable_help_subcommand = true)]
#[command(
    after_help = "Example:\n  crewline plan --as coder --title \"Drop the old tables\" --file plan.md && ./migrate.sh"
)]
pub struct Args {
    #[command(subcommand)]
    instead: Option<Instead>,
    #[command(flatten)]
    plan: Plan,
    #[command(flatten)]
    waiting: WaitOptions,
}

#[derive(clap::Subcommand)]
enum Instead {
    /// Submit a plan without waiting, and print its id
    #[command(after_help = "Example:\n  id=$(crewline plan submit --as coder --file plan.md)")]
    Submit(Plan),
}

#[derive(clap::Args)]
struct Plan {
    /// What the approver sees first [default: the plan's first line]
    #[arg(long)]
    title: Option<String>,
    #[command(flatten)]
    body: Body,
    /// Let an approver edit the plan. An edited plan is printed, and is the one to follow
    #[arg(long)]
    editable: bool,
    /// Let only this one of the team's approvers approve. Repeat it for more
    #[arg(long = "approver", visible_alias = "approvers", value_name = "NAME", value_delimiter = ',')]
    approvers: Option<Vec<PersonName>>,
    /// How many must approve, if that is to be more than usual
    #[arg(long, value_name = "COUNT")]
    quorum: Option<usize>,
    /// A person who may not approve it
    #[arg(long, value_name = "NAME")]
    requested_by: Option<PersonName>,
    #[command(flatten)]
    submission: Submission,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let (plan, wait) = args.instead.map_or((args.plan, Some(args.waiting)), |Instead::Submit(plan)| (plan, None));
    let Plan { title, body, editable, approvers, quorum, requested_by, submission } = plan;
    let body = body.required()?;
    let title = title.unwrap_or_else(|| headline(&body));
    let whole = |shared| NewPlan { title, body, editable, approvers, quorum, requested_by, ..NewPlan::from(shared) };
    submission.send(&context.speaker_or_script().await?, "plans", wait, whole).await
}
