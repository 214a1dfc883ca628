//! `crewline plan` submits a plan, and waits for the decision.

use super::context::Context;
use super::exit::Result;
use super::gate::Gate;
use super::input::{Attachments, Body, Callback, Placement};
use super::output::Format;
use crate::domain::{AgentName, PersonName, Span, headline};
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
    gate: Gate,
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

    #[command(flatten)]
    attachments: Attachments,
    /// Let an approver edit the plan. An edited plan is printed, and is the one to follow
    #[arg(long)]
    editable: bool,
    /// Let it expire if nobody has decided after this long
    #[arg(long, value_name = "DURATION")]
    expires_in: Option<Span>,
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
    placement: Placement,
    #[command(flatten)]
    callback: Callback,
    #[command(flatten)]
    format: Format,
}

impl Plan {
    fn read(self, from: AgentName) -> Result<NewPlan> {
        let Self { editable, expires_in, placement: Placement { priority, thread }, .. } = self;
        let Self { approvers, quorum, requested_by, callback: Callback { metadata, callback_url }, .. } = self;
        let body = self.body.required()?;
        let title = self.title.unwrap_or_else(|| headline(&body));
        Ok(NewPlan {
            from,
            title,
            body,
            expires_in,
            priority,
            thread,
            editable,
            approvers,
            quorum,
            requested_by,
            metadata,
            callback_url,
            ..Default::default()
        })
    }
}

pub async fn run(args: Args, context: &Context) -> Result {
    let (plan, wait) = args.instead.map_or((args.plan, true), |Instead::Submit(plan)| (plan, false));
    let (format, attachments, mut plan) = (plan.format, plan.attachments.clone(), plan.read(AgentName::default())?);
    let speaker = context.speaker_or_script().await?;
    plan.from = speaker.name.clone();
    plan.files = attachments.upload(&speaker).await?;
    args.gate.pass_if(wait, &speaker.client, speaker.client.post(&speaker.path("plans"), &plan), format).await
}
