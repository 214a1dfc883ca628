//! `crewline review` passes work through its reviewers.

use super::context::Context;
use super::exit::Result;
use super::gate::Gate;
use super::input::{Attachments, Body, Callback, Placement};
use super::output::Format;
use crate::domain::{AgentName, Span, headline};
use crate::wire::NewReview;

/// Pass work through its reviewers in order, and wait for their verdict
///
/// Prints their notes or feedback. Exits 0 once all have approved, 1 if one rejects it or sends it back, and 3 if
/// nobody decided.
#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, disable_help_subcommand = true)]
#[command(
    after_help = "Example:\n  crewline review --as coder --reviewer tester --reviewer ana --file change.md && git push"
)]
pub struct Args {
    #[command(subcommand)]
    instead: Option<Instead>,
    #[command(flatten)]
    review: Review,
    #[command(flatten)]
    gate: Gate,
}

#[derive(clap::Subcommand)]
enum Instead {
    /// Ask for a review without waiting, and print its id
    #[command(after_help = "Example:\n  id=$(crewline review submit --as coder --reviewer tester --file change.md)")]
    Submit(Review),
}

#[derive(clap::Args)]
struct Review {
    /// An agent, an approver's name, or `people` for any approver. Repeat it, in order
    #[arg(long = "reviewer", visible_alias = "reviewers", value_name = "NAME", value_delimiter = ',')]
    reviewers: Vec<AgentName>,
    /// What reviewers see first [default: the text's first line]
    #[arg(long)]
    title: Option<String>,
    #[command(flatten)]
    body: Body,

    #[command(flatten)]
    attachments: Attachments,
    /// Let it expire if it is not decided after this long
    #[arg(long, value_name = "DURATION")]
    expires_in: Option<Span>,
    #[command(flatten)]
    placement: Placement,
    #[command(flatten)]
    callback: Callback,
    #[command(flatten)]
    format: Format,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let (review, wait) = args.instead.map_or((args.review, true), |Instead::Submit(review)| (review, false));
    let Review {
        reviewers,
        title,
        body,
        attachments,
        expires_in,
        placement: Placement { priority, thread },
        callback,
        format,
    } = review;
    let Callback { metadata, callback_url } = callback;
    let (from, body) = (context.agent()?, body.required()?);
    let title = title.unwrap_or_else(|| headline(&body));
    let speaker = context.speaker().await?;
    let files = attachments.upload(&speaker).await?;
    let review =
        NewReview { from, title, body, reviewers, priority, expires_in, thread, files, metadata, callback_url };
    args.gate.pass_if(wait, &speaker.client, speaker.client.post(&speaker.path("reviews"), &review), format).await
}
