//! `crewline review` passes work through its reviewers.

use super::input::Body;
use super::submission::Submission;
use super::waiting::WaitOptions;
use super::{Context, Result};
use crate::domain::{AgentName, headline};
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
    waiting: WaitOptions,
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
    submission: Submission,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let (review, wait) = args.instead.map_or((args.review, Some(args.waiting)), |Instead::Submit(it)| (it, None));
    let Review { reviewers, title, body, submission } = review;
    // A missing name is told before standard input is waited for.
    let (_, body) = (context.agent()?, body.required()?);
    let title = title.unwrap_or_else(|| headline(&body));
    let whole = |shared| NewReview { title, body, reviewers, ..NewReview::from(shared) };
    submission.send(&context.speaker().await?, "reviews", wait, whole).await
}
