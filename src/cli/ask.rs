//! `crewline ask` asks a question, and waits for the answer.

use super::input::Body;
use super::submission::Submission;
use super::waiting::WaitOptions;
use super::{Context, Result};
use crate::domain::AgentName;
use crate::wire::NewEscalation;

/// Ask a question, and wait for the answer
///
/// Prints the chosen option, or the answer in words: people can always write their own. Exits 3 if nobody answered.
#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true, disable_help_subcommand = true)]
#[command(
    after_help = "Example:\n  db=$(crewline ask --as coder \"Which cache?\" --option Redis --option \"In memory\")"
)]
pub struct Args {
    #[command(subcommand)]
    instead: Option<Instead>,
    #[command(flatten)]
    question: Question,
    #[command(flatten)]
    waiting: WaitOptions,
}

#[derive(clap::Subcommand)]
enum Instead {
    /// Ask without waiting, and print the request's id
    #[command(
        after_help = "Example:\n  id=$(crewline ask submit --as coder \"The disk is full. What can go?\" --priority urgent)"
    )]
    Submit(Question),
}

#[derive(clap::Args)]
struct Question {
    /// The question, in one line
    // An `Option` only because `ask submit` leaves the one of `ask` itself unset.
    #[arg(required = true, value_name = "QUESTION")]
    title: Option<String>,
    /// An answer to offer as a button. Repeat it for each, up to 10
    #[arg(long = "option", value_name = "TEXT")]
    options: Vec<String>,
    /// Let several options be chosen
    #[arg(long, requires = "options")]
    multiple: bool,
    #[command(flatten)]
    body: Body,
    /// Whom to ask: people, one person, a rota, supervisor, or an agent [default: people]
    #[arg(long, value_name = "WHOM")]
    to: Option<AgentName>,
    /// While an earlier question of yours with this key waits, update its card instead of ringing again
    #[arg(long)]
    key: Option<String>,
    #[command(flatten)]
    submission: Submission,
}

pub async fn run(args: Args, context: &Context) -> Result {
    let (question, wait) = args.instead.map_or((args.question, Some(args.waiting)), |Instead::Submit(it)| (it, None));
    let Question { title, options, multiple, body, to, key, submission } = question;
    let (title, body) = (title.unwrap_or_default(), body.optional()?);
    let whole = |shared| NewEscalation { title, body, options, multiple, to, key, ..NewEscalation::from(shared) };
    submission.send(&context.speaker_or_script().await?, "escalations", wait, whole).await
}
