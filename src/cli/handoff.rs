//! `crewline handoff` hands work to another agent.

use std::path::PathBuf;

use super::submission::Submission;
use super::waiting::WaitOptions;
use super::{Context, Result, input};
use crate::domain::AgentName;
use crate::wire::NewHandoff;

/// Hand work to another agent, and print the request's id
///
/// A handoff needs a task, its context, its inputs and the expected output. Give them as flags, or as a written handoff
/// in a file or on standard input. Beside --file, a flag overrides the text.
#[derive(clap::Args)]
#[command(mut_arg("timeout", |arg| arg.requires("wait")), mut_arg("keep", |arg| arg.requires("wait")))]
#[command(after_help = "\
Examples:
  crewline handoff --as coder --to tester --file handoff.md --wait
  crewline handoff --as coder --to tester --task \"Test checkout\" --context \"New in 2.1\" \\
    --inputs src/checkout.rs --expected-output \"A list of failures\"")]
pub struct Args {
    /// The agent that is to do the work [default: the one that the text names]
    #[arg(long, value_name = "AGENT")]
    to: Option<AgentName>,
    /// What is to be done
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    task: Option<String>,
    /// Why, and what has been done so far
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    context: Option<String>,
    /// The files, data or links to work from
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    inputs: Option<String>,
    /// What counts as done
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    expected_output: Option<String>,
    /// When it is due
    #[arg(long, value_name = "TEXT")]
    deadline: Option<String>,
    /// How to work and report
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    protocol: Option<String>,
    /// Anything else that the target should know
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    notes: Option<String>,
    /// Read a written handoff from a file, or from standard input with -
    #[arg(long, short, value_name = "PATH")]
    file: Option<PathBuf>,
    #[command(flatten)]
    submission: Submission,
    /// Wait for the outcome, and print the result instead of the id
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    waiting: WaitOptions,
}

pub async fn run(args: Args, context: &Context) -> Result {
    // A missing name is told before standard input is waited for.
    context.agent()?;
    let as_fields =
        [&args.task, &args.context, &args.inputs, &args.expected_output].iter().any(|field| field.is_some());
    let text = match args.file.as_deref().map(input::read).transpose()? {
        text if as_fields => text,
        text => Some(input::or_piped(text, "as --task, --context, --inputs and --expected-output, with --file")?),
    };
    let speaker = context.speaker().await?;
    let Args { to, task, context, inputs, expected_output, deadline, protocol, notes, .. } = args;
    let whole = |shared| NewHandoff {
        to,
        text,
        task,
        context,
        inputs,
        expected_output,
        deadline,
        protocol,
        notes,
        ..NewHandoff::from(shared)
    };
    args.submission.send(&speaker, "handoffs", args.wait.then_some(args.waiting), whole).await
}
